"""A unit's lines, and the parts of them that a hit can show."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import NamedTuple

from indexer.parsing.chunks import FUNCTIONS
from indexer.search.candidates import Candidate, read_whole
from indexer.stored_unit import TYPES, StoredUnit
from moorings_core import lexical
from moorings_core.code_points import read_files, read_lines
from moorings_core.store.base import Store

_LINE_CHARACTERS = 240
_NEARBY_LINES = 4
"""Matches this close to the first are shown with it."""
_DECORATOR_LINES, _PART_LINES = 30, 200
_NEAR_BEST = 0.8
"""A window that starts with the function is preferred if it has this share of the best one's matches."""


class Snippet(NamedTuple):
    """A file's own lines from `start_line` on. If it is clipped, they may stop before `end_line`."""

    start_line: int
    end_line: int
    symbol: str
    lines: list[str]
    clipped: bool
    signature: str
    """Empty where the lines show it."""


def size_of(lines: Iterable[str]) -> int:
    """In characters of JSON, in which a line's end takes two."""
    return sum(len(line) + 2 for line in lines)


class UnitText:
    """The lines of a candidate, or of the part of it that the query names."""

    def __init__(self, store: Store, candidate: Candidate) -> None:
        read_whole(store, [candidate])
        unit, self._symbol, self._lines = candidate.unit, candidate.symbol, candidate.lines
        self._named = named = candidate.definition
        if named and (named.qualified, named.start_line) != (self._symbol, unit.code_line):
            first, last = named.start_line, min(named.end_line, named.start_line + _PART_LINES)
            for file in read_files(store, [candidate.entry.id]):
                unit = StoredUnit(0, 0, first, first, first, last, named.kind, named.name, named.signature)
                self._symbol, self._lines = named.qualified, read_lines(store, file, first, last)
        elif named and unit.kind not in FUNCTIONS:  # without the values that are stored with it
            del self._lines[named.end_line - unit.start_line + 1 :]
        self.unit = unit._replace(end_line=unit.start_line + len(self._lines) - 1)
        self._end_line = named.end_line if named else unit.end_line if unit.kind in FUNCTIONS else 0
        self.size = size_of(self._lines)
        self.marked = [] if named else [at for at in candidate.marked if unit.start_line <= at <= self.unit.end_line]

    def lines(self, first: int, last: int) -> list[str]:
        return self._lines[first - self.unit.start_line : last - self.unit.start_line + 1]

    def snippet(self, first: int, last: int) -> Snippet:
        """A function or a definition ends at its last line. Of anything else, only what is shown counts."""
        unit, head, end = self.unit, self._head(), max(self._end_line, last)
        lines = self.lines(first, last)
        shows_head = first <= head <= last and (last > head or unit.signature in " ".join(lines[0].split()))
        signature = unit.signature if self._end_line and not shows_head and unit.kind != "section" else ""
        clipped = first > unit.code_line or last < max(end, unit.end_line)
        return Snippet(first, end, self._symbol, lines, clipped, signature)

    def brief(self, rarity: Mapping[str, float]) -> Snippet:
        """The lines that the query holds or points at, else the signature, else the line that matches best."""
        if self.marked:
            first = self.marked[0]
            last = max(line for line in self.marked if line <= first + _NEARBY_LINES)
            return _cut(self.snippet(first, last)._replace(signature=""), _LINE_CHARACTERS)
        if self.unit.name and self.unit.kind != "section":
            line = self._head()
        else:
            weights = self.weights(rarity)
            line = max(weights, key=weights.__getitem__, default=self.unit.start_line)
        return _cut(self.snippet(line, line), _LINE_CHARACTERS)

    def weights(self, rarity: Mapping[str, float]) -> dict[int, float]:
        """By line, how much of the query it holds. A word that is on many lines gives little to each."""
        if self.marked:
            return dict.fromkeys(self.marked, 1.0) | {self.marked[0]: float(len(self.marked))}
        if self._named or self.unit.kind in TYPES:  # these are read from the top
            return {}
        numbered = enumerate(self.lines(self.unit.body_line, self.unit.end_line), self.unit.body_line)
        held = {line: terms for line, text in numbered if (terms := rarity.keys() & lexical.terms(text))}
        counts = Counter(term for terms in held.values() for term in terms)
        return {line: sum(rarity[term] / counts[term] ** 0.5 for term in terms) for line, terms in held.items()}

    def window(self, weights: Mapping[int, float], size: int, most_lines: int | None = None) -> Snippet:
        """The run of lines that has the most weight. A comment and a long docstring give way to the code."""
        unit, top = self.unit, self.unit.start_line
        offsets = [0, *accumulate(len(line) + 2 for line in self._lines)]
        sums = [0.0, *accumulate(weights.get(line, 0) for line in range(top, unit.end_line + 1))]
        code_line, body_line = min(unit.code_line, unit.end_line), min(unit.body_line, unit.end_line)
        has_short_head = offsets[body_line - top] - offsets[code_line - top] <= size // 4

        def fits(first: int, last: int) -> bool:
            is_short = most_lines is None or last - max(first, body_line) < most_lines
            return is_short and offsets[last - top + 1] - offsets[first - top] <= size

        runs = []
        last = min([code_line if has_short_head else body_line, *self.marked])
        for first in range(last, unit.end_line + 1):
            last = max(last, first)
            while last < unit.end_line and fits(first, last + 1):
                last += 1
            runs.append((sums[last - top + 1] - sums[first - top], first, last))
            if last == unit.end_line:
                break
        best = max(weight for weight, _, _ in runs)
        equals = [run for run in runs if run[0] > best - 1e-9]
        _, first, last = runs[0] if runs[0][0] >= _NEAR_BEST * best else equals[len(equals) // 2]
        while first < last and not self._lines[first - top].strip():
            first += 1
        while first < last and not self._lines[last - top].strip():
            last -= 1
        return _cut(self.snippet(first, last), size)

    def _head(self) -> int:
        """The line on which the signature starts, after any decorators."""
        unit = self.unit
        numbered = enumerate(self.lines(unit.code_line, unit.code_line + _DECORATOR_LINES), unit.code_line)
        heads = (at for at, line in numbered if unit.name in line and not line.lstrip().startswith(("@", "#[", "[")))
        return next(heads, min(unit.code_line, unit.end_line))


def _cut(snippet: Snippet, size: int) -> Snippet:
    """Only the start of an overlong line is shown, and nothing after it."""
    for at, line in enumerate(snippet.lines):
        if len(line) > size:
            return snippet._replace(lines=[*snippet.lines[:at], line[:size]], clipped=True)
    return snippet
