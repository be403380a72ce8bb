"""Many MCP clients at once on one `serve`, a third on each transport, while the project is edited."""

import asyncio
import random
import time
from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import Any

from mcp import Client, MCPError

from benchmarks.faults.rig import (
    TRANSPORTS,
    Project,
    Result,
    connect,
    index_faults,
    installed,
    sentence,
    settle,
    stored_memories,
)
from moorings.owner.client import attach
from tests.processes import Installation, call

_PATIENCE_SECONDS = 60
"""The TypeScript SDK's default limit for a call."""


class Crowd:
    def __init__(self, moorings: Installation, server: Any, project: Project) -> None:
        self.calls: Counter[str] = Counter()
        self.expected: dict[str, str] = {}
        self.faults: list[str] = []
        self._moorings, self._server, self._project = moorings, server, project

    async def run(self, clients: int, seconds: float, chance: random.Random) -> None:
        connected = asyncio.Barrier(clients + 1)
        async with asyncio.TaskGroup() as group:
            for number in range(clients):
                transport = TRANSPORTS[number % len(TRANSPORTS)]
                group.create_task(self._client(transport, connected, seconds, random.Random(chance.random())))
            await connected.wait()
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                self._project.edit()
                await asyncio.sleep(0.5)

    async def _client(self, transport: str, connected: asyncio.Barrier, seconds: float, chance: random.Random) -> None:
        async with connect(transport, self._moorings, self._server, self._project.root) as (memory, indexer):
            await connected.wait()
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                try:
                    await self._round(transport, memory, indexer, chance)
                except (AssertionError, MCPError, TimeoutError) as error:
                    self.faults.append(f"{transport}: {error!r}")

    async def _round(self, transport: str, memory: Client, indexer: Client, chance: random.Random) -> None:
        async def ask(client: Client, tool: str, **arguments: Any) -> Any:
            self.calls[transport] += 1
            async with asyncio.timeout(_PATIENCE_SECONDS):
                return await call(client, tool, **arguments)

        text = f"{sentence(chance)} {chance.getrandbits(40)}"
        key = (await ask(memory, "memory_store", information=text))["id"]
        self.expected[key] = text
        assert (await ask(memory, "memory_get", id=key))["information"] == text, "Another's reply came."
        assert (await ask(memory, "memory_find", query=text))["results"], "No memory was found."
        for _ in range(3):
            assert (await ask(indexer, "context_search", query=sentence(chance, 3)))["results"], "No code was found."
        await ask(indexer, "symbol_graph", symbol=chance.choice(list(self._project.files.values()))[0][0])
        if chance.random() < 0.5:
            await ask(memory, "memory_update", id=key, information=f"{text} revised")
            self.expected[key] = f"{text} revised"
        else:
            await ask(memory, "memory_outcome", ids=[key], signal=1)


def run(folder: Path, options: Namespace, chance: random.Random) -> Result:
    project = Project(folder / "project", 100, chance)
    with installed(folder / "home") as moorings, moorings.serve(project.root) as server, attach(project.root) as owner:
        settle(owner)
        crowd = Crowd(moorings, server, project)
        asyncio.run(crowd.run(options.clients, options.seconds, chance))
        stored = stored_memories(owner)
        lost = [f"{key} is lost." for key, text in crowd.expected.items() if stored.get(key) != text]
        faults = [*crowd.faults, *lost, *index_faults(owner, project)]
    figures = {"clients": options.clients, "seconds": options.seconds, "calls": crowd.calls}
    return figures | {"memories": len(stored), "edits": project.edits}, faults
