"""The memory service: its tools, and the work that it does in the background."""

import logging
import time

from memory_server.memories import Memories
from memory_server.organising.curation import Curator
from memory_server.storage.repository import Change
from memory_server.tools.linking import LinkingTools
from memory_server.tools.managing import ManagingTools
from memory_server.tools.reading import ReadingTools
from memory_server.tools.sessions import SessionTools
from memory_server.tools.tending import TendingTools
from memory_server.tools.writing import WritingTools
from moorings_core.background import Job
from moorings_core.errors import MooringsError
from moorings_core.serving.tools import Service, Tool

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


def memory_service(memories: Memories) -> Service:
    jobs = _jobs(memories)
    reading, writing, linking = ReadingTools(memories), WritingTools(memories), LinkingTools(memories)
    sessions, tending, managing = SessionTools(memories), TendingTools(memories, jobs), ManagingTools(memories)
    tools = [
        Tool(writing.memory_store, "essential", "adds"),
        Tool(reading.memory_find, "essential", "reads"),
        Tool(writing.memory_update, "essential", "sets"),
        Tool(writing.memory_delete, "essential", "destroys"),
        Tool(sessions.memory_outcome, "essential", "adds"),
        Tool(reading.memory_get, "standard", "reads"),
        Tool(reading.memory_list, "standard", "reads"),
        Tool(writing.memory_store_batch, "standard", "adds"),
        Tool(linking.memory_link, "standard", "sets"),
        Tool(linking.memory_unlink, "standard", "destroys"),
        Tool(linking.memory_related, "standard", "reads"),
        Tool(sessions.memory_context, "standard", "reads"),
        Tool(tending.memory_review, "standard", "sets"),
        Tool(tending.memory_status, "standard", "reads"),
        Tool(sessions.session_index, "standard", "sets"),
        Tool(tending.memory_curate, "all", "destroys"),
        Tool(tending.memory_merge, "all", "sets"),
        Tool(tending.memory_history, "all", "reads"),
        Tool(managing.memory_retention, "all", "destroys"),
        Tool(managing.memory_workspaces, "all", "destroys"),
        Tool(managing.memory_identities, "all", "sets"),
        Tool(managing.memory_export, "local", "sets"),
        Tool(managing.memory_import, "local", "sets"),
    ]

    def close() -> None:
        try:
            memories.save_usage()
        except MooringsError as error:
            log.info("the last usage counts were not saved: %s", error)

    return Service(tools, jobs, _INSTRUCTIONS, close=close)


def _jobs(memories: Memories) -> list[Job]:
    filling = Job("embedding memories", memories.fill_vectors, _FILL_SECONDS)
    started = time.monotonic()

    def wake(change: Change) -> None:
        if change.written and not change.embedded:
            filling.wake()

    memories.repository.listeners.append(wake)

    def curate() -> None:
        if time.monotonic() - started >= _CURATION_SECONDS:  # a process's first moments belong to its client
            Curator(memories).run_if_due()

    return [
        filling,
        Job("saving usage counts", memories.save_usage, _USAGE_SECONDS),
        Job("curation", curate, _CURATION_SECONDS),
    ]
