"""The code index: the checkouts that this process keeps current, and a view of all the others."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from indexer.history.commits import CommitIndex
from indexer.indexing.disk import DiskSource
from indexer.indexing.file_source import FileSource
from indexer.indexing.live import LiveCheckout
from indexer.indexing.vectors import CodeEmbedder
from indexer.indexing.writer import RetiredVectors
from indexer.text_cache import TextCache
from moorings_core import clock, schema
from moorings_core.background import Activity, Job
from moorings_core.catalog import Catalog, FileEntry
from moorings_core.engine import Engine
from moorings_core.errors import MooringsError, UnavailableError
from moorings_core.folders import is_project
from moorings_core.index_changes import CHANGES, IndexedCheckouts
from moorings_core.repos.registry import Checkout
from moorings_core.repos.scope import Caller, Scope, default_checkout, resolve
from moorings_core.store.filters import AllOf, Eq, In

log = logging.getLogger(__name__)

_HOW_TO_INDEX = (
    "Run `moorings index DIR`, or start the server in the project's folder or with "
    "`moorings mcp --root DIR`. The home folder, / and editors' own folders are never scanned."
)
_GRACE = timedelta(days=1)
"""How long a checkout may be gone, as on a disk that is unplugged, before its points are removed."""
_SWEEP_SECONDS = 3600
_HISTORY_SECONDS, _HISTORY_STEP_SECONDS = 60, 2.0
"""A commit changes no file, so it is looked for now and then, and by each request that needs it."""
_LEASE_SECONDS = 15.0
"""How soon another process takes over the checkouts of one that was killed."""
_SHORT_CHECK_FILES, _SHORT_CHECK_SECONDS = 400, 8.0
"""A first search waits for a check this short. During a longer one it answers from what is there."""
_PLANNING_SECONDS = 0.4
_FILES_PER_DELETE = 64
"""Searches wait while the store deletes."""


def no_project(caller: Caller) -> str:
    """What to tell a caller for whom nothing is indexed."""
    if caller.remote:
        return (
            "The team's indexer does not have this repo's code. `moorings repo list` shows what it has, "
            "and `moorings index --upload` sends it yours."
        )
    return f"No project is indexed. {_HOW_TO_INDEX}"


class CodeIndex:
    """Every indexed checkout. Those that are here are watched, each by one process."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.vectors = CodeEmbedder(engine, lambda: any(live.reading for live in self.watched()))
        self.texts = TextCache(engine)
        self.listeners: list[Callable[[Checkout], None]] = []
        """Told, in the indexing thread, whenever a checkout's points have changed."""
        self.jobs = [self.vectors.job, Job("removing checkouts that are gone", self.sweep, _SWEEP_SECONDS)]
        self.commits = CommitIndex(engine)
        self._history = Job("indexing commits", self._index_commits, _HISTORY_SECONDS)
        self.jobs.append(self._history)
        if engine.collection.shared:
            self.jobs.append(Job("renewing leases", self.renew_leases, _LEASE_SECONDS / 3))
        self.stored = IndexedCheckouts(engine.collection)
        self.standby: set[str] = set()
        """The checkouts that this process could index, and whose lease another holds."""
        self._name = secrets.token_hex(8)
        self._retired = RetiredVectors()
        self._lock = threading.RLock()
        self._live: dict[str, LiveCheckout] = {}

    def add_root(self, root: Path, repo_name: str | None = None) -> LiveCheckout | None:
        """Index and watch a folder that the local user has named."""
        if not root.is_dir():
            raise MooringsError(f"{root} is not a folder.")
        if not is_project(root):
            raise MooringsError(f"{root} is not a project. {_HOW_TO_INDEX}")
        with self._lock:
            return self._open(self.engine.registry.add_checkout(root, repo_name))

    def live(self, checkout: Checkout) -> LiveCheckout | None:
        """A checkout that the user named at an earlier time is taken up again when it is asked for."""
        if (live := self._live.get(checkout.id)) and live.sync.checkout.repo == checkout.repo:
            return live
        if checkout.id in self.standby or not (source := self._source(checkout)) or not source.is_available():
            return None
        with self._lock:
            return self._open(checkout)

    def receive(self, checkout: Checkout, source: Callable[[], FileSource]) -> LiveCheckout | None:
        """Index an uploaded checkout in this process. None while another holds its lease."""
        with self._lock:
            if (live := self._live.get(checkout.id)) and live.sync.checkout.repo == checkout.repo:
                return live
            self.release(checkout)
            return self._start(checkout, source()) if self._lease(checkout) else None

    def release(self, checkout: Checkout) -> None:
        """Stop indexing a checkout. Its points stay."""
        with self._lock:
            if live := self._live.pop(checkout.id, None):
                live.stop()
                self._lease(checkout, 0)

    def has_git(self, checkout: Checkout) -> bool:
        """Whether its folder is here, so that git can be asked about it."""
        return checkout.owner is None and self.live(checkout) is not None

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
        own = registry.checkout(registry.checkout_id(caller.root)) if caller.root else None
        chosen = (own if own and own.repo in r.ids else default_checkout(registry, caller, r) for r in registry.repos())
        return scope, [each for each in chosen if each and caller.principal.sees_checkout(each)]

    def catalog(self, checkout: Checkout) -> Catalog:
        return live.sync.catalog if (live := self.live(checkout)) else self.stored.catalog(checkout)

    def settle(self, checkouts: Iterable[Checkout]) -> list[str]:
        """Wait for first checks that are short, and return a warning for each checkout that is behind or failing."""
        warnings, deadline = [], time.monotonic() + _SHORT_CHECK_SECONDS
        for checkout in checkouts:
            if (source := self._source(checkout)) and not source.is_available():
                warnings.append(f"{checkout.root} is gone or was renamed, so these results may be out of date.")
                continue
            if (live := self.live(checkout)) is None:
                continue
            if not live.checks:
                _await_short_check(live, self.engine.activity, deadline)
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

    def settle_commits(self, checkout: Checkout) -> list[str]:
        """Index new commits for a moment, and return a warning for each part of the history that is not covered."""
        if self.has_git(checkout):
            with self.engine.activity.waiting():
                self.commits.update(checkout, _HISTORY_STEP_SECONDS)
        return self.commits.gaps(checkout)

    def outdated(self, checkouts: Iterable[Checkout], entries: list[FileEntry]) -> dict[Checkout, list[str]]:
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
            self.stored.forget(checkout)
            self.standby.discard(checkout.id)
            store = self.engine.collection.code
            while files := store.scroll(Eq(schema.FILE_IN, checkout.id), _FILES_PER_DELETE, fields=False)[0]:
                self.engine.activity.give_way()
                store.delete(In(schema.FILE, [file.id for file in files]))
            store.delete(AllOf(Eq(schema.CHECKOUT, checkout.id), schema.OF_CODE))
            self.engine.collection.records.delete(CHANGES, checkout.id)
            self._lease(checkout, 0)
            self.texts.forget(checkout.id)
            self.commits.forget(checkout)
            self.engine.registry.remove_checkout(checkout)

    def sweep(self) -> None:
        registry = self.engine.registry
        for checkout in registry.checkouts():
            if (source := self._source(checkout)) is None:
                continue
            if source.is_available():
                if checkout.gone_since:
                    registry.save_checkout(replace(checkout, gone_since=None))
            elif checkout.gone_since is None:
                registry.save_checkout(replace(checkout, gone_since=clock.now()))
            elif clock.utc_now() - datetime.fromisoformat(checkout.gone_since) > _GRACE:
                log.info("Removing the index of %s, which has been gone for a day", checkout.root)
                self.forget(checkout)

    def renew_leases(self) -> None:
        """Keep each checkout to one writer: give up those that were taken, and take those that are free."""
        with self._lock:
            for live in self.watched():
                if not self._lease(live.sync.checkout):
                    self._live.pop(live.sync.checkout.id).stop()
                    if live.sync.checkout.owner is None:  # an upload goes to whichever process its laptop reaches
                        self.standby.add(live.sync.checkout.id)
            for checkout in filter(None, map(self.engine.registry.checkout, list(self.standby))):
                self._open(checkout)

    def close(self) -> None:
        for live in self.watched():
            live.stop()
        with suppress(UnavailableError):  # then the leases run out by themselves
            for live in self.watched():
                self._lease(live.sync.checkout, 0)
        self.texts.close()

    def _source(self, checkout: Checkout) -> FileSource | None:
        """None if its files are another machine's, which `receive` is given a source for."""
        here = checkout.owner is None and checkout.machine == self.engine.registry.machine
        return DiskSource(Path(checkout.root), self.engine.settings.moorings_home) if here else None

    def _lease(self, checkout: Checkout, seconds: float = _LEASE_SECONDS) -> bool:
        collection = self.engine.collection
        return not collection.shared or collection.records.lease(f"checkout:{checkout.id}", self._name, seconds)

    def _open(self, checkout: Checkout) -> LiveCheckout | None:
        live = self._live.get(checkout.id)
        if live and live.sync.checkout.repo == checkout.repo:
            return live
        if live:
            self._live.pop(checkout.id).stop()
        if not (source := self._source(checkout)) or not self._lease(checkout):
            self.standby.add(checkout.id)
            return None
        return self._start(checkout, source)

    def _start(self, checkout: Checkout, source: FileSource) -> LiveCheckout:
        live = LiveCheckout(self.engine, checkout, source, self._retired, self.texts, lambda: self._changed(checkout))
        self._live[checkout.id] = live
        self.standby.discard(checkout.id)
        self.stored.forget(checkout)
        live.job.start()
        return live

    def _index_commits(self) -> bool:
        whole = (live.sync.checkout for live in self.watched() if live.complete and live.source.is_available())
        due = [checkout for checkout in whole if checkout.owner is None]
        return not all([self.commits.update(checkout, _HISTORY_STEP_SECONDS) for checkout in due])  # noqa: C419

    def _changed(self, checkout: Checkout) -> None:
        self.vectors.changed(checkout.id)
        self._history.wake()
        for listener in self.listeners:
            listener(checkout)


def _await_short_check(live: LiveCheckout, activity: Activity, deadline: float) -> None:
    with activity.waiting():
        if live.planned.wait(_PLANNING_SECONDS) and live.sync.total <= _SHORT_CHECK_FILES:
            live.job.wait_for(lambda: live.checks, deadline - time.monotonic())
