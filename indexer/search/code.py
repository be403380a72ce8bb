"""A code search from top to bottom: rank units for each phrasing, score them from 0 to 1, and choose their lines."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from indexer.index import CodeIndex
from indexer.search.candidates import Candidate
from indexer.search.confidence import NOTHING_BELOW, confidence
from indexer.search.filters import SearchCoverage
from indexer.search.query import CodeQuery, read_query
from indexer.search.ranking import Ranking, best_of_each_file, ordered, rank, shares, weights_for
from indexer.search.snippets import Room, Snippets
from indexer.search.unit_text import Snippet
from indexer.search.weights import WEIGHTS
from moorings_core.catalog import FileEntry
from moorings_core.embedding import Model
from moorings_core.errors import UnavailableError
from moorings_core.repos.registry import Checkout

UNITS_PER_FILE = 3
"""Where the hits from a file are limited, this many times as many units are considered."""
_TAIL, _WIDE_TAIL = 0.08, 0.03
"""A hit that scores under this share of the best is left out. Files, reports and the first hits get more leeway."""
_FIRST_HITS = 3
_EXACT_FLOOR = 0.6
"""A place that holds the query verbatim scores at least this."""
_AGREEMENT = 0.2
"""What a unit gains from also matching a further phrasing, as a share of its score there."""
_NAMED_WORDS = 6
_WEAK = 0.3
"""A hit that scores less answers about one time in ten."""
_ONLY_WEAK = "These are weak matches. The code may have nothing about this."
_MORE_PLACES = 'More places hold this text. match="literal" lists them all.'


class CodeRequest(NamedTuple):
    """What a ranked search is asked for."""

    texts: list[str]
    limit: int
    per_path: int | None
    room: Room


class _Scored(NamedTuple):
    score: float
    candidate: Candidate
    ranking: Ranking
    weights: Mapping[str, float]


@dataclass(slots=True)
class CodeHit:
    """A unit, with the lines that are shown of it."""

    entry: FileEntry
    snippet: Snippet
    score: float
    signals: Mapping[str, float]
    weights: Mapping[str, float]
    stale: bool = False

    def shares(self) -> dict[str, float]:
        return shares(self.signals, self.weights)


def search_code(
    index: CodeIndex, checkouts: list[Checkout], coverage: SearchCoverage, request: CodeRequest
) -> tuple[list[CodeHit], list[str]]:
    """Hits and warnings. A hit in a file that has changed is indexed again first, or else marked."""
    warnings = []
    engine, queries = index.engine, [read_query(text) for text in request.texts]
    model = engine.embedder.model()
    if model is None:
        warnings.append(engine.embedder.absence())
    elif not index.vectors.complete and any(map(index.live, checkouts)):
        warnings.append("Vectors are still being added, so matches by meaning may be missing.")
    try:
        hits, notes = _search(index, coverage, queries, model, request)
    except UnavailableError as error:
        model = None
        hits, notes = _search(index, coverage, queries, None, request)  # fails again if it was the store
        warnings.append(f"Searched by keywords only. {error}")
    if not hits and not all(live.verify() for checkout in checkouts if (live := index.live(checkout))):
        notes = ["A part of the index was lost and is being made again. Try again in a moment."]
    if outdated := index.outdated(checkouts, [hit.entry for hit in hits]):
        for checkout, paths in outdated.items():
            index.refresh(checkout, paths)
        hits, notes = _search(index, coverage, queries, model, request)
        still = index.outdated(checkouts, [hit.entry for hit in hits])
        places = {(checkout.id, path) for checkout, paths in still.items() for path in paths}
        for hit in hits:
            hit.stale = (hit.entry.checkout, hit.entry.path) in places
    return hits, warnings + notes


def _search(
    index: CodeIndex, coverage: SearchCoverage, queries: list[CodeQuery], model: Model | None, request: CodeRequest
) -> tuple[list[CodeHit], list[str]]:
    collection, chunks = index.engine.collection, sum(catalog.chunks for catalog in coverage.catalogs)
    wanted = request.limit * (UNITS_PER_FILE if request.per_path else 1)
    rankings = [rank(index, coverage, query, model, wanted) for query in queries]
    scored = _fused([each for ranking in rankings for each in _scored(ranking, chunks, request.per_path == 1)])
    if not scored:
        return [], [_nothing(rankings[0])]
    snippets = Snippets(collection.code, request.room, micro=collection.open().index_micro_chunks)
    hits: list[CodeHit] = []
    per_file: Counter[str] = Counter()
    left_out = False
    for score, candidate, ranking, weights in scored:
        if len(hits) == request.limit or per_file[candidate.entry.id] == request.per_path:
            left_out |= "verbatim" in candidate.signals
        elif snippet := snippets.choose(candidate, ranking, score / scored[0].score):
            hits.append(CodeHit(candidate.entry, snippet, score, candidate.signals, weights))
            per_file[candidate.entry.id] += 1
    notes = [_MORE_PLACES] if left_out else _not_verbatim(rankings[0])
    return hits, notes or ([_ONLY_WEAK] if scored[0].score < _WEAK else [])


def _scored(ranking: Ranking, chunks: int, by_file: bool) -> list[_Scored]:
    """A score is the square root of the chance that this hit is the answer, which is the scale of memories' scores."""
    sure, candidates, weights = confidence(ranking, chunks), ranking.candidates, weights_for(ranking.query)
    if sure < NOTHING_BELOW:
        return []
    if by_file and not ranking.query.report:
        weights = WEIGHTS["file"]
        candidates = ordered(best_of_each_file(candidates), weights)
    odds = [math.exp(each.score - candidates[0].score) for each in candidates]
    roots = [math.sqrt(sure * each / sum(odds)) for each in odds]
    tail = _WIDE_TAIL if by_file or ranking.query.report else _TAIL
    return [
        _Scored(_EXACT_FLOOR + (1 - _EXACT_FLOOR) * root if _is_exact(each) else root, each, ranking, weights)
        for at, (root, each) in enumerate(zip(roots, candidates, strict=True))
        if root >= (_WIDE_TAIL if at < _FIRST_HITS else tail) * roots[0] or _is_exact(each)
    ]


def _is_exact(candidate: Candidate) -> bool:
    return "verbatim" in candidate.signals or candidate.signals.get("definition") == 1


def _fused(scored: list[_Scored]) -> list[_Scored]:
    best: dict[str, _Scored] = {}
    for each in sorted(scored, key=lambda each: -each.score):
        if (first := best.setdefault(each.candidate.id, each)) is not each:
            best[each.candidate.id] = first._replace(score=min(first.score + _AGREEMENT * each.score, 1.0))
    return sorted(best.values(), key=lambda each: -each.score)


def _nothing(ranking: Ranking) -> str:
    absent = [word for word, term in ranking.query.words.items() if not ranking.rarity.get(term)][:_NAMED_WORDS]
    return "No code matches." + (f" These words are not in it: {', '.join(absent)}." if absent else " Try other words.")


def _not_verbatim(ranking: Ranking) -> list[str]:
    query = ranking.query
    if query.report or not query.is_code or any(map(_is_exact, ranking.candidates)):
        return []
    if ranking.candidates and "definition" in ranking.candidates[0].signals:
        return []
    return ["No line holds this exactly, so these are only the nearest matches."]
