"""A file's matching lines as hits: those of one symbol together, as far as they are near each other."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from moorings_core.outline import Symbol
from moorings_core.serving.tools import Reply

_GAP_IN_SYMBOL, _GAP_OUTSIDE = 400, 120
"""The most bytes that a hit shows between two matching lines. A further hit costs about 120."""
_HIT_BYTES = 1500
_LONG_LINE, _SHOWN_OF_LONG_LINE = 500, 160
"""A longer line, as in a minified file, is a hit of its own that shows its start and the text around the match."""


class _Line(NamedTuple):
    """A matching line, with offsets in its file's text."""

    number: int
    start: int
    match: int
    end: int
    symbol: Symbol | None

    @property
    def is_long(self) -> bool:
        return self.end - self.start > _LONG_LINE


def file_hits(text: bytes, matches: dict[int, int], symbols: Sequence[Symbol], *, snippets: bool) -> Iterator[Reply]:
    """Each hit's lines, symbol and text. `matches` gives the offset of the first match on each line."""
    run: list[_Line] = []
    for line in _lines(text, matches, symbols):
        if run and not _joins(run, line, snippets=snippets):
            yield _hit(text, run, snippets=snippets)
            run = []
        run.append(line)
    if run:
        yield _hit(text, run, snippets=snippets)


def _lines(text: bytes, matches: dict[int, int], symbols: Sequence[Symbol]) -> Iterator[_Line]:
    pending, around = list(reversed(symbols)), []
    for number, offset in matches.items():
        while pending and pending[-1].start_line <= number:
            around.append(pending.pop())
        while around and around[-1].end_line < number:
            around.pop()
        start, end = text.rfind(b"\n", 0, offset) + 1, text.find(b"\n", offset)
        line = _Line(number, start, offset, len(text) if end < 0 else end, around[-1] if around else None)
        if line.is_long and len(around) > 1 and around[-2].start_line == number:
            line = line._replace(symbol=None)  # an outline has no columns to tell which of the line's symbols it is
        yield line


def _joins(run: list[_Line], line: _Line, *, snippets: bool) -> bool:
    last = run[-1]
    if line.symbol is not last.symbol or line.is_long or last.is_long:
        return False
    if line.symbol and not snippets:
        return len(run) < _HIT_BYTES // 10
    gap = _GAP_IN_SYMBOL if line.symbol else _GAP_OUTSIDE
    return line.start - last.end <= gap and line.end - run[0].start <= _HIT_BYTES


def _hit(text: bytes, run: list[_Line], *, snippets: bool) -> Reply:
    first, last = run[0], run[-1]
    hit: Reply = {"start_line": first.number, "end_line": last.number}
    if first.symbol:
        hit["symbol"] = first.symbol.qualified
    hit["matches"] = [line.number for line in run]
    if snippets and first.is_long:
        hit |= {"snippet": _part(text, first.start, first), "clipped": True}
        if first.match - first.start > _SHOWN_OF_LONG_LINE // 2:
            hit["excerpt"] = _part(text, first.match - _SHOWN_OF_LONG_LINE // 4, first)
    elif snippets:
        hit["snippet"] = text[first.start : last.end].decode()
    return hit


def _part(text: bytes, start: int, line: _Line) -> str:
    return text[start : min(start + _SHOWN_OF_LONG_LINE, line.end)].decode(errors="ignore")
