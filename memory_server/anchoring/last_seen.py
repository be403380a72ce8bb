"""What each checkout has held. That is what makes lost code `missing` rather than `unverified`.

HELD    key "<checkout>:<bucket>": checkout, and `bases`, JSON text from "<memory>:<anchor>" to a version key.
        Many anchors share a record, because every point in the store adds to the time of a memory search.
SEEN    key "<checkout>:<memory>:<anchor>", of the memory: checkout, memory, anchor, and `seen`, a snapshot.
        Only where the checkout last had the code otherwise than it was confirmed.
"""

import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import orjson

from moorings_core import schema
from moorings_core.anchors.model import SymbolSnapshot, bare
from moorings_core.records import Records, StoredRecord, records_where
from moorings_core.store.base import Payload
from moorings_core.store.filters import AllOf, AnyOf, Eq, Filter, In

HELD, SEEN = "anchors-held", "anchor-trail"
Key = tuple[str, str]
"""The ids of the memory and of its anchor."""

_CHECKOUT = "state.value.checkout"
_BUCKETS = 64


class LastSeen(NamedTuple):
    """An anchor's code as one checkout last had it."""

    base: str
    """The key of the confirmed version that the checkout last had."""
    seen: SymbolSnapshot | None = None

    @classmethod
    def of(cls, base: SymbolSnapshot, seen: SymbolSnapshot) -> "LastSeen":
        return cls(version_key(base), None if seen is base or bare(seen) == bare(base) else seen)


def version_key(version: SymbolSnapshot) -> str:
    return schema.embed_key("\0".join((version.fingerprint, *version.place)))


def forget_memories(records: Records, ids: Iterable[str]) -> None:
    """Remove the source text that was kept for them."""
    records.delete_all(AllOf(records_where(SEEN), In(schema.RECORD_OF, list(ids))))


def forget_checkout(records: Records, checkout: str) -> None:
    records.delete_all(AnyOf(_of_checkout(HELD, checkout), _of_checkout(SEEN, checkout)))


class LastSeenRecords:
    """What one checkout last had of each anchor, read once and written behind."""

    def __init__(self, records: Records, checkout: str) -> None:
        self._records = records
        self._checkout = checkout
        self._held: dict[Key, LastSeen] = {}
        self._unsaved: dict[int, dict[Key, bool]] = {}
        """By bucket, the keys that have changed, and whether their SEEN records have."""
        seen = {(each["memory"], each["anchor"]): each["seen"] for each in self._read(SEEN)}
        for record in self._read(HELD):
            for name, base in orjson.loads(record["bases"]).items():
                key = tuple(name.split(":", 1))
                self._held[key] = LastSeen(base, SymbolSnapshot.model_validate(seen[key]) if key in seen else None)

    def get(self, key: Key) -> LastSeen | None:
        return self._held.get(key)

    def set(self, key: Key, held: LastSeen | None) -> None:
        if (old := self._held.get(key)) == held:
            return
        if held:
            self._held[key] = held
        else:
            del self._held[key]
        unsaved = self._unsaved.setdefault(zlib.crc32(key[0].encode()) % _BUCKETS, {})
        unsaved[key] = unsaved.get(key, False) or (old and old.seen) != (held and held.seen)

    def elsewhere(self, key: Key) -> list[SymbolSnapshot]:
        """How other checkouts last had it, where that is not as it was confirmed."""
        records = self._records.all(SEEN, of=key[0])
        return [SymbolSnapshot.model_validate(each["seen"]) for each in records if each["anchor"] == key[1]]

    def save(self) -> bool:
        """Write one bucket. True if there are more."""
        if not self._unsaved:
            return False
        bucket, keys = next(iter(self._unsaved.items()))
        kept, gone = [], []
        for key in (key for key, moved in keys.items() if moved):
            name, held = ":".join((self._checkout, *key)), self._held.get(key)
            if held and held.seen:
                value = {"checkout": self._checkout, "memory": key[0], "anchor": key[1]}
                kept.append(StoredRecord(SEEN, name, value | {"seen": bare(held.seen).payload()}, key[0]))
            else:
                gone.append(name)
        self._records.put_all(kept)
        self._records.delete(SEEN, *gone)

        def merge(record: Payload | None) -> Payload:
            bases = orjson.loads(record["bases"]) if record else {}
            for key in keys:
                if key in self._held:
                    bases[":".join(key)] = self._held[key].base
                else:
                    bases.pop(":".join(key), None)
            return {"checkout": self._checkout, "bases": orjson.dumps(bases).decode()}

        self._records.modify(HELD, f"{self._checkout}:{bucket}", merge)
        del self._unsaved[bucket]
        return bool(self._unsaved)

    def _read(self, record_type: str) -> Iterator[Payload]:
        return (record.value for record in self._records.scan(_of_checkout(record_type, self._checkout)))


def _of_checkout(record_type: str, checkout: str) -> Filter:
    return AllOf(records_where(record_type), Eq(_CHECKOUT, checkout))
