"""Which memories a search or a list covers, as a filter for the store."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

from memory_server.anchoring.anchors import Anchors
from memory_server.learning.measures import Measurer, Measures
from memory_server.model.checks import checked_workspaces
from memory_server.model.memory import KEY, TRANSCRIPT, Lifecycle
from memory_server.model.periods import Period, checked_period, read_age
from memory_server.recall.conditions import parse_conditions
from memory_server.recall.identities import NameGroups
from memory_server.storage.filters import in_states, unexpired
from memory_server.storage.points import LIFECYCLE_STATES, entity_key, label_key, metadata_key
from moorings_core.anchors.model import AnchorStatus
from moorings_core.memory_schema import HAPPENED_AT, KEYS, TYPE, UPDATED_AT, WORKSPACE
from moorings_core.repos.scope import Scope
from moorings_core.store.base import Payload
from moorings_core.store.filters import AllOf, Between, Eq, Filter, In, Not


@dataclass(frozen=True)
class Selection:
    """Which memories a search or a list covers. By default, the live ones that are not transcripts."""

    topic: str | None = None
    tags: Sequence[str] = ()
    types: Sequence[str] = ()
    workspaces: Sequence[str] = ()
    scope: str | None = None
    scope_id: str | None = None
    session_id: str | None = None
    entity: str | None = None
    conditions: Payload | None = None
    since: str | None = None
    until: str | None = None
    lifecycle: Lifecycle | Literal["any", "expired"] = "active"
    path: str | None = None
    symbol: str | None = None
    anchor_status: AnchorStatus | None = None
    key: str | None = None

    @property
    def with_transcripts(self) -> bool:
        return TRANSCRIPT in map(str.lower, self.types) or bool(self.session_id)

    @property
    def of_events(self) -> bool:
        """Then `since` and `until` mean when it happened, and not when it was written."""
        return bool(self.session_id or self.types) and {kind.lower() for kind in self.types} <= {TRANSCRIPT, "episodic"}


def to_filter(
    scope: Scope,
    selection: Selection,
    anchors: Anchors,
    identities: NameGroups,
    measurer: Measurer,
    *,
    by_event: bool = False,
) -> Filter:
    """Expiry is left to the caller: a list of the archive shows what has expired, and a search only if asked."""
    chosen, types = selection, [kind.lower() for kind in selection.types]
    states: Sequence[str] = LIFECYCLE_STATES if chosen.lifecycle == "any" else [chosen.lifecycle]
    if chosen.lifecycle == "expired":
        states = ["active", "archived"]  # curation archives what has expired
    if chosen.lifecycle == "active" and chosen.with_transcripts:
        states = [TRANSCRIPT] if types == [TRANSCRIPT] else ["active", TRANSCRIPT]
    keyed = {"scope": chosen.scope, "scope_id": chosen.scope_id, "session_id": chosen.session_id, KEY: chosen.key}
    anchored = chosen.path or chosen.symbol or chosen.anchor_status
    time = HAPPENED_AT if by_event or chosen.of_events else UPDATED_AT
    workspaces = checked_workspaces(chosen.workspaces)
    where = AllOf(
        in_states(scope, *states),
        Not(unexpired()) if chosen.lifecycle == "expired" else None,
        Not(Eq(TYPE, TRANSCRIPT)) if chosen.lifecycle != "active" and not chosen.with_transcripts else None,
        In(TYPE, types) if types else None,
        Eq(KEYS, label_key("topic", chosen.topic)) if chosen.topic else None,
        *(In(KEYS, [label_key("tag", tag), label_key("tag", tag.removeprefix("#"))]) for tag in chosen.tags),
        In(WORKSPACE, workspaces) if workspaces else None,
        *(Eq(KEYS, metadata_key(name, value)) for name, value in keyed.items() if value),
        In(KEYS, list(map(entity_key, identities.names_of(chosen.entity)))) if chosen.entity else None,
        Between(time, gte=_period(chosen.since, "since").start) if chosen.since else None,
        Between(time, lt=_period(chosen.until, "until").end) if chosen.until else None,
        anchors.where(scope, chosen.path, chosen.symbol, chosen.anchor_status) if anchored else None,
    )
    if not chosen.conditions:
        return where

    def measured() -> dict[str, tuple[Measures, set[str]]]:
        memories = anchors.repository.scan(where)
        return {each.id: (measurer.of(each), each.metadata.keys() & Measures._fields) for each in memories}

    return AllOf(where, parse_conditions(chosen.conditions, cache(measured)))


def _period(text: str, name: str) -> Period:
    return read_age(text) or checked_period(text, f"'{name}', unless it is an age such as 1h, 24h, 7d or 30d,")
