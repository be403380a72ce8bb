"""The memories that go with a search's code hits, or with the files that an agent touches. It has to be quick."""

import time
from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from memory_server.anchoring.anchors import RANK_FACTORS, Anchors, ResolvedAnchor
from memory_server.anchoring.tracker import AnchorTracker
from memory_server.learning.decay import confidence
from memory_server.model.memory import Memory
from memory_server.storage.repository import Repository
from moorings_core.anchors.model import AnchorStatus, SymbolLocation
from moorings_core.repos.registry import Checkout
from moorings_core.serving.memory_source import CodeRange

_PER_PLACE, _PER_REPLY = 10, 20
"""Twenty memories take about half of a search's default budget. Every place may have one, however many there are."""
_CATCH_UP_SECONDS = 1.0
"""How long a search waits for anchors to be followed after a large change."""
_MORE = "More memories are anchored to this code. memory_list with 'path' or 'symbol' gives them all."
_BEHIND = "Anchors are still being followed after a large change, so some memories may be left out."


class _Row(NamedTuple):
    location: SymbolLocation
    status: AnchorStatus
    memory: Memory


def attached(
    anchors: Anchors, ranges: Sequence[CodeRange], workspaces: Collection[str] = ()
) -> tuple[list[tuple[int, Memory]], list[str]]:
    """The live memories that are anchored to these ranges, each with the index of the first, and warnings."""
    coordinator, warnings = anchors.coordinator, []
    if not coordinator.memories():
        return [], []
    rows: dict[tuple[str, str], list[_Row]] = {}
    named = filter(None, map(anchors.registry.checkout, {each.checkout for each in ranges}))
    for checkout in filter(anchors.caller.principal.sees_checkout, named):
        paths = {checkout.prefix + each.path: each.path for each in ranges if each.checkout == checkout.id}
        with coordinator.tracker(checkout) as tracker:
            if tracker.behind:
                _catch_up(tracker, paths)
                coordinator.job.wake()
                warnings += [_BEHIND] if tracker.behind else []
            known = coordinator.cache.memories
            for from_top, path in paths.items():
                found = tracker.in_file(from_top)
                rows[checkout.id, path] = [
                    _Row(at, status, known[key[0]])
                    for key, at, status in found
                    if key[0] in known and (not workspaces or known[key[0]].workspace in workspaces)
                ]
    chosen, more = _share_out([_within(rows.get(each[:2], []), each, anchors.repository) for each in ranges])
    if coordinator.shared and coordinator.cache.differs([memory.id for _, memory in chosen]):
        return attached(anchors, ranges, workspaces)
    return chosen, [*warnings[:1], *([_MORE] if more else [])]


def in_files(anchors: Anchors, checkout: Checkout, paths: Collection[str]) -> list[Memory]:
    """The live memories of the checkout's repo that have an anchor in these files, or had one when last confirmed."""
    known, repo = anchors.coordinator.memories(), anchors.registry.repo(checkout.repo)
    if not known or repo is None:
        return []
    with anchors.coordinator.tracker(checkout) as tracker:
        _catch_up(tracker, paths)
        ids = {key[0] for path in paths for key, _, _ in tracker.in_file(path)}
    ids |= {memory.id for memory in known.values() for anchor in memory.anchors if anchor.path in paths}
    found = (known[each] for each in sorted(ids) if each in known)
    return [each for each in found if each.repo in (*repo.ids, "*") and each.live and anchors.repository.sees(each)]


def relevance(each: ResolvedAnchor) -> tuple[bool, int, float, str]:
    """As in a search, but an anchor that the writer chose comes before one that the text named."""
    return not each.anchor.auto, *_relevance(each.memory, each.resolution.place[1], each.resolution.status)


def _catch_up(tracker: AnchorTracker, paths: Iterable[str]) -> None:
    deadline = time.monotonic() + _CATCH_UP_SECONDS
    for key in [key for path in paths for key in tracker.due_in(path)]:
        tracker.resolution(key)
    while tracker.behind and time.monotonic() < deadline:
        tracker.work(1)


def _within(rows: list[_Row], lines: CodeRange, repository: Repository) -> list[Memory]:
    near = [
        r
        for r in rows
        if r.location.symbol.start_line <= lines.end_line and lines.start_line <= r.location.symbol.end_line
    ]
    near.sort(key=lambda row: _relevance(row.memory, row.location.place[1], row.status), reverse=True)
    return [row.memory for row in near if row.memory.live and repository.sees(row.memory)]


def _relevance(memory: Memory, symbol: str, status: AnchorStatus) -> tuple[int, float, str]:
    """A symbol's memories before its class's and its file's. Then the weightier, then the newer."""
    weight = (0.5 + memory.metadata["priority"]) * confidence(memory) * RANK_FACTORS[status]
    return symbol.count(".") + bool(symbol), weight, memory.updated_at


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
