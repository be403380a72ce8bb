"""Choosing the lines to show of each hit: the leading ones in full, and the others as their place and signature."""

from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from indexer.parsing.chunks import FUNCTIONS
from indexer.search.candidates import Candidate, read_whole
from indexer.search.ranking import Ranking
from indexer.stored_unit import StoredUnit
from moorings_core import lexical, schema
from moorings_core.code_points import read_files, read_lines
from moorings_core.store import base
from moorings_core.store.base import Store
from moorings_core.store.filters import In
from moorings_core.text import characters

# Sizes are in characters, of which four make a token.
_DEFINITION, _FIRST, _LEADING, _TYPE, _PROSE = 7000, 3200, 1900, 1200, 900
"""The most that is shown of a name's definition, of the first hit, of later ones, and of those that are no function."""
_LEADING_HITS, _LEADING_TOTAL = 3, 4400
"""After so many hits, a further one is shown in full only if the reply stays within this."""
_FULL_SHARE = 0.2
"""A hit that scores under this share of the best is never shown in full unless the budget was given."""
_PER_HIT, _RESERVE = 150, 300
"""What a hit's place costs, and what is kept back for warnings."""
_COMMENT = 600
"""A longer comment above a function is shown only if the whole still fits well."""
_BRIEF, _LINE = 160, 240
_AROUND_MARK = 2
_NEAR_BEST = 0.8
"""A window that starts with the function is preferred if it has this share of the best one's matches."""
_MICRO_WINDOWS, _MICRO_LINES, _MICRO_SHARE = 24, 30, 0.55
"""With micro-chunks a function is cut to its best part: over half of its lines, or this many."""


class Room(NamedTuple):
    """The size of a reply."""

    budget_tokens: int
    spend_all: bool
    """Whether weaker hits are shown in full too."""


class Snippet(NamedTuple):
    """A file's own lines from `start_line` on. If it is clipped, they may stop before `end_line`."""

    start_line: int
    end_line: int
    symbol: str
    lines: list[str]
    clipped: bool
    signature: str
    """Empty where the lines show it."""


