"""The memories that go with the code hits of a search. This runs in every search."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

from memory_server.anchoring.anchors import RANK_FACTORS, Anchors, grouped
from memory_server.anchoring.ledger import Entry
from memory_server.anchoring.watch import Watch
from memory_server.learning.decay import confidence
from memory_server.memories import Memories
from memory_server.model import Memory
from memory_server.storage.repository import Change
from moorings_core.anchors.model import Spot, Status
from moorings_core.anchors.tracker import Tracker
from moorings_core.repos.registry import Checkout
from moorings_core.repos.scope import Scope
from moorings_core.serving.tools import Reply

_PER_PLACE, _PER_REPLY = 10, 20
"""Twenty memories take about half of a search's default budget. Every place may have one, however many there are."""
_CATCH_UP_SECONDS = 1.0
"""How long a search waits for anchors to be followed after a large change."""
_SHOWN_CACHED = 10_000
_MORE = "More memories are anchored to this code. memory_list with 'path' or 'symbol' gives them all."
_BEHIND = "Anchors are still being followed after a large change, so some memories may be left out."


class Place(NamedTuple):
    checkout: str
    path: str
    start_line: int
    end_line: int


class _Row(NamedTuple):
    spot: Spot
    status: Status
    memory: Memory


class _Known(NamedTuple):
    """What was worked out from one state of a tracker."""

    state: tuple[Tracker, int]
    rows: dict[str, list[_Row]]
    shown: dict[str, Reply]

    def at(self, place: Place) -> list[Memory]:
        rows = [
            row
            for row in self.rows[place.path]
            if row.spot.symbol.start_line <= place.end_line and place.start_line <= row.spot.symbol.end_line
        ]
        return [row.memory for row in sorted(rows, key=_relevance, reverse=True) if row.memory.live]


class Attacher:
    def __init__(self, memories: Memories, anchors: Anchors, watch: Watch) -> None:
        self._anchors = anchors
        self._memories = memories
        self._watch = watch
        self._known: dict[str, _Known] = {}

    def attached(self, places: Sequence[Place]) -> Reply:
        with self._watch.entries() as entries:
            if not entries:
                return {"results": []}
        registry, warnings = self._memories.engine.registry, []
        checkouts = {each: it for each in {place.checkout for place in places} if (it := registry.checkout(each))}
        known: dict[str, _Known] = {}
        for checkout in checkouts.values():
            paths = {place.path for place in places if place.checkout == checkout.id}
            with self._watch.tracker(checkout, paths) as tracker:
                known[checkout.id] = self._know(tracker, paths, entries)
                warnings += [_BEHIND] if tracker.behind else []
        found = [known[place.checkout].at(place) if place.checkout in known else [] for place in places]
        chosen, more = _share_out(found)
        if self._watch.shared and self._any_outdated([memory for _, memory in chosen]):
            return self.attached(places)
        for checkout in checkouts.values():
            self._present(checkout, known[checkout.id], [m for at, m in chosen if places[at].checkout == checkout.id])
        self._memories.recalled([memory.id for _, memory in chosen])
        results = [{"place": at, **known[places[at].checkout].shown[memory.id]} for at, memory in chosen]
        return {"results": results, "warnings": [*warnings[:1], *([_MORE] if more else [])]}

    def _know(self, tracker: Tracker, paths: set[str], entries: dict[str, Entry]) -> _Known:
        prefix = tracker.checkout.prefix
        if tracker.behind:
            deadline = time.monotonic() + _CATCH_UP_SECONDS
            for key in [key for path in paths for key in tracker.due_in(prefix + path)]:
                tracker.standing(key)
            while tracker.behind and time.monotonic() < deadline:
                tracker.work(1)
            self._watch.job.wake()
        known, state = self._known.get(tracker.checkout.id), (tracker, tracker.generation)
        if known is None or known.state != state or len(known.shown) > _SHOWN_CACHED:
            known = self._known[tracker.checkout.id] = _Known(state, {}, {})
        for path in paths - known.rows.keys():
            standing = tracker.in_file(prefix + path)
            known.rows[path] = [_Row(spot, status, entries[key[0]].memory) for key, spot, status in standing]
        return known

    def _present(self, checkout: Checkout, known: _Known, memories: list[Memory]) -> None:
        if new := [memory for memory in memories if memory.id not in known.shown]:
            scope = Scope(self._memories.engine.registry.repo(checkout.repo), checkout)
            # The search has just checked these files against the disk, so presenting need not.
            anchors = grouped(self._anchors.stands(scope, new))
            for shown in self._memories.present.listed(scope, [replace(memory, anchors=()) for memory in new]):
                known.shown[shown["id"]] = shown | {"anchors": anchors[shown["id"]]}

    def _any_outdated(self, memories: list[Memory]) -> bool:
        """Whether another process has deleted or edited one of them. The ledger is then told."""
        ids = [memory.id for memory in memories]
        points = self._memories.repository.store.get(ids, fields=["state.revision_id"]) if ids else []
        stored = {point.id: point.payload["state"]["revision_id"] for point in points}
        outdated = [memory.id for memory in memories if stored.get(memory.id) != memory.revision_id]
        self._watch.ledger.note(Change(written=outdated))
        return bool(outdated)


def _relevance(row: _Row) -> tuple[int, float, str]:
    """A symbol's memories before its class's and its file's. Then the weightier, then the newer."""
    memory, symbol = row.memory, row.spot.symbol
    weight = (0.5 + memory.metadata["priority"]) * confidence(memory) * RANK_FACTORS[row.status]
    return symbol.qualified.count(".") + bool(symbol.name), weight, memory.updated_at


def _share_out(found: list[list[Memory]]) -> tuple[list[tuple[int, Memory]], bool]:
    """Each memory goes to its first place, and the places take turns. Also whether any was left out."""
    taken: set[str] = set()
    queues = []
    for at, memories in enumerate(found):
        own = {memory.id: memory for memory in memories if memory.id not in taken}
        queues.append([(at, memory) for memory in own.values()][:_PER_PLACE])
        taken.update(memory.id for _, memory in queues[-1])
    in_turn = [each for turn in zip_longest(*queues) for each in turn if each]
    chosen = sorted(in_turn[: max(_PER_REPLY, len(found))], key=lambda each: each[0])
    every = {memory.id for memories in found for memory in memories}
    return chosen, len(every) > len(chosen)
