"""Keeping the memories in order: links, workspaces, review and curation."""
