"""Units are ranked by a weighted sum of their signals."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from indexer.index import CodeIndex
from indexer.parsing.chunks import FUNCTIONS
from indexer.roles import ROLES
from indexer.search import pointers
from indexer.search.candidates import Candidate, read_whole
from indexer.search.exact import verbatim_lines
from indexer.search.file_signals import about_the_files
from indexer.search.filters import SearchCoverage
from indexer.search.query import CodeQuery
from indexer.search.retrieval import Meaning, Retrieval
from indexer.search.unit_signals import about_the_unit, add_text_signals
from indexer.search.weights import WEIGHTS
from moorings_core.embedding import Model

_DEPTH, _REPORT_DEPTH = 24, 90
"""How many units the main search gives, and how many have their text read."""
_FURTHER_UNITS = 3
_VERBATIM_FILES = 12
_OF_UNITS = frozenset({"words", "meaning", "whole_name", "definition", "definition_kind", "verbatim"})
"""The signals of units that also say something of their file."""
_OF_FILES = frozenset({*ROLES, "asked_for", "older_version", "path"})


class Ranking(NamedTuple):
    """The candidates for one wording, best first, and what was learned about the wording on the way."""

    query: CodeQuery
    candidates: list[Candidate]
    rarity: dict[str, float]
    best_cosine: float | None


def rank(index: CodeIndex, coverage: SearchCoverage, query: CodeQuery, model: Model | None, limit: int) -> Ranking:
    store = index.engine.collection.code
    depth = max(_REPORT_DEPTH if query.report else _DEPTH, 2 * limit)
    most_files, whole_word = max(_VERBATIM_FILES, limit + 1), bool(query.symbol)
    verbatim = verbatim_lines(index, coverage, query.exact, whole_word=whole_word, most_files=most_files)
    is_plain = not (query.report or (query.symbol and verbatim and query.is_exact))  # else meaning adds nothing
    meaning = Meaning(model.vector, model.start_query(query.text)) if model and is_plain else None
    retrieval = Retrieval(store, coverage, query, meaning, depth)
    retrieval.gather()
    found = retrieval.candidates
    if len(verbatim) == most_files:  # those were the first by path, and the best may be others
        others = {each.entry.id for each in found.by_id.values()} - verbatim.keys()
        among = replace(coverage, only=others)
        verbatim |= verbatim_lines(index, among, query.exact, whole_word=whole_word, most_files=len(others))
    if query.symbol:
        pointers.add_definitions(store, coverage, found, query.symbol)
    pointers.add_verbatim(found, query, verbatim)
    if query.report:
        pointers.add_frames(coverage, found, query.report.frames)
    retrieval.add_signals()

    files = about_the_files({each.entry for each in found.by_id.values()}, query)
    for candidate in found.by_id.values():
        candidate.signals |= files[candidate.entry.id] | about_the_unit(candidate, query)
    ranked = ordered(found.by_id.values(), weights_for(query))
    read_whole(store, [each for each in ranked[:depth] if each.unit.kind in FUNCTIONS])
    add_text_signals(ranked[:depth], query, retrieval.rarity)
    return Ranking(query, ordered(ranked, weights_for(query)), retrieval.rarity, retrieval.best_cosine)


def weights_for(query: CodeQuery) -> Mapping[str, float]:
    return WEIGHTS["report" if query.report else "question"]


def ordered(candidates: Iterable[Candidate], weights: Mapping[str, float]) -> list[Candidate]:
    listed = list(candidates)
    for candidate in listed:
        candidate.score = sum([weights.get(name, 0) * value for name, value in candidate.signals.items()])
    return sorted(listed, key=lambda each: (-each.score, each.entry.path, each.unit.start_line))


def best_of_each_file(candidates: list[Candidate]) -> list[Candidate]:
    """Of candidates in order, each file's first, with its file's signals and the best of its units'."""
    by_file: dict[str, list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        by_file[candidate.entry.id].append(candidate)
    best = []
    for units in by_file.values():
        signals = {name: max(each.signals.get(name, 0) for each in units) for name in _OF_UNITS}
        signals |= {name: v for name, v in units[0].signals.items() if name in _OF_FILES or name.startswith("file_")}
        further = sorted((each.signals.get("words", 0) for each in units), reverse=True)[1 : 1 + _FURTHER_UNITS]
        best.append(replace(units[0], signals=signals | {"further_units": sum(further) / _FURTHER_UNITS}))
    return best


def shares(signals: Mapping[str, float], weights: Mapping[str, float]) -> dict[str, float]:
    """What each signal adds to the score, largest first."""
    weighted = {name: round(weights[name] * value, 3) for name, value in signals.items() if weights.get(name) and value}
    return dict(sorted(weighted.items(), key=lambda item: -abs(item[1])))
