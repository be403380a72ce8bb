"""A checkout's file points in brief, kept in memory so that neither a check nor a search has to read them."""

from typing import NamedTuple

from moorings_core import schema
from moorings_core.store.base import Point, Store, scan
from moorings_core.store.filters import AllOf, Eq

_STATE = {"hash": "", "stamp": "", "recipe": "", "points": 0, "lines": 0, "generated": False, "note": ""}
"""With the values that stand for a file whose first write was cut short."""


class Entry(NamedTuple):
    id: str
    checkout: str
    path: str
    language: str
    hash: str
    stamp: str
    recipe: str
    points: int
    lines: int
    generated: bool
    note: str


def entry_of(point: Point) -> Entry:
    metadata, state = point.payload["metadata"], point.payload["state"]
    facts = (state.get(key, default) for key, default in _STATE.items())
    return Entry(point.id, metadata["checkout"], metadata["path"], metadata["language"], *facts)


class Catalog:
    def __init__(self, store: Store, checkout: str) -> None:
        self.checkout = checkout
        self.version = 0
        """Rises with every change, for whatever is derived from the files."""
        fields = ["metadata", *(f"state.{key}" for key in ("file", *_STATE))]
        points = scan(store, AllOf(schema.IS_FILE, Eq(schema.CHECKOUT, checkout)), fields=fields)
        self.by_id = {point.id: entry_of(point) for point in points}
        self.by_path = {entry.path: entry for entry in self.by_id.values()}
        self.chunks = sum(entry.points for entry in self.by_id.values())

    def entries(self) -> list[Entry]:
        """A copy, as another thread may be indexing."""
        return list(self.by_id.values())

    def put(self, entry: Entry) -> None:
        self.chunks += entry.points - (old.points if (old := self.by_id.get(entry.id)) else 0)
        self.by_id[entry.id] = self.by_path[entry.path] = entry
        self.version += 1

    def remove(self, entry: Entry) -> None:
        self.chunks -= old.points if (old := self.by_id.pop(entry.id, None)) else 0
        self.by_path.pop(entry.path, None)
        self.version += 1
