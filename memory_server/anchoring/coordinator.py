"""Keeping each checkout's tracker in step with the memories and with the index."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from memory_server.anchoring.last_seen import forget_checkout, forget_memories
from memory_server.anchoring.memory_cache import AnchoredMemoryCache, Edited
from memory_server.anchoring.tracker import AnchorTracker
from memory_server.model.memory import Memory
from memory_server.storage.repository import Repository, StoreChange
from moorings_core import schema
from moorings_core.anchors.model import Anchor
from moorings_core.background import Job
from moorings_core.engine import Engine
from moorings_core.index_changes import IndexedCheckouts
from moorings_core.repos.registry import Checkout

_JOB_SECONDS = 2.0
_COMPARE_SECONDS, _REST_FACTOR = 10.0, 20
"""Comparing all memories with what other processes wrote takes at most a twentieth of the time."""
_BOUND_SECONDS = 600
"""The longest from binding an anchor to storing its memory, as in a large batch."""
_STEPS = 8
"""Anchors followed for one hold of a checkout's lock."""


@dataclass
class _CheckoutState:
    lock: threading.RLock = field(default_factory=threading.RLock)
    tracker: AnchorTracker | None = None
    repos: list[str] = field(default_factory=list)
    pending: deque[Edited] = field(default_factory=deque)


