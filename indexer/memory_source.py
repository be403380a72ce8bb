"""Where `context_search` gets memories: the memory service in this process, or one reached over SSE."""

from collections.abc import Callable
from typing import Any, Protocol

from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Caller
from moorings_core.serving.tools import Reply, Tools

Answer = Callable[[], Reply]
"""Waits for the reply. Raises MooringsError if there is none in time."""


class MemorySource(Protocol):
    def ask(self, tool: str, arguments: dict[str, Any]) -> Answer:
        """Start a call to one of the memory server's tools that only reads."""


class DirectSource:
    def __init__(self, tools: Tools) -> None:
        self._tools = tools

    def ask(self, tool: str, arguments: dict[str, Any]) -> Answer:
        """It runs when it is waited for: by then the code search has embedded the query."""
        return lambda: self._tools.call(tool, arguments, Caller())


class NoSource:
    def ask(self, tool: str, arguments: dict[str, Any]) -> Answer:
        def refuse() -> Reply:
            raise MooringsError("This indexer runs alone. Set MEMORY_SSE_ENABLED=true and MEMORY_MCP_URL.")

        return refuse
