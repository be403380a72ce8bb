"""Choosing the lines to show from each file."""

from dataclasses import dataclass

from indexer.indexing.points import DEFINITION_WEIGHTS
from indexer.search.query import Query
from indexer.search.signals import Candidate
from moorings_core import lexical, schema
from moorings_core.code_points import IndexedFile, read_files, read_lines
from moorings_core.outline import Symbol
from moorings_core.store import base
from moorings_core.store.base import Point, Store
from moorings_core.store.filters import In

_MEANING_WEIGHT = 1.5
"""Of a chunk's cosine, beside its keyword score as a share of the file's best."""
_FILES_WITH_DEFINITIONS = 3
_SHOWN_LINES = 60
"""Of a long definition. Its span still names all of it."""
_WINDOWS_PER_FILE = 12
_NEIGHBOUR_SHARE = 0.6
"""A window joins its neighbour's span if it scores at least this share of it."""
_FIELDS = ["information", "metadata.start_line", "metadata.end_line", "metadata.symbol"]


@dataclass(slots=True)
class Span:
    candidate: Candidate
    start_line: int
    end_line: int
    symbol: str
    lines: list[str]
    """From `start_line` on. There may be fewer than the span has."""
    is_definition: bool = False
    place: int = 0
    """0 for a file's best span, 1 for its next."""


def choose_spans(store: Store, query: Query, files: list[Candidate], per_path: int, *, micro: bool) -> list[Span]:
    """Each file's best spans, in the order of the files."""
    spans: dict[str, list[Span]] = {candidate.entry.id: [] for candidate in files}
    for span in _definitions(store, query, files, per_path):
        spans[span.candidate.entry.id].append(span)
    open_files = [candidate for candidate in files if len(spans[candidate.entry.id]) < per_path]
    best = {chunk: candidate for candidate in open_files for chunk in _best_chunks(candidate)[:per_path]}
    windows = _windows(store, query, open_files) if micro else {}
    for chunk in store.get(list(best), fields=_FIELDS):
        candidate, place = best[chunk.id], chunk.payload["metadata"]
        lines = chunk.payload["information"].split("\n")
        span = Span(candidate, place["start_line"], place["end_line"], place.get("symbol", ""), lines)
        span = _tightened(span, windows.get(candidate.entry.id, []))
        chosen = spans[candidate.entry.id]
        overlaps = any(span.start_line <= each.end_line and each.start_line <= span.end_line for each in chosen)
        if len(chosen) < per_path and not overlaps:
            span.place = len(chosen)
            chosen.append(span)
    return [span for chosen in spans.values() for span in chosen]


def _best_chunks(candidate: Candidate) -> list[str]:
    top = max(candidate.chunks.values(), default=1.0)
    scores = {chunk: score / top for chunk, score in candidate.chunks.items()}
    for chunk, cosine in candidate.meanings.items():
        scores[chunk] = scores.get(chunk, 0) + _MEANING_WEIGHT * cosine
    return sorted(scores, key=lambda chunk: (-scores[chunk], chunk)) or [schema.chunk_id(candidate.entry.id, 1)]


def _definitions(store: Store, query: Query, files: list[Candidate], per_path: int) -> list[Span]:
    defining = {c.entry.id: c for c in files[:_FILES_WITH_DEFINITIONS] if "definition" in c.signals}
    spans = []
    for file in read_files(store, list(defining)) if query.symbol and defining else ():
        for place, symbol in enumerate(_named(file, str(query.symbol))[:per_path]):
            lines = read_lines(store, file, symbol.start_line, min(symbol.end_line, symbol.start_line + _SHOWN_LINES))
            spans.append(
                Span(defining[file.id], symbol.start_line, symbol.end_line, symbol.qualified, lines, True, place)
            )
    return spans


def _named(file: IndexedFile, qualified: str) -> list[Symbol]:
    name = qualified.rpartition(".")[2]

    def fit(symbol: Symbol) -> tuple[bool, bool, float, bool]:
        owned = f".{symbol.qualified}".lower().endswith(f".{qualified}".lower())
        return owned, symbol.name == name, DEFINITION_WEIGHTS[symbol.kind], not symbol.container

    return sorted((symbol for symbol in file.symbols if symbol.name.lower() == name.lower()), key=fit, reverse=True)


def _windows(store: Store, query: Query, files: list[Candidate]) -> dict[str, list[tuple[float, Point]]]:
    """Each file's best micro-chunks, best first."""
    terms, ids = lexical.query_vector(query.terms), [candidate.entry.id for candidate in files]
    queries = [
        base.Query(schema.MICRO_TERMS, terms, In(schema.FILE, [file]), _WINDOWS_PER_FILE, _FIELDS) for file in ids
    ]
    answers = zip(ids, store.search(queries), strict=True)
    return {file: [(hit.score, Point(hit.id, hit.payload)) for hit in hits] for file, hits in answers}


def _tightened(span: Span, windows: list[tuple[float, Point]]) -> Span:
    """The best window in the chunk, merged with the good windows that touch it, as far as the chunk goes."""
    inside = [(score, *_extent(window)) for score, window in windows]
    inside = [
        (score, first, last) for score, first, last in inside if span.start_line <= (first + last) / 2 <= span.end_line
    ]
    if not inside:
        return span
    best, start, end = inside[0]
    neighbours = [(first, last) for score, first, last in inside if score >= _NEIGHBOUR_SHARE * best]
    for first, last in sorted(neighbours, key=lambda extent: abs(extent[0] - start)):
        if first <= end + 1 and last >= start - 1:
            start, end = min(start, first), max(end, last)
    start, end = max(start, span.start_line), min(end, span.end_line)
    return Span(
        span.candidate, start, end, span.symbol, span.lines[start - span.start_line : end - span.start_line + 1]
    )


def _extent(window: Point) -> tuple[int, int]:
    return window.payload["metadata"]["start_line"], window.payload["metadata"]["end_line"]
