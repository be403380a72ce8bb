"""A checkout's file points in brief, kept in memory so that neither a check nor a search has to read them."""

import threading
from collections.abc import Iterable
from itertools import islice, takewhile
from typing import NamedTuple

from moorings_core import schema
from moorings_core.store.base import Point, Store, scan
from moorings_core.store.filters import AllOf, Eq

_STATE = {"hash": "", "stamp": "", "recipe": "", "points": 0, "lines": 0, "generated": False, "note": ""}
"""With the values that stand for a file whose first write was cut short."""
_FIELDS = ["metadata", *(f"state.{key}" for key in ("file", *_STATE))]


class FileEntry(NamedTuple):
    """An indexed file in brief."""

    id: str
    checkout: str
    path: str
    language: str
    hash: str
    stamp: str
    index_version: str
    points: int
    lines: int
    generated: bool
    note: str


def entry_of(point: Point) -> FileEntry:
    metadata, state = point.payload["metadata"], point.payload["state"]
    facts = (state.get(key, default) for key, default in _STATE.items())
    return FileEntry(point.id, metadata["checkout"], metadata["path"], metadata["language"], *facts)


class Catalog:
    """The files of one checkout, and the order in which they changed."""

    def __init__(self, store: Store, checkout: str) -> None:
        self.checkout = checkout
        self.version = self.chunks = 0
        """The version rises with every change, for whatever is derived from the files."""
        self.by_id: dict[str, FileEntry] = {}
        self.by_path: dict[str, FileEntry] = {}
        self._store = store
        self._lock = threading.Lock()
        self._changed_at: dict[str, int] = {}
        self.reread()

    def reread(self, paths: Iterable[str] | None = None) -> None:
        """Take these files, or all, from the store."""
        if paths is None:
            ids = list(self.by_id)
            points = scan(self._store, AllOf(schema.IS_FILE, Eq(schema.CHECKOUT, self.checkout)), fields=_FIELDS)
        else:
            ids = [schema.file_id(self.checkout, path) for path in paths]
            points = iter(self._store.get(ids, fields=_FIELDS))
        found = {point.id: entry_of(point) for point in points}
        for entry in found.values():
            if entry != self.by_id.get(entry.id):
                self.put(entry)
        for gone in (self.by_id[each] for each in ids if each in self.by_id and each not in found):
            self.remove(gone)

    def changes(self, since: int = 0, most: int | None = None) -> list[tuple[str, int]]:
        """The paths that changed after a version, each with the version of its last change, latest first."""
        with self._lock:
            return list(islice(takewhile(lambda each: each[1] > since, reversed(self._changed_at.items())), most))

    def entries(self) -> list[FileEntry]:
        """A copy, as another thread may be indexing."""
        return list(self.by_id.values())

    def put(self, entry: FileEntry) -> None:
        self.chunks += entry.points - (old.points if (old := self.by_id.get(entry.id)) else 0)
        self.by_id[entry.id] = self.by_path[entry.path] = entry
        self._note(entry.path)

    def remove(self, entry: FileEntry) -> None:
        self.chunks -= old.points if (old := self.by_id.pop(entry.id, None)) else 0
        self.by_path.pop(entry.path, None)
        self._note(entry.path)

    def _note(self, path: str) -> None:
        with self._lock:
            self.version += 1
            self._changed_at.pop(path, None)
            self._changed_at[path] = self.version
