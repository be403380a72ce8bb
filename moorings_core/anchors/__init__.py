"""Tying a note to code, and finding that code again, from the collection alone. Paths are from the repo's top."""
