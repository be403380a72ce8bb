"""Reaching the one process that owns a store. Everything here starts in a few hundredths of a second."""
