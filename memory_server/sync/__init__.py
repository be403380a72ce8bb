"""Sharing memories between machines through a log in PostgreSQL."""
