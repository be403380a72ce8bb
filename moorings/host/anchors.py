"""Joining the memory service's anchors to the indexer, where both are in one process."""

import time
from collections.abc import Collection

from indexer.index import CodeIndex
from indexer.indexing.live import LiveCheckout
from memory_server.anchoring.service import anchoring_service
from memory_server.anchoring.watch import IndexState, Watch
from memory_server.memories import Memories
from moorings_core.engine import Engine
from moorings_core.repos.registry import Checkout
from moorings_core.serving.tools import Service

_EDIT_SECONDS = 2.0
"""How long a reply waits for the watcher, which sees both ends of a move, before it reads the files itself."""


class _LocalIndex:
    def __init__(self, index: CodeIndex) -> None:
        self._index = index

    def state(self, checkout: Checkout) -> IndexState | None:
        live = next((each for each in self._index.watched() if each.sync.checkout.id == checkout.id), None)
        return IndexState((id(live), live.sync.catalog.version), _is_complete(live)) if live else None

    def hashes(self, checkout: Checkout) -> dict[str, str]:
        return {entry.path: entry.hash for entry in self._index.catalog(checkout).entries()}

    def refresh(self, checkout: Checkout, paths: Collection[str]) -> None:
        if live := self._settled(checkout):
            known = live.sync.catalog.by_path
            if due := [*live.outdated(paths), *(path for path in paths if path not in known)]:
                self._index.refresh(checkout, due)
            if any(path not in known for path in paths) or not paths:
                self.await_edits(checkout, ())

    def await_edits(self, checkout: Checkout, paths: Collection[str]) -> None:
        live = self._settled(checkout)
        if live is None or not _is_complete(live) or not (live.lag or self._outdated(live, paths)):
            return
        deadline = time.monotonic() + _EDIT_SECONDS - live.lag
        with self._index.engine.activity.waiting():
            while (live.lag or self._outdated(live, paths)) and time.monotonic() < deadline:
                time.sleep(0.005)
        if outdated := self._outdated(live, paths):
            self._index.refresh(checkout, outdated)

    def _settled(self, checkout: Checkout) -> LiveCheckout | None:
        live = self._index.live(checkout)
        if live and not live.checks:
            self._index.settle([checkout])
        return live

    @staticmethod
    def _outdated(live: LiveCheckout, paths: Collection[str]) -> list[str]:
        """What cannot be read will not be indexed, however long one waits."""
        unreadable = tuple(live.sync.listing.unreadable)
        return [path for path in live.outdated(paths) if not path.startswith(unreadable)]


def _is_complete(live: LiveCheckout) -> bool:
    return live.checks > 0 and live.sync.done >= live.sync.total and not live.job.error


def anchored_memories(engine: Engine, index: CodeIndex | None) -> tuple[Memories, Service]:
    memories = Memories(engine)
    watch = Watch(engine, memories.repository, _LocalIndex(index) if index else None)
    if index:
        index.listeners.append(lambda checkout: watch.job.wake())
    return memories, anchoring_service(memories, watch)
