"""Writing files' points in an order that a kill at any moment cannot leave wrong for good."""

from array import array
from collections import OrderedDict

from indexer.indexing.reading import ReadResult
from indexer.text_cache import TextCache
from moorings_core import schema
from moorings_core.background import Activity
from moorings_core.catalog import Catalog, FileEntry, entry_of
from moorings_core.store.base import Point, Store, scan
from moorings_core.store.filters import AllOf, Eq, HasId, In, Not

_POINTS_PER_WRITE = 128
_FILES_PER_DELETE = 16
_RETIRED_VECTORS = 20_000
"""About 30 MB: enough for a switch to a branch a thousand files away, and back."""


class RetiredVectors:
    """The dense vectors of points that were replaced or removed, in case their text comes back."""

    def __init__(self) -> None:
        self._by_key: OrderedDict[str, dict[str, array[float]]] = OrderedDict()

    def keep(self, point: Point) -> None:
        if point.vectors:
            key = point.payload["state"]["embed_key"]
            self._by_key.pop(key, None)
            self._by_key[key] = {name: array("f", v) for name, v in point.vectors.items() if isinstance(v, list)}
            if len(self._by_key) > _RETIRED_VECTORS:
                self._by_key.popitem(last=False)

    def restore(self, point: Point, names: list[str]) -> Point:
        kept = self._by_key.get(point.payload["state"].get("embed_key"))
        if kept is None:
            return point
        return point._replace(vectors={**point.vectors, **{n: kept[n].tolist() for n in names if n in kept}})


class IndexWriter:
    """Writes and removes one checkout's points, and keeps its catalog equal to them."""

    def __init__(
        self, store: Store, catalog: Catalog, activity: Activity, retired: RetiredVectors, texts: TextCache
    ) -> None:
        self._store = store
        self._catalog = catalog
        self._activity = activity
        self._retired = retired
        self._texts = texts

    def write(self, outcomes: list[ReadResult]) -> None:
        """A file that takes several steps is first marked as stale, and its own point, written last, clears that."""
        if not outcomes:
            return
        files = [outcome.points[-1] for outcome in outcomes]
        old = [entry for file in files if (entry := self._catalog.by_id.get(file.id))]
        dense = list(self._store.dense_vectors())
        if old:
            self._retire(old, dense)
            self._store.set_fields(HasId([entry.id for entry in old]), "state", {"recipe": ""})
            for entry in old:
                self._catalog.put(entry._replace(index_version=""))
        points = [self._retired.restore(point, dense) for outcome in outcomes for point in outcome.points[:-1]]
        if len(points) > _POINTS_PER_WRITE:
            self._store.insert(
                [Point(f.id, {"metadata": f.payload["metadata"], "state": {"file": f.id}}) for f in files]
            )
        for outcome in outcomes:
            if (entry := self._catalog.by_path.get(outcome.task.path)) is not None:
                kept = HasId([point.id for point in outcome.points])
                self._store.delete(AllOf(In(schema.FILE, [entry.id]), Not(kept)))
        while len(points) > _POINTS_PER_WRITE:
            self._store.upsert(points[-_POINTS_PER_WRITE:])
            del points[-_POINTS_PER_WRITE:]
            self._activity.give_way()
        self._store.upsert([*points, *(self._retired.restore(file, dense) for file in files)])
        for *chunks, file in (outcome.points for outcome in outcomes):
            self._texts.put(file, [chunk for chunk in chunks if not chunk.payload["state"].get("micro")])
            self._catalog.put(entry_of(file))

    def restamp(self, entry: FileEntry, stamp: str) -> None:
        if stamp != entry.stamp:
            self._store.set_fields(HasId([entry.id]), "state", {"stamp": stamp})
            self._catalog.put(entry._replace(stamp=stamp))

    def remove(self, entries: list[FileEntry]) -> None:
        for at in range(0, len(entries), _FILES_PER_DELETE):
            self._activity.give_way()
            batch = entries[at : at + _FILES_PER_DELETE]
            self._retire(batch, list(self._store.dense_vectors()))
            self._store.delete(In(schema.FILE, [entry.id for entry in batch]))
            for entry in batch:
                self._catalog.remove(entry)
                self._texts.remove(entry.checkout, entry.id)

    def reconcile(self) -> None:
        """Remove each file whose points are not all there, so that it is indexed again, and points of no file."""
        counts = self._store.facet(schema.FILE, Eq(schema.CHECKOUT, self._catalog.checkout))
        self.remove([entry for entry in self._catalog.entries() if counts.get(entry.id) != entry.points + 1])
        if strays := counts.keys() - self._catalog.by_id.keys():
            self._store.delete(In(schema.FILE, list(strays)))

    def _retire(self, entries: list[FileEntry], dense: list[str]) -> None:
        if dense:
            where = In(schema.FILE, [entry.id for entry in entries])
            for point in scan(self._store, where, fields=[schema.EMBED_KEY], vectors=dense):
                self._retired.keep(point)
