"""What each checkout has held. That is what makes lost code `missing` rather than `unverified`.

HELD    key "<checkout>:<bucket>": checkout, and `bases`, JSON text from "<memory>:<anchor>" to a version key.
        Many anchors share a record, because every point in the store adds to the time of a memory search.
TRAIL   key "<checkout>:<memory>:<anchor>", of the memory: checkout, memory, anchor, and `seen`, a sighting.
        Only where the checkout last had the code otherwise than it was confirmed.
"""

import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import orjson

from moorings_core import schema
from moorings_core.anchors.model import Sighting, bare
from moorings_core.collection import Collection
from moorings_core.records import record_id, record_point, record_value, records_where
from moorings_core.store.base import Payload, scan
from moorings_core.store.filters import AllOf, AnyOf, Eq, Filter, HasId, In

HELD, TRAIL = "anchors-held", "anchor-trail"
Key = tuple[str, str]
"""The ids of the memory and of its anchor."""

_CHECKOUT = "state.value.checkout"
_BUCKETS = 64


class Trail(NamedTuple):
    base: str
    """The key of the confirmed version that the checkout last had."""
    seen: Sighting | None = None

    @classmethod
    def of(cls, base: Sighting, seen: Sighting) -> "Trail":
        return cls(version_key(base), None if seen is base or bare(seen) == bare(base) else seen)


def version_key(version: Sighting) -> str:
    return schema.embed_key("\0".join((version.fingerprint, *version.place)))


def forget_memories(collection: Collection, ids: Iterable[str]) -> None:
    """Remove the source text that was kept for them."""
    collection.memories.delete(AllOf(records_where(TRAIL), In(schema.RECORD_OF, list(ids))))


def forget_checkout(collection: Collection, checkout: str) -> None:
    collection.memories.delete(AnyOf(_of_checkout(HELD, checkout), _of_checkout(TRAIL, checkout)))


class Trails:
    """One checkout's trails, read once and written behind."""

    def __init__(self, collection: Collection, checkout: str) -> None:
        self._collection = collection
        self._checkout = checkout
        self._trails: dict[Key, Trail] = {}
        self._unsaved: dict[int, dict[Key, bool]] = {}
        """By bucket, the keys that have changed, and whether their TRAIL records have."""
        seen = {(each["memory"], each["anchor"]): each["seen"] for each in self._read(TRAIL)}
        for record in self._read(HELD):
            for name, base in orjson.loads(record["bases"]).items():
                key = tuple(name.split(":", 1))
                self._trails[key] = Trail(base, Sighting.model_validate(seen[key]) if key in seen else None)

    def get(self, key: Key) -> Trail | None:
        return self._trails.get(key)

    def set(self, key: Key, trail: Trail | None) -> None:
        if (old := self._trails.get(key)) == trail:
            return
        if trail:
            self._trails[key] = trail
        else:
            del self._trails[key]
        unsaved = self._unsaved.setdefault(zlib.crc32(key[0].encode()) % _BUCKETS, {})
        unsaved[key] = unsaved.get(key, False) or (old and old.seen) != (trail and trail.seen)

    def elsewhere(self, key: Key) -> list[Sighting]:
        """How other checkouts last had it, where that is not as it was confirmed."""
        records = self._collection.records.all(TRAIL, of=key[0])
        return [Sighting.model_validate(each["seen"]) for each in records if each["anchor"] == key[1]]

    def save(self) -> bool:
        """Write one bucket. True if there are more."""
        if not self._unsaved:
            return False
        bucket, keys = next(iter(self._unsaved.items()))
        kept, gone = [], []
        for key in (key for key, moved in keys.items() if moved):
            name, trail = ":".join((self._checkout, *key)), self._trails.get(key)
            if trail and trail.seen:
                value = {"checkout": self._checkout, "memory": key[0], "anchor": key[1]}
                kept.append(record_point(TRAIL, name, value | {"seen": bare(trail.seen).payload()}, of=key[0]))
            else:
                gone.append(record_id(TRAIL, name))
        if kept:
            self._collection.memories.upsert(kept)
        if gone:
            self._collection.memories.delete(HasId(gone))

        def merge(record: Payload | None) -> Payload:
            bases = orjson.loads(record["bases"]) if record else {}
            for key in keys:
                if key in self._trails:
                    bases[":".join(key)] = self._trails[key].base
                else:
                    bases.pop(":".join(key), None)
            return {"checkout": self._checkout, "bases": orjson.dumps(bases).decode()}

        self._collection.records.modify(HELD, f"{self._checkout}:{bucket}", merge)
        del self._unsaved[bucket]
        return bool(self._unsaved)

    def _read(self, record_type: str) -> Iterator[Payload]:
        return map(record_value, scan(self._collection.memories, _of_checkout(record_type, self._checkout)))


def _of_checkout(record_type: str, checkout: str) -> Filter:
    return AllOf(records_where(record_type), Eq(_CHECKOUT, checkout))
