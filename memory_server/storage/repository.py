"""The one path to the stored memories. Whatever a method wrote is on disk when it returns."""

import re
import secrets
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import cache
from itertools import count, islice
from typing import NamedTuple, TypeVar

from memory_server.model.memory import TOMBSTONE, VERSION, Memory, Usage
from memory_server.storage.access import Access
from memory_server.storage.merging import compare, merged, merged_record
from memory_server.storage.points import embedded_text, from_point, to_point
from moorings_core import clock, schema
from moorings_core.audit import note_changes
from moorings_core.engine import Engine
from moorings_core.errors import MooringsError
from moorings_core.records import StoredRecord, record_id, record_point, record_value
from moorings_core.repos.scope import Principal
from moorings_core.store.atomic import modify
from moorings_core.store.base import Fields, Hit, Order, Payload, Point, Query, Vectors, scan
from moorings_core.store.filters import AllOf, AnyOf, Eq, Filter, HasId, In

_PAGE = 256
"""Bounds the memory that a bulk write takes, and how long it keeps a search waiting."""
_SHORT_ID = re.compile(r"[0-9a-f]{8}")
_LIFECYCLE_ACTIONS = {"active": "restored", "archived": "archived", "superseded": "superseded", "candidate": "edited"}
T = TypeVar("T")


class StoreChange(NamedTuple):
    """What a write touched. Usage counts are not reported."""

    written: Sequence[str] = ()
    deleted: Sequence[str] = ()
    records: Sequence[tuple[str, str]] = ()
    """The type and key of each policy or identity, and of each record that was merged in."""
    embedded: bool = False
    """Every memory that was written has a dense vector."""


class Merged(NamedTuple):
    """Ids, by what became of the incoming copy."""

    created: list[str]
    updated: list[str]
    unchanged: list[str]
    deleted: list[str]
    """Left out, because they have a tombstone here."""


