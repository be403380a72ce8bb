"""Memories as a folder of Markdown files, to read, edit and import again."""
