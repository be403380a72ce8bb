"""The command line. Each command is a thin client of the owner's tools."""