def pages(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while page := list(islice(remaining, _PAGE)):
        yield page


def version_record(memory: Memory) -> StoredRecord:
    value = replace(memory, links=(), outcomes={}, usage=Usage()).payload() | {"id": memory.id}
    return StoredRecord(VERSION, f"{memory.id}:{memory.revision_id}", value, memory.id)


class Repository:
    """Reads and writes the memories that one principal may see. `Access` is enforced here and nowhere else."""

    def __init__(self, engine: Engine) -> None:
        self.listeners: list[Callable[[StoreChange], None]] = []
        """Called in the writer's thread, after the flush. They should only take note, and wake a job."""
        self._store = engine.collection.memories
        self.origin = engine.registry.machine
        self.records = engine.collection.records
        self._most_versions = engine.settings.moorings_memory_versions
        self._local = threading.local()
        self.access = Access(Principal())
        self._salt = cache(self._read_salt)

    def seen_by(self, principal: Principal) -> "Repository":
        """It shares its listeners and batches with this one."""
        view = copy(self)
        view.access = Access(principal)
        return view

    def sees(self, memory: Memory) -> bool:
        return self.access.sees(memory)

    def get(self, ids: Sequence[str]) -> list[Memory]:
        """Those that exist, in the order asked for. The ids must be well formed."""
        return list(filter(None, map(self._memory, self._store.get(ids) if ids else [])))

    def require(self, given: str) -> Memory:
        """By an id as a client spells it."""
        if found := self.get([self.full_id(given)]):
            return found[0]
        raise _unknown(given)

    def full_id(self, given: str) -> str:
        """An id in its usual spelling. Its first eight digits will do, if only one memory has them."""
        text = given.strip().lower()
        if _SHORT_ID.fullmatch(text):
            first = str(uuid.UUID(text.ljust(32, "0")))
            points, _ = self.scroll(schema.IS_MEMORY, 2, start=first, fields=False)
            matches = [point.id for point in points if point.id.startswith(text)]
            if len(matches) > 1:
                raise MooringsError(f"Several ids start with {text}. Give the whole id.")
            return matches[0] if matches else first
        try:
            return str(uuid.UUID(text))
        except ValueError:
            raise _unknown(given) from None

    def scan(self, where: Filter | None = None) -> Iterator[Memory]:
        """In order of id, whatever their lifecycle."""
        return map(from_point, self.select(AllOf(schema.IS_MEMORY, where), True))

    def select(self, where: Filter, fields: Fields = False) -> Iterator[Point]:
        """As `scan`, reading only these fields."""
        return map(self.access.masked_point, scan(self._store, self._visible(where), fields=fields))

    def scroll(
        self, where: Filter, limit: int, *, start: str | None = None, order: Order | None = None, fields: Fields = True
    ) -> tuple[list[Point], str | None]:
        points, following = self._store.scroll(self._visible(where), limit, start=start, order=order, fields=fields)
        return list(map(self.access.masked_point, points)), following

    def search(self, queries: Sequence[Query]) -> list[list[Hit]]:
        return (
            self._store.search([each._replace(where=self._visible(each.where)) for each in queries]) if queries else []
        )

    def vectors(self, ids: Sequence[str], name: str) -> dict[str, Vectors]:
        """Of memories that this view has already given."""
        points = self._store.get(ids, fields=False, vectors=[name]) if ids else []
        return {point.id: point.vectors for point in points if point.vectors}

    def any(self, where: Filter) -> bool:
        return bool(self.scroll(where, 1, fields=False)[0])

    def count(self, where: Filter | None = None) -> int:
        return self._store.count(self._visible(AllOf(schema.IS_MEMORY, where)))

    def facet(self, key: str, where: Filter) -> dict[str, int]:
        return self._store.facet(key, self._visible(where))

    def free_ids(self, *key: str) -> Iterable[str]:
        """The ids that writers try in turn for one key, so that parallel ones meet.

        An id that was deleted, or that a memory outside this view has, is passed over.
        """
        ids = (schema.point_id("memory", self._salt(), str(attempt), *key) for attempt in count())
        return (each for each in ids if not self.tombstoned([each]) and not self._is_hidden(each))

    def versions(self, memory: Memory) -> list[Memory]:
        """Its earlier revisions, and those that lost to a concurrent one, newest first."""
        found = [Memory.from_payload(memory.id, value) for value in self.records.all(VERSION, of=memory.id)]
        others = [
            self.access.masked(each) for each in found if each.revision_id != memory.revision_id and self.sees(each)
        ]
        return sorted(others, key=lambda each: (each.revision, each.revision_id), reverse=True)

    def tombstoned(self, ids: Sequence[str]) -> set[str]:
        """Those that have a tombstone."""
        stones = self._store.get([record_id(TOMBSTONE, each) for each in ids]) if ids else []
        return {record_value(stone)["id"] for stone in stones}

    @contextmanager
    def batch(self) -> Iterator[None]:
        """The writes within share one flush, at its end. It is no transaction."""
        if getattr(self._local, "changes", None) is not None:
            yield
            return
        changes: list[StoreChange] = []
        self._local.changes = changes
        try:
            yield
        finally:
            self._local.changes = None
            if changes:
                self._store.flush()
            for change in changes:
                for listener in self.listeners:
                    listener(change)

    def create(self, memory: Memory, dense: Vectors | None = None) -> bool:
        """False, with nothing written, if another writer was first to use the id."""
        point = to_point(self.access.created(memory), dense)
        stored = modify(self._store, memory.id, lambda current: None if current else point)
        self._wrote(StoreChange(written=[memory.id], embedded=bool(dense)))
        return stored is not None and stored.payload["state"]["revision_id"] == memory.revision_id

    def update(self, memory_id: str, change: Callable[[Memory], Memory], dense: Vectors | None = None) -> Memory:
        """Apply `change`, which runs again if another writer came between.

        If it alters the text, metadata, anchors or lifecycle, that is a new revision and the old one is kept.
        `dense` is the vector of a new text; without it, one is filled in later.
        """

        def revise(current: Memory) -> Memory:
            wanted = self.access.revised(current, change(self.access.masked(current)))
            return wanted if wanted.same_content(current) else wanted.following(current, self.origin)

        with self.batch():
            if stored := self._modify(memory_id, revise, dense):
                if 0 < self._most_versions < stored.revision - 1:
                    self._prune_versions(stored)
                return stored
        raise _unknown(memory_id)

    def update_each(self, ids: Iterable[str], change: Callable[[Memory], Memory]) -> list[Memory]:
        """As `update`, passing over those that are gone."""
        updated = []
        with self.batch():
            for memory_id in ids:
                try:
                    updated.append(self.update(memory_id, change))
                except UnknownMemoryError:
                    continue
        return updated

    def put(self, memories: Iterable[Memory], dense: Mapping[str, Vectors] | None = None) -> None:
        """Write whole memories as they are, over whatever has their ids, and lift their tombstones."""
        with self.batch():
            for page in pages(memories):
                ids = [memory.id for memory in page]
                self._store.upsert([to_point(self.access.created(each), (dense or {}).get(each.id)) for each in page])
                self.records.delete(TOMBSTONE, *self.tombstoned(ids))
                self._wrote(StoreChange(written=ids))

    def merge(self, memories: Iterable[Memory], *, keep_private: bool = False) -> Merged:
        """Take in copies from elsewhere. No newer edit is overwritten, nothing deleted is revived, and of two
        concurrent edits the loser goes to the history. With `keep_private`, the copies come without private text."""
        report = Merged([], [], [], [])
        with self.batch():
            for page in pages(memories):
                ids = [memory.id for memory in page]
                tombstoned, known = self.tombstoned(ids), {memory.id: memory for memory in self.get(ids)}
                new = {each.id: each for each in page if each.id not in tombstoned and each.id not in known}
                if new:
                    self._store.insert([to_point(self.access.created(memory)) for memory in new.values()])
                    self._wrote(StoreChange(written=list(new)))
                    known |= {memory.id: memory for memory in self.get(list(new))}
                for memory in page:
                    changed = memory.id in known and self._take(known[memory.id], memory, keep_private)
                    if memory.id not in known:
                        report.deleted.append(memory.id)
                    elif memory.id in new:
                        report.created.append(memory.id)
                    else:
                        (report.updated if changed else report.unchanged).append(memory.id)
        return report

    def delete(self, ids: Iterable[str], *, tombstones: bool = True) -> list[str]:
        """Remove memories and their history for good. Returns those that existed."""
        deleted: list[str] = []
        ids = list(ids)
        if self.access.restricted:  # all are checked before any goes
            for memory in (each for page in pages(ids) for each in self.get(page)):
                self.access.check_change(memory)
        with self.batch():
            for page in pages(ids):
                if found := self.get(page):
                    self._audit("deleted", map(_subject, found))
                    if tombstones:
                        self._store.insert([self._tombstone(memory) for memory in found])
                    deleted += self._remove([memory.id for memory in found])
        return deleted

    def set_usage(self, ids: Sequence[str], usage: Usage) -> None:
        """Nothing else is set, so this can undo no edit. It is neither flushed nor reported."""
        self._store.set_fields(self._visible(HasId(ids)), "state", {"usage": usage._asdict()})

    def flush(self) -> None:
        self._store.flush()

    def modify_record(self, record_type: str, key: str, change: Callable[[Payload | None], Payload | None]) -> None:
        self.access.check_writer()
        self.records.modify(record_type, key, change)
        self._audit(f"changed {record_type}", [{"name": key}])
        self._wrote(StoreChange(records=[(record_type, key)]))

    def merge_records(self, records: Iterable[StoredRecord]) -> None:
        """Take in records from elsewhere. A tombstone deletes its memory, and a deleted memory gains no history."""
        with self.batch():
            for page in pages(records):
                tombstoned = self.tombstoned([each.of for each in page if each.of])
                fixed = [each for each in page if each.of and each.of not in tombstoned]
                if fixed:
                    self._store.insert([record_point(*each) for each in fixed])
                    self._wrote(StoreChange(records=[(each.type, each.key) for each in fixed]))
                if doomed := [each.of for each in page if each.of and each.type == TOMBSTONE]:
                    self._remove(doomed)
                for record in page:
                    if not record.of:
                        self._take_record(record)

    def _visible(self, where: Filter) -> Filter:
        return self.access.narrowed(where)

    def _is_hidden(self, memory_id: str) -> bool:
        return self.access.restricted and not all(map(self._unmasked, self._store.get([memory_id])))

    def _memory(self, point: Point) -> Memory | None:
        return self._unmasked(self.access.masked_point(point))

    def _unmasked(self, point: Point) -> Memory | None:
        is_memory = point.payload["metadata"]["kind"] == "memory"
        return memory if is_memory and self.sees(memory := from_point(point)) else None

    def _audit(self, action: str, subjects: Iterable[Payload]) -> None:
        if self.access.principal.over_network:
            note_changes(self.records, self.access.principal.name, action, subjects)

    def _read_salt(self) -> str:
        """Keeps an id from telling anything of its text, and from matching what another store once deleted."""
        fresh = {"salt": secrets.token_hex(16)}
        return str((self.records.modify("salt", "memory", lambda found: None if found else fresh) or fresh)["salt"])

    def _take_record(self, record: StoredRecord) -> None:
        def join(local: Payload | None) -> Payload | None:
            value = merged_record(record.type, local, record.value) if local else record.value
            return None if value == local else value

        if join(self.records.get(record.type, record.key)):
            self.modify_record(record.type, record.key, join)

    def _take(self, local: Memory, incoming: Memory, keep_private: bool) -> bool:
        def join(current: Memory) -> Memory:
            joined = merged(current, incoming)
            if joined.revision_id != incoming.revision_id and compare(current, incoming) == "concurrent":
                self._keep(incoming)
                self._wrote(StoreChange(records=[version_record(incoming)[:2]]))
            if not keep_private:
                return joined
            return replace(joined, private=current.private, owner=current.owner if current.private else joined.owner)

        if (stored := local.payload()) == incoming.payload() or join(local).payload() == stored:
            return False
        return self._modify(local.id, join) is not None

    def _modify(
        self, memory_id: str, change: Callable[[Memory], Memory], dense: Vectors | None = None
    ) -> Memory | None:
        touched = False
        action: str | None = None

        def change_point(point: Point | None) -> Point | None:
            nonlocal touched, action
            action = None
            if point is None or (current := self._unmasked(point)) is None:
                return None
            wanted = change(current)
            if wanted.payload() == current.payload():
                return None
            touched = True
            if wanted.revision_id != current.revision_id:
                self._keep(current)  # first, so that a crash in between loses neither
                action = "edited" if wanted.lifecycle == current.lifecycle else _LIFECYCLE_ACTIONS[wanted.lifecycle]
            return to_point(wanted, point.vectors if embedded_text(wanted) == embedded_text(current) else dense)

        stored = modify(self._store, memory_id, change_point, vectors=list(self._store.dense_vectors()))
        if touched and stored is None:  # deleted meanwhile: the version just kept must go too
            self._remove([memory_id])
        elif touched:
            if action and stored:
                self._audit(action, [_subject(from_point(stored))])
            self._wrote(StoreChange(written=[memory_id], embedded=bool(stored and len(stored.vectors) > 1)))
        return self._memory(stored) if stored else None

    def _keep(self, memory: Memory) -> None:
        self._store.insert([record_point(*version_record(memory))])

    def _prune_versions(self, memory: Memory) -> None:
        surplus = self.versions(memory)[self._most_versions :]
        self.records.delete(VERSION, *(version_record(each).key for each in surplus))

    def _tombstone(self, memory: Memory) -> Point:
        value = {"id": memory.id, "repo": memory.repo, "workspace": memory.workspace, "type": memory.type}
        about = {"revision": memory.revision, "origin": self.origin, "deleted_at": clock.now()}
        personal = {"personal": True} if memory.personal else {}
        return record_point(TOMBSTONE, memory.id, value | about | personal, of=memory.id)

    def _remove(self, ids: list[str]) -> list[str]:
        history = AllOf(In(schema.RECORD_OF, ids), Eq(schema.RECORD_TYPE, VERSION))
        self._store.delete(AnyOf(AllOf(HasId(ids), schema.IS_MEMORY), history))
        self._wrote(StoreChange(deleted=ids))
        return ids

    def _wrote(self, change: StoreChange) -> None:
        with self.batch():
            self._local.changes.append(change)


class UnknownMemoryError(MooringsError):
    """No memory has the id."""


def _subject(memory: Memory) -> Payload:
    return {"id": memory.id, "repo": memory.repo, "workspace": memory.workspace, "revision": memory.revision}


def _unknown(given: str) -> UnknownMemoryError:
    return UnknownMemoryError(f"No memory has the id {given[:60]!r}. memory_find and memory_list give ids.")
