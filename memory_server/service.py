"""The memory service: its tools, and the work that it does in the background."""

import logging

from memory_server.memories import Memories
from memory_server.tools.reading import ReadingTools
from memory_server.tools.writing import WritingTools
from moorings_core.background import Job
from moorings_core.errors import MooringsError
from moorings_core.serving.tools import Service, Tool

log = logging.getLogger(__name__)

_FILL_SECONDS = 5.0
"""Our own writes wake the job. This catches a change of model, and what a replica left undone."""
_USAGE_SECONDS = 60.0
_INSTRUCTIONS = """\
Before a task, and before choosing a tool or convention, call memory_find for what the team already knows.
When you learn something that the code does not say (a decision and its reason, a pitfall, a user's preference), \
call memory_store, anchored to the code that it concerns; supersede what it replaces.
After acting on a memory, report with memory_outcome whether it helped."""


def memory_service(memories: Memories) -> Service:
    reading, writing = ReadingTools(memories), WritingTools(memories)
    tools = [
        Tool(writing.memory_store, "essential", "adds"),
        Tool(reading.memory_find, "essential", "reads"),
        Tool(writing.memory_update, "essential", "sets"),
        Tool(writing.memory_delete, "essential", "destroys"),
        Tool(reading.memory_get, "standard", "reads"),
        Tool(reading.memory_list, "standard", "reads"),
        Tool(writing.memory_store_batch, "standard", "adds"),
    ]
    filling = Job("embedding memories", memories.fill_vectors, _FILL_SECONDS)
    memories.repository.listeners.append(lambda change: filling.wake())
    jobs = [filling, Job("saving usage counts", memories.save_usage, _USAGE_SECONDS)]

    def close() -> None:
        try:
            memories.save_usage()
        except MooringsError as error:
            log.info("the last usage counts were not saved: %s", error)

    return Service(tools, jobs, _INSTRUCTIONS, close=close)
