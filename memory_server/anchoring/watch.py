"""Keeping each checkout's tracker in step with the memories and with the index."""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Protocol

from memory_server.anchoring.ledger import Entry, Ledger
from memory_server.model import Memory
from memory_server.storage.repository import Change, Repository
from moorings_core import schema
from moorings_core.anchors.model import Anchor
from moorings_core.anchors.tracker import Tracker
from moorings_core.anchors.trails import forget_checkout, forget_memories
from moorings_core.anchors.view import read_hashes
from moorings_core.background import Job
from moorings_core.engine import Engine
from moorings_core.repos.registry import Checkout

_JOB_SECONDS = 2.0
_REST_FACTOR = 20
"""Reading another process's index, or its memories, takes at most a twentieth of the time."""
_COMPARE_SECONDS = 10.0
_ONE_PAGE_FILES = 256
"""An index this small is read in one request, so a reply can afford to. A larger one is left to the job."""
_BOUND_SECONDS = 600
"""The longest from binding an anchor to storing its memory, as in a large batch."""
_STEPS = 8
"""Anchors followed for one hold of the lock."""


class IndexState(NamedTuple):
    version: object
    """Differs whenever the points do."""
    complete: bool


class LocalIndex(Protocol):
    """The indexer, if it is in this process. Paths are from the checkout's root."""

    def state(self, checkout: Checkout) -> IndexState | None:
        """None unless this process keeps the checkout current."""

    def hashes(self, checkout: Checkout) -> dict[str, str]: ...

    def refresh(self, checkout: Checkout, paths: Collection[str]) -> None:
        """Index these files now."""

    def await_edits(self, checkout: Checkout, paths: Collection[str]) -> None:
        """Wait, briefly, for a first check and for edits to these files, with whatever was saved along with them."""


@dataclass
class _Watched:
    tracker: Tracker
    repos: list[str]
    version: object = None
    read_again_at: float = 0.0

    def take(self, hashes: dict[str, str], started: float) -> None:
        self.tracker.update(hashes, complete=True)
        self.version, self.read_again_at = None, started + _REST_FACTOR * (time.monotonic() - started)


