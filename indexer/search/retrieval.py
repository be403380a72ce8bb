"""Asks the store for a query's candidates, and gives them the signals that come from its scores."""

from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import Future
from typing import NamedTuple

from indexer.roles import ROLES, main_role
from indexer.search.candidates import Candidate, Candidates
from indexer.search.filters import SearchCoverage
from indexer.search.query import CodeQuery
from moorings_core import lexical, schema
from moorings_core.store.base import Dense, Query, Sparse, Store
from moorings_core.store.filters import AllOf, Filter, HasId, In, IsEmpty, Not

_FILES, _MOST_LEADING_FILES, _UNITS_PER_FILE = 30, 100, 2
_OTHER_UNITS = 4
"""From tests, documents and the like. They have a search of their own, or they would crowd out the source."""
_DENSE_SCAN_CHUNKS = 30_000
"""In a larger index, vectors are compared only within the leading files, so that the cost stops growing."""
_UNRELATED_COSINE = 0.2
"""Nearest neighbours always exist. Below this they say nothing."""
_LEAST_NORMALISER = 0.6
"""Scores are shares of the best in a wanted kind of file, unless that falls below this share of the best of all."""

Scores = dict[str, float]
"""By point id."""


class Meaning(NamedTuple):
    """A query's dense vector, which is made while the keywords are searched, and the name of its model's vectors."""

    using: str
    vector: Future[Dense]

    def wait(self) -> tuple[str, Dense]:
        return self.using, self.vector.result()


