"""Putting the services together in one process."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Literal

from indexer.graph.service import graph_service
from indexer.index import CodeIndex
from indexer.memory_source import DirectSource, MemorySource, NoSource
from indexer.search.context import ContextSearch
from indexer.service import indexer_service
from memory_server.backup.service import backup_service
from memory_server.capture.service import capture_service
from memory_server.memories import Memories
from memory_server.project.service import project_service
from memory_server.service import memory_service
from memory_server.sync.service import sync_service
from moorings.host.admin import admin_service
from moorings.host.anchors import anchored_memories
from moorings.host.reembedding import reembedding_service
from moorings_core.engine import Engine
from moorings_core.errors import MooringsError
from moorings_core.folders import is_project
from moorings_core.repos.scope import Caller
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
        self.index = CodeIndex(self.engine) if only != "memory" else None
        self.memories: Memories | None = None
        self.search: ContextSearch | None = None
        self.services: dict[str, list[Service]] = {}
        """By the name of the port that they are offered on."""
        if only != "indexer":
            self.memories, anchors = anchored_memories(self.engine, self.index)
            features = (memory_service, project_service, capture_service, backup_service, sync_service)
            self.services["memory"] = [*(feature(self.memories) for feature in features), anchors]
        if self.index:
            source = self._memory_source()
            self.search = ContextSearch(self.index, source)
            self.services["indexer"] = [indexer_service(self.index, self.search), graph_service(self.index, source)]
        self._all = [*self.services.get("indexer", []), *self.services.get("memory", [])]
        self._all += [admin_service(self.engine, self.index), reembedding_service(self.engine, self.index)]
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

    def welcome(self, caller: Caller) -> None:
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

    def _memory_source(self) -> MemorySource:
        settings = self.settings
        if settings.memory_sse_enabled:
            from moorings_core.serving.client import RemoteService

            token = settings.moorings_token.get_secret_value() if settings.moorings_token else None
            return RemoteService(settings.memory_mcp_url, token, settings.memory_mcp_timeout)
        return DirectSource(Toolbox(self.services["memory"])) if self.memories else NoSource()
