"""Code in coloured pieces, with the parts that match a search marked."""

import re
import time
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from indexer.search.patterns import read_pattern
from moorings.dashboard.rendering import code_lines
from moorings_core import lexical

EXACT_MODES = ("literal", "regex")
_WORD = re.compile(r"\w+")
_COLOURED_CHARACTERS = 150_000
"""More than a page of written code has. A lexer would take seconds over a page of generated text."""
_SECONDS = 1.0
"""A regular expression that takes longer leaves the remaining lines unmarked."""


class MarkedPiece(NamedTuple):
    """Some text of one colour, which is marked or not."""

    kind: str
    text: str
    marked: bool


class Marker:
    """Finds a query's words in a text as the search does, by their stems; or its exact pattern."""

    def __init__(self, query: str = "", mode: str = "") -> None:
        exact = bool(query) and mode in EXACT_MODES
        deadline = time.monotonic() + _SECONDS
        self._pattern = read_pattern(query, regex=mode == "regex", deadline=deadline) if exact else None
        self._terms = set() if exact else set(lexical.terms(query))

    def code(self, source: str, path: str) -> Iterator[list[MarkedPiece]]:
        """Each line's pieces."""
        coloured = code_lines(f"{source}\n", path if len(source) <= _COLOURED_CHARACTERS else "")
        for line, pieces in zip(source.split("\n"), coloured, strict=False):
            at = len(line) - sum(len(text) for _, text in pieces)  # the common indentation is not shown
            marked, parts = self._positions(line), []
            for kind, text in pieces:
                parts += _split(kind, text, at, marked)
                at += len(text)
            yield parts

    def text(self, text: str) -> list[MarkedPiece]:
        return _split("", text, 0, self._positions(text))

    def words(self, text: str) -> list[str]:
        """Those of the text that match, each once."""
        return list(dict.fromkeys(piece.text.lower() for piece in self.text(text) if piece.marked))

    def _positions(self, line: str) -> set[int]:
        return {at for start, end in self._spans(line) for at in range(start, end)}

    def _spans(self, line: str) -> Iterator[tuple[int, int]]:
        if self._pattern:
            data = line.encode(errors="replace")
            for start, end in self._pattern.spans(data):
                yield len(data[:start].decode(errors="ignore")), len(data[:end].decode(errors="ignore"))
        for word in _WORD.finditer(line) if self._terms else ():
            if self._terms.intersection(lexical.identifier_terms(word[0])[-1:]) and _is_whole(word[0]):
                yield word.span()
                continue
            at, lowered = 0, word[0].lower()
            for part in lexical.words(word[0]):
                if (found := lowered.find(part, at)) >= 0:
                    at = found + 1
                    if part not in lexical.STOPWORDS and lexical.stem(part) in self._terms:
                        yield word.start() + found, word.start() + found + len(part)


def _is_whole(identifier: str) -> bool:
    """Whether its last term stands for all of it, which is not so in scripts that are written without spaces."""
    return lexical.identifier_terms(identifier)[-1] == lexical.stem("".join(lexical.words(identifier)))


def _split(kind: str, text: str, start: int, marked: set[int]) -> list[MarkedPiece]:
    if not marked:
        return [MarkedPiece(kind, text, marked=False)]
    runs = groupby(enumerate(text, start), lambda each: each[0] in marked)
    return [MarkedPiece(kind, "".join(character for _, character in run), is_marked) for is_marked, run in runs]
