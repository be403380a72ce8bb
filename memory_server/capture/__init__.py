"""Candidate memories, extracted from conversations by a language model."""
