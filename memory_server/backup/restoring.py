"""The three ways to restore a backup. A dry run takes the same steps and leaves out the writes."""

import secrets
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from memory_server.backup.reading import Backup
from memory_server.memories import Memories
from memory_server.model.memory import (
    BACKUP_RECORDS,
    IDENTITY,
    POLICY,
    PRIVATE_MARK,
    TOMBSTONE,
    VERSION,
    Memory,
    new_revision_id,
)
from memory_server.storage.entries import MEMORY
from memory_server.storage.merging import compare, latest_links, merged
from memory_server.storage.repository import pages, version_record
from moorings_core import schema
from moorings_core.errors import MooringsError
from moorings_core.memory_schema import WORKSPACE
from moorings_core.records import StoredRecord, records_where
from moorings_core.store.filters import Eq

OUTCOMES = ("created", "updated", "unchanged", "kept_newer", "kept_deleted", "deleted")
T = TypeVar("T")


class Restore:
    """One restore. Each strategy can be run again after an interruption, `isolate` with another workspace."""

    def __init__(self, memories: Memories, backup: Backup, *, dry_run: bool) -> None:
        self.counts: Counter[str] = Counter()
        """Memories, by each of OUTCOMES."""
        self._memories = memories
        self._repository = memories.repository
        self._records = memories.repository.records
        self._backup = backup
        self._writing = not dry_run

    def merge(self) -> None:
        """By the rule of storage/merging.py, as sync does, except that no later edit here is displaced."""
        self._add_repos()
        for page in self._pages(self._backup.memories()):
            self._merge_page(page)
        for stones in self._pages(self._backup.records(TOMBSTONE)):
            here = self._known(stone.key for stone in stones)
            self._tombstone([each for each in stones if each.key not in here or not _outlives(here[each.key], each)])
        self._merge_records(self._backup.records(*(each for each in BACKUP_RECORDS if each != TOMBSTONE)))

    def replace(self) -> None:
        """Additions come before removals, which leave no tombstones, so that the safety backup can undo them."""
        backup = self._backup
        self._add_repos()
        for page in self._pages(backup.memories()):
            here = self._known(memory.id for memory in page)
            differing = [each for each in page if each.id not in here or here[each.id].payload() != each.payload()]
            self.counts.update("updated" if each.id in here else "created" for each in differing)
            self.counts["unchanged"] += len(page) - len(differing)
            if self._writing:
                self._repository.put(differing)
        covered = backup.header.covers.within(self._memories.engine.registry).memories()
        for points in self._pages(self._repository.select(covered)):
            extra = [point.id for point in points if not backup.has(MEMORY, point.id)]
            self.counts["deleted"] += len(extra)
            if self._writing:
                self._repository.delete(extra, tombstones=False)
        if self._writing:
            self._replace_records()

    def isolate(self, workspace: str) -> None:
        """Copies with their history, and the links between them. Nothing that is already stored changes."""
        if self._repository.count(Eq(WORKSPACE, workspace)):
            raise MooringsError(f"The workspace {workspace} has memories. Name a new one.")
        backup, salt = self._backup, secrets.token_hex(8)

        def copy(memory: Memory) -> Memory:
            inner = [link for link in memory.links if backup.has(MEMORY, link.to)]
            return replace(
                memory,
                id=schema.point_id(salt, memory.id),
                metadata=memory.metadata | {"workspace": workspace},
                links=latest_links(link._replace(to=schema.point_id(salt, link.to)) for link in inner),
            )

        self._add_repos()
        self.counts["created"] = backup.counts[MEMORY]
        if self._writing:
            for page in self._pages(backup.memories()):
                self._repository.put(map(copy, page))
        earlier = (Memory.from_payload(each.value["id"], each.value) for each in backup.records(VERSION))
        self._merge_records(version_record(copy(each)) for each in earlier if backup.has(MEMORY, each.id))

    def _merge_page(self, page: list[Memory]) -> None:
        ids = [memory.id for memory in page]
        here, tombstoned = self._known(ids), self._repository.tombstoned(ids)
        taken, losers, spans = [], [], {}
        for memory in page:
            if memory.id in tombstoned:
                self.counts["kept_deleted"] += 1
            elif (local := here.get(memory.id)) is None:
                self.counts["created"] += 1
                taken.append(memory)
            elif _would_displace(memory, local):
                self.counts["kept_newer"] += 1
                if memory.private and _withheld(local):
                    spans[memory.id] = memory.private
                taken.append(_on_top(local, memory))
                losers.append(version_record(memory))
            else:
                joined = merged(local, memory)
                if joined.revision_id == local.revision_id and memory.private and _withheld(local):
                    spans[memory.id] = memory.private
                same = "unchanged" if joined.payload() == local.payload() and memory.id not in spans else "updated"
                self.counts[same if joined.revision_id == memory.revision_id else "kept_newer"] += 1
                wins = joined.revision_id != local.revision_id
                taken.append(replace(memory, private=local.private) if wins and _withheld(memory) else memory)
        if self._writing:
            self._repository.merge_records(losers)
            self._repository.merge(taken)
            self._repository.update_each(spans, lambda each: replace(each, private=each.private or spans[each.id]))

    def _tombstone(self, stones: list[StoredRecord]) -> None:
        doomed = list(self._known(stone.key for stone in stones))
        self.counts["deleted"] += len(doomed)
        if self._writing:
            self._repository.merge_records(stones)
            self._memories.graph.forget(doomed)

    def _replace_records(self) -> None:
        backup, covers = self._backup, self._backup.header.covers

        def covered(record: StoredRecord) -> bool:
            if record.type == VERSION:
                return backup.has(MEMORY, record.value["id"])
            return covers.holds(record.value) if record.type == POLICY else covers.whole

        for kind in (VERSION, POLICY, IDENTITY):
            for page in self._pages(filter(covered, backup.records(kind))):
                self._records.put_all(page)
            for page in self._pages(self._records.scan(records_where(kind))):
                self._records.delete(
                    kind, *(each.key for each in page if covered(each) and not backup.has(kind, each.key))
                )
        for stones in self._pages(backup.records(TOMBSTONE)):
            outside = self._known(stone.key for stone in stones if not backup.has(MEMORY, stone.key))
            self._repository.merge_records(stone for stone in stones if stone.key not in outside)
        self._merge_records(backup.records(*(each for each in BACKUP_RECORDS if each not in (VERSION, TOMBSTONE))))
        self._repository.flush()

    def _add_repos(self) -> None:
        if self._writing:
            for repo in self._backup.repos():
                self._memories.engine.registry.save(repo)

    def _merge_records(self, records: Iterable[StoredRecord]) -> None:
        if self._writing:
            for page in self._pages(records):
                self._repository.merge_records(page)

    def _known(self, ids: Iterable[str]) -> dict[str, Memory]:
        return {memory.id: memory for memory in self._repository.get(list(ids))}

    def _pages(self, items: Iterable[T]) -> Iterator[list[T]]:
        for page in pages(items):
            self._memories.engine.activity.give_way()
            yield page


def _withheld(memory: Memory) -> bool:
    """Whether it came by sync, which leaves the private text behind. The other copy may have that."""
    return PRIVATE_MARK in memory.information and not memory.private


def _would_displace(incoming: Memory, local: Memory) -> bool:
    """Both were edited, ours last, and the rule would pick theirs."""
    wins = merged(local, incoming).revision_id == incoming.revision_id
    return wins and compare(local, incoming) == "concurrent" and local.updated_at > incoming.updated_at


def _on_top(local: Memory, incoming: Memory) -> Memory:
    """Our content as a revision that follows both, which every other copy will accept by the same rule."""
    joined = merged(local, incoming)
    return replace(
        local,
        revision=joined.revision + 1,
        revision_id=new_revision_id(),
        ancestry=tuple(dict.fromkeys([incoming.revision_id, local.revision_id, *incoming.ancestry, *local.ancestry])),
        links=joined.links,
        outcomes=joined.outcomes,
        usage=joined.usage,
    )


def _outlives(local: Memory, stone: StoredRecord) -> bool:
    """Whether it has an edit that whoever deleted it cannot have seen."""
    edited_later = local.revision > 1 and local.updated_at > stone.value["deleted_at"]
    return bool(local.revision > stone.value["revision"] or edited_later)
