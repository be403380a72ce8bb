"""What is stored about a file's units: their terms, the text that is embedded, and a few facts."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from itertools import chain

from indexer.parsing import Parsed
from indexer.parsing.units import MOST_CHUNKS, Unit, units_of
from indexer.stored_unit import HEADER, StoredUnit
from moorings_core import lexical, schema
from moorings_core.outline import DEFINITION_WEIGHTS, Symbol
from moorings_core.store.base import Payload, Sparse, Vectors

_UNIT_LENGTH, _NAME_LENGTH = 90, 5
"""Typical lengths in terms, for BM25's length normalisation."""
_EMBEDDED_CHARACTERS, _MINOR_EMBEDDED_CHARACTERS = 280, 120
"""Embedding time grows with length, so tests and the like get less."""
_BRANCH_WORDS = frozenset({"if", "for", "foreach", "while", "case", "match", "when", "switch", "unless", "guard"})
_KEYWORDS = _BRANCH_WORDS | lexical.STOPWORDS | frozenset(
    """self return def func function var let const val else elif end nil null none true false int str string void new
    public private static protected final pub mut local not err override internal try catch except some bool
    char""".split()  # noqa: SIM905
)  # fmt: skip
_TEST = re.compile(r"(?:^|\.)(?:tests\.|test_|Test[A-Z]\w*\.test)")
"""Tests that live beside their source, as in Rust."""


def describe_chunks(parsed: Parsed, terms: list[list[int]], file_role: str) -> list[tuple[Payload, Vectors]]:
    """The state and vectors of each chunk, given its term ids."""
    units, starts = units_of(parsed), [chunk.start_line for chunk in parsed.chunks]
    innermost = {at: number for number, unit in enumerate(units) for at in unit.chunks}
    defined: list[list[Symbol]] = [[] for _ in units]
    for symbol in parsed.outline.symbols if units else ():
        defined[innermost[max(bisect_right(starts, symbol.start_line) - 1, 0)]].append(symbol)

    described: dict[int, tuple[Payload, Vectors]] = {}
    for unit, symbols in zip(units, defined, strict=True):
        name, first = unit.owner.symbol.qualified if unit.owner else "", unit.chunks[0]
        code = _code_lines(parsed, unit)
        words = lexical.identifiers("\n".join(code))
        is_whole = unit.owner and unit.owner.symbol.kind != "section"
        last = min(bisect_right(starts, unit.end_line), first + MOST_CHUNKS) - 1 if is_whole else first
        state: Payload = {"unit": _stored(unit, last, len(code), sum(map(_BRANCH_WORDS.__contains__, words))).pack()}
        if role := file_role or ("test" if _TEST.search(name) else ""):
            state["role"] = role
        described |= dict.fromkeys(unit.chunks, (state, {}))
        if unit.ranked or symbols:
            embedded_text = _embedded_text(
                unit, words, _MINOR_EMBEDDED_CHARACTERS if role not in ("", "prose") else _EMBEDDED_CHARACTERS
            )
            embedding = {"gist": embedded_text, "embed_key": schema.embed_key(embedded_text)} if embedded_text else {}
            text = chain.from_iterable(terms[at] for at in unit.chunks)
            described[first] = state | embedding, {schema.CHUNK_TERMS: _vector(unit, name, text, symbols)}
    return [described[at] for at in range(len(starts))]


def definition_terms(symbols: Iterable[Symbol]) -> dict[int, float]:
    """The terms of `schema.DEFINES_FIELD`, weighted by kind."""
    weights: dict[int, float] = {}
    for symbol in symbols:
        weight = DEFINITION_WEIGHTS[symbol.kind]
        owner = symbol.container.rpartition(".")[2]
        for name in (symbol.name, f"{owner}.{symbol.name}") if owner else (symbol.name,):
            for key in {name, name.lower()}:
                term = lexical.term_id(schema.DEFINES_FIELD + key)
                weights[term] = max(weight, weights.get(term, 0))
    return weights


def _code_lines(parsed: Parsed, unit: Unit) -> list[str]:
    kinds = parsed.line_kinds
    chunks = [parsed.chunks[at] for at in unit.chunks]
    numbered = (each for chunk in chunks for each in enumerate(chunk.text.split("\n"), chunk.start_line - 1))
    return [line for at, line in numbered if line and not (kinds and kinds[at])]


def _stored(unit: Unit, last: int, code_lines: int, branches: int) -> StoredUnit:
    symbol = unit.owner.symbol if unit.owner else None
    code_line = min(max(symbol.start_line if symbol else 0, unit.start_line), unit.end_line)
    kind = (symbol.kind if symbol else "") if unit.ranked else HEADER
    names = (symbol.name, symbol.signature) if symbol else ("", "")
    lines = unit.start_line, code_line, unit.body_line, unit.end_line
    return StoredUnit(unit.chunks[0] + 1, last + 1, *lines, kind, *names, code_lines, branches)


def _vector(unit: Unit, name: str, text: Iterable[int], defined: list[Symbol]) -> Sparse:
    weights = definition_terms(defined)
    if unit.ranked:
        weights.update(zip(*lexical.bm25(Counter(chain(text, lexical.term_ids(name))), _UNIT_LENGTH), strict=True))
        weights.update(zip(*lexical.bm25(lexical.count_terms(name, schema.NAME_FIELD), _NAME_LENGTH), strict=True))
    return Sparse(list(weights), list(weights.values()))


def _embedded_text(unit: Unit, identifiers: list[str], characters: int) -> str:
    """What a unit's dense vector is made from: its name, its first sentence, and each further word of its code once."""
    if not unit.owner or not unit.ranked or unit.start_line > unit.owner.symbol.start_line:
        return ""
    symbol = unit.owner.symbol
    if symbol.kind == "declaration" or (symbol.kind in ("variable", "constant") and unit.end_line - unit.body_line < 5):
        return ""
    head = f"{lexical.spoken(symbol.container.rpartition('.')[2] + ' ' + symbol.name)}: {symbol.doc}"
    said = set(head.lower().replace(":", " ").split())
    words = dict.fromkeys(chain.from_iterable(map(lexical.words, identifiers[:characters])))
    more = [word for word in words if len(word) > 2 and word not in said and word not in _KEYWORDS and word.isalpha()]
    return " ".join([head, *more])[:characters]