class Snippets:
    """Shares out one reply's room among hits that come best first."""

    def __init__(self, store: Store, room: Room, *, micro: bool) -> None:
        self._store = store
        self._room = room
        self._micro = micro
        self._spent = 0
        self._shown: list[tuple[str, int, int]] = []

    def choose(self, candidate: Candidate, ranking: Ranking, share: float) -> Snippet | None:
        """`share` is its score over the best. None if an earlier hit has its lines."""
        place, is_use = len(self._shown), "verbatim" in candidate.signals and not candidate.definition
        left = characters(self._room.budget_tokens) - _RESERVE - self._spent - _PER_HIT
        if self._room.spend_all:
            size = min(max(left // 3, _LEADING if place else _DEFINITION), left)
        elif candidate.definition and not place:
            size = _DEFINITION
        elif place < _LEADING_HITS and share >= _FULL_SHARE and not (is_use and place and ranking.query.symbol):
            size = _LEADING if place else _FIRST
        else:
            size = 0
        spare = _LEADING_TOTAL - self._spent if share >= _FULL_SHARE and not is_use else 0
        text = _UnitText(self._store, candidate)
        if size or (text.is_function and text.size <= max(spare, _BRIEF)):
            snippet = self._full(text, ranking, max(min(size or _LEADING, left), _BRIEF))
        else:
            snippet = text.brief(ranking)
        last = snippet.start_line + len(snippet.lines) - 1 if size else snippet.end_line
        file = candidate.entry.id
        if any(file == other and start <= snippet.start_line and last <= end for other, start, end in self._shown):
            return None
        self._shown.append((file, snippet.start_line, last))
        self._spent += _size(snippet.lines) + len(candidate.entry.path) + _PER_HIT
        return snippet

    def _full(self, text: "_UnitText", ranking: Ranking, size: int) -> Snippet:
        unit = text.unit
        if not (text.is_function or text.candidate.definition or self._room.spend_all):
            size = min(size, _PROSE if text.candidate.role == "prose" else _TYPE if text.is_type else size)
        if self._micro and not text.candidate.definition and (weights := self._micro_weights(text, ranking)):
            length = unit.end_line - unit.body_line + 1
            if (wanted := min(int(_MICRO_SHARE * length) + 2, _MICRO_LINES)) < length:
                return text.window(text.marked() or weights, size, wanted)
            return text.window(weights, size)
        comment = _size(text.lines(unit.start_line, unit.code_line - 1))
        if text.size <= size and (comment <= _COMMENT or text.size <= size // 2 or text.candidate.marked):
            return text.snippet(unit.start_line, unit.end_line)
        if text.size - comment <= size and min(text.candidate.marked, default=unit.code_line) >= unit.code_line:
            return text.snippet(unit.code_line, unit.end_line)
        return text.window(text.marked() or text.matches(ranking), size)

    def _micro_weights(self, text: "_UnitText", ranking: Ranking) -> dict[int, float]:
        """By line, the scores of the micro-chunks that hold it."""
        terms, file = lexical.query_vector(ranking.rarity), In(schema.FILE, [text.candidate.entry.id])
        fields = ["metadata.start_line", "metadata.end_line"]
        weights: dict[int, float] = {}
        for hit in self._store.search([base.Query(schema.MICRO_TERMS, terms, file, _MICRO_WINDOWS, fields)])[0]:
            place = hit.payload["metadata"]
            for line in range(
                max(place["start_line"], text.unit.body_line), min(place["end_line"], text.unit.end_line) + 1
            ):
                weights[line] = max(weights.get(line, 0), hit.score**2)
        return weights


class _UnitText:
    """The lines of a candidate, or of the part of it that the query names."""

    def __init__(self, store: Store, candidate: Candidate) -> None:
        read_whole(store, [candidate])
        self.candidate, self.unit, self.symbol = candidate, candidate.unit, candidate.symbol
        self._lines = candidate.lines
        if (part := candidate.definition) and (part.qualified, part.start_line) != (self.symbol, self.unit.code_line):
            first, last = part.start_line, min(part.end_line, part.start_line + len(self._lines) + _MICRO_LINES)
            self._lines = [
                line
                for file in read_files(store, [candidate.entry.id])
                for line in read_lines(store, file, first, last)
            ]
            self.unit = StoredUnit(0, 0, first, first, first, last, part.kind, part.name, part.signature)
            self.symbol = part.qualified
        self.unit = self.unit._replace(end_line=self.unit.start_line + max(len(self._lines), 1) - 1)
        self.is_function = self.unit.kind in FUNCTIONS
        self.is_type = self.unit.kind in ("class", "interface", "type", "module", "declaration")
        self.size = _size(self._lines)

    def lines(self, first: int, last: int) -> list[str]:
        return self._lines[first - self.unit.start_line : last - self.unit.start_line + 1]

    def snippet(self, first: int, last: int) -> Snippet:
        """A function or a definition keeps its last line as its end. Of a type, only what is shown counts."""
        unit, named = self.unit, self.candidate.definition
        lines, head = self.lines(first, last), self._head()
        end = max(named.end_line if named else unit.end_line if self.is_function else last, last)
        is_signed = first <= head <= last and (
            last - head >= _AROUND_MARK or unit.signature in " ".join(" ".join(lines).split())
        )
        signature = (
            ""
            if is_signed or unit.kind == "section" or not (self.is_function or named or first <= head)
            else unit.signature
        )
        return Snippet(
            first, end, self.symbol, lines, first > unit.code_line or last < max(end, unit.end_line), signature
        )

    def brief(self, ranking: Ranking) -> Snippet:
        """The line that the query holds or points at, else the signature, else the line that matches best."""
        marked = self.marked()
        if marked and not self.candidate.definition:
            first = next(iter(marked))
            last = max(line for line in marked if line <= first + 2 * _AROUND_MARK)
        elif self.unit.name and self.unit.kind != "section" and self.unit.code_line <= self._head():
            first = last = self._head()
        else:
            matches = self.matches(ranking)
            first = last = max(matches, key=matches.__getitem__, default=self.unit.start_line)
        snippet = self.snippet(first, last)
        snippet = snippet._replace(signature="") if marked else snippet
        return _cut(snippet, _LINE * (last - first + 1))

    def marked(self) -> dict[int, float]:
        inside = (line for line in self.candidate.marked if self.unit.start_line <= line <= self.unit.end_line)
        is_definition = self.candidate.definition is not None
        return {} if is_definition else {line: 1.0 + (not at) for at, line in enumerate(inside)}

    def matches(self, ranking: Ranking) -> dict[int, float]:
        """By line, its share of the query's words. A word that is on many lines gives little to each."""
        unit, rarity = self.unit, ranking.rarity
        if self.candidate.definition or self.is_type:
            return {}
        numbered = enumerate(self.lines(unit.body_line, unit.end_line), unit.body_line)
        held = {line: rarity.keys() & lexical.terms(text) for line, text in numbered}
        counts = {term: sum(term in terms for terms in held.values()) for term in set().union(*held.values())}
        return {
            line: sum(rarity[term] / counts[term] ** 0.5 for term in terms) for line, terms in held.items() if terms
        }

    def window(self, weights: dict[int, float], size: int, most_lines: int = 10_000) -> Snippet:
        """The run of lines with the most weight in its middle. Comments and docstrings give way to code."""
        unit, top = self.unit, self.unit.start_line
        ends = [0, *accumulate(len(line) + 2 for line in self._lines)]
        sums = [0.0, *accumulate(weights.get(line, 0) for line in range(top, unit.end_line + 1))]
        has_short_head = ends[min(unit.body_line, unit.end_line) - top] - ends[unit.code_line - top] <= size // 3
        opening = unit.code_line if has_short_head or unit.body_line >= unit.end_line else unit.body_line
        lowest = min(opening, *self.marked()) if self.marked() else opening
        runs, last = [], lowest
        for first in range(lowest, unit.end_line + 1):
            last = max(last, first)
            while (
                last < unit.end_line
                and last - max(first, unit.body_line) + 1 < most_lines
                and ends[last - top + 2] - ends[first - top] <= size
            ):
                last += 1
            runs.append((sums[last - top + 1] - sums[first - top], first, last))
            if last == unit.end_line:
                break
        best = max(weight for weight, _, _ in runs)
        good = [run for run in runs if run[0] >= best - 1e-9]
        _, first, last = runs[0] if runs[0][0] >= _NEAR_BEST * best else good[len(good) // 2]
        while first < last and not self._lines[first - top].strip():
            first += 1
        return _cut(self.snippet(first, last), size)

    def _head(self) -> int:
        """The line with its name, after any decorators. Before its first line, if this is a later part of it."""
        unit = self.unit
        numbered = enumerate(self.lines(unit.code_line, unit.code_line + _MICRO_LINES), unit.code_line)
        start = unit.signature[:8]
        return next(
            (
                at
                for at, line in numbered
                if " ".join(line.split()).startswith(start)
                or (unit.name in line and not line.lstrip().startswith(("@", "#[", "[")))
            ),
            unit.code_line,
        )


def _size(lines: Iterable[str]) -> int:
    """As JSON, in which a line's end takes two characters."""
    return sum(len(line) + 2 for line in lines)


def _cut(snippet: Snippet, size: int) -> Snippet:
    """For one overlong line."""
    if len(snippet.lines) > 1 or _size(snippet.lines) <= size + 2:
        return snippet
    return snippet._replace(lines=[snippet.lines[0][:size]], clipped=True)