class AnchorCoordinator:
    """Keeps the anchored memories and each checkout's tracker. A checkout's lock is taken before the cache's."""

    def __init__(self, engine: Engine, repository: Repository, index: IndexedCheckouts) -> None:
        self.index = index
        self.cache = AnchoredMemoryCache(repository)
        self.job = Job("following anchors", self._work, _JOB_SECONDS)
        self._engine = engine
        self._repository = repository
        self._cache_lock = threading.Lock()
        self._checkouts: dict[str, _CheckoutState] = {}
        self._bound: dict[tuple[str, str, str], float] = {}
        self._compare_at = 0.0
        repository.listeners.append(self._note)

    @property
    def shared(self) -> bool:
        return self._engine.collection.shared

    def memories(self, *, recent: bool = True) -> dict[str, Memory]:
        """The anchored memories by id. With `recent`, other processes' last writes are looked for."""
        if self.shared and recent:
            self.cache.compare_recent()
        with self._cache_lock:
            if changes := self.cache.catch_up():
                for state in list(self._checkouts.values()):
                    state.pending.extend(changes)
            return self.cache.memories

    @contextmanager
    def tracker(self, checkout: Checkout) -> Iterator[AnchorTracker]:
        """The checkout's tracker, under its lock, told of every change to the memories and the index."""
        state = self._checkouts.setdefault(checkout.id, _CheckoutState())
        with state.lock:
            self.memories(recent=False)
            tracker = self._open(state, checkout)
            while state.pending:
                self._enter(tracker, state.repos, *state.pending.popleft())
            complete = self.index.is_complete(checkout)  # first, so that it is never newer than the catalog
            tracker.update(self.index.catalog(checkout), complete=complete)
            yield tracker

    def note_bound(self, checkout: Checkout, anchor: Anchor) -> None:
        """The checkout has then held it, even if the code is gone before the memory is first looked at."""
        self._bound[checkout.id, anchor.id, anchor.fingerprint] = time.monotonic() + _BOUND_SECONDS

    def flush(self) -> None:
        """Follow what is due and store every doubt, so that a copy of the memories has them."""
        for checkout in self._tracked():
            more = True
            while more:
                more = self._step(checkout)

    def close(self) -> None:
        for checkout in self._tracked():
            with self.tracker(checkout) as tracker:
                while self._save(tracker):
                    pass

    def _tracked(self) -> list[Checkout]:
        return [state.tracker.checkout for state in list(self._checkouts.values()) if state.tracker]

    def _note(self, change: StoreChange) -> None:
        self.cache.note(change)
        if change.deleted:  # those records hold source text, and a delete is for good
            forget_memories(self._repository.records, change.deleted)
        self.job.wake()

    def _repos(self, checkout: Checkout) -> list[str]:
        repo = self._engine.registry.repo(checkout.repo)
        return repo.ids if repo else [checkout.repo]

    def _open(self, state: _CheckoutState, checkout: Checkout) -> AnchorTracker:
        repos = self._repos(checkout)
        if state.tracker is None or state.repos != repos or state.tracker.checkout.prefix != checkout.prefix:
            while state.tracker and state.tracker.last_seen.save():
                pass
            state.tracker = AnchorTracker(self._engine.collection.code, self._repository.records, checkout)
            with self._cache_lock:
                state.repos, state.pending = repos, deque((None, each) for each in self.cache.memories.values())
        return state.tracker

    def _enter(self, tracker: AnchorTracker, repos: list[str], before: Memory | None, after: Memory | None) -> None:
        kept = set()
        for anchor in after.anchors if after else ():
            if after and _belongs(repos, after, anchor):
                bound = (tracker.checkout.id, anchor.id, anchor.fingerprint) in self._bound
                new = before is None or anchor.without_doubts() not in map(Anchor.without_doubts, before.anchors)
                tracker.add((after.id, anchor.id), anchor, after.information, bound_here=bound and new)
                kept.add(anchor.id)
        for anchor in before.anchors if before else ():
            if before and anchor.id not in kept:
                tracker.remove((before.id, anchor.id))

    def _work(self) -> None:
        """Follow without being asked, since many small steps are easier to follow than their sum."""
        self._engine.collection.open()
        self._engine.activity.give_way()
        if self.shared and (started := time.monotonic()) >= self._compare_at:
            self.cache.compare_all()
            self._compare_at = started + max(_COMPARE_SECONDS, _REST_FACTOR * (time.monotonic() - started))
        repos, known = {memory.repo for memory in self.memories().values()}, set(self._checkouts)
        checkouts = self._engine.registry.checkouts()
        for gone in known - {checkout.id for checkout in checkouts}:
            with self._checkouts.pop(gone).lock:
                forget_checkout(self._repository.records, gone)
        for mark in [mark for mark, until in list(self._bound.items()) if until < time.monotonic()]:
            del self._bound[mark]
        for checkout in checkouts:
            if checkout.id in known or not repos.isdisjoint([schema.EVERY_REPO, *self._repos(checkout)]):
                self._catch_up(checkout)

    def _catch_up(self, checkout: Checkout) -> None:
        more = True
        while more and not self.job.stopping:
            self._engine.activity.give_way()
            more = self._step(checkout)

    def _step(self, checkout: Checkout) -> bool:
        """Follow a few anchors, or save some. True if there is more."""
        with self.tracker(checkout) as tracker:
            if not self.index.is_complete(checkout):
                return False
            tracker.work(_STEPS)
            return tracker.behind or self._save(tracker)

    def _save(self, tracker: AnchorTracker) -> bool:
        """Write some of what the tracker has learned. True if there is more."""
        if tracker.checkout.owner:  # what an upload shows is for its owner alone, and the memories are everyone's
            return tracker.last_seen.save()
        for key, anchor in list(tracker.unsaved.items())[:_STEPS]:
            self._repository.update_each([key[0]], partial(_with_learned, anchor))
            del tracker.unsaved[key]
        return tracker.last_seen.save() or bool(tracker.unsaved)


def _belongs(repos: list[str], memory: Memory, anchor: Anchor) -> bool:
    """A memory for every repo is anchored in the one where its code was found."""
    return memory.repo in repos or (memory.repo == schema.EVERY_REPO and (not anchor.repo or anchor.repo in repos))


def _with_learned(anchor: Anchor, memory: Memory) -> Memory:
    def learned(stored: Anchor) -> Anchor:
        if stored.id == anchor.id and not stored.fingerprint:
            return anchor
        if stored.owner and not anchor.owner and stored.reads_as(anchor):
            stored = stored.model_copy(update={"owner": ""})
        return stored.joined([anchor])

    return replace(memory, anchors=tuple(map(learned, memory.anchors)))
