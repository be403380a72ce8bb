"""Groups a file's chunks into the units that a search ranks."""

import re
from bisect import bisect_right
from typing import NamedTuple

from indexer.parsing.chunks import FUNCTIONS, TINY_CHARACTERS, Chunk, Owner
from indexer.parsing.files import Parsed
from indexer.parsing.source import DOCSTRING

MOST_CHUNKS = 16
"""A longer symbol is ranked in parts, so that showing a hit never has to read much."""
_SIGNATURE_LINES = 100
_PREAMBLE = re.compile(
    r"""\s*+(?:(?:package|import|from|use|using|namespace|require|require_relative|declare|export \*|mod|pub use)\b"""
    r"""|#\s*(?:include|if|endif|else|elif|pragma)|#!|<\?php|["']use |[\w*.]*+(?: as \w+)?[\s,;(){}]*+$|\} from )"""
)
"""A line that sets a file up, and does nothing."""


class Unit(NamedTuple):
    """A function, method, type or value with its comment. Where there is none, one chunk."""

    owner: Owner | None
    start_line: int
    end_line: int
    body_line: int
    """The first line of code after its comment, and after its docstring if it has one."""
    chunks: list[int]
    """The positions of the chunks that describe it: a function's all, and a type's without its methods."""
    ranked: bool = True
    """False for a file's header and a comment on its own, which only an exact match brings up."""


def units_of(parsed: Parsed) -> list[Unit]:
    """In the order of their first chunks. Every chunk is in one at least, and some unit is always ranked."""
    chunks, line_kinds = parsed.chunks, parsed.line_kinds
    starts = [chunk.start_line for chunk in chunks]
    imports = {each.line for each in parsed.outline.imports}

    def is_idle(positions: list[int]) -> bool:
        return bool(line_kinds) and all(_does_nothing(chunks[at], line_kinds, imports) for at in positions)

    owned: dict[Owner, list[int]] = {}
    units = []
    for at, chunk in enumerate(chunks):
        if chunk.owner and chunk.owner.symbol.kind != "section":
            owned.setdefault(chunk.owner, []).append(at)
        else:
            units.append(Unit(chunk.owner, chunk.start_line, chunk.end_line, chunk.start_line, [at], not is_idle([at])))
    for owner, own in owned.items():
        whole = range(own[0], max(bisect_right(starts, owner.end_line), own[-1] + 1))
        if owner.symbol.kind in FUNCTIONS and len(whole) <= MOST_CHUNKS:
            own = list(whole)
        wraps = owner.symbol.kind == "declaration" and len(whole) > len(own)  # as Rust's `impl` does
        parts: dict[int, list[int]] = {}
        for at in own:
            parts.setdefault((at - own[0]) // MOST_CHUNKS, []).append(at)
        for number, part in parts.items():
            start = starts[part[0]]
            end = min(chunks[whole[min(len(whole), (number + 1) * MOST_CHUNKS) - 1]].end_line, owner.end_line)
            end = max(end, start)
            body = min(max(_body_line(owner, line_kinds), start), end)
            is_slight = wraps and sum(len(chunks[at].text) for at in part) < TINY_CHARACTERS
            units.append(Unit(owner, start, end, body, part, not (is_slight or (number and is_idle(part)))))
    if not any(unit.ranked for unit in units):
        units = [unit._replace(ranked=True) for unit in units]
    return sorted(units, key=lambda unit: unit.chunks[0])


def _does_nothing(chunk: Chunk, line_kinds: bytes, imports: set[int]) -> bool:
    lines = enumerate(chunk.text.split("\n"), chunk.start_line)
    return all(line_kinds[number - 1] or number in imports or _PREAMBLE.match(line) for number, line in lines)


def _body_line(owner: Owner, line_kinds: bytes) -> int:
    first = owner.symbol.start_line
    at = line_kinds.find(DOCSTRING, first, min(first + _SIGNATURE_LINES, owner.end_line)) if owner.symbol.doc else -1
    if at < 0:
        return first
    while at < owner.end_line and line_kinds[at] == DOCSTRING:
        at += 1
    return at + 1
