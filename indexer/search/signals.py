"""The evidence for each candidate file, as named signals of about 0 to 1."""

from dataclasses import dataclass, field

from indexer.catalog import Entry
from indexer.search.file_signals import about_the_file
from indexer.search.filters import Coverage
from indexer.search.query import Query
from moorings_core import lexical, schema
from moorings_core.store import base
from moorings_core.store.base import Dense, Hit, Store
from moorings_core.store.filters import AllOf, In

_DEPTH = 30
"""Candidates from each source."""
_CHUNKS_PER_FILE = 2
_FURTHER_CHUNKS = 3
_UNRELATED_COSINE = 0.2
"""Nearest neighbours always exist. Below this they say nothing."""
_LEAST_YARDSTICK = 0.6
"""Scores are shares of the best in a wanted kind of file, unless that falls below this share of the best of all."""


@dataclass(slots=True)
class Candidate:
    entry: Entry
    signals: dict[str, float]
    wanted: bool
    """It is plain source, or of a kind that the query asks for."""
    chunks: dict[str, float] = field(default_factory=dict)
    """Keyword scores by chunk id."""
    meanings: dict[str, float] = field(default_factory=dict)
    """Cosines by chunk id."""
    score: float = 0.0


class Evidence:
    """Collects the signals for one query, a step at a time."""

    def __init__(self, store: Store, coverage: Coverage, query: Query, limit: int) -> None:
        self.candidates: dict[str, Candidate] = {}
        self._store = store
        self._coverage = coverage
        self._query = query
        self._depth = max(_DEPTH, 2 * limit)
        self._terms = lexical.weighted_vector(query.pairs | query.terms)

    def from_keywords(self) -> None:
        query, where = self._query, self._coverage.where
        defining = "definition" if query.symbol else "mention"
        vectors = {
            "text": self._terms,
            "path": lexical.weighted_vector(query.beginnings | query.pairs | query.terms, schema.PATH_FIELD),
            defining: lexical.query_vector(_definition_keys(query.names), schema.DEFINES_FIELD),
        }
        asked = {name: base.Query(schema.FILE_TERMS, v, where, self._depth) for name, v in vectors.items() if v.indices}
        chunks = base.Query(schema.CHUNK_TERMS, self._terms, where, _CHUNKS_PER_FILE * self._depth)
        chunk_hits, *file_hits = self._store.search([chunks, *asked.values()])
        for name, hits in zip(asked, file_hits, strict=True):
            floor = hits[-1].score if len(hits) == self._depth and name == "text" else 0
            for candidate, _, share in self._shares(hits, floor):
                candidate.signals[name] = share
        for candidate, hit, share in self._shares(chunk_hits, 0):
            if not candidate.chunks:
                candidate.signals["chunk"] = share
            elif len(candidate.chunks) <= _FURTHER_CHUNKS:
                candidate.signals["more_chunks"] = candidate.signals.get("more_chunks", 0) + share / _FURTHER_CHUNKS
            candidate.chunks[hit.id] = hit.score

    def from_file_meanings(self, vector_name: str, vector: Dense) -> None:
        [hits] = self._store.search([base.Query(vector_name, vector, self._coverage.files, self._depth)])
        floor = max(hits[-1].score if len(hits) == self._depth else 0, _UNRELATED_COSINE)
        for hit in hits:
            if hit.score > floor and (candidate := self._candidate(hit.id)):
                candidate.signals["file_meaning"] = 2 * (hit.score - floor)

    def from_symbol_meanings(self, vector_name: str, vector: Dense, among: list[Candidate]) -> None:
        """Only within the leading files, so that the cost does not grow with the checkout."""
        where = AllOf(In(schema.FILE, [candidate.entry.id for candidate in among]))
        [hits] = self._store.search([base.Query(vector_name, vector, where, _CHUNKS_PER_FILE * self._depth)])
        floor = max(hits[-1].score if hits else 0, _UNRELATED_COSINE)
        for hit in hits:
            if hit.score > floor and schema.ordinal_of(hit.id):
                candidate = self.candidates[schema.file_of(hit.id)]
                candidate.meanings[hit.id] = hit.score - floor
                candidate.signals.setdefault("symbol_meaning", 2 * (hit.score - floor))

    def complete_chunks(self, among: list[Candidate]) -> None:
        """Find the best chunks of files that made the list without one."""
        if lacking := [candidate.entry.id for candidate in among if not candidate.chunks]:
            queries = [base.Query(schema.CHUNK_TERMS, self._terms, In(schema.FILE, [file]), 3) for file in lacking]
            for file, hits in zip(lacking, self._store.search(queries), strict=True):
                self.candidates[file].chunks = {hit.id: hit.score for hit in hits}

    def _shares(self, hits: list[Hit], floor: float) -> list[tuple[Candidate, Hit, float]]:
        """A test or a guide that repeats the query must not make every source file look weak."""
        found = [(each, hit) for hit in hits if hit.score > floor and (each := self._candidate(schema.file_of(hit.id)))]
        best = found[0][1].score - floor if found else 0
        yardstick = max(next((hit.score - floor for each, hit in found if each.wanted), best), _LEAST_YARDSTICK * best)
        return [(each, hit, min((hit.score - floor) / yardstick, 1.0)) for each, hit in found]

    def _candidate(self, file_id: str) -> Candidate | None:
        candidate = self.candidates.get(file_id)
        if candidate is None and (entry := self._coverage.entry(file_id)) and entry.points:
            candidate = self.candidates[file_id] = Candidate(entry, *about_the_file(entry, self._query))
        return candidate


def _definition_keys(names: list[str]) -> list[str]:
    """A name matches better in its own letter case, and better still with its owner."""
    parts = [name.split(".") for name in names]
    keys = [".".join(each[-count:]) for each in parts for count in (1, 2)]
    return [*keys, *(key.lower() for key in keys)]