class Retrieval:
    """The store's part in one query."""

    def __init__(
        self, store: Store, coverage: SearchCoverage, query: CodeQuery, meaning: Meaning | None, depth: int
    ) -> None:
        """`depth` is how many units each source of candidates gives."""
        self.candidates = Candidates(store, coverage)
        self.rarity: dict[str, float] = {}
        """By term, its best score anywhere, which grows with its inverse document frequency. 0 if it is absent."""
        self.best_cosine: float | None = None
        self._store = store
        self._coverage = coverage
        self._query = query
        self._meaning = meaning
        self._depth = depth
        self._unwanted = [role for role in ROLES if role not in query.asks_for]
        self._unit_vectors, self._file_vectors = _sparse_vectors(query)
        self._units: dict[str, Scores] = defaultdict(dict)
        self._files: dict[str, Scores] = {}

    def gather(self) -> None:
        """The units that match best anywhere, and the best of each leading file."""
        where, depth = self._coverage.where, self._depth
        is_plain = len(self._unwanted) == len(ROLES)  # the store tests for no role in half the time
        wanted = AllOf(where, IsEmpty(schema.ROLE) if is_plain else Not(In(schema.ROLE, ["file", *self._unwanted])))
        self._search_files()
        main = next(iter(self._unit_vectors))
        asked: list[tuple[str, Filter, int]] = [
            (name, wanted, depth if name == main else depth // 3) for name in self._unit_vectors
        ]
        asked.append((main, AllOf(where, In(schema.ROLE, self._unwanted)), _OTHER_UNITS))
        self._search_units(asked)
        if self._meaning:
            [hits] = self._store.search([Query(*self._meaning.wait(), self._coverage.files, _FILES)])
            self._files["file_meaning"] = {hit.id: hit.score for hit in hits}
        leading = self._leading_files()
        inside = AllOf(In(schema.FILE, leading), Not(In(schema.ROLE, ["file"])))
        asked = [(main, In(schema.FILE, [file]), _UNITS_PER_FILE) for file in leading]
        if self._meaning:
            is_small = sum(catalog.chunks for catalog in self._coverage.catalogs) <= _DENSE_SCAN_CHUNKS
            asked.append(("meaning", wanted if is_small else inside, depth // 2))
        self._search_units(asked)
        found = {unit for scores in self._units.values() for unit in scores}
        if self._meaning and (bare := [file for file in leading if file not in set(map(schema.file_of, found))]):
            self._search_units([("meaning", In(schema.FILE, [file]), _UNITS_PER_FILE) for file in bare])
        self.candidates.add(unit for scores in self._units.values() for unit in scores)

    def add_signals(self) -> None:
        """Give every candidate, wherever it came from, its score on each of the vectors."""
        candidates = list(self.candidates.by_id.values())
        names = [*self._unit_vectors, *(["meaning"] if self._meaning else [])]
        lacking = {name: [each.id for each in candidates if each.id not in self._units[name]] for name in names}
        self._search_units([(name, HasId(ids), len(ids)) for name, ids in lacking.items() if ids])
        if self._meaning:
            self._add_meanings(candidates)
        for name in self._unit_vectors:
            self._add_shares(name, candidates, [self._units[name].get(each.id, 0.0) for each in candidates])
        for name in self._file_vectors:
            scores = self._files[name]
            floor = min(scores.values()) if len(scores) == _FILES and name.endswith("words") else 0
            self._add_shares(name, candidates, [scores.get(each.entry.id, floor) - floor for each in candidates])

    def _search_files(self) -> None:
        query, where = self._query, self._coverage.where
        asked = {name: Query(schema.FILE_TERMS, v, where, _FILES) for name, v in self._file_vectors.items()}
        terms = list(query.terms | (query.report.terms if query.report else {}))
        forms = [[term, *([] if query.report else query.pairs_with(term))] for term in terms]
        each_term = [Query(schema.CHUNK_TERMS, lexical.query_vector(each), where, 1) for each in forms]
        answers = self._store.search([*asked.values(), *each_term])
        self._files = {name: {hit.id: hit.score for hit in hits} for name, hits in zip(asked, answers, strict=False)}
        best = (hits[0].score if hits else 0.0 for hits in answers[len(asked) :])
        self.rarity = dict(zip(terms, best, strict=True))

    def _leading_files(self) -> list[str]:
        totals: dict[str, float] = defaultdict(float)
        for scores in self._files.values():
            best = max(scores.values(), default=0)
            for file, score in scores.items():
                if score > 0 and (entry := self._coverage.entry(file)):
                    is_wanted = main_role(entry.path, entry.language) not in self._unwanted
                    totals[file] += score / best * (1 if is_wanted else 0.5)
        return sorted(totals, key=lambda file: -totals[file])[: min(self._depth // 2, _MOST_LEADING_FILES)]

    def _search_units(self, asked: list[tuple[str, Filter, int]]) -> None:
        """Each is a vector's name, a filter and a limit."""

        def vector(name: str) -> tuple[str, Sparse | Dense]:
            if self._meaning and name == "meaning":
                return self._meaning.wait()
            return schema.CHUNK_TERMS, self._unit_vectors[name]

        answers = self._store.search([Query(*vector(name), where, limit) for name, where, limit in asked])
        for (name, _, _), hits in zip(asked, answers, strict=True):
            self._units[name].update((hit.id, hit.score) for hit in hits if schema.ordinal_of(hit.id))

    def _add_shares(self, signal: str, candidates: list[Candidate], scores: list[float]) -> None:
        """A test or a guide that repeats the query must not make all the source look weak."""
        wanted = (score for each, score in zip(candidates, scores, strict=True) if each.role not in self._unwanted)
        normaliser = max(max(wanted, default=0), _LEAST_NORMALISER * max(scores, default=0))
        for candidate, score in zip(candidates, scores, strict=True):
            if score > 0:
                candidate.signals[signal] = min(score / normaliser, 1.0)

    def _add_meanings(self, candidates: list[Candidate]) -> None:
        """Counted from a low cosine among the candidates, which is then also what one without a vector has."""
        units, files = self._units["meaning"], self._files["file_meaning"]
        self.best_cosine = max([*units.values(), *files.values()], default=None)
        floor = sorted(units.values())[len(units) // 5] if len(units) >= _FILES else _UNRELATED_COSINE
        file_floor = min(files.values()) if len(files) == _FILES else _UNRELATED_COSINE
        for candidate in candidates:
            if candidate.id in units:
                candidate.signals["meaning"] = 2 * (units[candidate.id] - floor)
            if (above := files.get(candidate.entry.id, 0) - file_floor) > 0:
                candidate.signals["file_meaning"] = 2 * above


def _sparse_vectors(query: CodeQuery) -> tuple[dict[str, Sparse], dict[str, Sparse]]:
    """By the signal that each gives: those for units, the main one first, and those for files."""

    def vector(weights: Mapping[str, float], field: str = "") -> Sparse:
        return lexical.weighted_vector(weights, field)

    def defining(names: list[str]) -> Sparse:
        return lexical.query_vector(names, schema.DEFINES_FIELD)

    terms = query.pairs | query.terms
    units = {"words": vector(terms), "name_words": vector(terms, schema.NAME_FIELD)}
    files = {
        "file_words": units["words"],
        "path": vector(query.beginnings | terms, schema.PATH_FIELD),
        "file_defines": defining(definition_keys(query.names)),
    }
    if report := query.report:
        wholes = [term for name in report.names if "." not in name for term in lexical.identifier_terms(name)[-1:]]
        units = {
            "report_words": vector(report.terms),
            **units,
            "opening_words": vector(report.opening),
            "opening_names": vector(report.opening, schema.NAME_FIELD),
            "identifiers": lexical.query_vector(wholes),
            "named": defining(report.names),
        }
        files |= {
            "report_file_words": units["report_words"],
            "report_path": vector(report.terms, schema.PATH_FIELD),
            "opening_path": vector(report.opening, schema.PATH_FIELD),
            "report_file_defines": units["named"],
        }
    return units, files


def definition_keys(names: list[str]) -> list[str]:
    """A name matches better in its own letter case, and better still with its owner."""
    parts = [name.split(".") for name in names]
    keys = [".".join(each[-count:]) for each in parts for count in (1, 2)]
    return [*keys, *(key.lower() for key in keys)]
