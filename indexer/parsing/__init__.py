"""Turns a file's text into an outline and chunks. Worker processes import this, so it loads nothing heavy."""

from indexer.parsing.chunks import Chunk, micro_chunks
from indexer.parsing.files import Parsed, parse

__all__ = ["Chunk", "Parsed", "micro_chunks", "parse"]
