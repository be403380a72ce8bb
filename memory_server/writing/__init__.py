"""Checking what a client sends, and turning it into new and edited memories."""
