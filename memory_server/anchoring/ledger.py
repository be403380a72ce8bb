"""The anchored memories, held in this process so that a code search need not ask the store for them."""

from collections import deque
from datetime import timedelta
from typing import NamedTuple

from memory_server.model import Memory
from memory_server.storage.repository import Change, Repository, pages
from moorings_core import clock
from moorings_core.anchors.model import Anchor
from moorings_core.memory_schema import ANCHOR_KEYS, UPDATED_AT
from moorings_core.store.base import scan
from moorings_core.store.filters import AllOf, Between, Eq, Filter

ANCHORED = "anchored"
"""The one key that an anchored memory has. Where its code is depends on the checkout, so no path is indexed."""
_HAS_ANCHORS = Eq(ANCHOR_KEYS, ANCHORED)
_CLOCK_SKEW = timedelta(seconds=5)
"""Between a write's time and when it shows here. What is later still waits for `compare_all`."""


class Entry(NamedTuple):
    memory: Memory
    anchors: list[Anchor]


class Ledger:
    """Only `note` is safe to call from any thread."""

    def __init__(self, repository: Repository) -> None:
        self.entries: dict[str, Entry] = {}
        self._repository = repository
        self._noted: deque[str] = deque()
        self._compared_at = clock.utc_now()
        self._loaded = False

    def note(self, change: Change) -> None:
        self._noted.extend([*change.written, *change.deleted])

    def compare_recent(self) -> None:
        """Look for what other processes have just written."""
        since, self._compared_at = self._compared_at - _CLOCK_SKEW, clock.utc_now()
        self._compare(Between(UPDATED_AT, gte=clock.iso(since)))

    def compare_all(self) -> None:
        """It only reads and takes note, so it needs no lock."""
        known = set(self.entries)
        self._noted.extend(known - self._compare(None))

    def catch_up(self) -> list[tuple[Entry | None, Entry | None]]:
        """Each memory that has changed, before and after."""
        if not self._loaded:
            self.entries = {memory.id: _entry(memory) for memory in self._repository.scan(_HAS_ANCHORS)}
            self._loaded = True
        if not self._noted:
            return []
        count = len(self._noted)
        ids = dict.fromkeys(list(self._noted)[:count])
        found = {memory.id: memory for page in pages(ids) for memory in self._repository.get(page) if memory.anchors}
        for _ in range(count):  # only now, so that a failed read loses none
            self._noted.popleft()
        changes = []
        for memory_id in ids:
            before, after = self.entries.pop(memory_id, None), None
            if memory_id in found:
                after = self.entries[memory_id] = _entry(found[memory_id])
            if before or after:
                changes.append((before, after))
        return changes

    def _compare(self, where: Filter | None) -> set[str]:
        ids = set()
        for point in scan(self._repository.store, AllOf(_HAS_ANCHORS, where), fields=["state.revision_id"]):
            ids.add(point.id)
            known = self.entries.get(point.id)
            if known is None or known.memory.revision_id != point.payload["state"]["revision_id"]:
                self._noted.append(point.id)
        return ids


def _entry(memory: Memory) -> Entry:
    return Entry(memory, list(map(Anchor.read, memory.anchors)))
