"""Joining the memory service's anchors to the indexer, where both are in one process."""

import os
import time
from collections.abc import Callable, Collection

from indexer.index import CodeIndex
from indexer.indexing.discovery import parent_of
from indexer.indexing.live import LiveCheckout
from memory_server.anchoring.service import anchoring_service
from memory_server.anchoring.watch import IndexState, Watch
from memory_server.memories import Memories
from moorings_core.engine import Engine
from moorings_core.repos.registry import Checkout
from moorings_core.serving.tools import Service

_EDIT_SECONDS = 2.0
"""How long a reply waits for the watcher, which sees both ends of a move, before it reads the files itself."""
_SHORT_RUN_FILES = 100
"""A reply waits for a run this short to end."""


class _LocalIndex:
    def __init__(self, index: CodeIndex) -> None:
        self._index = index

    def state(self, checkout: Checkout) -> IndexState | None:
        live = next((each for each in self._index.watched() if each.sync.checkout.id == checkout.id), None)
        return IndexState((id(live), live.sync.catalog.version), _is_complete(live)) if live else None

    def hashes(self, checkout: Checkout) -> dict[str, str]:
        return {entry.path: entry.hash for entry in self._index.catalog(checkout).entries()}

    def refresh(self, checkout: Checkout, paths: Collection[str]) -> None:
        if (live := self._settled(checkout)) is None:
            return
        unknown = [path for path in paths if path not in live.sync.catalog.by_path and _is_file(checkout, path)]
        if due := [*live.outdated(paths), *unknown]:
            self._index.refresh(checkout, due)
        if live.checks and any(parent_of(path) not in live.sync.listing.folders for path in unknown):
            live.check()  # only a full check can tell whether a new folder is ignored
            self._wait(lambda: live.ready, _EDIT_SECONDS)
        elif not paths or not all(path in live.sync.catalog.by_path for path in paths):
            self.await_edits(checkout, ())

    def await_edits(self, checkout: Checkout, paths: Collection[str]) -> None:
        live = self._settled(checkout)
        if live is None or live.job.error or not (_is_complete(live) or 0 < live.sync.total <= _SHORT_RUN_FILES):
            return

        def is_quiet() -> bool:
            return not live.lag and _is_complete(live) and not self._outdated(live, paths)

        if not is_quiet():
            self._wait(is_quiet, _EDIT_SECONDS - live.lag)
            self._index.refresh(checkout, self._outdated(live, paths))

    def _wait(self, done: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        with self._index.engine.activity.waiting():
            while not done() and time.monotonic() < deadline:
                time.sleep(0.005)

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


def _is_file(checkout: Checkout, path: str) -> bool:
    inside = not path.startswith("/") and ".." not in path.split("/")
    return inside and os.path.isfile(f"{checkout.root}/{path}")  # noqa: PTH113  (no error on a long name)


def _is_complete(live: LiveCheckout) -> bool:
    return live.checks > 0 and live.sync.done >= live.sync.total and not live.job.error


def anchored_memories(engine: Engine, index: CodeIndex | None) -> tuple[Memories, Service]:
    memories = Memories(engine)
    watch = Watch(engine, memories.repository, _LocalIndex(index) if index else None)
    if index:
        index.listeners.append(lambda checkout: watch.job.wake())
    return memories, anchoring_service(memories, watch)
