"""What needs a decision: near-duplicates and likely contradictions, and the ways to settle them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from memory_server.learning.outcomes import undo_outcome
from memory_server.memories import Memories
from memory_server.model.checks import check_size, checked_text
from memory_server.model.memory import BOOSTED_UNTIL, CAPTURED, KEY, Lifecycle, Memory
from memory_server.model.private import split_private
from memory_server.organising.conflicts import conflict
from memory_server.recall.selection import Selection
from memory_server.storage.filters import live
from memory_server.storage.links import CONTRADICTS, DISTINCT_FROM, outgoing, with_link
from memory_server.storage.points import link_type_key
from memory_server.writing.writer import Edit
from moorings_core.errors import MooringsError
from moorings_core.memory_schema import KEYS
from moorings_core.repos.scope import Scope
from moorings_core.store.base import Payload
from moorings_core.store.filters import AllOf, Eq

_COMPARED = 200
"""Each memory costs a search, so a review takes the latest ones, compares each with all, and gives a cursor."""
_SAME_SUBJECT = 0.6
FOR_REVIEW = ("excerpt", "duplicate_of", "similarity", "conflict")
"""The metadata that helps to decide on a candidate. It goes on acceptance, as every search result would repeat it."""
_NOT_INHERITED = (
    *FOR_REVIEW,
    KEY,
    BOOSTED_UNTIL,
    "expires_at",
    "decay",
    "status",
    "applies_to",
    "source",
    "author",
    "scope_id",
    "session_id",
    "position",
    "event_at",
    "event_time",
)
"""In a merge, these would change how long the kept memory lasts, where it applies or where it came from."""
_LIFECYCLE_ACTIONS: dict[str, Lifecycle] = {"archive": "archived", "retire": "archived", "restore": "active"}


class Pair(NamedTuple):
    """Two memories that repeat or contradict each other."""

    newer: Memory
    older: Memory
    similarity: float | None = None
    reason: str | None = None


class Pairs(NamedTuple):
    """A page of the pairs that need a decision."""

    duplicates: list[Pair]
    contradictions: list[Pair]
    next_cursor: str | None


def find_pairs(
    memories: Memories, scope: Scope, threshold: float, cursor: str | None = None, compared: int = _COMPARED
) -> Pairs:
    page = memories.page(scope, Selection(), compared, cursor)
    found = {} if cursor else _declared(memories, scope)
    vectors = memories.similarity.stored_vectors(page.memories)
    for memory in page.memories:
        near = memories.similarity.neighbours(memory, vectors.get(memory.id), min(threshold, _SAME_SUBJECT), scope)
        for other, score in near:
            newer, older = by_age(memory, other)
            if newer.workspace != older.workspace or settled(newer, older):
                continue
            reason = conflict(newer.information, older.information)
            if reason or (score >= threshold and newer.private == older.private):
                found.setdefault((newer.id, older.id), Pair(newer, older, score, reason))
    pairs = sorted(found.values(), key=lambda pair: -(pair.similarity or 1))
    return Pairs([each for each in pairs if not each.reason], [each for each in pairs if each.reason], page.next_cursor)


def actions(
    memories: Memories, seen: Sequence[str] | None = None, report_id: str | None = None
) -> dict[str, Callable[[Scope, Sequence[Memory]], object]]:
    """What `memory_review` can do to memories, by name. `seen` is for confirm, and `report_id` for undo_outcome."""

    def accept(scope: Scope, chosen: Sequence[Memory]) -> None:
        setting("active")(scope, _candidates(chosen))
        for memory in chosen:
            if memory.metadata.get("source") == CAPTURED:
                memories.update(scope, memory.id, Edit(clear=FOR_REVIEW))

    def setting(lifecycle: Lifecycle) -> Callable[[Scope, Sequence[Memory]], object]:
        return lambda scope, chosen: memories.set_lifecycle([each.id for each in chosen], lifecycle)

    def keep_both(scope: Scope, chosen: Sequence[Memory]) -> None:
        if len(chosen) != 2:
            raise MooringsError("keep_both takes the two ids of a pair.")
        for one, other in pairwise(chosen):
            memories.graph.unlink(one.id, other.id, CONTRADICTS)
            memories.repository.update(one.id, with_link(other.id, DISTINCT_FROM, 0.5))

    return {
        **{name: setting(lifecycle) for name, lifecycle in _LIFECYCLE_ACTIONS.items()},
        "accept": accept,
        "reject": lambda scope, chosen: setting("archived")(scope, _candidates(chosen)),
        "keep_both": keep_both,
        "confirm": lambda scope, chosen: [
            memories.update(scope, each.id, Edit(confirm=True, seen=seen)) for each in chosen
        ],
        "undo_outcome": lambda scope, chosen: undo_outcome(memories.repository, chosen, report_id),
    }


def merge(memories: Memories, ids: Sequence[str], information: str | None = None) -> Memory:
    """The first memory takes on the metadata, anchors and links of the others, and supersedes them."""
    kept, *others = {memory.id: memory for memory in map(memories.get, ids)}.values()
    if not others:
        raise MooringsError("A merge takes the ids of at least two memories. The first is kept.")
    if not kept.live:
        raise MooringsError(f"The first memory is the one that is kept, and {kept.id} is not active.")
    text = checked_text(information) if information else None
    merging = {kept.id, *(other.id for other in others)}

    def unite(memory: Memory) -> Memory:
        for other in others:
            memory = memories.writer.absorb(memory, other)
            memory = replace(memory, metadata=_joined_metadata(memory.metadata, other.metadata))
            for link in other.live_links:
                if link.to not in merging:
                    memory = with_link(link.to, link.type, link.weight)(memory)
        priority = max(each.metadata["priority"] for each in (memory, *others))
        memory = replace(memory, metadata=memory.metadata | {"priority": priority})
        if text:
            public, private = split_private(text, [span for each in (memory, *others) for span in each.private])
            memory = replace(memory, information=public, private=private)
        return memory

    with memories.repository.batch():
        kept = memories.repository.update(kept.id, unite)
        for edge in memories.graph.incoming(merging - {kept.id}):
            if edge.source not in merging and edge.type != "supersedes":
                memories.repository.update_each([edge.source], with_link(kept.id, edge.type, edge.weight))
        return memories.writer.supersede(kept, [other.id for other in others])


def _joined_metadata(kept: Payload, other: Payload) -> Payload:
    """With the keys that it lacks. A second topic becomes a tag, and a second link goes in `other_links`."""
    joined = kept | {key: value for key, value in other.items() if key not in kept and key not in _NOT_INHERITED}
    for key, overflow in (("topic", "tags"), ("link", "other_links")):
        values = [each for side in (kept, other) for each in _as_list(side.get(overflow, []))]
        if key in other and other[key] != joined[key]:
            values.append(other[key])
        if values:
            joined[overflow] = [each for at, each in enumerate(values) if each not in values[:at]]
    check_size(joined)
    return joined


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _declared(memories: Memories, scope: Scope) -> dict[tuple[str, str], Pair]:
    linked = {
        each.id: each for each in memories.repository.scan(AllOf(Eq(KEYS, link_type_key(CONTRADICTS)), live(scope)))
    }
    edges = [edge for memory in linked.values() for edge in outgoing(memory) if edge.type == CONTRADICTS]
    targets = {each.id: each for each in memories.visible(scope, [edge.target for edge in edges]) if each.live}
    pairs = (by_age(linked[edge.source], targets[edge.target]) for edge in edges if edge.target in targets)
    return {
        (newer.id, older.id): Pair(newer, older, None, "they are linked as contradicting") for newer, older in pairs
    }


def by_age(one: Memory, other: Memory) -> tuple[Memory, Memory]:
    """The newer, then the older."""
    return (one, other) if (one.updated_at, one.id) > (other.updated_at, other.id) else (other, one)


def settled(one: Memory, other: Memory) -> bool:
    """Whether somebody has said that the two are distinct."""
    links = (*one.live_links, *other.live_links)
    return any(link.type == DISTINCT_FROM and link.to in (one.id, other.id) for link in links)


def _candidates(chosen: Sequence[Memory]) -> Sequence[Memory]:
    if others := [each.id for each in chosen if each.lifecycle != "candidate"]:
        raise MooringsError(f"{others[0]} is not a candidate. Use the action archive or restore.")
    return chosen
