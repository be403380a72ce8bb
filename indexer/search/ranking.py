"""Units are ranked by a weighted sum of their signals."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from indexer.parsing.chunks import FUNCTIONS
from indexer.search import pointers
from indexer.search.candidates import Candidate, read_whole
from indexer.search.file_signals import about_the_file
from indexer.search.filters import Coverage
from indexer.search.query import Query
from indexer.search.retrieval import Meaning, Retrieval
from indexer.search.unit_signals import about_the_unit, add_text_signals
from indexer.search.weights import WEIGHTS
from moorings_core.embedding import Model
from moorings_core.store.base import Store

_DEPTH, _REPORT_DEPTH = 24, 90
"""How many units the main search gives, and how many have their text read."""


class Ranking(NamedTuple):
    """The candidates for one wording, best first, and what was learned about the wording on the way."""

    query: Query
    candidates: list[Candidate]
    rarity: dict[str, float]
    best_cosine: float | None


def rank(
    store: Store, coverage: Coverage, query: Query, model: Model | None, verbatim: Mapping[str, list[int]], limit: int
) -> Ranking:
    """`verbatim` has the lines that hold the query, by file id."""
    depth = max(_REPORT_DEPTH if query.report else _DEPTH, 2 * limit)
    is_plain = not (query.report or (query.symbol and verbatim and query.is_exact))  # else meaning adds nothing
    meaning = Meaning(model.vector, model.embed_query(query.text)) if model and is_plain else None
    retrieval = Retrieval(store, coverage, query, meaning, depth)
    found = retrieval.candidates
    if query.symbol:
        pointers.add_definitions(store, coverage, found, query.symbol)
    pointers.add_verbatim(found, query, verbatim)
    if query.report:
        pointers.add_frames(coverage, found, query.report.frames)
    retrieval.gather()
    retrieval.add_signals()

    files = {entry.id: about_the_file(entry, query) for entry in {each.entry for each in found.by_id.values()}}
    for candidate in found.by_id.values():
        candidate.signals |= files[candidate.entry.id] | about_the_unit(candidate, query)
    ranked = ordered(found.by_id.values(), weights_for(query))
    read_whole(store, [each for each in ranked[:depth] if each.unit.kind in FUNCTIONS])
    add_text_signals(ranked[:depth], query, retrieval.rarity)
    return Ranking(query, ordered(ranked, weights_for(query)), retrieval.rarity, retrieval.best_cosine)


def weights_for(query: Query) -> Mapping[str, float]:
    return WEIGHTS["report" if query.report else "question"]


def ordered(candidates: Iterable[Candidate], weights: Mapping[str, float]) -> list[Candidate]:
    listed = list(candidates)
    for candidate in listed:
        candidate.score = sum([weights.get(name, 0) * value for name, value in candidate.signals.items()])
    return sorted(listed, key=lambda each: (-each.score, each.entry.path, each.unit.start_line))


def best_of_each_file(candidates: list[Candidate]) -> list[Candidate]:
    """Of candidates in order. Each gains the signal `other_units`: what its file's others add to its odds."""
    by_file: dict[str, list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        by_file[candidate.entry.id].append(candidate)
    for best, *others in by_file.values():
        best.signals["other_units"] = math.log1p(sum([math.exp(each.score - best.score) for each in others]))
    return [units[0] for units in by_file.values()]


def shares(signals: Mapping[str, float], weights: Mapping[str, float]) -> dict[str, float]:
    """What each signal adds to the score, largest first."""
    weighted = {name: round(weights[name] * value, 3) for name, value in signals.items() if weights.get(name)}
    return dict(sorted(weighted.items(), key=lambda item: -abs(item[1])))
