"""Curation: archiving what has expired or faded, applying retention policies, and pruning weak links."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from memory_server.learning.decay import decay_class
from memory_server.memories import Memories
from memory_server.model.memory import TRANSCRIPT, Link, Memory, Policy
from memory_server.organising.proposals import forget_deleted
from memory_server.organising.retention import covered_by, days_ago, policies
from memory_server.storage.filters import in_states
from memory_server.storage.links import HELPED_WITH, without_links
from memory_server.storage.points import FADES, HAS_LINKS, LIFECYCLE_STATES
from memory_server.storage.repository import pages
from memory_server.writing.writer import with_lifecycle
from moorings_core import clock, schema
from moorings_core.memory_schema import EXPIRES_AT, KEYS, UPDATED_AT
from moorings_core.repos.scope import Scope
from moorings_core.store.base import Payload
from moorings_core.store.filters import AllOf, Between, Eq, Filter

_FADED = 0.05
"""The strength below which a memory that may fade is archived: after 60 active hours if ephemeral, 300 if standard."""
_GRACE_DAYS = 30
"""How long an expired memory stays in the archive."""
_WEAK_LINK = 0.1
_EVERY_HOURS, _RUN_HOURS = 6, 0.25
"""Between runs, and until another process takes up a run that never ended."""
_RUN = ("curation", "last")


class Removal(NamedTuple):
    """A memory that curation would archive or delete, and why."""

    id: str
    revision_id: str
    reason: str


@dataclass
class CurationPlan:
    """What a run of curation would do."""

    archive: dict[str, Removal] = field(default_factory=dict)
    delete: dict[str, Removal] = field(default_factory=dict)
    unlink: dict[str, set[Link]] = field(default_factory=dict)


class Curator:
    """Plans and applies curation."""

    def __init__(self, memories: Memories) -> None:
        self._memories = memories
        self._repository = memories.repository

    def plan(self, scope: Scope) -> CurationPlan:
        """What is due among the memories that the scope sees. Nothing is changed."""
        plan = CurationPlan()
        self._memories.save_usage()
        now, long_ago = clock.now(), days_ago(_GRACE_DAYS)
        unarchived = in_states(scope, *(state for state in LIFECYCLE_STATES if state != "archived"))
        plan.archive |= _verdicts(self._scan(unarchived, Between(EXPIRES_AT, lte=now)), "expired")
        overdue = Between(EXPIRES_AT, lte=long_ago), Between(UPDATED_AT, lte=long_ago)
        plan.delete |= _verdicts(self._scan(in_states(scope, "archived"), *overdue), "expired")
        fading = self._scan(Eq(KEYS, FADES), in_states(scope, "active", TRANSCRIPT, "candidate"))
        plan.archive |= _verdicts((each for each in fading if self._memories.hours.strength(each) < _FADED), "decayed")
        seen = [*scope.repo.ids, schema.EVERY_REPO] if scope.repo else None
        for policy in policies(self._memories):
            beyond = (each for each in self._beyond(policy) if seen is None or each.repo in seen)
            (plan.delete if policy.then == "delete" else plan.archive).update(_verdicts(beyond, "retention policy"))
        plan.archive = {key: verdict for key, verdict in plan.archive.items() if key not in plan.delete}
        if (access := self._repository.access).principal.limited:
            for verdicts in (plan.archive, plan.delete):
                for memory in filter(access.only_reads, self._repository.get(list(verdicts))):
                    del verdicts[memory.id]
        for page in pages(self._scan(Eq(KEYS, HAS_LINKS), scope.memories())):
            gone = self._repository.tombstoned(list({link.to for memory in page for link in memory.live_links}))
            plan.unlink |= {memory.id: weak for memory in page if (weak := self._weak_links(memory, gone))}
        return plan

    def apply(self, plan: CurationPlan) -> None:
        """A memory that was edited since the plan was made is spared."""

        def archive(memory: Memory) -> Memory:
            same = memory.revision_id == plan.archive[memory.id].revision_id
            return with_lifecycle(memory, "archived") if same else memory

        def prune(memory: Memory) -> Memory:
            return without_links(plan.unlink[memory.id].__contains__)(memory)

        self._update(plan.archive, archive)
        self._update(plan.unlink, prune)
        for page in pages(plan.delete):
            self._memories.engine.activity.give_way()
            current = self._repository.get(page)
            self._memories.delete(each.id for each in current if each.revision_id == plan.delete[each.id].revision_id)
        forget_deleted(self._memories)

    def run_if_due(self) -> None:
        """Curate every repo, unless some process has lately done so."""
        records, run = self._repository.records, secrets.token_hex(8)
        self._memories.engine.collection.open()

        def claim(last: Payload | None) -> Payload | None:
            last = last or {}
            is_done = days_ago(_EVERY_HOURS / 24) < last.get("at", "") <= clock.now()
            is_running = days_ago(_RUN_HOURS / 24) < last.get("started", "") <= clock.now()
            return None if is_done or is_running else {"at": last.get("at", ""), "started": clock.now(), "run": run}

        claimed = records.modify(*_RUN, claim) or {}
        if claimed.get("run") == run:
            finished = claimed["at"]
            try:
                self.apply(self.plan(Scope()))
                finished = clock.now()
            finally:
                records.put(*_RUN, {"at": finished, "run": run})

    def last_run(self) -> str | None:
        return (self._repository.records.get(*_RUN) or {}).get("at") or None

    def _update(self, ids: Iterable[str], change: Callable[[Memory], Memory]) -> None:
        for page in pages(ids):
            self._memories.engine.activity.give_way()
            self._repository.update_each(page, change)

    def _scan(self, *conditions: Filter | None) -> Iterator[Memory]:
        for memory in self._repository.scan(AllOf(*conditions)):
            self._memories.engine.activity.give_way()
            yield memory

    def _beyond(self, policy: Policy) -> Iterator[Memory]:
        """The memories that break a policy. Permanent ones are exempt, and do not count towards its number."""
        covered = AllOf(
            covered_by(self._memories, policy),
            in_states(Scope(), *(LIFECYCLE_STATES if policy.then == "delete" else ("active", TRANSCRIPT))),
        )
        oldest = days_ago(policy.max_age_days) if policy.max_age_days else ""
        counted: list[tuple[str, str]] = []
        for memory in self._scan(covered):
            if decay_class(memory) == "permanent":
                continue
            if memory.updated_at < oldest or self._memories.hours.strength(memory) < (policy.min_strength or 0):
                yield memory
            elif memory.live:
                counted.append((memory.updated_at, memory.id))
        if policy.max_count is not None:
            for page in pages(sorted(counted, reverse=True)[policy.max_count :]):
                yield from self._repository.get([memory_id for _, memory_id in page])

    def _weak_links(self, memory: Memory, gone: set[str]) -> set[Link]:
        """A link that was learned fades with its memory. One that somebody made keeps its weight."""
        strength = self._memories.hours.strength(memory)
        return {
            link
            for link in memory.live_links
            if link.to in gone or link.weight * (strength if link.type == HELPED_WITH else 1) < _WEAK_LINK
        }


def _verdicts(memories: Iterable[Memory], reason: str) -> dict[str, Removal]:
    return {memory.id: Removal(memory.id, memory.revision_id, reason) for memory in memories}
