"""The code index: the checkouts that this process keeps current, and a view of all the others."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from indexer.catalog import Catalog, Entry
from indexer.indexing.live import LiveCheckout
from indexer.indexing.vectors import Vectors
from indexer.indexing.writer import RetiredVectors
from indexer.text_cache import TextCache
from moorings_core import clock, schema
from moorings_core.background import Job
from moorings_core.engine import Engine
from moorings_core.errors import MooringsError
from moorings_core.folders import is_project
from moorings_core.repos.registry import Checkout
from moorings_core.repos.scope import Caller, Scope, resolve
from moorings_core.store.filters import AllOf, Eq, In

log = logging.getLogger(__name__)

NO_PROJECT = (
    "No project is indexed. Run `moorings index DIR`, or start the server in the project's folder or with "
    "`moorings mcp --root DIR`. The home folder, / and editors' own folders are never scanned."
)
_GRACE = timedelta(days=1)
"""How long a checkout may be gone, as on a disk that is unplugged, before its points are removed."""
_SWEEP_SECONDS = 3600
_FOREIGN_CATALOG_SECONDS = 5.0
_SHORT_CHECK_FILES, _SHORT_CHECK_SECONDS = 400, 8.0
"""A first search waits for a check this short. During a longer one it answers from what is there."""
_PLANNING_SECONDS = 0.4
_FILES_PER_DELETE = 64
"""Searches wait while the store deletes."""


class CodeIndex:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.vectors = Vectors(engine)
        self.texts = TextCache(engine)
        self.listeners: list[Callable[[Checkout], None]] = []
        """Told, in the indexing thread, whenever a checkout's points have changed."""
        self._sweeper = Job("removing checkouts that are gone", self.sweep, _SWEEP_SECONDS)
        self.jobs = [self.vectors.job, self._sweeper]
        self._retired = RetiredVectors()
        self._lock = threading.RLock()
        self._live: dict[str, LiveCheckout] = {}
        self._foreign: dict[str, tuple[float, Catalog]] = {}

    def add_root(self, root: Path, repo_name: str | None = None) -> LiveCheckout:
        """Index and watch a folder that the local user has named."""
        if not root.is_dir():
            raise MooringsError(f"{root} is not a folder.")
        if not is_project(root):
            raise MooringsError(f"{root} is not a project. {NO_PROJECT.partition('. ')[2]}")
        with self._lock:
            return self._open(self.engine.registry.add_checkout(root, repo_name))

    def live(self, checkout: Checkout) -> LiveCheckout | None:
        """A checkout that the user named at an earlier time is taken up again when it is asked for."""
        if (live := self._live.get(checkout.id)) and live.sync.checkout.repo == checkout.repo:
            return live
        if checkout.machine != self.engine.registry.machine or not Path(checkout.root).is_dir():
            return None
        with self._lock:
            return self._open(checkout)

    def watched(self) -> list[LiveCheckout]:
        return list(self._live.values())

    def scope(self, caller: Caller, repo: str | None) -> tuple[Scope, list[Checkout]]:
        """The caller's scope, and the checkouts to search for it: with no one repo, one of each."""
        registry = self.engine.registry
        if caller.root and not repo and is_project(caller.root) and caller.root.is_dir():
            own = registry.checkout(registry.checkout_id(caller.root))
            if own is None or own.repo not in registry.identify(caller.root, caller.repo).ids:
                self.add_root(caller.root, caller.repo)
        scope = resolve(registry, caller, repo)
        if scope.repo:
            return scope, [scope.checkout] if scope.checkout else []
        own_id = registry.checkout_id(caller.root) if caller.root else None
        each_repos = (sorted(registry.checkouts(each), key=lambda c: c.id != own_id) for each in registry.repos())
        return scope, [checkouts[0] for checkouts in each_repos if checkouts]

    def catalog(self, checkout: Checkout) -> Catalog:
        if live := self.live(checkout):
            return live.sync.catalog
        read_at, catalog = self._foreign.get(checkout.id, (0.0, None))
        if catalog is None or time.monotonic() - read_at > _FOREIGN_CATALOG_SECONDS:
            catalog = Catalog(self.engine.collection.code, checkout.id)
            self._foreign[checkout.id] = time.monotonic(), catalog
        return catalog

    def settle(self, checkouts: Iterable[Checkout]) -> list[str]:
        """Wait for first checks that are short, and return a warning for each checkout that is behind or failing."""
        warnings, deadline = [], time.monotonic() + _SHORT_CHECK_SECONDS
        for checkout in checkouts:
            if checkout.machine == self.engine.registry.machine and not Path(checkout.root).is_dir():
                warnings.append(f"{checkout.root} is gone or was renamed, so these results may be out of date.")
                continue
            if (live := self.live(checkout)) is None:
                continue
            if not live.checks:
                with self.engine.activity.waiting():
                    short = live.planned.wait(_PLANNING_SECONDS) and live.sync.total <= _SHORT_CHECK_FILES
                    while short and not live.checks and not live.job.error and time.monotonic() < deadline:
                        time.sleep(0.005)
            if live.job.error:
                warnings.append(f"Indexing has failed, so results may be out of date: {live.job.error}")
            elif not live.checks or live.sync.done < live.sync.total - 1:
                done = f"{live.sync.done} of {live.sync.total} files" if live.planned.is_set() else "listing the files"
                warnings.append(f"Indexing is under way ({done}), so results may be incomplete. It finishes by itself.")
            if unreadable := list(live.sync.listing.unreadable):
                warnings.append(f"{len(unreadable)} paths cannot be read, such as {unreadable[0]}. See index_status.")
        return warnings

    def refresh(self, checkout: Checkout, paths: Iterable[str]) -> None:
        """Make sure that these files, relative to the checkout's root, are indexed as they are now."""
        if live := self.live(checkout):
            with self.engine.activity.waiting():
                live.planned.wait(_SHORT_CHECK_SECONDS)
            live.refresh(paths)

    def catch_up(self, checkouts: Iterable[Checkout]) -> None:
        """Index the files that were saved a moment ago, without waiting for their turn."""
        for checkout in checkouts:
            if (live := self.live(checkout)) and (paths := live.pending()):
                self.refresh(checkout, paths)

    def outdated(self, checkouts: Iterable[Checkout], entries: list[Entry]) -> dict[Checkout, list[str]]:
        """The paths of those of these files that are no longer on disk as they were indexed."""
        return {
            checkout: paths
            for checkout in checkouts
            if (live := self.live(checkout))
            and (paths := live.outdated({entry.path for entry in entries if entry.checkout == checkout.id}))
        }

    def forget(self, checkout: Checkout) -> None:
        """Remove a checkout's points. Memories stay."""
        with self._lock:
            if live := self._live.pop(checkout.id, None):
                live.stop()
            self._foreign.pop(checkout.id, None)
            store = self.engine.collection.code
            while files := store.scroll(Eq(schema.FILE_IN, checkout.id), _FILES_PER_DELETE, fields=False)[0]:
                self.engine.activity.give_way()
                store.delete(In(schema.FILE, [file.id for file in files]))
            store.delete(AllOf(Eq(schema.CHECKOUT, checkout.id), In(schema.KIND, ["file", "code"])))
            self.texts.forget(checkout.id)
            self.engine.registry.remove_checkout(checkout)

    def sweep(self) -> None:
        registry = self.engine.registry
        for checkout in registry.checkouts():
            if checkout.machine != registry.machine:
                continue
            if Path(checkout.root).is_dir():
                if checkout.gone_since:
                    registry.save_checkout(replace(checkout, gone_since=None))
            elif checkout.gone_since is None:
                registry.save_checkout(replace(checkout, gone_since=clock.now()))
            elif clock.utc_now() - datetime.fromisoformat(checkout.gone_since) > _GRACE:
                log.info("Removing the index of %s, which has been gone for a day", checkout.root)
                self.forget(checkout)

    def close(self) -> None:
        for live in self.watched():
            live.stop()
        self.texts.close()

    def _open(self, checkout: Checkout) -> LiveCheckout:
        live = self._live.get(checkout.id)
        if live and live.sync.checkout.repo == checkout.repo:
            return live
        if live:
            live.stop()
        live = LiveCheckout(self.engine, checkout, self._retired, self.texts, lambda: self._changed(checkout))
        self._live[checkout.id] = live
        live.job.start()
        return live

    def _changed(self, checkout: Checkout) -> None:
        self.vectors.changed(checkout.id)
        for listener in self.listeners:
            listener(checkout)
