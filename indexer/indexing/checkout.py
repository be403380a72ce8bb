"""Bringing one checkout's points in line with its files."""

import secrets
import threading
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from itertools import groupby

from indexer.indexing.file_source import FileSource, Listing, folders_above, parent_of
from indexer.indexing.points import IndexTarget
from indexer.indexing.reading import ReadResult, ReadTask, read_all, read_batch
from indexer.indexing.writer import IndexWriter, RetiredVectors
from indexer.text_cache import TextCache
from moorings_core import schema
from moorings_core.catalog import Catalog
from moorings_core.engine import Engine
from moorings_core.errors import UnavailableError
from moorings_core.index_changes import publish
from moorings_core.repos.registry import Checkout
from moorings_core.store.filters import Eq

_RACY_NANOSECONDS = 2_000_000_000
"""A file this fresh can change again without its times changing, so the next check reads it once more."""


class CheckoutIndexer:
    """Compares one checkout's files with its points, and indexes what differs."""

    def __init__(
        self, engine: Engine, checkout: Checkout, source: FileSource, retired: RetiredVectors, texts: TextCache
    ) -> None:
        self.checkout = checkout
        self.catalog = Catalog(engine.collection.code, checkout.id)
        self.listing = Listing()
        """As of the last full check, with what hints have changed since."""
        self.total = self.done = 0
        """Files to read in the current full check, and how many have been."""
        self._engine = engine
        self._source = source
        self._name, self._published = secrets.token_hex(8), -1
        self._writer = IndexWriter(engine.collection.code, self.catalog, engine.activity, retired, texts)
        self._writing = threading.RLock()
        self._unusable: dict[str, tuple[str, str]] = {}
        """Stamp and reason of files that turned out not to be text."""
        self._racy: set[str] = set()

    @property
    def target(self) -> IndexTarget:
        shared = self._engine.collection.open()
        micro_chunks = shared.max_micro_chunks_per_file if shared.index_micro_chunks else 0
        return IndexTarget(self.checkout.id, self.checkout.repo, micro_chunks)

    def skipped(self) -> dict[str, str]:
        return self.listing.skipped | {path: reason for path, (_, reason) in list(self._unusable.items())}

    def ignored(self) -> dict[str, str]:
        """As of the last full check. A file that was made during it only seemed to be passed over."""
        files, skipped = self.listing.files, self.listing.skipped
        return {path: why for path, why in self.listing.ignored.items() if path not in files and path not in skipped}

    def plan(self, suspect: Collection[str] = (), *, rebuild: bool = False) -> list[ReadTask]:
        """List every file, remove the points of those that are gone, and return those that have to be read."""
        with self._writing:
            self._require_root()
            listing = self._source.everything()
            self._require_root()
            self.listing = listing
            if self.has_lost_points():
                self._writer.reconcile()
            self._unusable = {path: why for path, why in self._unusable.items() if path in self.listing.files}
            racy, self._racy = self._racy, set()
            tasks = self._tasks(self.listing, {*suspect, *racy}, rebuild=rebuild)
            self.total, self.done = len(tasks), 0
        return tasks

    def run(self, tasks: list[ReadTask], between: Callable[[], bool]) -> None:
        """Index the files. `between` is called after each batch, and ends the run by returning False."""
        with closing(read_all(self._source, self.target, tasks)) as batches:
            for outcomes in batches:
                self._engine.activity.give_way()
                with self._writing:  # a hint may have brought a newer version of a file in the meantime
                    self._apply([o for o in outcomes if self.listing.files.get(o.task.path) == o.task.stamp])
                self.done += len(outcomes)
                if not between():
                    return
        # Removed last, so that code which has moved is never in neither place.
        with self._writing:
            self._remove(list(self.catalog.by_path))

    def refresh(self, paths: Iterable[str]) -> None:
        """Check just these files, at a cost that does not depend on the size of the checkout."""
        with self._writing:
            paths = {path for path in paths if path in self.listing.files or parent_of(path) in self.listing.folders}
            known = {path for path in paths if path in self.listing.files}
            found = Listing()
            sources = [self._source.file(path) for path in known]
            for folder, new in groupby(sorted(paths - known, key=parent_of), parent_of):
                sources.append(self._source.named(folder, {path.rpartition("/")[2] for path in new}))
            self._require_root()
            for part in ("files", "skipped", "unreadable"):
                for source in sources:
                    getattr(found, part).update((p, v) for p, v in getattr(source, part).items() if p in paths)
                for path in paths:
                    getattr(self.listing, part).pop(path, None)
                getattr(self.listing, part).update(getattr(found, part))
            for path in paths - found.files.keys():
                self._unusable.pop(path, None)
            self._apply(read_batch(self._source, self.target, self._tasks(found, paths)))
            self._remove(paths)

    def has_lost_points(self) -> bool:
        """Whether the store differs from the catalog, as it does after a deletion behind our back."""
        with self._writing:
            stored = self._engine.collection.code.count(Eq(schema.CHECKOUT, self.checkout.id))
            return stored != self.catalog.chunks + len(self.catalog.by_id)

    def _require_root(self) -> None:
        if not self._source.is_available():
            raise UnavailableError(f"{self.checkout.root} is gone or cannot be read. Its index is kept for a day.")

    def _tasks(self, listing: Listing, suspect: Collection[str], *, rebuild: bool = False) -> list[ReadTask]:
        index_version, tasks = self.target.index_version, []
        for path, stamp in listing.files.items():
            entry = self.catalog.by_path.get(path)
            if entry is None or entry.index_version != index_version or rebuild:
                if path in suspect or self._unusable.get(path, ("",))[0] != stamp:
                    tasks.append(ReadTask(path, stamp, ""))
            elif entry.stamp != stamp or path in suspect:
                tasks.append(ReadTask(path, stamp, entry.hash))
        return tasks

    def _apply(self, outcomes: list[ReadResult]) -> None:
        self._require_root()  # or its files would pass for deleted ones
        self._writer.write([outcome for outcome in outcomes if outcome.points])
        for task, points, skipped, error in outcomes:
            entry = self.catalog.by_path.get(task.path)
            self._unusable.pop(task.path, None)
            if time.time_ns() - int(task.stamp.split()[1]) in range(_RACY_NANOSECONDS):
                self._racy.add(task.path)
            if error:
                self.listing.unreadable[task.path] = error
            elif skipped:
                self._unusable[task.path] = task.stamp, skipped
                self._writer.remove([entry] if entry else [])
            elif entry and not points and entry.hash == task.known_hash:
                self._writer.restamp(entry, task.stamp)
        self._publish()

    def _remove(self, paths: Iterable[str]) -> None:
        """Remove those that are no longer listed, unless they only cannot be seen."""
        unreadable = self.listing.unreadable.keys()
        gone = (path for path in paths if path not in self.listing.files)
        visible = (path for path in gone if unreadable.isdisjoint(["", path, *folders_above(path)]))
        self._writer.remove([entry for path in visible if (entry := self.catalog.by_path.get(path))])
        self._publish()

    def _publish(self) -> None:
        if self._engine.collection.shared and self._published != self.catalog.version:
            publish(self._engine.collection.records, self.catalog, self._name)
            self._published = self.catalog.version
