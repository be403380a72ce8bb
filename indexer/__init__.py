"""The code service: it discovers, parses, indexes, watches and searches checkouts.

Internal: programs use `moorings.Client`.
"""
