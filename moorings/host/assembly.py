"""Putting the services together in one process."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Literal

from indexer.freshness import FreshIndex
from indexer.graph.service import graph_service
from indexer.index import CodeIndex
from indexer.search.context import ContextSearch
from indexer.service import indexer_service
from memory_server.memories import Memories
from memory_server.service import memory_service
from memory_server.source import LocalMemorySource
from memory_server.tools.backup import backup_service
from memory_server.tools.capture import capture_service
from memory_server.tools.project import project_service
from memory_server.tools.sync import sync_service
from moorings.host.access import access_service
from moorings.host.admin import admin_service
from moorings.host.reembedding import reembedding_service
from moorings_core.engine import Engine
from moorings_core.errors import MooringsError
from moorings_core.folders import is_project
from moorings_core.repos.scope import Caller
from moorings_core.serving.memory_source import MemorySource
from moorings_core.serving.tokens import Tokens
from moorings_core.serving.tools import Service, Toolbox, Tools
from moorings_core.settings import Settings

Only = Literal["memory", "indexer"] | None

_SWITCH_SECONDS = 0.0005
"""A request has to win the GIL back from indexing several times. Python's default makes each wait 5 ms."""


class Host:
    """The services of this process. Making one touches no store."""

    def __init__(self, settings: Settings, only: Only = None) -> None:
        self.settings = settings
        self.engine = Engine(settings)
        self.tokens = Tokens(self.engine)
        self.index = CodeIndex(self.engine) if only != "memory" else None
        self.memories: Memories | None = None
        self.search: ContextSearch | None = None
        self.services: dict[str, list[Service]] = {}
        """By the name of the port that they are offered on."""
        if only != "indexer":
            self.memories = memories = Memories(self.engine, FreshIndex(self.index) if self.index else None)
            features = (memory_service, project_service, capture_service, backup_service, sync_service)
            self.services["memory"] = [feature(memories) for feature in features]
            if self.index:
                self.index.listeners.append(lambda checkout: memories.coordinator.job.wake())
        self._all: list[Service] = []
        if self.index:
            source = self._memory_source()
            self.search = ContextSearch(self.index, source)
            self.services["indexer"] = [indexer_service(self.index, self.search), graph_service(self.index, source)]
        self._all += [*self.services.get("indexer", []), *self.services.get("memory", [])]
        self._all += [admin_service(self.engine, self.index), reembedding_service(self.engine, self.index)]
        self._all.append(access_service(self.engine, self.tokens))
        toolbox = partial(Toolbox, around=self._request, notices=self.engine.collection.fresh_notices)
        self.toolboxes = {name: toolbox(services) for name, services in self.services.items()}
        self.everything = toolbox(self._all)
        self.tools: Tools = self.everything
        """Everything, for clients of the private socket."""

    def start(self) -> None:
        sys.setswitchinterval(_SWITCH_SECONDS)
        for service in self._all:
            for job in service.jobs:
                job.start()

    def add_root(self, caller: Caller) -> None:
        """An attaching client adds its root."""
        if self.index and caller.root and is_project(caller.root):
            self.engine.collection.open()
            self.index.add_root(caller.root, caller.repo)

    def check(self) -> None:
        """Raises MooringsError unless the store answers."""
        self.engine.collection.open()
        if not self.engine.collection.exists():
            raise MooringsError("The collection is gone.")

    def close(self) -> None:
        for service in self._all:
            for job in service.jobs:
                job.stop()
            service.close()
        self.engine.close()

    @contextmanager
    def _request(self) -> Iterator[None]:
        with self.engine.activity.request():
            self.engine.collection.open()
            yield

    def _memory_source(self) -> MemorySource | None:
        if self.settings.memory_sse_enabled:
            from moorings_core.serving.remote_memories import RemoteMemorySource
            from moorings_core.serving.team_client import memory_server_client

            if client := memory_server_client(self.settings):
                self._all.append(
                    Service(close=(remote := RemoteMemorySource(client, self.settings.memory_mcp_timeout)).close)
                )
                return remote
        return LocalMemorySource(self.memories) if self.memories else None
