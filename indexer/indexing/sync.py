"""Bringing one checkout's points in line with its files."""

import threading
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from itertools import groupby
from pathlib import Path

from indexer.catalog import Catalog
from indexer.indexing.discovery import Discovery, Listing, folders_above, parent_of
from indexer.indexing.points import Target
from indexer.indexing.reading import Outcome, Task, read_all, read_batch
from indexer.indexing.writer import RetiredVectors, Writer
from indexer.text_cache import TextCache
from moorings_core import schema
from moorings_core.engine import Engine
from moorings_core.errors import UnavailableError
from moorings_core.repos.registry import Checkout
from moorings_core.store.filters import Eq

_RACY_NANOSECONDS = 2_000_000_000
"""A file this fresh can change again without its times changing, so the next check reads it once more."""


class Sync:
    def __init__(self, engine: Engine, checkout: Checkout, retired: RetiredVectors, texts: TextCache) -> None:
        self.checkout = checkout
        self.catalog = Catalog(engine.collection.code, checkout.id)
        self.listing = Listing()
        """As of the last full check, with what hints have changed since."""
        self.total = self.done = 0
        """Files to read in the current full check, and how many have been."""
        self._engine = engine
        self._root = Path(checkout.root)
        self._discovery = Discovery(self._root, engine.settings.moorings_home)
        self._writer = Writer(engine.collection.code, self.catalog, engine.activity, retired, texts)
        self._writing = threading.RLock()
        self._unusable: dict[str, tuple[str, str]] = {}
        """Stamp and reason of files that turned out not to be text."""
        self._racy: set[str] = set()

    @property
    def target(self) -> Target:
        shared = self._engine.collection.open()
        micro_chunks = shared.max_micro_chunks_per_file if shared.index_micro_chunks else 0
        return Target(self.checkout.root, self.checkout.id, self.checkout.repo, micro_chunks)

    def skipped(self) -> dict[str, str]:
        return self.listing.skipped | {path: reason for path, (_, reason) in list(self._unusable.items())}

    def plan(self, suspect: Collection[str] = (), *, rebuild: bool = False) -> list[Task]:
        """List every file, remove the points of those that are gone, and return those that have to be read."""
        with self._writing:
            self._require_root()
            listing = self._discovery.everything()
            self._require_root()
            self.listing = listing
            if self.has_lost_points():
                self._writer.reconcile()
            self._unusable = {path: why for path, why in self._unusable.items() if path in self.listing.files}
            racy, self._racy = self._racy, set()
            tasks = self._tasks(self.listing, {*suspect, *racy}, rebuild=rebuild)
            self.total, self.done = len(tasks), 0
        return tasks

    def run(self, tasks: list[Task], between: Callable[[], bool]) -> None:
        """Index the files. `between` is called after each batch, and ends the run by returning False."""
        with closing(read_all(self.target, tasks)) as batches:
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
            sources = [self._discovery.file(path) for path in known]
            for folder, new in groupby(sorted(paths - known, key=parent_of), parent_of):
                sources.append(self._discovery.named(folder, {path.rpartition("/")[2] for path in new}))
            self._require_root()
            for part in ("files", "skipped", "unreadable"):
                for source in sources:
                    getattr(found, part).update((p, v) for p, v in getattr(source, part).items() if p in paths)
                for path in paths:
                    getattr(self.listing, part).pop(path, None)
                getattr(self.listing, part).update(getattr(found, part))
            for path in paths - found.files.keys():
                self._unusable.pop(path, None)
            self._apply(read_batch(self.target, self._tasks(found, paths)))
            self._remove(paths)

    def has_lost_points(self) -> bool:
        """Whether the store differs from the catalog, as it does after a deletion behind our back."""
        with self._writing:
            stored = self._engine.collection.code.count(Eq(schema.CHECKOUT, self.checkout.id))
            return stored != self.catalog.chunks + len(self.catalog.by_id)

    def _require_root(self) -> None:
        if not self._root.is_dir():
            raise UnavailableError(f"{self._root} is gone or cannot be read. Its index is kept for a day.")

    def _tasks(self, listing: Listing, suspect: Collection[str], *, rebuild: bool = False) -> list[Task]:
        recipe, tasks = self.target.recipe, []
        for path, stamp in listing.files.items():
            entry = self.catalog.by_path.get(path)
            if entry is None or entry.recipe != recipe or rebuild:
                if path in suspect or self._unusable.get(path, ("",))[0] != stamp:
                    tasks.append(Task(path, stamp, ""))
            elif entry.stamp != stamp or path in suspect:
                tasks.append(Task(path, stamp, entry.hash))
        return tasks

    def _apply(self, outcomes: list[Outcome]) -> None:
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

    def _remove(self, paths: Iterable[str]) -> None:
        """Remove those that are no longer listed, unless they only cannot be seen."""
        unreadable = self.listing.unreadable.keys()
        gone = (path for path in paths if path not in self.listing.files)
        visible = (path for path in gone if unreadable.isdisjoint(["", path, *folders_above(path)]))
        self._writer.remove([entry for path in visible if (entry := self.catalog.by_path.get(path))])
