"""Fifty MCP clients over twenty repos on the team's services, with one memory replica and with two."""

import argparse
import asyncio
import random
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from benchmarks.corpus import table
from benchmarks.faults.rig import Project, installed, sentence
from benchmarks.qdrant_cluster import cluster
from moorings_core.serving.team_client import Sender, TeamClient
from tests.processes import call
from tests.support import eventually

_MIX = {"context_search": 5, "memory_find": 3, "memory_store": 2}


class Load:
    def __init__(self, options: argparse.Namespace, indexer: str, replicas: list[str]) -> None:
        self.times: dict[str, list[float]] = defaultdict(list)
        self.errors: Counter[str] = Counter()
        self._options, self._indexer, self._replicas = options, indexer, replicas

    async def run(self) -> None:
        connected = asyncio.Barrier(self._options.clients)
        await asyncio.gather(*(self._client(number, connected) for number in range(self._options.clients)))

    async def _client(self, number: int, connected: asyncio.Barrier) -> None:
        chance, path = random.Random(f"{number} {len(self._replicas)}"), f"/mcp?repo=repo{number % self._options.repos}"
        async with (
            httpx2.AsyncClient(timeout=120) as http,
            Client(streamable_http_client(self._indexer + path, http_client=http)) as indexer,
            Client(
                streamable_http_client(self._replicas[number % len(self._replicas)] + path, http_client=http)
            ) as memory,
        ):
            await connected.wait()
            end = time.monotonic() + self._options.seconds
            while time.monotonic() + (pause := chance.uniform(0, 2 * self._options.pause)) < end:
                await asyncio.sleep(pause)
                [tool] = chance.choices(list(_MIX), list(_MIX.values()))
                given = {"information": sentence(chance)} if tool == "memory_store" else {"query": sentence(chance, 3)}
                started = time.monotonic()
                try:
                    reply = await call(indexer if tool == "context_search" else memory, tool, **given)
                    self.errors[tool] += any("memor" in each.lower() for each in reply.get("warnings", ()))
                except (AssertionError, MCPError):
                    self.errors[tool] += 1
                self.times[tool].append(1000 * (time.monotonic() - started))

    def rows(self) -> list[list[Any]]:
        cuts = {tool: statistics.quantiles(self.times[tool], n=20) for tool in _MIX}
        return [
            [
                len(self._replicas),
                tool,
                len(self.times[tool]),
                round(cuts[tool][9]),
                round(cuts[tool][18]),
                self.errors[tool],
            ]
            for tool in _MIX
        ]


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("program", type=Path, help="the qdrant server")
    arguments.add_argument("--clients", type=int, default=50)
    arguments.add_argument("--repos", type=int, default=20)
    arguments.add_argument("--files", type=int, default=10, help="in each repo, of eight functions")
    arguments.add_argument("--seconds", type=float, default=45)
    arguments.add_argument("--pause", type=float, default=10, help="a client's mean seconds between two calls")
    options, rows = arguments.parse_args(), []
    with ExitStack() as stack:
        [node] = stack.enter_context(cluster(options.program, 1))
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        moorings = stack.enter_context(installed(scratch / "home"))
        roots = [Project(scratch / f"repo{at}", options.files, random.Random(at)).root for at in range(options.repos)]
        replicas = [stack.enter_context(moorings.serve("--only", "memory", QDRANT_URL=node.url)).memory for _ in "ab"]
        env = {"QDRANT_URL": node.url, "MEMORY_SSE_ENABLED": "true", "MEMORY_MCP_URL": replicas[0]}
        indexer = stack.enter_context(moorings.serve("--only", "indexer", *roots, **env)).indexer
        status = TeamClient(indexer, "the indexer", moorings.settings)

        def is_indexed() -> bool:
            time.sleep(3)
            return all(
                each["state"] == "ready"
                for each in status.call("index_status", {"repo": "*"}, Sender("all"))["checkouts"]
            )

        eventually(is_indexed, 1200)
        for used in (replicas[:1], replicas):
            asyncio.run((load := Load(options, indexer, used)).run())
            rows += load.rows()
    table(["memory replicas", "tool", "calls", "median ms", "95th percentile ms", "errors"], rows)


if __name__ == "__main__":
    main()
