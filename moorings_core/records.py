"""Bookkeeping items in the collection, each a small object under a type and a key."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from moorings_core import schema
from moorings_core.store.atomic import modify
from moorings_core.store.base import Payload, Point, Store, scan
from moorings_core.store.filters import AllOf, Eq, Filter, HasId


class StoredRecord(NamedTuple):
    """A record with its type, its key and what it belongs to."""

    type: str
    key: str
    value: Payload
    of: str | None = None


def record_id(record_type: str, key: str) -> str:
    return schema.point_id("record", record_type, key)


def record_point(record_type: str, key: str, value: Payload, of: str | None = None) -> Point:
    metadata = {"kind": "record", "record": record_type, "key": key} | ({"of": of} if of else {})
    return Point(record_id(record_type, key), {"information": "", "metadata": metadata, "state": {"value": value}})


def record_value(point: Point) -> Payload:
    value: Payload = point.payload["state"]["value"]
    return value


def records_where(record_type: str | None, of: str | None = None) -> Filter:
    return AllOf(
        schema.IS_RECORD,
        Eq(schema.RECORD_TYPE, record_type) if record_type else None,
        Eq(schema.RECORD_OF, of) if of else None,
    )


class Records:
    """Reads and writes the collection's records."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, record_type: str, key: str) -> Payload | None:
        return next(map(record_value, self._store.get([record_id(record_type, key)])), None)

    def all(self, record_type: str, *, of: str | None = None) -> Iterator[Payload]:
        return (record.value for record in self.scan(records_where(record_type, of)))

    def scan(self, where: Filter) -> Iterator[StoredRecord]:
        for point in scan(self._store, AllOf(schema.IS_RECORD, where)):
            metadata = point.payload["metadata"]
            yield StoredRecord(metadata["record"], metadata["key"], record_value(point), metadata.get("of"))

    def put_all(self, records: Sequence[StoredRecord]) -> None:
        if records:
            self._store.upsert([record_point(*record) for record in records])

    def delete_all(self, where: Filter) -> None:
        self._store.delete(AllOf(schema.IS_RECORD, where))

    def put(self, record_type: str, key: str, value: Payload, *, of: str | None = None) -> None:
        """The last writer wins."""
        self._store.upsert([record_point(record_type, key, value, of=of)])

    def modify(
        self, record_type: str, key: str, change: Callable[[Payload | None], Payload | None], *, of: str | None = None
    ) -> Payload | None:
        """Change a record without losing a concurrent change. `change` returns None to leave it as it is."""

        def change_point(point: Point | None) -> Point | None:
            value = change(record_value(point) if point else None)
            return None if value is None else record_point(record_type, key, value, of=of)

        stored = modify(self._store, record_id(record_type, key), change_point)
        return record_value(stored) if stored else None

    def delete(self, record_type: str, *keys: str) -> None:
        if keys:
            self._store.delete(HasId([record_id(record_type, key) for key in keys]))

    def lease(self, name: str, holder: str, seconds: float) -> bool:
        """Whether the holder may do a job that only one should. It then has the lease for so long."""

        def take(lease: Payload | None) -> Payload | None:
            free = lease is None or lease["holder"] == holder or lease["until"] <= time.time()
            return {"holder": holder, "until": time.time() + seconds} if free else None

        return (self.modify("lease", name, take) or {}).get("holder") == holder
