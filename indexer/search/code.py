"""A code search from top to bottom: rank files for each phrasing, choose spans, and put them on a scale of 0 to 1."""

import math
from dataclasses import dataclass

from indexer.index import CodeIndex
from indexer.search.filters import Coverage
from indexer.search.query import Query, read_query
from indexer.search.ranking import rank
from indexer.search.signals import Candidate
from indexer.search.spans import Span, choose_spans
from moorings_core import lexical
from moorings_core.embedding import Model
from moorings_core.errors import UnavailableError
from moorings_core.repos.registry import Checkout

_WEAKEST_BEST, _STRONGEST_BEST = 0.4, 0.95
"""The best hit's score, from one that holds no word of the query to one that holds them all."""
_SPREAD = 6.0
"""A file this many points behind the best scores 1/e of it."""
_FURTHER_SPAN = 0.85
"""Of the score of the span before it in the same file."""
_AGREEMENT = 0.2
"""What a file gains from also matching a further phrasing, as a share of its score there."""


@dataclass(slots=True)
class CodeHit:
    span: Span
    score: float
    stale: bool = False


def search_code(
    index: CodeIndex, checkouts: list[Checkout], coverage: Coverage, texts: list[str], limit: int, per_path: int
) -> tuple[list[CodeHit], list[str]]:
    """Hits and warnings. A hit in a file that has changed is indexed again first, or else marked."""
    warnings = []
    engine, queries = index.engine, [read_query(text) for text in texts]
    model = engine.embedder.model()
    if model is None:
        warnings.append(engine.embedder.absence())
    elif not index.vectors.complete and any(map(index.live, checkouts)):
        warnings.append("Vectors are still being added, so matches by meaning may be missing.")
    try:
        hits = _search(index, coverage, queries, model, limit, per_path)
    except UnavailableError as error:
        hits, model = _search(index, coverage, queries, None, limit, per_path), None  # fails again if it was the store
        warnings.append(f"Searched by keywords only. {error}")
    if outdated := _outdated(index, checkouts, hits):
        for checkout, paths in outdated.items():
            index.refresh(checkout, paths)
        hits = _search(index, coverage, queries, model, limit, per_path)
        still = {(checkout.id, path) for checkout, paths in _outdated(index, checkouts, hits).items() for path in paths}
        for hit in hits:
            hit.stale = (hit.span.candidate.entry.checkout, hit.span.candidate.entry.path) in still
    return hits, warnings


def _search(
    index: CodeIndex, coverage: Coverage, queries: list[Query], model: Model | None, limit: int, per_path: int
) -> list[CodeHit]:
    collection = index.engine.collection
    files = _fused([rank(collection.code, coverage, query, model, limit)[:limit] for query in queries])[:limit]
    spans = choose_spans(collection.code, queries[0], files, per_path, micro=collection.open().index_micro_chunks)
    if not spans:
        return []
    best = _WEAKEST_BEST + (_STRONGEST_BEST - _WEAKEST_BEST) * max(_share_of_terms(q, spans[0]) for q in queries)
    hits = [
        CodeHit(span, best * math.exp((span.candidate.score - files[0].score) / _SPREAD) * _FURTHER_SPAN**span.place)
        for span in spans
    ]
    return sorted(hits, key=lambda hit: -hit.score)[:limit]


def _fused(rankings: list[list[Candidate]]) -> list[Candidate]:
    if len(rankings) == 1:
        return rankings[0]
    best: dict[str, Candidate] = {}
    for candidate in sorted((each for ranking in rankings for each in ranking), key=lambda each: -each.score):
        if (first := best.setdefault(candidate.entry.id, candidate)) is not candidate:
            first.score += _AGREEMENT * max(candidate.score, 0)
    return sorted(best.values(), key=lambda candidate: -candidate.score)


def _share_of_terms(query: Query, span: Span) -> float:
    if span.is_definition:
        return 1.0
    present = lexical.terms("\n".join([span.candidate.entry.path, span.symbol, *span.lines]))
    wanted = set(query.terms)
    return len(wanted.intersection(present)) / len(wanted) if wanted else 0.0


def _outdated(index: CodeIndex, checkouts: list[Checkout], hits: list[CodeHit]) -> dict[Checkout, list[str]]:
    entries = [hit.span.candidate.entry for hit in hits]
    return {
        checkout: paths
        for checkout in checkouts
        if (live := index.live(checkout))
        and (paths := live.outdated(entry.path for entry in entries if entry.checkout == checkout.id))
    }
