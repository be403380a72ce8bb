"""Cold start, query time, memory and the cost of an edit, beside semble, on each repository and on a large tree.

Moorings runs as an editor runs it: `moorings mcp` under the MCP SDK's client, with an empty data folder. semble runs
through its Python API in a fresh process. A cold start counts from the start of the process for both.
"""

import asyncio
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import psutil
from mcp import Client, StdioServerParameters

from benchmarks.corpus import Peer, parser, repositories, table

_PAUSE_SECONDS = 0.1
"""Between the queries that are sent during indexing."""
_EDITS = 15
_EDITED = "moorings_benchmark_edit.py"


class PeakMemory:
    """The highest sum of resident memory over some processes and their children."""

    def __init__(self, pids: Callable[[], list[int]]) -> None:
        self.megabytes = 0
        self._pids = pids
        self._done = threading.Event()
        threading.Thread(target=self._sample, daemon=True).start()

    def stop(self) -> int:
        self._done.set()
        return self.megabytes

    def _sample(self) -> None:
        while not self._done.wait(0.25):
            with contextlib.suppress(psutil.Error):
                parents = [psutil.Process(pid) for pid in self._pids()]
                family = {each for parent in parents for each in (parent, *parent.children(recursive=True))}
                self.megabytes = max(self.megabytes, sum(each.memory_info().rss for each in family) >> 20)


@contextlib.asynccontextmanager
async def editor(root: Path) -> AsyncIterator[Client]:
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"MOORINGS_HOME": home}
        arguments = ["-m", "moorings", "mcp", "--root", str(root)]
        try:
            async with Client(StdioServerParameters(command=sys.executable, args=arguments, env=environment)) as client:
                yield client
        finally:
            subprocess.run([sys.executable, "-m", "moorings", "stop"], env=environment, capture_output=True, check=True)


async def call(client: Client, tool: str, **arguments: object) -> tuple[Any, float]:
    started = time.perf_counter()
    result: Any = await client.call_tool(tool, arguments)
    seconds = time.perf_counter() - started
    assert not result.is_error, result.content[0].text
    return json.loads(result.content[0].text), seconds


async def measure_moorings(root: Path, queries: list[str]) -> dict[str, float]:
    others = {child.pid for child in psutil.Process().children()}
    peak = PeakMemory(lambda: [child.pid for child in psutil.Process().children() if child.pid not in others])
    started, busy = time.perf_counter(), []

    async def search_while(client: Client, condition: Callable[[Any], bool]) -> None:
        while True:
            reply, seconds = await call(client, "context_search", query=f"{queries[len(busy) % len(queries)]}")
            busy.append(seconds)
            if not condition(" ".join(reply.get("warnings", []))):
                return
            await asyncio.sleep(_PAUSE_SECONDS)

    async with editor(root) as client:
        await search_while(client, lambda warnings: "Indexing is under way" in warnings)
        figures = {"cold": time.perf_counter() - started}
        await search_while(client, lambda warnings: "keywords only" in warnings or "Vectors are" in warnings)
        figures["vectors"] = time.perf_counter() - started
        # Another spelling each time, so that no embedding of a query is reused.
        warm = [(await call(client, "context_search", query=_respelled(query)))[1] for query in queries]
        figures |= {"query": median(warm) * 1000, "edit": await _edit_cost(client, root), "memory": peak.stop()}
        if len(busy) > 100:
            figures |= {"busy_99": quantiles(busy[1:], n=100)[-1] * 1000, "busy_max": max(busy[1:]) * 1000}
    return figures


def _respelled(query: str) -> str:
    return query + "?" if " " in query else query


async def _edit_cost(client: Client, root: Path) -> float:
    """Milliseconds from saving a file to a search that finds the new text."""
    times = []
    try:
        for edit in range(_EDITS):
            word = "zq" + "".join(chr(ord("a") + int(digit)) for digit in f"{edit:04}")
            (root / _EDITED).write_text(f"def {word}():\n    return {edit}\n")
            started = time.perf_counter()
            while word not in json.dumps((await call(client, "context_search", query=word, limit=1))[0]["results"]):
                await asyncio.sleep(0.01)
            times.append(time.perf_counter() - started)
            (root / _EDITED).write_text("def placeholder():\n    pass\n")
            await asyncio.sleep(0.3)
    finally:
        (root / _EDITED).unlink()
    return median(times) * 1000


def measure_peer(python: str, work: Path, root: Path, queries: list[str]) -> dict[str, float]:
    shutil.rmtree(work / "peer-cache", ignore_errors=True)
    started = time.perf_counter()
    peer = Peer(python, work)
    peak = PeakMemory(lambda: [peer.process.pid])
    peer.ask(index=root)
    peer.ask(query=queries[0])
    figures = {"cold": time.perf_counter() - started}
    figures["query"] = median(peer.ask(query=_respelled(query))["seconds"] for query in queries) * 1000
    figures["memory"] = peak.stop()
    peer.close()
    return figures


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--tree", type=Path, help="measure this large tree, with every query, and nothing else")
    options = arguments.parse_args()
    subjects = {each.name: (each.root, [q["query"] for q in each.queries]) for each in repositories(options)}
    if options.tree:
        subjects = {"large tree": (options.tree.resolve(), [q for _, queries in subjects.values() for q in queries])}
    measured = {}
    for name, (root, queries) in subjects.items():
        theirs = measure_peer(options.peer_python, options.work, root, queries) if options.peer_python else {}
        ours = asyncio.run(measure_moorings(root, queries))
        measured[name] = ours | {f"semble {key}": value for key, value in theirs.items()}
        print(name, {key: round(value, 1) for key, value in measured[name].items()}, file=sys.stderr)
    labels = {
        "cold": "cold start to first full keyword answer, s",
        "vectors": "to the last vector, s",
        "query": "warm query, median, ms",
        "memory": "peak memory, MB",
        "edit": "saved edit to search hit, ms",
        "busy_99": "query during indexing, 99th percentile, ms",
        "busy_max": "query during indexing, slowest, ms",
    }

    def middle(key: str) -> str:
        values = [figures[key] for figures in measured.values() if key in figures]
        return f"{median(values):.1f}" if values else ""

    rows = [[label, middle(key), middle(f"semble {key}")] for key, label in labels.items()]
    table([f"median of {len(measured)}", "Moorings", "semble"], rows)


if __name__ == "__main__":
    main()
