"""Joining two copies of a memory or a record. The order in which copies meet does not matter, and no clock is read."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

import orjson

from memory_server.model.memory import ACTIVE_HOURS, IDENTITY, POLICY, Link, Memory, Usage
from moorings_core.store.base import Payload


def compare(one: Memory, other: Memory) -> Literal["same", "newer", "older", "concurrent"]:
    """How the first one's revision stands to the second's."""
    if one.revision_id == other.revision_id:
        return "same"
    if other.revision_id in one.ancestry:
        return "newer"
    return "older" if one.revision_id in other.ancestry else "concurrent"


def merged(local: Memory, incoming: Memory) -> Memory:
    """The revision with more edits behind it, with the doubts, links, outcomes and usage of both. Ties go by id."""
    winner = max(local, incoming, key=lambda each: (each.revision, each.revision_id))
    outcomes = dict(local.outcomes)
    for origin, totals in incoming.outcomes.items():
        outcomes[origin] = max(totals, outcomes.get(origin, totals))
    return replace(
        winner,
        anchors=tuple(anchor.joined([*local.anchors, *incoming.anchors]) for anchor in winner.anchors),
        links=latest_links([*local.links, *incoming.links]),
        outcomes=outcomes,
        usage=Usage(
            max(local.usage.recalls, incoming.usage.recalls), max(local.usage.recalled_at, incoming.usage.recalled_at)
        ),
    )


def latest_links(links: Iterable[Link]) -> tuple[Link, ...]:
    in_order = sorted(links, key=lambda link: (link.to, link.type, link.serial, link.removed, link.weight))
    return tuple({(link.to, link.type): link for link in in_order}.values())


def merged_record(record_type: str, local: Payload, incoming: Payload) -> Payload:
    """Policies and identities carry a `serial`, and stay as a mark when removed. The others never change."""
    if record_type == ACTIVE_HOURS:
        return {"hours": sorted({*local["hours"], *incoming["hours"]})}
    if record_type in (POLICY, IDENTITY):
        return max(local, incoming, key=lambda each: (each["serial"], orjson.dumps(each, option=orjson.OPT_SORT_KEYS)))
    return local