class Watch:
    def __init__(self, engine: Engine, repository: Repository, index: LocalIndex | None) -> None:
        self.index = index
        self.ledger = Ledger(repository)
        self.job = Job("following anchors", self._work, _JOB_SECONDS)
        self.shared = bool(engine.settings.qdrant_url)
        """Whether other processes can write to the store."""
        self._engine = engine
        self._repository = repository
        self._lock = threading.RLock()
        self._watched: dict[str, _Watched] = {}
        self._bound: dict[tuple[str, str, str], float] = {}
        self._compare_at = 0.0
        repository.listeners.append(self._note)

    @contextmanager
    def entries(self, *, recent: bool = True) -> Iterator[dict[str, Entry]]:
        """The anchored memories by id, under the lock. With `recent`, other processes' last writes are looked for."""
        with self._lock:
            if self.shared and recent:
                self.ledger.compare_recent()
            for before, after in self.ledger.catch_up():
                for watched in self._watched.values():
                    self._enter(watched, before, after)
            yield self.ledger.entries

    @contextmanager
    def tracker(self, checkout: Checkout, paths: Collection[str] = (), *, full: bool = False) -> Iterator[Tracker]:
        """The checkout's tracker, under the lock.

        Another process's index is read again in full, if that is asked for, due, or if one of these files differs.
        """
        with self.entries(recent=False):
            watched = self._open(checkout)
            tracker, code = watched.tracker, self._engine.collection.code
            if self.index and (state := self.index.state(checkout)):
                hashes = self.index.hashes(checkout) if state.version != watched.version else None
                tracker.update(hashes, complete=state.complete)
                watched.version = state.version
            elif full or not watched.read_again_at or self._differs(tracker, paths):
                started = time.monotonic()
                watched.take(read_hashes(code, checkout), started)
            yield tracker

    def worth_rereading(self, checkout: Checkout) -> bool:
        watched = self._watched.get(checkout.id)
        return self.shared and (watched is None or len(watched.tracker.view.hashes) <= _ONE_PAGE_FILES)

    def note_bound(self, checkout: Checkout, anchor: Anchor) -> None:
        """The checkout has then held it, even if the code is gone before the memory is first looked at."""
        with self._lock:
            self._bound[checkout.id, anchor.id, anchor.fingerprint] = time.monotonic() + _BOUND_SECONDS

    def close(self) -> None:
        with self._lock:
            trackers = [watched.tracker for watched in self._watched.values()]
            with self.entries(recent=False) if trackers else self._lock:
                for tracker in trackers:
                    while self._save(tracker):
                        pass

    def _note(self, change: Change) -> None:
        self.ledger.note(change)
        if change.deleted:  # trails hold source text, and a delete is for good
            forget_memories(self._engine.collection, change.deleted)
        self.job.wake()

    def _differs(self, tracker: Tracker, paths: Collection[str]) -> bool:
        checkout, known = tracker.checkout, tracker.view.hashes
        found = read_hashes(self._engine.collection.code, checkout, paths) if paths else {}
        return any(found.get(path, "") != known.get(checkout.prefix + path, "") for path in paths)

    def _repos(self, checkout: Checkout) -> list[str]:
        repo = self._engine.registry.repo(checkout.repo)
        return repo.ids if repo else [checkout.repo]

    def _open(self, checkout: Checkout) -> _Watched:
        watched, repos = self._watched.get(checkout.id), self._repos(checkout)
        if watched is None or watched.repos != repos or watched.tracker.checkout.prefix != checkout.prefix:
            while watched and watched.tracker.trails.save():
                pass
            watched = self._watched[checkout.id] = _Watched(Tracker(self._engine.collection, checkout), repos)
            for entry in self.ledger.entries.values():
                self._enter(watched, None, entry)
        return watched

    def _enter(self, watched: _Watched, before: Entry | None, after: Entry | None) -> None:
        tracker, kept = watched.tracker, set()
        for anchor in after.anchors if after else ():
            if after and _belongs(watched.repos, after.memory, anchor):
                held = (tracker.checkout.id, anchor.id, anchor.fingerprint) in self._bound
                new = before is None or anchor not in before.anchors
                tracker.add((after.memory.id, anchor.id), anchor, held=held and new)
                kept.add(anchor.id)
        for anchor in before.anchors if before else ():
            if before and anchor.id not in kept:
                tracker.remove((before.memory.id, anchor.id))

    def _work(self) -> bool:
        """Follow without being asked, since many small steps are easier to follow than their sum."""
        self._engine.collection.open()
        self._engine.activity.give_way()
        if self.shared and (started := time.monotonic()) >= self._compare_at:
            with self.entries(recent=False):
                pass
            self.ledger.compare_all()
            self._compare_at = started + max(_COMPARE_SECONDS, _REST_FACTOR * (time.monotonic() - started))
        checkouts = self._engine.registry.checkouts()
        with self.entries() as entries:
            for gone in self._watched.keys() - {checkout.id for checkout in self._engine.registry.checkouts()}:
                forget_checkout(self._engine.collection, gone)
                del self._watched[gone]
            now = time.monotonic()
            self._bound = {mark: until for mark, until in self._bound.items() if until > now}
            repos = {entry.memory.repo for entry in entries.values()}
        for checkout in checkouts:
            if checkout.id in self._watched or not repos.isdisjoint([schema.EVERY_REPO, *self._repos(checkout)]):
                self._catch_up(checkout)
        return False

    def _catch_up(self, checkout: Checkout) -> None:
        self._reread(checkout)
        more = True
        while more and not self.job.stopping:
            self._engine.activity.give_way()
            with self.tracker(checkout) as tracker:
                if self.index and (state := self.index.state(checkout)) and not state.complete:
                    return
                tracker.work(_STEPS)
                more = tracker.behind or self._save(tracker)

    def _reread(self, checkout: Checkout) -> None:
        """Another process's index, without holding up searches meanwhile."""
        watched, started = self._watched.get(checkout.id), time.monotonic()
        if watched and self.shared and watched.version is None and started >= (due := watched.read_again_at):
            hashes = read_hashes(self._engine.collection.code, checkout)
            with self._lock:
                if watched.read_again_at == due and watched.version is None:  # else something newer has been read
                    watched.take(hashes, started)

    def _save(self, tracker: Tracker) -> bool:
        """True if there is more."""
        for key, anchor in list(tracker.arrived.items())[:_STEPS]:
            self._repository.update_each([key[0]], partial(_with_bound, anchor))
            del tracker.arrived[key]
        return tracker.trails.save() or bool(tracker.arrived)


def _belongs(repos: list[str], memory: Memory, anchor: Anchor) -> bool:
    """A memory for every repo is anchored in the one where its code was found."""
    return memory.repo in repos or (memory.repo == schema.EVERY_REPO and (not anchor.repo or anchor.repo in repos))


def _with_bound(anchor: Anchor, memory: Memory) -> Memory:
    waiting = [each.get("id") == anchor.id and not each.get("fingerprint") for each in memory.anchors]
    anchors = [anchor.payload() if waits else each for each, waits in zip(memory.anchors, waiting, strict=True)]
    return replace(memory, anchors=tuple(anchors))
