"""Calling the memory tools as a client would."""

import time
from dataclasses import replace
from datetime import timedelta

from memory_server.memories import Memories
from memory_server.service import memory_service
from moorings_core import clock
from moorings_core.repos.scope import Caller
from moorings_core.serving.tools import Toolbox


class Client:
    """`client.memory_get(id=...)` calls that tool."""

    def __init__(self, memories: Memories, repo=None):
        self.memories, self.repo = memories, repo
        self.tools = Toolbox([memory_service(memories)])

    def __getattr__(self, tool):
        return lambda **arguments: self.tools.call(tool, arguments, Caller(repo=self.repo, local=True))

    @property
    def scope(self):
        return self.memories.seen_by(Caller(repo=self.repo)).scope()

    def add(self, text, **metadata):
        return self.memory_store(information=text, metadata=metadata)["id"]

    def found(self, query, **arguments):
        return [each["id"] for each in self.memory_find(query=query, **arguments)["results"]]

    def listed(self, **arguments):
        return [each["id"] for each in self.memory_list(**arguments)["results"]]

    def backdate(self, memory_id, days):
        memory, then = self.memories.get(memory_id), days_ago(days)
        self.memories.repository.put([replace(memory, metadata=memory.metadata | {"updated_at": then})])

    def work(self, hours):
        """Count the last so many hours as hours of use."""
        for hour in range(hours):
            self.memories.hours.note(time.time() - hour * 3600)
        self.memories.save_usage()


def days_ago(days):
    return clock.iso(clock.utc_now() - timedelta(days=days))
