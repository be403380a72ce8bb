"""Memories that are anchored to code: their status in each checkout, and the ways to ask for them."""
