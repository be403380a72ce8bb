"""Memories as points and records, and the one path by which they change."""
