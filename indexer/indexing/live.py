"""One checkout, kept current: when to check it, and how much of it."""

import threading
import time
from collections.abc import Callable, Iterable

from indexer.indexing.checkout import CheckoutIndexer
from indexer.indexing.disk import RULE_FILES
from indexer.indexing.file_source import FileSource, parent_of
from indexer.indexing.writer import RetiredVectors
from indexer.parsing.workers import WORKERS
from indexer.text_cache import TextCache
from moorings_core.background import Job
from moorings_core.engine import Engine
from moorings_core.repos.registry import Checkout

_SETTLE_SECONDS = 0.05
"""A save is often several events."""
_POLL_SECONDS = 2.0
_FILLING_SECONDS = 0.2
"""A text cache that is missing is filled in steps of this length, so that edits do not wait for it."""
_REST_FACTOR = 20
"""Periodic checks take at most a twentieth of the time, however large the tree."""
_IDLE_FACTOR = 20
"""They are this much rarer while file events work and nobody asks anything."""
_MANY_HINTS = 64
"""Beyond this, as in a branch switch, a full check is the cheaper way, and can use every core."""


class LiveCheckout:
    """A checkout that is being watched, with the job that indexes it."""

    def __init__(
        self,
        engine: Engine,
        checkout: Checkout,
        source: FileSource,
        retired: RetiredVectors,
        texts: TextCache,
        changed: Callable[[], None],
    ) -> None:
        WORKERS.warm_up()
        self.sync = CheckoutIndexer(engine, checkout, source, retired, texts)
        self.source = source
        self.job = Job(f"indexing {checkout.root}", self._work, min(engine.settings.moorings_rescan_seconds, 1))
        self.planned = threading.Event()
        """Set once the size of the first check is known."""
        self.checks = 0
        """Full checks that were finished."""
        self._engine = engine
        self._texts = texts
        self._texts_filled = False
        self._changed = changed
        self._lock = threading.Lock()
        self._hints: set[str] = set()
        self._full = True
        self._rebuild = False
        self._asked = self._answered = 0
        self._behind_since: float | None = time.monotonic()
        self._began = self._checked = self._rest = 0.0
        self._index_version = ""

    @property
    def ready(self) -> bool:
        """Whether every full check that was asked for is done."""
        return self.checks > 0 and self._answered >= self._asked

    @property
    def complete(self) -> bool:
        """Whether every file that a full check found has been read."""
        return self.checks > 0 and self.sync.done >= self.sync.total and not self.job.error

    @property
    def reading(self) -> bool:
        """Whether a full check has files left to read."""
        return self.sync.done < self.sync.total and not self.job.error

    @property
    def lag(self) -> float:
        """Seconds for which a known change has been waiting."""
        since = self._behind_since
        return 0.0 if since is None else time.monotonic() - since

    def check(self, *, rebuild: bool = False) -> None:
        with self._lock:
            self._full, self._rebuild, self._asked = True, self._rebuild or rebuild, self._asked + 1
        self.job.wake()

    def refresh(self, paths: Iterable[str]) -> None:
        """Index these files now, in the caller's thread."""
        version = self.sync.catalog.version
        if self.source.is_available():
            self.sync.refresh(paths)
        if self.sync.catalog.version != version:
            self._changed()
        self.job.note_progress()

    def wait_for(self, done: Callable[[], object], seconds: float) -> None:
        with self._engine.activity.waiting():
            self.job.wait_for(done, seconds)

    def verify(self) -> bool:
        """False if points have been lost. A check that brings them back is then under way."""
        if self.ready and not self.job.error and self.sync.has_lost_points():
            self.check()
            return False
        return True

    def pending(self) -> list[str]:
        """The files that events have named and that are still to be read, unless a full check is due anyway."""
        with self._lock:
            return [] if self._full else list(self._hints)

    def outdated(self, paths: Iterable[str]) -> list[str]:
        """Those that are no longer on disk as they were indexed. None are if the whole folder has gone."""
        if not self.source.is_available():
            return []
        return [
            path
            for path in paths
            if (entry := self.sync.catalog.by_path.get(path)) and self.source.stamp(path) != entry.stamp
        ]

    def stop(self) -> None:
        self.job.stop()
        self.source.close()

    def _hint(self, path: str, is_folder: bool) -> None:
        listing = self.sync.listing
        if path and parent_of(path) not in listing.folders and path not in listing.files:
            return  # in an ignored folder, or in a new one, which has sent its own event
        with self._lock:
            self._hints.add(path)
            self._full |= is_folder or path.rpartition("/")[2] in RULE_FILES or len(self._hints) > _MANY_HINTS
            self._behind_since = self._behind_since or time.monotonic()
        self.job.wake()

    def _work(self) -> bool:
        if self._hints:
            time.sleep(_SETTLE_SECONDS)
        index_version, version = self.sync.target.index_version, self.sync.catalog.version
        with self._lock:
            full = self._full or self.job.error or index_version != self._index_version or self._is_due()
            hints, rebuild, asked = self._hints, self._rebuild, self._asked
            self._hints, self._full, self._rebuild = set(), False, False
        if full:
            self._check_everything(hints, rebuild=rebuild)
            self._index_version, self._answered = index_version, asked
            self.checks += 1
        elif hints:
            self.sync.refresh(hints)
        if self.sync.catalog.version != version or (full and self.checks == 1):
            self._changed()
        if not self._texts_filled:
            self._engine.activity.give_way()
            self._texts_filled = self._texts.update(self.sync.catalog, _FILLING_SECONDS)
        with self._lock:
            if not self._hints and not self._full:
                self._behind_since = None
            return self._full or not self._texts_filled

    def _check_everything(self, hints: set[str], *, rebuild: bool) -> None:
        started = time.monotonic()
        try:
            tasks = self.sync.plan(hints, rebuild=rebuild)
        finally:
            self.planned.set()
        if not self.job.stopping and self.source.watch(self.sync.listing.folders, self._hint):
            self._full = True
        listed_in = time.monotonic() - started
        self.sync.run(tasks, self._between_batches)
        interval = self._engine.settings.moorings_rescan_seconds
        rest = max(min(interval, _POLL_SECONDS) if self.source.watch_problem else interval, _REST_FACTOR * listed_in)
        self._began, self._checked, self._rest = started, time.monotonic(), rest

    def _is_due(self) -> bool:
        """On a server, requests may be going to another process."""
        engine = self._engine
        is_asked = engine.activity.last_request > self._began or engine.collection.shared
        is_wanted = is_asked or self.source.watch_problem
        return time.monotonic() >= self._checked + self._rest * (1 if is_wanted else _IDLE_FACTOR)

    def _between_batches(self) -> bool:
        """An edit does not wait for a long run to end."""
        with self._lock:
            hints, self._hints = (set(), self._hints) if self._full else (self._hints, set())
        if hints:
            self.sync.refresh(hints)
        self.job.note_progress()
        return not self.job.stopping
