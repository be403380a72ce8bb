"""Cuts a file into chunks along its symbols, and into small overlapping windows."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Container, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from indexer.parsing.source import COMMENT
from moorings_core.outline import Symbol

# About 400 tokens: most functions fit whole.
MAX_CHARACTERS = 1500
# Values under the first size share a chunk up to the second, so that one-liners do not each cost a point.
TINY_CHARACTERS = 200
MERGED_CHARACTERS = 600
# What is left between symbols and is this short, such as `}` or `end`, joins the chunk before it.
SCRAP_CHARACTERS = 24
WINDOW_TOKENS = 48

_TOKEN = re.compile(r"\w{1,12}|[^\w\s]")
_CONTINUES = (")", "]", "}", "{", ".", "?", ":", "&&", "||", "|>", "+", "end", "else", "elif", "except", "catch")
_IS_CONTINUED = (",", "(", "[", "\\", "=", "+", "&&", "||", ".", "{", ":")
_COMMENT = ("//", "#", "/*", "*", "--", "@")
FUNCTIONS = ("function", "method", "macro")
_VALUES = ("constant", "variable")
_MERGED = (*_VALUES, "declaration")


class Owner(NamedTuple):
    """A symbol, and its lines with the comment above it."""

    symbol: Symbol
    start_line: int
    end_line: int


class Chunk(NamedTuple):
    """Lines that are stored together."""

    start_line: int
    end_line: int
    text: str
    owner: Owner | None = None
    """The innermost symbol that this is, or is a part of."""

    @property
    def symbol(self) -> str:
        return self.owner.symbol.qualified if self.owner else ""


class _Piece(NamedTuple):
    """Lines `start` up to `end`, counted from 0, the first and last of them not blank."""

    start: int
    end: int
    owner: Owner | None


class Chunker:
    """Cuts one text into chunks that hold each of its lines once, the blank ones between them apart."""

    def __init__(self, text: str, unbroken: Container[int] = ()) -> None:
        """`unbroken` holds the lines, counted from 0, before which a cut is a last resort."""
        self._text = text
        self._lines = text.split("\n")
        self._offsets = [0, *accumulate([len(line) + 1 for line in self._lines])]
        self._unbroken = unbroken

    def by_lines(self) -> list[Chunk]:
        return self.by_sections([])

    def by_sections(self, sections: Sequence[Symbol]) -> list[Chunk]:
        starts = [1, *(section.start_line for section in sections), len(self._lines) + 1]
        pieces = []
        for section, (start, after) in zip([None, *sections], pairwise(starts), strict=True):
            pieces += self._piece(start - 1, after - 1, section and Owner(section, start, after - 1))
        return self._chunks(pieces)

    def by_symbols(self, symbols: Sequence[Symbol], line_kinds: bytes) -> list[Chunk]:
        pending = [Owner(each, self._comment_start(each, line_kinds), each.end_line) for each in reversed(symbols)]
        return self._chunks(self._members(0, len(self._lines), None, pending))

    def _comment_start(self, symbol: Symbol, line_kinds: bytes) -> int:
        """The first line of the comment above a symbol. One blank line may part them, unless it opens the file."""
        end = symbol.start_line - 1
        parted = end > 0 and not self._lines[end - 1].strip()
        start = end = end - parted
        while start and line_kinds[start - 1] == COMMENT:
            start -= 1
        return symbol.start_line if start == end or (parted and not start) else start + 1

    def _size(self, start: int, end: int) -> int:
        return self._offsets[end] - self._offsets[start] - 1

    def _piece(self, start: int, end: int, owner: Owner | None) -> list[_Piece]:
        """The lines without the blank ones at either end: one piece, or none."""
        while start < end and not self._lines[start].strip():
            start += 1
        while start < end and not self._lines[end - 1].strip():
            end -= 1
        return [_Piece(start, end, owner)] if start < end else []

    def _members(self, start: int, end: int, owner: Owner | None, pending: list[Owner]) -> list[_Piece]:
        """The pieces of a range. Takes the symbols that start in it off the end of `pending`."""
        pieces: list[_Piece] = []
        while pending and pending[-1].symbol.start_line <= end:
            symbol, first, last = pending.pop()
            # A member on its owner's first line would leave the owner without a chunk.
            if symbol.start_line <= max(start, owner.symbol.start_line if owner else 0):
                continue
            first, last = max(first - 1, start), min(last, end)
            size = self._size(first, last)
            if owner and size < TINY_CHARACTERS and (symbol.kind in _MERGED or owner.symbol.kind in FUNCTIONS):
                continue  # a field stays with its type, and a short closure with its function
            self._add_gap(pieces, start, first, owner)
            member = Owner(symbol, first + 1, last)
            has_members = bool(pending) and pending[-1].symbol.start_line <= last
            if has_members and (size > MAX_CHARACTERS or symbol.kind not in (*FUNCTIONS, *_VALUES)):
                pieces += self._members(first, last, member, pending)
            else:
                self._add(pieces, _Piece(first, last, member))
            start = last
        self._add_gap(pieces, start, end, owner)
        return pieces

    def _add_gap(self, pieces: list[_Piece], start: int, end: int, owner: Owner | None) -> None:
        for gap in self._piece(start, end, owner):
            is_scrap = len(self._text[self._offsets[gap.start] : self._offsets[gap.end]].strip()) <= SCRAP_CHARACTERS
            if is_scrap and pieces and self._size(pieces[-1].start, gap.end) <= MAX_CHARACTERS:
                pieces[-1] = pieces[-1]._replace(end=gap.end)
            else:
                pieces.append(gap)

    def _add(self, pieces: list[_Piece], piece: _Piece) -> None:
        """A run of short values is one piece, as are the short clauses or overloads of one function."""
        if pieces and (before := pieces[-1].owner) and (new := piece.owner) and before.start_line > pieces[-1].start:
            size, kinds = self._size(pieces[-1].start, piece.end), {before.symbol.kind, new.symbol.kind}
            is_clause = new.symbol.qualified == before.symbol.qualified and new.start_line == new.symbol.start_line
            is_tiny = self._size(piece.start, piece.end) < TINY_CHARACTERS
            if (is_clause and kinds.issubset(FUNCTIONS) and size <= MAX_CHARACTERS) or (
                is_tiny and kinds.issubset(_MERGED) and size <= MERGED_CHARACTERS
            ):
                pieces[-1] = _Piece(pieces[-1].start, piece.end, before._replace(end_line=piece.end))
                return
        pieces += self._piece(*piece)

    def _chunks(self, pieces: list[_Piece]) -> list[Chunk]:
        chunks = []
        for start, end, owner in pieces:
            while start < end:
                cut = self._cut(start, end)
                for part in self._piece(start, cut, owner):
                    text = self._text[self._offsets[part.start] : self._offsets[part.end] - 1]
                    chunks += [Chunk(part.start + 1, part.end, each, owner) for each in _slices(text, MAX_CHARACTERS)]
                start = cut
        return chunks

    def _cut(self, start: int, end: int) -> int:
        """Where the first chunk of a range ends: near an even share, at the clearest break between statements."""
        size, base = self._size(start, end), self._offsets[start]
        if size <= MAX_CHARACTERS:
            return end
        # Shares somewhat under the maximum leave room to move a cut either way.
        share = size / -(-size // (MAX_CHARACTERS * 0.9))
        last = bisect_right(self._offsets, base + MAX_CHARACTERS + 1, start, end) - 1
        if last <= start:
            return start + 1
        first = min(bisect_left(self._offsets, base + share * 0.6, start + 1, end), last)
        last = max(first, min(last, bisect_left(self._offsets, base + share * 1.4, start, end)))
        costs = [self._cost(at) + 10 * abs(self._offsets[at] - base - share) / share for at in range(first, last + 1)]
        return first + costs.index(min(costs))

    def _cost(self, at: int) -> int:
        """How much a cut before this line tears apart, counted in columns of indentation."""
        line, before = self._lines[at].expandtabs(4), self._lines[at - 1].strip()
        code = line.lstrip()
        cost = len(line) - len(code) + (100 if at in self._unbroken else 0)
        if not code or code.startswith(_CONTINUES):
            return cost + 40
        if before:
            cost += 20 if before.endswith(_IS_CONTINUED) or before.startswith(_COMMENT) else 6
        return cost


def _slices(text: str, size: int) -> list[str]:
    """Cuts an overlong line, between words where it can."""
    slices, start = [], 0
    while len(text) - start > size:
        end = max(text.rfind(mark, start + size // 2, start + size) for mark in " ,;") + 1 or start + size
        slices.append(text[start:end])
        start = end
    return [*slices, text[start:]]


def micro_chunks(text: str, limit: int) -> list[Chunk]:
    """At most `limit` windows of whole lines, each about 48 tokens and overlapping the next by half."""
    lines = text.split("\n")
    # An overlong line makes no tight span, and the ordinary chunks cover it.
    counts = [len(_TOKEN.findall(line)) if len(line) <= MAX_CHARACTERS else -1 for line in lines]
    windows: list[tuple[int, int]] = []
    barriers = [-1, *(number for number, count in enumerate(counts) if count < 0), len(lines)]
    for before, after in pairwise(barriers):
        numbers = [number for number in range(before + 1, after) if counts[number]]
        totals = [0, *accumulate(counts[number] for number in numbers)]
        start = end = 0
        while end < len(numbers):
            end = max(end + 1, min(bisect_left(totals, totals[start] + WINDOW_TOKENS), len(numbers)))
            windows.append((numbers[start], numbers[end - 1] + 1))
            start = max(start + 1, min(bisect_left(totals, (totals[start] + totals[end]) / 2), end - 1))
    if len(windows) > limit:
        windows = [windows[round(step * (len(windows) - 1) / max(limit - 1, 1))] for step in range(limit)]
    return [Chunk(start + 1, end, "\n".join(lines[start:end])) for start, end in windows]
