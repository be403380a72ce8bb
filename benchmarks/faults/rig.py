"""What the parts share: a throwaway installation, a project that keeps changing, and waiting for its index."""

import os
import random
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from moorings.owner.connection import Connection
from moorings.owner.stopping import stop_owner
from moorings_core.settings import Settings
from tests.processes import Installation
from tests.support import eventually, make_repo

Result = tuple[dict[str, Any], list[str]]
"""A part's figures, and what went wrong."""
TRANSPORTS = ("stdio", "sse", "http")

_WORDS = (
    "account basket cache cursor deadline event filter gateway handler invoice journal ledger message order "
    "payment queue receipt session ticket upload vendor window"
)
_FUNCTIONS = 8


@contextmanager
def installed(home: Path) -> Iterator[Installation]:
    """This process and its children then use the embedded store in `home`, whatever the user has set."""
    for name in list(os.environ):
        if name.lower() in Settings.model_fields.keys() - {"moorings_model_cache"}:
            del os.environ[name]
    os.environ.update(MOORINGS_HOME=str(home), MOORINGS_TOOL_TIER="all")
    try:
        yield Installation(Settings())
    finally:
        stop_owner()


@asynccontextmanager
async def connect(transport: str, moorings: Installation, server: Any, root: Path) -> AsyncIterator[list[Client]]:
    """MCP clients for the memory server and for the indexer. Over stdio they are one."""
    async with AsyncExitStack() as stack:
        if transport == "stdio":
            yield [await stack.enter_async_context(moorings.editor(root))] * 2
            return
        http = await stack.enter_async_context(httpx2.AsyncClient(timeout=120))
        streams = [
            sse_client(f"{base}/sse") if transport == "sse" else streamable_http_client(f"{base}/mcp", http_client=http)
            for base in (server.memory, server.indexer)
        ]
        yield [await stack.enter_async_context(Client(each)) for each in streams]


def sentence(chance: random.Random, words: int = 12) -> str:
    return " ".join(chance.choices(_WORDS.split(), k=words))


class Project:
    """Python files of eight functions. Every edit brings a name that was never seen, and the size stays the same."""

    def __init__(self, root: Path, files: int, chance: random.Random) -> None:
        self._chance = chance
        self.edits = self._names = 0
        self.files = {self._path(): [self._function() for _ in range(_FUNCTIONS)] for _ in range(files)}
        self.root = make_repo(root, {path: self._text(path) for path in self.files})

    def edit(self, count: int = 1) -> tuple[str, str]:
        """Replace a function in so many files, and rename one in ten. Returns the last path and its new name."""
        for path in self._chance.sample(list(self.files), count):
            name, _ = self.files[path][self._chance.randrange(_FUNCTIONS)] = self._function()
            if self._chance.random() < 0.1:
                old, path = path, self._path()
                self.files[path] = self.files.pop(old)
                (self.root / old).rename(self.root / path)
            (self.root / path).write_text(self._text(path))
            self.edits += 1
        return path, name

    def _path(self) -> str:
        self._names += 1
        return f"src/module_{self._names}.py"

    def _function(self) -> tuple[str, str]:
        self._names += 1
        name = f"{sentence(self._chance, 2).replace(' ', '_')}_{self._names}"
        body = "".join(f"    {word} = source.{word}(limit)\n" for word in sentence(self._chance, 5).split())
        return name, f'def {name}(source, limit):\n    """{sentence(self._chance)}."""\n{body}    return source\n'

    def _text(self, path: str) -> str:
        return "\n\n".join(text for _, text in self.files[path])


def settle(owner: Connection, states: tuple[str, ...] = ("ready",)) -> dict[str, Any]:
    """The checkout's status, once no change is waiting."""

    def settled() -> dict[str, Any] | None:
        [checkout] = owner.call("index_status")["checkouts"]
        return checkout if checkout["state"] in states and not checkout["lag_seconds"] else None

    time.sleep(0.06)  # for the last event to arrive
    checkout: dict[str, Any] = eventually(settled, 600)
    return checkout


def index_faults(owner: Connection, project: Project) -> list[str]:
    """Every function on disk is in the index under its path, and the index holds nothing else."""
    owner.call("index_repo")
    checkout, faults = settle(owner), []
    if (checkout["files"], checkout["vectors"]["total"]) != (len(project.files), len(project.files) * (_FUNCTIONS + 1)):
        faults.append(f"The index of {len(project.files)} files has the status {checkout}.")
    for path, functions in project.files.items():
        for name, _ in functions:
            hits = owner.call("context_search", query=name, limit=1, include_memories=False)["results"]
            if [(hit["path"], hit.get("symbol")) for hit in hits] != [(path, name)]:
                faults.append(f"{path}:{name} is not found.")
    return faults


def stored_memories(owner: Connection) -> dict[str, str]:
    """Text by id."""
    found, cursor = {}, None
    while True:
        page = owner.call("memory_list", limit=100, budget_tokens=100_000, cursor=cursor)
        found |= {memory["id"]: memory["information"] for memory in page["results"]}
        if not (cursor := page.get("next_cursor")):
            return found
