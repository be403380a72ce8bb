"""Counting recalls without writing while a client waits."""

import threading
from collections import Counter
from collections.abc import Iterable

from memory_server.model.memory import Memory, Usage
from memory_server.storage.repository import Repository, pages
from moorings_core import clock
from moorings_core.background import Activity


class Recalls:
    """Counts how often each memory is handed out, and saves that later."""

    def __init__(self, repository: Repository, activity: Activity) -> None:
        self._repository = repository
        self._activity = activity
        self._lock = threading.Lock()
        self._pending: Counter[str] = Counter()

    def note(self, ids: Iterable[str]) -> None:
        with self._lock:
            self._pending.update(ids)

    def count(self, memory: Memory) -> int:
        """Its recalls, with those that this process has yet to save."""
        return memory.usage.recalls + self._pending[memory.id]

    def save(self) -> None:
        """Write the counts. An edit at the same moment may cost a count."""
        with self._lock:
            pending, self._pending = self._pending, Counter()
        try:
            for page in pages(list(pending)):
                self._save_page(page, pending)
        finally:
            with self._lock:
                self._pending += pending  # what failed is tried again

    def _save_page(self, page: list[str], pending: Counter[str]) -> None:
        """Each count is taken out of `pending` once it is saved."""
        by_total: dict[int, list[str]] = {}
        for memory in self._repository.get(page):
            by_total.setdefault(memory.usage.recalls + pending[memory.id], []).append(memory.id)
        for total, ids in by_total.items():
            self._activity.give_way()
            self._repository.set_usage(ids, Usage(total, clock.now()))
            for each in ids:
                del pending[each]
        for each in page:
            del pending[each]
