"""The tools that the pages call: those of this process, and those of the other service where it runs apart."""

from functools import cached_property
from typing import Any

from moorings_core.errors import UnavailableError
from moorings_core.repos.scope import Caller
from moorings_core.serving.team_client import Sender, TeamClient, indexer_client, memory_server_client
from moorings_core.serving.tools import Reply, Tools
from moorings_core.settings import Settings

_NO_MEMORIES = "This indexer runs alone. Set MEMORY_SSE_ENABLED=true and MEMORY_MCP_URL to see memories here."
NO_CODE = "This memory server runs alone. To see code too, open the indexer's port, or set MOORINGS_INDEXER_URL."


class Operations:
    """Calls a tool in whichever process has it."""

    def __init__(self, tools: Tools, settings: Settings) -> None:
        self._tools = tools
        self._settings = settings

    @property
    def has_code(self) -> bool:
        return "context_search" in self._here or self._indexer is not None

    def call(self, tool: str, arguments: dict[str, Any], caller: Caller) -> Reply:
        other = None
        if tool.startswith("memory_"):
            if (other := self._memory_server) is None and "memory_find" not in self._here:
                raise UnavailableError(_NO_MEMORIES)
        elif tool != "repo_list" and "context_search" not in self._here and (other := self._indexer) is None:
            raise UnavailableError(NO_CODE)
        if other:
            return other.call(tool, arguments, Sender(caller.tier, caller.repo, credential=caller.principal.credential))
        return self._tools.call(tool, arguments, caller)

    @cached_property
    def _here(self) -> set[str]:
        return {tool["name"] for tool in self._tools.listed("essential")}

    @cached_property
    def _memory_server(self) -> TeamClient | None:
        """The one that `context_search` asks. A memory server that shares the indexer's settings is that one."""
        return memory_server_client(self._settings) if "context_search" in self._here else None

    @cached_property
    def _indexer(self) -> TeamClient | None:
        return indexer_client(self._settings)
