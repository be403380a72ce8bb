"""Cold start, query time, memory and the cost of an edit, beside semble, on each repository or on a large tree.

Both run as an editor runs them, over MCP on standard streams, with an empty data folder and the same bare client.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from statistics import median

import psutil

from benchmarks.corpus import parser, repositories, table

_PAUSE_SECONDS, _PAUSE_SHARE = 0.1, 0.02
"""Between the queries that are sent during indexing: at least so long, and this share of the time so far."""
_EDITS, _MOST_QUERIES = 15, 200
_EDITED = "moorings_benchmark_edit.py"
_INDEXING, _EMBEDDING = ("Indexing is under way",), ("keywords only", "Vectors are")
_LABELS = {
    "cold": "cold start to first full keyword answer, s",
    "vectors": "to the last vector, s",
    "query": "warm query, median, ms",
    "memory": "peak memory, MB",
    "edit": "saved edit to search hit, ms",
    "busy": "query during indexing, median, ms",
    "busy_max": "query during indexing, slowest, ms",
    "copy": "a second copy, to first full keyword answer, s",
    "copy_vectors": "a second copy, to the last vector, s",
}


class Server:
    """An MCP server in a process of its own, and as little of a client as will do."""

    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | environment,
        )
        self._ids = count(1)
        client = {"name": "benchmark", "version": "1"}
        self._ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self._send(method="notifications/initialized")

    def call(self, tool: str, **arguments: object) -> tuple[str, float]:
        """The reply's text, and the seconds that it took."""
        started = time.perf_counter()
        result = self._ask("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result
        return result["content"][0]["text"], time.perf_counter() - started

    def age(self) -> float:
        return time.perf_counter() - self.started

    def close(self) -> None:
        self.process.terminate()
        self.process.communicate()

    def _send(self, **message: object) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def _ask(self, method: str, **params: object) -> dict:
        self._send(id=(asked := next(self._ids)), method=method, params=params)
        return next(each for each in map(json.loads, self.process.stdout) if each.get("id") == asked)["result"]


class PeakMemory:
    """The highest sum of resident memory over this process's descendants."""

    def __init__(self) -> None:
        self._megabytes = 0
        self._done = threading.Event()
        threading.Thread(target=self._sample, daemon=True).start()

    def stop(self) -> int:
        self._done.set()
        return self._megabytes

    def _sample(self) -> None:
        while not self._done.wait(0.25):
            with contextlib.suppress(psutil.Error):
                family = psutil.Process().children(recursive=True)
                self._megabytes = max(self._megabytes, sum(each.memory_info().rss for each in family) >> 20)


@contextlib.contextmanager
def data_folder() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as home:
        try:
            yield home
        finally:
            stop = [sys.executable, "-m", "moorings", "stop"]
            subprocess.run(stop, env=os.environ | {"MOORINGS_HOME": home}, capture_output=True, check=True)


def editor(root: Path, home: str) -> contextlib.closing[Server]:
    command = [sys.executable, "-m", "moorings", "mcp", "--root", str(root)]
    return contextlib.closing(Server(command, {"MOORINGS_HOME": home}))


def search_while(server: Server, queries: list[str], warned: tuple[str, ...], times: list[float]) -> float:
    """Search until none of these warnings comes. Returns the server's age by then."""
    while True:
        reply, seconds = server.call("context_search", query=queries[len(times) % len(queries)])
        times.append(seconds)
        if not any(each in warning for warning in json.loads(reply).get("warnings", []) for each in warned):
            return server.age()
        time.sleep(max(_PAUSE_SECONDS, _PAUSE_SHARE * server.age()))


def measure_moorings(root: Path, queries: list[str], *, vectors: bool) -> dict[str, float]:
    peak, busy = PeakMemory(), []
    with data_folder() as home, editor(root, home) as server, tempfile.TemporaryDirectory() as scratch:
        figures = {"cold": search_while(server, queries, _INDEXING, busy)}
        loaded = search_while(server, queries, _EMBEDDING if vectors else _EMBEDDING[:1], busy)
        warm = [server.call("context_search", query=_respelled(query))[1] for query in queries]
        figures |= {"query": median(warm) * 1000, "edit": _edit_cost(server, root), "memory": peak.stop()}
        if len(busy) > 50:
            figures |= {"busy": median(busy[1:]) * 1000, "busy_max": max(busy[1:]) * 1000}
        with editor(shutil.copytree(root, Path(scratch, root.name), symlinks=True), home) as second:
            figures["copy"] = search_while(second, queries, _INDEXING, [])
            if vectors:
                figures |= {"vectors": loaded, "copy_vectors": search_while(second, queries, _EMBEDDING, [])}
    return figures


def _respelled(query: str) -> str:
    """So that no embedding of a query is reused."""
    return query + "?" if " " in query else query


def _edit_cost(server: Server, root: Path) -> float:
    """Milliseconds from saving a file to a search that finds the new text."""
    times = []
    try:
        for edit in range(_EDITS):
            word = "zq" + "".join(chr(ord("a") + int(digit)) for digit in f"{edit:04}")
            (root / _EDITED).write_text(f"def {word}():\n    return {edit}\n")
            started = time.perf_counter()
            while word not in json.dumps(json.loads(server.call("context_search", query=word, limit=1)[0])["results"]):
                time.sleep(0.01)
            times.append(time.perf_counter() - started)
            (root / _EDITED).write_text("def placeholder():\n    pass\n")
            time.sleep(0.3)
    finally:
        (root / _EDITED).unlink()
    return median(times) * 1000


def measure_peer(python: str, root: Path, queries: list[str]) -> dict[str, float]:
    peak, command = PeakMemory(), [str(Path(python).with_name("semble"))]
    with (
        tempfile.TemporaryDirectory() as cache,
        contextlib.closing(Server(command, {"SEMBLE_CACHE_LOCATION": cache})) as server,
    ):
        server.call("search", query=queries[0], repo=str(root), top_k=10)
        cold = server.age()
        warm = [server.call("search", query=_respelled(query), repo=str(root), top_k=10)[1] for query in queries]
        return {"cold": cold, "query": median(warm) * 1000, "memory": peak.stop()}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--tree", type=Path, help="measure this large tree, and do not wait for its vectors")
    options = arguments.parse_args()
    subjects = {each.name: (each.root, [q["query"] for q in each.queries]) for each in repositories(options)}
    if options.tree:
        every = [query for _, queries in subjects.values() for query in queries]
        subjects = {"large tree": (options.tree.resolve(), every[:: max(len(every) // _MOST_QUERIES, 1)])}
    measured = {}
    for name, (root, queries) in subjects.items():
        theirs = measure_peer(options.peer_python, root, queries) if options.peer_python else {}
        ours = measure_moorings(root, queries, vectors=not options.tree)
        measured[name] = ours | {f"semble {key}": value for key, value in theirs.items()}
        print(name, {key: round(value, 1) for key, value in measured[name].items()}, file=sys.stderr)

    def middle(key: str) -> str:
        values = [figures[key] for figures in measured.values() if key in figures]
        return f"{median(values):.1f}" if values else ""

    rows = [[label, middle(key), middle(f"semble {key}")] for key, label in _LABELS.items()]
    table([f"median of {len(measured)}", "Moorings", "semble"], rows)


if __name__ == "__main__":
    main()
