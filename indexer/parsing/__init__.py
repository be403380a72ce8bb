"""Turns a file's text into an outline and chunks. Worker processes import this, so it loads nothing heavy."""

from indexer.parsing.chunks import Chunk, micro_chunks
from indexer.parsing.files import Parsed, parse
from indexer.parsing.languages import CONFIG, PROSE, canonical_language, language_of

__all__ = ["CONFIG", "PROSE", "Chunk", "Parsed", "canonical_language", "language_of", "micro_chunks", "parse"]
