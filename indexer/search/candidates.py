"""The units that a search considers, and reading them from the store."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from indexer import stored_unit
from indexer.search.filters import SearchCoverage
from indexer.stored_unit import StoredUnit
from moorings_core import schema
from moorings_core.catalog import FileEntry
from moorings_core.code_points import IndexedFile, lines_of, read_files
from moorings_core.outline import Symbol
from moorings_core.store.base import Point, Store


@dataclass(slots=True)
class Candidate:
    """A function, method, type, section or chunk, with the evidence for it as named signals of about 0 to 1."""

    id: str
    entry: FileEntry
    unit: StoredUnit
    symbol: str
    role: str
    """Empty for plain source."""
    chunks: list[Point]
    """Its first, or all of them."""
    signals: dict[str, float] = field(default_factory=dict)
    marked: list[int] = field(default_factory=list)
    """The lines that the query holds verbatim or points at."""
    definition: Symbol | None = None
    """What the query names, where that is a part of the unit, as a field is."""
    score: float = 0.0

    @property
    def lines(self) -> list[str]:
        """From its first line on, as far as its chunks have been read."""
        last = min(self.chunks[-1].payload["metadata"]["end_line"], self.unit.end_line)
        return lines_of(self.chunks, self.unit.start_line, max(last, self.unit.start_line))


class Place(NamedTuple):
    """A line of an indexed file."""

    file: IndexedFile
    line: int


class Candidates:
    """The candidates of one query, by id. Each unit is read once."""

    def __init__(self, store: Store, coverage: SearchCoverage) -> None:
        self.by_id: dict[str, Candidate] = {}
        self._store = store
        self._coverage = coverage

    def add(self, ids: Iterable[str]) -> None:
        """Take in units by the ids of their first chunks."""
        new = [each for each in dict.fromkeys(ids) if each not in self.by_id and schema.ordinal_of(each)]
        for chunk in self._store.get(new, fields=stored_unit.FIELDS) if new else ():
            if entry := self._coverage.entry(schema.file_of(chunk.id)):
                symbol, role = chunk.payload["metadata"].get("symbol", ""), chunk.payload["state"].get("role", "")
                self.by_id[chunk.id] = Candidate(chunk.id, entry, stored_unit.unit_of(chunk), symbol, role, [chunk])

    def at(self, places: list[Place]) -> list[Candidate | None]:
        """Take in the innermost unit around each place."""
        chunks = [next(iter(file.chunk_ids(line, line)), "") for file, line in places]
        read = self._store.get(list(set(filter(None, chunks))), fields=stored_unit.FIELDS[1:]) if places else []
        first = {each.id: schema.chunk_id(each.id, stored_unit.unit_of(each).first_chunk) for each in read}
        self.add(first.values())
        return [self.by_id.get(first.get(chunk, "")) for chunk in chunks]

    def read_whole(self, candidates: Iterable[Candidate]) -> None:
        read_whole(self._store, candidates)

    def files(self, ids: Iterable[str]) -> list[IndexedFile]:
        wanted = list(dict.fromkeys(ids))
        return read_files(self._store, wanted) if wanted else []


def read_whole(store: Store, candidates: Iterable[Candidate]) -> None:
    """Read the chunks that follow each candidate's first."""
    lacking = [
        (each, schema.chunk_id(each.id, ordinal))
        for each in candidates
        for ordinal in range(each.unit.first_chunk + len(each.chunks), each.unit.last_chunk + 1)
    ]
    ids = list({chunk for _, chunk in lacking})
    read = {chunk.id: chunk for chunk in store.get(ids, fields=stored_unit.FIELDS[:3])} if ids else {}
    for candidate, chunk in lacking:
        candidate.chunks += [read[chunk]] if chunk in read else []
