"""Kill each node of a three-node Qdrant cluster in turn, under writes from two memory replicas.

Afterwards every node's own copy must hold every acknowledged memory and every acknowledged edit of a contended one.
"""

import argparse
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import httpx2

from benchmarks.corpus import table
from benchmarks.faults.rig import installed
from benchmarks.qdrant_cluster import Node, cluster
from moorings_core.errors import MooringsError
from moorings_core.serving.team_client import Sender, TeamClient
from moorings_core.store.server import connect
from tests.support import eventually

_COLLECTION = "codebase"


class Writer:
    """Stores memories through one replica, and adds keys to a memory that all writers edit."""

    def __init__(self, name: str, client: TeamClient, contended: str) -> None:
        self.stored: dict[str, str] = {}
        self.keys: list[str] = []
        self.acknowledged: list[float] = []
        self.failures: list[tuple[float, str]] = []
        self._name, self._client, self._contended = name, client, contended

    def run(self, done: threading.Event) -> None:
        for number in count():
            if done.is_set():
                return
            key = f"{self._name}{number}"
            try:
                if number % 2:
                    self._call("memory_update", id=self._contended, metadata={key: 1})
                    self.keys.append(key)
                else:
                    self.stored[self._call("memory_store", information=f"Note {key}")["id"]] = f"Note {key}"
                self.acknowledged.append(time.monotonic())
            except MooringsError as error:
                self.failures.append((time.monotonic(), str(error)))
            done.wait(0.2)

    def _call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        return self._client.call(tool, arguments, Sender("all"))


def is_whole(nodes: list[Node]) -> bool:
    """Whether each node has an active copy of its own."""
    states = (httpx2.get(f"{node.url}/collections/{_COLLECTION}/cluster", timeout=60).json() for node in nodes)
    return all(
        [shard["state"] for shard in each.get("result", {}).get("local_shards", [])] == ["Active"] for each in states
    )


def lost_on(node: Node, writers: list[Writer], contended: str) -> int:
    """A read that asks for no consistency is answered from the node's own copy."""
    stored = {memory_id: text for writer in writers for memory_id, text in writer.stored.items()}
    with closing(connect(node.url, None)) as qdrant:
        found = {str(each.id): each.payload or {} for each in qdrant.retrieve(_COLLECTION, [*stored, contended])}
    edits = sum(key not in found[contended]["metadata"] for writer in writers for key in writer.keys)
    return edits + sum(found.get(memory_id, {}).get("information") != text for memory_id, text in stored.items())


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("program", type=Path, help="the qdrant server")
    arguments.add_argument("--seconds", type=float, default=15, help="how long each node stays down")
    options, rows, done = arguments.parse_args(), [], threading.Event()
    with ExitStack() as stack:
        nodes = stack.enter_context(cluster(options.program, 3))
        moorings = stack.enter_context(installed(Path(stack.enter_context(tempfile.TemporaryDirectory()), "home")))
        clients = []
        for order in (nodes, nodes[::-1]):
            env = {"QDRANT_URL": ",".join(node.url for node in order), "QDRANT_REPLICATION_FACTOR": "3"}
            replica = stack.enter_context(moorings.serve("--only", "memory", **env))
            clients.append(TeamClient(replica.memory, "a replica", moorings.settings))
        contended = clients[0].call("memory_store", {"information": "Edited by all"}, Sender("all"))["id"]
        writers = [Writer(name, clients[at % 2], contended) for at, name in enumerate("abcd")]
        with ThreadPoolExecutor(len(writers)) as threads:
            running = [threads.submit(writer.run, done) for writer in writers]
            try:
                for number, node in enumerate(nodes, 1):
                    time.sleep(3)
                    node.kill()
                    killed = time.monotonic()
                    time.sleep(options.seconds)
                    back = time.monotonic()
                    node.start()
                    node.await_ready()
                    eventually(lambda: is_whole(nodes), 300)
                    times = sorted(at for writer in writers for at in writer.acknowledged if killed < at < back)
                    pause = max(later - earlier for earlier, later in pairwise([killed, *times, back]))
                    failed = sum(at > killed for writer in writers for at, _ in writer.failures)
                    rows.append([number, len(times), f"{pause:.1f}", failed, f"{time.monotonic() - back:.0f}"])
            finally:
                done.set()
            for each in running:
                each.result()
        lost = [lost_on(node, writers, contended) for node in nodes]
    table(["node killed", "writes while it was down", "longest pause s", "failed calls", "back in step s"], rows)
    print(f"{sum(len(writer.acknowledged) for writer in writers)} acknowledged. Lost on each node: {lost}.")
    print(*{text[:200] for writer in writers for _, text in writer.failures}, sep="\n")
    raise SystemExit(any(lost))


if __name__ == "__main__":
    main()
