"""Memories out to a file and back in."""
