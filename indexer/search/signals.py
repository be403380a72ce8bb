"""The evidence for each candidate file, as named signals of about 0 to 1."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache

from indexer.catalog import Entry
from indexer.search.filters import Coverage
from indexer.search.query import Query
from indexer.search.roles import roles_of
from moorings_core import lexical, schema
from moorings_core.store import base
from moorings_core.store.base import Dense, Hit, Store
from moorings_core.store.filters import AllOf, In

_DEPTH = 30
"""Candidates from each source."""
_CHUNKS_PER_FILE = 2
_UNRELATED_COSINE = 0.2
"""Nearest neighbours always exist. Below this they say nothing."""
_LARGE_FILE_LINES = 2_000


@dataclass(slots=True)
class Candidate:
    entry: Entry
    signals: dict[str, float] = field(default_factory=dict)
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
        self._terms = lexical.query_vector(query.terms)

    def from_keywords(self) -> None:
        query, where = self._query, self._coverage.where
        vectors = {
            "text": self._terms,
            "names": lexical.query_vector(query.terms, schema.NAME_FIELD),
            "path": lexical.query_vector(query.terms, schema.PATH_FIELD),
            "definition": lexical.query_vector(_definition_keys(query.mentioned), schema.DEFINES_FIELD),
        }
        asked = {name: base.Query(schema.FILE_TERMS, v, where, self._depth) for name, v in vectors.items() if v.indices}
        chunks = base.Query(schema.CHUNK_TERMS, self._terms, where, _CHUNKS_PER_FILE * self._depth)
        chunk_hits, *file_hits = self._store.search([chunks, *asked.values()])
        for name, hits in zip(asked, file_hits, strict=True):
            signal = "mention" if name == "definition" and not query.symbol else name
            self._add(signal, hits, floor=hits[-1].score if len(hits) == self._depth and name == "text" else 0)
        by_file: dict[str, list[Hit]] = defaultdict(list)
        for hit in chunk_hits:
            by_file[schema.file_of(hit.id)].append(hit)
        for file_id, hits in by_file.items():
            if candidate := self._candidate(file_id):
                candidate.chunks = {hit.id: hit.score for hit in hits}
                candidate.signals["chunk"] = hits[0].score / chunk_hits[0].score
                candidate.signals["more_chunks"] = sum(hit.score for hit in hits[1:4]) / (3 * chunk_hits[0].score)

    def from_file_meanings(self, vector_name: str, vector: Dense) -> None:
        where = AllOf(schema.IS_FILE, self._coverage.where)
        [hits] = self._store.search([base.Query(vector_name, vector, where, self._depth)])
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

    def _add(self, signal: str, hits: list[Hit], floor: float) -> None:
        for hit in hits:
            if hit.score > floor and (candidate := self._candidate(hit.id)):
                candidate.signals[signal] = (hit.score - floor) / (hits[0].score - floor)

    def _candidate(self, file_id: str) -> Candidate | None:
        candidate = self.candidates.get(file_id)
        if candidate is None and (entry := self._coverage.entry(file_id)) and entry.points:
            candidate = self.candidates[file_id] = Candidate(entry, _about_the_file(entry, self._query))
        return candidate


def _definition_keys(names: list[str]) -> list[str]:
    """A name matches better in its own letter case, and better still with its owner."""
    parts = [name.split(".") for name in names]
    keys = [".".join(each[-count:]) for each in parts for count in (1, 2)]
    return [*keys, *(key.lower() for key in keys)]


def _about_the_file(entry: Entry, query: Query) -> dict[str, float]:
    signals = {"size": min(math.log1p(entry.lines) / math.log(_LARGE_FILE_LINES), 1.0)}
    for role in roles_of(entry.path, entry.language):
        signals["asked_for" if role in query.asks_for else role] = 1.0
    if entry.generated:
        signals["secondary"] = 1.0
    parts, whole = _name_terms(entry.path)
    if whole in query.terms:
        signals["file_name"] = 1.0
    elif matched := sum(part in query.terms for part in parts):
        signals["file_name"] = matched / len(parts)
    return signals


@lru_cache(maxsize=1 << 15)
def _name_terms(path: str) -> tuple[list[str], str]:
    """The stems of a file's name, and of the name as one word. A folder's main file goes by the folder's name."""
    folder, _, name = path.rpartition("/")
    name = name.lstrip(".").partition(".")[0]
    if name in ("__init__", "index", "mod", "init"):
        name = folder.rpartition("/")[2]
    words = [word for identifier in lexical.identifiers(name) for word in lexical.words(identifier)]
    return [lexical.stem(word) for word in words], lexical.stem("".join(words))
