"""Tying a note to code, and finding that code again. It keeps no state. Paths are from the repo's top."""
