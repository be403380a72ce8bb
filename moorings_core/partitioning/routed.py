"""Several collections as one store, for MULTI_REPO_MODE. partitions.py says which hold what."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import reduce
from typing import Any

from moorings_core.partitioning.partitions import Partitions
from moorings_core.store.base import Fields, Hit, Order, Payload, Point, Query, Store, Vectors
from moorings_core.store.filters import AllOf, Filter


class RoutedStore:
    """A `Store` over the partitions. Until the collection has been split, every call goes to the main one."""

    def __init__(self, partitions: Partitions) -> None:
        self.partitions = partitions
        self._main = partitions.main
        self._unflushed: set[Store] = set()

    def exists(self) -> bool:
        return self._main.exists()

    def prepare(self) -> None:
        self._main.prepare()

    def dense_vectors(self) -> dict[str, int]:
        return self._main.dense_vectors()

    def add_dense_vector(self, name: str, size: int) -> None:
        self._main.add_dense_vector(name, size)  # first: a partition that is being made copies the main store's
        for store in self.partitions.matching(AllOf())[1:]:
            store.add_dense_vector(name, size)

    def drop_dense_vector(self, name: str) -> None:
        for store in reversed(self.partitions.matching(AllOf())):  # the main store last, so that a kill hides none
            store.drop_dense_vector(name)

    def upsert(self, points: Sequence[Point], *, only_if: Filter | None = None) -> None:
        for store, share in self.partitions.place(points).items():
            store.upsert(share, only_if=only_if)
            self._unflushed.add(store)

    def insert(self, points: Sequence[Point]) -> None:
        for store, share in self.partitions.place(points).items():
            store.insert(share)
            self._unflushed.add(store)

    def set_vectors(self, vectors: Mapping[str, Vectors], *, only_if: Filter | None = None) -> None:
        for store in self.partitions.holding(list(vectors)):
            store.set_vectors(vectors, only_if=only_if)
            self._unflushed.add(store)

    def set_fields(self, where: Filter, key: str, values: Payload) -> None:
        for store in self.partitions.matching(where):
            store.set_fields(where, key, values)
            self._unflushed.add(store)

    def delete(self, where: Filter) -> None:
        for store in self.partitions.matching(where):
            store.delete(where)
            self._unflushed.add(store)

    def get(self, ids: Sequence[str], *, fields: Fields = True, vectors: Sequence[str] = ()) -> list[Point]:
        if not self.partitions.split:
            return self._main.get(ids, fields=fields, vectors=vectors)
        found = self.partitions.locate(ids, fields=fields, vectors=vectors)
        return [found[each][1] for each in ids if each in found]

    def scroll(
        self,
        where: Filter,
        limit: int,
        *,
        start: str | None = None,
        order: Order | None = None,
        fields: Fields = True,
        vectors: Sequence[str] = (),
    ) -> tuple[list[Point], str | None]:
        stores = self.partitions.matching(where)
        if order and len(stores) > 1 and fields is not True:
            fields = [*(fields or ()), order.key]
        pages = [each.scroll(where, limit, start=start, order=order, fields=fields, vectors=vectors) for each in stores]
        if len(pages) == 1:
            return pages[0]
        points = [point for page, _ in pages for point in page]
        if order:
            return sorted(points, key=lambda point: _value(point, order.key), reverse=order.descending)[:limit], None
        points.sort(key=lambda point: point.id)
        following = [*(point.id for point in points[limit:]), *(each for _, each in pages if each)]
        return points[:limit], min(following, default=None)

    def search(self, queries: Sequence[Query]) -> list[list[Hit]]:
        if not self.partitions.split:
            return self._main.search(queries)
        asked: dict[Store, list[int]] = defaultdict(list)
        routes: dict[int, list[Store]] = {}
        for at, query in enumerate(queries):
            if id(query.where) not in routes:  # the queries of a batch mostly share one filter
                routes[id(query.where)] = self.partitions.matching(query.where)
            for store in routes[id(query.where)]:
                asked[store].append(at)
        found: list[list[Hit]] = [[] for _ in queries]
        for store, places in asked.items():
            for at, hits in zip(places, store.search([queries[at] for at in places]), strict=True):
                found[at] += hits
        return [
            sorted(hits, key=lambda hit: -hit.score)[: query.limit] for query, hits in zip(queries, found, strict=True)
        ]

    def count(self, where: Filter) -> int:
        return sum(store.count(where) for store in self.partitions.matching(where))

    def facet(self, key: str, where: Filter) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for store in self.partitions.matching(where):
            counts.update(store.facet(key, where))
        return dict(counts)

    def flush(self) -> None:
        with self.partitions.lock:  # or a writer could return while another's flush of its write is under way
            for store in {self._main, *self._unflushed.copy()}:
                self._unflushed.discard(store)
                store.flush()

    def close(self) -> None:
        self.partitions.close()


def _value(point: Point, key: str) -> float:
    value: Any = reduce(lambda inner, name: inner[name], key.split("."), point.payload)
    return datetime.fromisoformat(value).timestamp() if isinstance(value, str) else float(value)
