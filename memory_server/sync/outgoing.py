"""What a store offers to the log. Private text and usage counts never leave it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from memory_server.memories import Memories
from memory_server.model.memory import BACKUP_RECORDS, TOMBSTONE, VERSION, Memory, Usage
from memory_server.storage.entries import MEMORY, REPO, memory_entry, record_entry, repo_entry
from memory_server.storage.repository import pages, version_record
from memory_server.sync.log import Item
from moorings_core import schema
from moorings_core.records import StoredRecord
from moorings_core.store.filters import AllOf, Filter, In

_OF_MEMORIES = (VERSION, TOMBSTONE)


def shared_items(memories: Memories) -> Iterator[Item]:
    """Repos, and the records that belong to no one memory. They are few."""
    memories.engine.registry.reload()
    yield from (Item.of(REPO, repo_entry(repo), repo.id) for repo in memories.engine.registry.repos())
    yield from _records(memories, [each for each in BACKUP_RECORDS if each not in _OF_MEMORIES])


def every_item(memories: Memories) -> Iterator[Item]:
    yield from map(_memory_item, memories.repository.scan())
    yield from _records(memories, _OF_MEMORIES)


def items_of(memories: Memories, ids: Sequence[str]) -> Iterator[Item]:
    """These memories with their history, or their tombstones."""
    for page in pages(ids):
        yield from map(_memory_item, memories.repository.get(page))
        yield from _records(memories, _OF_MEMORIES, In(schema.RECORD_OF, page))


def _records(memories: Memories, types: Sequence[str], where: Filter | None = None) -> Iterator[Item]:
    return map(_record_item, memories.repository.records.scan(AllOf(In(schema.RECORD_TYPE, types), where)))


def _memory_item(memory: Memory) -> Item:
    return Item.of(MEMORY, memory_entry(_public(memory)), memory.id, memory.type)


def _record_item(record: StoredRecord) -> Item:
    memory_type = record.value["type"] if record.type == TOMBSTONE else None
    if record.type == VERSION:
        earlier = _public(Memory.from_payload(record.value["id"], record.value))
        record, memory_type = version_record(earlier), earlier.type
    return Item.of(record.type, record_entry(record), record.of, memory_type)


def _public(memory: Memory) -> Memory:
    return replace(memory, private=(), usage=Usage())
