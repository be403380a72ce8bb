"""Learning from how it went when an agent acted on some memories."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations

from memory_server.model.checks import refuse_credentials
from memory_server.model.memory import Memory, Outcomes, person_key
from memory_server.storage.links import HELPED_WITH, MOST_LINKS, with_link
from memory_server.storage.repository import Repository
from moorings_core import clock, schema
from moorings_core.errors import MooringsError

GOOD, BAD = 0.8, 0.2
"""A signal from GOOD up also reinforces a memory, and one below BAD also speeds its decay."""
_LINK_STEP = 0.25
"""Helping together closes this share of the gap between a link's weight and 1."""
_MOST_TOGETHER = 10
"""An outcome for more memories than this says little about any two of them."""
_UNDONE = Outcomes(reports=2)
"""Stands in place of a named report. It weighs nothing, and its higher count wins wherever two copies are merged."""


def record_outcome(
    repository: Repository,
    ids: Sequence[str],
    signal: float,
    weight: float = 1.0,
    source: str = "",
    report_id: str | None = None,
) -> list[Memory]:
    """Nothing is recorded unless every id is known. A report with an id is kept apart, and counts only once."""
    refuse_credentials(source, "'source'")
    found = {memory.id: memory for memory in map(repository.require, ids)}
    key = _key(repository, report_id)
    repeated = report_id and all(key in memory.outcomes for memory in found.values())

    def count(memory: Memory) -> Memory:
        if report_id and key in memory.outcomes:
            return memory
        old = memory.outcomes.get(key, Outcomes())
        new = Outcomes(
            old.reports + 1,
            old.weight + weight,
            old.signal + signal * weight,
            old.harm + (weight if signal < BAD else 0),
            clock.now() if signal >= GOOD else old.reinforced_at,
            source or old.source,
        )
        return replace(memory, outcomes={**memory.outcomes, key: new})

    with repository.batch():
        updated = repository.update_each(found, count)
        if signal >= GOOD and len(updated) <= _MOST_TOGETHER and not repeated:
            for one, other in combinations(sorted(updated, key=lambda each: each.id), 2):
                backwards = any(link.to == one.id for link in other.live_links)
                start, end = (other, one) if backwards else (one, other)
                repository.update_each([start.id], _strengthened(end.id, 1 - (1 - _LINK_STEP) ** weight))
    return updated


def undo_outcome(repository: Repository, memories: Sequence[Memory], report_id: str | None) -> None:
    """Take back a report that the caller made under this id. The links that it strengthened stay."""
    key = _key(repository, report_id)
    if not report_id or any(key not in memory.outcomes for memory in memories):
        raise MooringsError("You reported no outcome under that 'report_id', so there is none to undo.")
    repository.update_each(
        [memory.id for memory in memories], lambda memory: replace(memory, outcomes={**memory.outcomes, key: _UNDONE})
    )


def _key(repository: Repository, report_id: str | None) -> str:
    """A report's id is hashed, since keys are synced and it is the client's own text."""
    origin = f"report:{schema.embed_key(report_id)}" if report_id else repository.origin
    person = repository.access.person
    return person_key(person, origin) if person else origin


def _strengthened(target: str, step: float) -> Callable[[Memory], Memory]:
    def change(memory: Memory) -> Memory:
        links = {link.type: link.weight for link in memory.live_links if link.to == target}
        if not links and len(memory.live_links) < MOST_LINKS:
            links = {HELPED_WITH: 0.0}
        for link_type, weight in links.items():
            memory = with_link(target, link_type, round(weight + (1 - weight) * step, 4))(memory)
        return memory

    return change
