"""The anchored memories, held in this process so that a code search need not ask the store for them."""

from collections import deque
from collections.abc import Sequence
from datetime import timedelta

from memory_server.model.memory import ANCHORED, Memory
from memory_server.storage.repository import Repository, StoreChange, pages
from moorings_core import clock
from moorings_core.memory_schema import ANCHOR_KEYS, UPDATED_AT
from moorings_core.store.base import Payload
from moorings_core.store.filters import AllOf, Between, Eq, Filter, HasId

_HAS_ANCHORS = Eq(ANCHOR_KEYS, ANCHORED)
_CLOCK_SKEW = timedelta(seconds=5)
"""Between a write's time and when it shows here. What is later still waits for `compare_all`."""

Edited = tuple[Memory | None, Memory | None]
"""A memory before and after a change. None where it had no anchors, or did not exist."""


class AnchoredMemoryCache:
    """Every memory that has anchors. Its comparisons only take note, and `catch_up` reads what they noted."""

    def __init__(self, repository: Repository) -> None:
        self.memories: dict[str, Memory] = {}
        """Replaced and never changed, so that any thread can read it."""
        self._repository = repository
        self._noted: deque[str] = deque()
        self._writes: dict[str, Payload] = {}
        self._compared_at = clock.utc_now()
        self._loaded = False

    def note(self, change: StoreChange) -> None:
        self._noted.extend([*change.written, *change.deleted])

    def compare_recent(self) -> None:
        """Look for what other processes have just written."""
        since, self._compared_at = self._compared_at - _CLOCK_SKEW, clock.utc_now()
        self._compare(Between(UPDATED_AT, gte=clock.iso(since)))

    def compare_all(self) -> None:
        self._compare(None, list(self.memories))

    def differs(self, ids: Sequence[str]) -> bool:
        """Whether another process has changed or deleted one of these."""
        return bool(ids) and self._compare(HasId(ids), ids)

    def catch_up(self) -> list[Edited]:
        """Read what was noted. Only one thread may do so at a time."""
        if not self._loaded:
            self.memories = {memory.id: memory for memory in self._repository.scan(_HAS_ANCHORS)}
            self._loaded = True
        if not (count := len(self._noted)):
            return []
        ids = dict.fromkeys(list(self._noted)[:count])
        found = {memory.id: memory for page in pages(ids) for memory in self._repository.get(page) if memory.anchors}
        for _ in range(count):  # only now, so that a failed read loses none
            self._noted.popleft()
        changes = [(self.memories.get(each), found.get(each)) for each in ids if each in found or each in self.memories]
        if changes:
            self.memories = {key: memory for key, memory in self.memories.items() if key not in ids} | found
        return changes

    def _compare(self, where: Filter | None, expected: Sequence[str] = ()) -> bool:
        """Outcomes and links make no revision, so the mark of the last write is compared too."""
        points = self._repository.select(AllOf(_HAS_ANCHORS, where), ["state.revision_id", "state.write"])
        stored = {point.id: point.payload for point in points}
        differing = [
            each for each in {*stored, *expected} if each not in stored or stored[each] != self._writes.get(each)
        ]
        self._noted.extend(differing)
        self._writes |= stored
        return bool(differing)
