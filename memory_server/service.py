"""The memory service: its tools, and the work that it does in the background."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from memory_server.memories import Memories
from memory_server.organising.curation import Curator
from memory_server.organising.proposing import ProposalSchedule, is_scheduled
from memory_server.storage.repository import StoreChange
from memory_server.tools import (
    anchors,
    linking,
    listing,
    markdown,
    reading,
    retention,
    review,
    sessions,
    workspaces,
    writing,
)
from memory_server.tools.arguments import memory_tool
from moorings_core.background import Job
from moorings_core.errors import MooringsError
from moorings_core.serving.tools import Effect, Reply, Service, Tier

log = logging.getLogger(__name__)

_FILL_SECONDS = 5.0
"""Our own writes wake the job. This catches a change of model, and what a replica left undone."""
_USAGE_SECONDS = 60.0
_CURATION_SECONDS = 300.0
"""How often to look whether curation is due."""
_INSTRUCTIONS = """\
Before a task, and before choosing a tool or convention, call memory_find for what the team already knows.
When you learn something that the code does not say (a decision and its reason, a pitfall, a user's preference), \
call memory_store, anchored to the code that it concerns; supersede what it replaces.
After acting on a memory, report with memory_outcome whether it helped."""


_TOOLS: list[tuple[Callable[[Any, Memories], Reply], Tier, Effect]] = [
    (writing.memory_store, "essential", "adds"),
    (reading.memory_find, "essential", "reads"),
    (writing.memory_update, "essential", "sets"),
    (writing.memory_delete, "essential", "destroys"),
    (sessions.memory_outcome, "essential", "adds"),
    (reading.memory_get, "standard", "reads"),
    (listing.memory_list, "standard", "reads"),
    (writing.memory_store_batch, "standard", "adds"),
    (linking.memory_link, "standard", "sets"),
    (linking.memory_unlink, "standard", "destroys"),
    (linking.memory_related, "standard", "reads"),
    (sessions.memory_context, "standard", "reads"),
    (review.memory_review, "standard", "sets"),
    (review.memory_status, "standard", "reads"),
    (sessions.session_index, "standard", "sets"),
    (retention.memory_curate, "all", "destroys"),
    (review.memory_merge, "all", "sets"),
    (review.memory_history, "all", "reads"),
    (retention.memory_retention, "all", "destroys"),
    (workspaces.memory_workspaces, "all", "destroys"),
    (workspaces.memory_identities, "all", "sets"),
    (markdown.memory_export, "local", "sets"),
    (markdown.memory_import, "local", "sets"),
    (reading.memory_matching, "internal", "reads"),
    (reading.memory_recalled, "internal", "reads"),
    (anchors.memory_anchored, "internal", "reads"),
    (anchors.memory_touched, "internal", "reads"),
]
_ALSO_LISTING = ("memory_review", "memory_retention", "memory_workspaces", "memory_identities")
"""They list as well as change, so a read-only token may call them, and is refused their other actions."""


def memory_service(memories: Memories) -> Service:
    memories.jobs[:] = _jobs(memories)

    def close() -> None:
        for save in (memories.save_usage, memories.coordinator.close):
            try:
                save()
            except MooringsError as error:
                log.info("the last usage counts or moves of anchors were not saved: %s", error)

    tools = [memory_tool(memories, *each) for each in _TOOLS]
    tools = [replace(tool, role="read") if tool.name in _ALSO_LISTING else tool for tool in tools]
    return Service(tools, [*memories.jobs, memories.coordinator.job], _INSTRUCTIONS, close=close)


def _jobs(memories: Memories) -> list[Job]:
    filling = Job("embedding memories", memories.embedder.step, _FILL_SECONDS)
    started = time.monotonic()

    def wake(change: StoreChange) -> None:
        if change.written and not change.embedded:
            filling.wake()

    memories.repository.listeners.append(wake)

    def curate() -> None:
        if time.monotonic() - started >= _CURATION_SECONDS:  # a process's first moments belong to its client
            Curator(memories).run_if_due()

    schedule = ProposalSchedule(memories)

    def propose() -> bool:
        return time.monotonic() - started >= _CURATION_SECONDS and schedule.step()

    return [
        filling,
        Job("saving usage counts", memories.save_usage, _USAGE_SECONDS),
        Job("curation", curate, _CURATION_SECONDS),
        *([Job("proposing", propose, _CURATION_SECONDS)] if is_scheduled(memories.engine.settings) else []),
    ]
