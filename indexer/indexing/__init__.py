"""Keeping the collection equal to the files: discover, read, write, watch."""
