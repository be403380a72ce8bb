"""The memory service in this process, on a throwaway embedded store, called as a client would call it."""

from pathlib import Path
from typing import Any, Self

from memory_server.memories import Memories
from memory_server.service import memory_service
from moorings_core.engine import Engine
from moorings_core.repos.scope import Caller
from moorings_core.serving.tools import Reply, Toolbox
from moorings_core.settings import load_settings

_DOWNLOAD_SECONDS = 300


class Harness:
    def __init__(self, home: Path, engine: Engine | None = None) -> None:
        self.engine = engine or Engine(load_settings(moorings_home=home, qdrant_url=None))
        self.engine.collection.open()
        model = self.engine.embedder.model(_DOWNLOAD_SECONDS)
        if model is None:
            raise SystemExit(self.engine.embedder.absence())
        self.model = model
        self.memories = Memories(self.engine)
        self._tools = Toolbox([memory_service(self.memories)])

    def call(self, tool: str, **arguments: Any) -> Reply:
        return self._tools.call(tool, arguments, Caller())

    def fill_vectors(self) -> None:
        while self.memories.embedder.step():
            pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.engine.close()
