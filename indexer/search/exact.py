"""Exact search: every line of the indexed text that holds a string or matches a regular expression."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from indexer.index import CodeIndex
from indexer.roles import roles_of
from indexer.search.filters import SearchCoverage
from indexer.search.patterns import Literal, Pattern, TooSlowError, matching_lines, read_pattern
from moorings_core.catalog import FileEntry

_SECONDS = 10.0
"""How long a search may take before it answers with what it has. Clients allow a call several times this."""
_HINT_SECONDS = 0.5
_FILLING_SECONDS = 0.25
"""How long a ranked search waits for texts that the cache lacks."""
_ROLE_SCORES = {"config": 0.9, "example": 0.8, "test": 0.7, "prose": 0.6, "secondary": 0.4}
"""They only order the files. Plain source scores 1."""


class ExactSearch:
    """One request's patterns, of which a line has to match any."""

    def __init__(self, index: CodeIndex, coverage: SearchCoverage, texts: Sequence[str], *, regex: bool) -> None:
        for catalog in coverage.catalogs:
            index.texts.update(catalog)
        self._index = index
        self._coverage = coverage
        self._deadline = time.monotonic() + _SECONDS
        self._patterns = [read_pattern(text, regex=regex, deadline=self._deadline) for text in texts]

    def files(self) -> Iterator[tuple[FileEntry, bytes]]:
        """The files that may match, source first, each with its text."""
        return _texts(self._index, self._coverage, self._patterns)

    def lines(self, text: bytes) -> dict[int, int]:
        self._check_time()
        return matching_lines(self._patterns, text)

    def count(self, text: bytes) -> int:
        self._check_time()
        return self._patterns[0].count(text) if len(self._patterns) == 1 else len(self.lines(text))

    def in_another_case(self) -> bool:
        """Whether a short look finds a match when case is ignored."""
        deadline = time.monotonic() + _HINT_SECONDS
        with suppress(TooSlowError):
            for _, text in self.files():
                if any(pattern.in_any_case(text) for pattern in self._patterns):
                    return True
                if time.monotonic() > deadline:
                    break
        return False

    def _check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise TooSlowError


def verbatim_lines(
    index: CodeIndex, coverage: SearchCoverage, text: str, *, whole_word: bool, most_files: int
) -> dict[str, list[int]]:
    """By file id, source first, the lines that hold the text in the same case.

    With `whole_word`, an end of the text that is an ASCII letter, digit or underscore must not touch another.
    While an empty cache is being filled, as in the first seconds on a large checkout, files may be missing.
    """
    found: dict[str, list[int]] = {}
    if not text or most_files < 1:
        return found
    for catalog in coverage.catalogs:
        index.texts.update(catalog, _FILLING_SECONDS / len(coverage.catalogs))
    patterns = [Literal(text, whole_word=whole_word)]
    for entry, content in _texts(index, coverage, patterns):
        if lines := matching_lines(patterns, content):
            found[entry.id] = list(lines)
            if len(found) == most_files:
                break
    return found


def score_of(entry: FileEntry) -> float:
    """1 for source, and less for tests, documentation and what is vendored or generated."""
    return _ROLE_SCORES["secondary"] if entry.generated else _path_score(entry.path, entry.language)


@lru_cache(maxsize=1 << 15)
def _path_score(path: str, language: str) -> float:
    return min((_ROLE_SCORES.get(role, 1.0) for role in roles_of(path, language)), default=1.0)


def _texts(
    index: CodeIndex, coverage: SearchCoverage, patterns: Sequence[Pattern]
) -> Iterator[tuple[FileEntry, bytes]]:
    needles = [pattern.needle for pattern in patterns]
    entries = [entry for catalog in coverage.catalogs for entry in index.texts.candidates(catalog, needles)]
    if coverage.only is not None:
        entries = [entry for entry in entries if entry.id in coverage.only]
    return index.texts.read(sorted(entries, key=lambda entry: (-score_of(entry), entry.checkout, entry.path)))
