"""The fault run. docs/reliability.md has the method and the figures."""
