"""Cuts a file into chunks along its symbols, and into small overlapping windows."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Container, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from moorings_core.outline import Symbol

# About 400 tokens: most functions fit whole, and ten hits still fit a reply.
MAX_CHARACTERS = 1500
# Neighbours under the first size share a chunk up to the second, so that one-liners do not each cost a point.
TINY_CHARACTERS = 200
MERGED_CHARACTERS = 600
# What is left between symbols and is this short, such as `}` or `end`, joins the chunk before it.
SCRAP_CHARACTERS = 24
WINDOW_TOKENS = 48

_TOKEN = re.compile(r"\w{1,12}|[^\w\s]")
_CONTINUES = (")", "]", "}", "{", ".", "?", ":", "&&", "||", "|>", "+", "end", "else", "elif", "except", "catch")
_IS_CONTINUED = (",", "(", "[", "\\", "=", "+", "&&", "||", ".", "{", ":")
_COMMENT = ("//", "#", "/*", "*", "--", "@")


class Chunk(NamedTuple):
    start_line: int
    end_line: int
    text: str
    symbol: str
    """The qualified name of the symbol that this is, or is a part of. Empty for none."""


class _Piece(NamedTuple):
    """Lines `start` up to `end`, counted from 0, the first and last of them not blank."""

    start: int
    end: int
    symbol: str
    can_merge: bool


class Chunker:
    def __init__(self, text: str, unbroken: Container[int] = ()) -> None:
        """`unbroken` holds the lines, counted from 0, before which a cut is a last resort."""
        self._text = text
        self._lines = text.split("\n")
        self._offsets = [0, *accumulate([len(line) + 1 for line in self._lines])]
        self._unbroken = unbroken

    def by_lines(self) -> list[Chunk]:
        return self.by_sections([])

    def by_sections(self, starts: Sequence[tuple[int, str]]) -> list[Chunk]:
        """Each section is given by its first line, counted from 1, and its name."""
        bounds = [(1, ""), *starts, (len(self._lines) + 1, "")]
        pairs = pairwise(bounds)
        return self._chunks([p for (start, name), (end, _) in pairs for p in self._piece(start - 1, end - 1, name)])

    def by_symbols(self, symbols: Sequence[Symbol], comment_lines: Mapping[int, int]) -> list[Chunk]:
        pending = [(comment_lines.get(symbol.start_line, symbol.start_line), symbol) for symbol in reversed(symbols)]
        return self._chunks(self._members(0, len(self._lines), "", pending))

    def _size(self, start: int, end: int) -> int:
        return self._offsets[end] - self._offsets[start] - 1

    def _piece(self, start: int, end: int, symbol: str) -> list[_Piece]:
        """The lines without the blank ones at either end: one piece, or none."""
        while start < end and not self._lines[start].strip():
            start += 1
        while start < end and not self._lines[end - 1].strip():
            end -= 1
        return [_Piece(start, end, symbol, self._size(start, end) < TINY_CHARACTERS)] if start < end else []

    def _members(self, start: int, end: int, owner: str, pending: list[tuple[int, Symbol]]) -> list[_Piece]:
        """The pieces of a range. Takes the symbols that start in it off the end of `pending`."""
        pieces: list[_Piece] = []
        # A member on its owner's first line would leave the owner without a chunk.
        floor = start
        while pending and pending[-1][1].start_line <= end:
            first_line, symbol = pending.pop()
            if symbol.start_line <= start or (owner and symbol.start_line == floor + 1):
                continue
            first, last = max(first_line - 1, start), min(symbol.end_line, end)
            self._add_gap(pieces, start, first, owner)
            has_members = bool(pending) and pending[-1][1].start_line <= last
            is_whole = symbol.kind in ("function", "method", "macro", "constant", "variable")
            if has_members and self._size(first, last) > (MAX_CHARACTERS if is_whole else TINY_CHARACTERS):
                members = self._members(first, last, symbol.qualified, pending)
                pieces += [_Piece(*member[:3], False) for member in members]
            else:
                pieces += self._piece(first, last, symbol.qualified)
            start = last
        self._add_gap(pieces, start, end, owner)
        return self._merged(pieces, owner)

    def _add_gap(self, pieces: list[_Piece], start: int, end: int, owner: str) -> None:
        for gap in self._piece(start, end, owner):
            is_scrap = len(self._text[self._offsets[gap.start] : self._offsets[gap.end]].strip()) <= SCRAP_CHARACTERS
            if is_scrap and pieces and self._size(pieces[-1].start, gap.end) <= MAX_CHARACTERS:
                pieces[-1] = pieces[-1]._replace(end=gap.end)
            else:
                pieces.append(gap)

    def _merged(self, pieces: list[_Piece], owner: str) -> list[_Piece]:
        runs: list[list[_Piece]] = []
        for piece in pieces:
            is_next = piece.can_merge and runs and runs[-1][0].can_merge
            if is_next and self._size(runs[-1][0].start, piece.end) <= MERGED_CHARACTERS:
                runs[-1].append(piece)
            else:
                runs.append([piece])
        return [run[0] if len(run) == 1 else self._joined(run, owner) for run in runs]

    def _joined(self, run: list[_Piece], owner: str) -> _Piece:
        if len({piece.symbol for piece in run}) == 1:
            return run[0]._replace(end=run[-1].end)
        largest = max(run, key=lambda piece: (bool(piece.symbol), self._size(piece.start, piece.end)))
        # Go's methods, for one, have a container that is not around them.
        containers = {piece.symbol.rpartition(".")[0] for piece in run}
        common = owner or (containers.pop() if len(containers) == 1 else "")
        return _Piece(run[0].start, run[-1].end, common or largest.symbol, False)

    def _chunks(self, pieces: list[_Piece]) -> list[Chunk]:
        chunks = []
        for start, end, symbol, _ in pieces:
            while start < end:
                cut = self._cut(start, end)
                for part in self._piece(start, cut, symbol):
                    text = self._text[self._offsets[part.start] : self._offsets[part.end] - 1]
                    chunks += [Chunk(part.start + 1, part.end, each, symbol) for each in _slices(text, MAX_CHARACTERS)]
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
    return [Chunk(start + 1, end, "\n".join(lines[start:end]), "") for start, end in windows]
