"""Offering tools over MCP, and calling another process's."""
