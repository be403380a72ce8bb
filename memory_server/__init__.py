"""The memory service: it keeps, recalls and tends what a team has learned.

Internal: programs use `moorings.Client`.
"""
