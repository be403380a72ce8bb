"""A package, so that the browser is closed when these tests end."""
