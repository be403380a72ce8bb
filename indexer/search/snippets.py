"""Sharing out a reply's room: the leading hits in full, and the others as their place and signature."""

from typing import NamedTuple

from indexer.parsing.chunks import FUNCTIONS
from indexer.search.candidates import Candidate
from indexer.search.ranking import Ranking
from indexer.search.unit_text import Snippet, UnitText, size_of
from indexer.stored_unit import TYPES
from moorings_core import lexical, schema
from moorings_core.store import base
from moorings_core.store.base import Store
from moorings_core.store.filters import In
from moorings_core.text import characters

# Sizes are in characters, of which four make a token.
_DEFINITION, _FIRST, _LEADING, _TYPE, _PROSE = 7000, 3200, 1900, 1200, 900
"""The most that is shown of a name's definition, of the first hit, of later ones, of a type and of a document."""
_LEADING_HITS, _LEADING_TOTAL = 3, 5800
"""After so many hits, a further function is shown in full only if the reply stays within this."""
_FULL_SHARE = 0.2
"""A hit that scores under this share of the best is shown in brief."""
_BRIEF = 160
"""A function this short costs little more than its signature."""
_PER_HIT, _RESERVE = 150, 300
"""What a hit's place costs, and what is kept back for warnings."""
_COMMENT = 600
"""A longer comment above a function is shown only if there is room to spare."""
_MICRO_WINDOWS, _MICRO_LINES, _MICRO_SHARE = 24, 60, 0.75
"""With micro-chunks, a function is cut to its best part: this share of its lines, and at most this many."""


class Room(NamedTuple):
    """The size of a reply."""

    budget_tokens: int
    spend_all: bool
    """Whether weaker hits are shown in full too."""


class Snippets:
    """Chooses the lines of one reply's hits, which come best first."""

    def __init__(self, store: Store, room: Room, *, micro: bool) -> None:
        self._store = store
        self._room = room
        self._micro = micro
        self._spent = 0
        self._shown: list[tuple[str, int, int]] = []

    def choose(self, candidate: Candidate, ranking: Ranking, share: float) -> Snippet | None:
        """`share` is its score over the best. None if an earlier hit has its lines."""
        text, file = UnitText(self._store, candidate), candidate.entry.id
        if size := self._size(candidate, text, ranking, share):
            snippet = self._full(candidate, text, ranking, size)
        else:
            snippet = text.brief(ranking.rarity)
        last = snippet.start_line + len(snippet.lines) - 1 if size or text.marked else snippet.end_line
        if any(file == other and start <= snippet.start_line and last <= end for other, start, end in self._shown):
            return None
        self._shown.append((file, snippet.start_line, last))
        self._spent += size_of(snippet.lines) + len(candidate.entry.path) + _PER_HIT
        return snippet

    def _size(self, candidate: Candidate, text: UnitText, ranking: Ranking, share: float) -> int:
        """How much of it may be shown. 0 for a hit in brief."""
        is_first, kind = not self._shown, text.unit.kind
        left = characters(self._room.budget_tokens) - _RESERVE - self._spent - _PER_HIT
        is_use = ranking.query.symbol and "verbatim" in candidate.signals and not candidate.definition
        is_held = ranking.query.is_code and "verbatim" in ranking.candidates[0].signals
        is_aside = is_held and not candidate.marked and not candidate.definition
        is_strong = share >= _FULL_SHARE and not is_use and not is_aside
        if self._room.spend_all:
            size = max(left // 3, _DEFINITION if is_first else _LEADING)
        elif is_first and candidate.definition:
            size = _DEFINITION
        elif is_first or (is_strong and len(self._shown) < _LEADING_HITS):
            size = _PROSE if candidate.role == "prose" else _TYPE if kind in TYPES else _FIRST if is_first else _LEADING
        elif kind in FUNCTIONS and text.size <= max(_BRIEF, is_strong * (_LEADING_TOTAL - self._spent)):
            size = _LEADING
        else:
            size = 0
        return min(size, max(left, _BRIEF))

    def _full(self, candidate: Candidate, text: UnitText, ranking: Ranking, size: int) -> Snippet:
        unit = text.unit
        if self._micro and not candidate.definition and unit.kind not in TYPES:
            weights = text.weights(ranking.rarity) if text.marked else self._micro_weights(candidate, ranking)
            length = unit.end_line - unit.body_line + 1
            return text.window(weights, size, min(round(_MICRO_SHARE * length) + 1, _MICRO_LINES))
        comment = size_of(text.lines(unit.start_line, unit.code_line - 1))
        matches_comment = min(text.marked, default=unit.code_line) < unit.code_line
        if text.size <= size and (comment <= _COMMENT or text.size <= size // 2 or matches_comment):
            return text.snippet(unit.start_line, unit.end_line)
        if text.size - comment <= size and not matches_comment:
            return text.snippet(unit.code_line, unit.end_line)
        return text.window(text.weights(ranking.rarity), size)

    def _micro_weights(self, candidate: Candidate, ranking: Ranking) -> dict[int, float]:
        """By line, the score of the best micro-chunk that holds it, squared so that the best ones decide."""
        terms, file = lexical.query_vector(ranking.rarity), In(schema.FILE, [candidate.entry.id])
        fields = ["metadata.start_line", "metadata.end_line"]
        [hits] = self._store.search([base.Query(schema.MICRO_TERMS, terms, file, _MICRO_WINDOWS, fields)])
        places = [(hit.payload["metadata"], hit.score**2) for hit in reversed(hits)]
        return {line: score for at, score in places for line in range(at["start_line"], at["end_line"] + 1)}
