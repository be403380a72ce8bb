"""Files are ranked by a weighted sum of their signals."""

from collections.abc import Iterable, Mapping

from indexer.search.filters import Coverage
from indexer.search.query import Query
from indexer.search.signals import Candidate, Evidence
from indexer.search.weights import WEIGHTS
from moorings_core.embedding import Model
from moorings_core.store.base import Store

_SHORTLIST = 12
"""Files whose symbols' vectors are compared with the query."""


def rank(store: Store, coverage: Coverage, query: Query, model: Model | None, limit: int) -> list[Candidate]:
    """Every candidate, best first. The first `limit` know their best chunks."""
    evidence = Evidence(store, coverage, query, limit)
    evidence.from_keywords()
    defined = any("definition" in candidate.signals for candidate in evidence.candidates.values())
    if model and not defined:  # for the name of something that is defined here, meaning adds nothing
        vector = model.embed_query(query.text)
        evidence.from_file_meanings(model.vector, vector)
        shortlist = _ordered(evidence.candidates.values())[:_SHORTLIST]
        evidence.from_symbol_meanings(model.vector, vector, shortlist)
    ranked = _ordered(evidence.candidates.values())
    evidence.complete_chunks(ranked[:limit])
    return ranked


def shares(signals: Mapping[str, float]) -> dict[str, float]:
    """What each signal adds to the score, largest first."""
    weighted = {name: round(WEIGHTS[name] * value, 3) for name, value in signals.items()}
    return dict(sorted(weighted.items(), key=lambda item: -abs(item[1])))


def _ordered(candidates: Iterable[Candidate]) -> list[Candidate]:
    listed = list(candidates)
    for candidate in listed:
        candidate.score = sum([WEIGHTS[name] * value for name, value in candidate.signals.items()])
    return sorted(listed, key=lambda candidate: (-candidate.score, candidate.entry.path))
