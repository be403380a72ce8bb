"""A Qdrant cluster of its own on loopback, with telemetry off and strict mode as Qdrant Cloud has it.

`python -m benchmarks.qdrant_cluster PROGRAM` runs the command after `--` with TEST_QDRANT_URL set.
"""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.processes import free_port, http_status
from tests.support import eventually

_SETTINGS = {
    "TELEMETRY_DISABLED": "true",
    "SERVICE__HOST": "127.0.0.1",
    "LOG_LEVEL": "WARN",
    "STORAGE__COLLECTION__STRICT_MODE__ENABLED": "true",
    "STORAGE__COLLECTION__STRICT_MODE__UNINDEXED_FILTERING_RETRIEVE": "false",
    "STORAGE__COLLECTION__STRICT_MODE__UNINDEXED_FILTERING_UPDATE": "false",
    "STORAGE__COLLECTION__STRICT_MODE__MAX_PAYLOAD_INDEX_COUNT": "100",
}


class Node:
    def __init__(self, program: Path, folder: Path, first: "Node | None", *, alone: bool) -> None:
        folder.mkdir()
        http, grpc, peers = free_port(), free_port(), free_port()
        self.url, self.peer_url = f"http://127.0.0.1:{http}", f"http://127.0.0.1:{peers}"
        own = {"SERVICE__HTTP_PORT": http, "SERVICE__GRPC_PORT": grpc}
        own |= {} if alone else {"CLUSTER__ENABLED": "true", "CLUSTER__P2P__PORT": peers}
        self._env = os.environ | {f"QDRANT__{name}": str(value) for name, value in (_SETTINGS | own).items()}
        joining = [] if alone else ["--uri", self.peer_url, *(["--bootstrap", first.peer_url] if first else [])]
        self._command, self._folder = [str(program.resolve()), *joining], folder
        self.start()

    def start(self) -> None:
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(self._command, cwd=self._folder, env=self._env, stdout=log, stderr=log)

    def await_ready(self) -> None:
        eventually(lambda: self._process.poll() is not None or http_status(f"{self.url}/readyz") == 200, 300)
        assert self._process.poll() is None, (self._folder / "log").read_text()[-2000:]

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()


@contextmanager
def cluster(program: Path, size: int) -> Iterator[list[Node]]:
    nodes: list[Node] = []
    with tempfile.TemporaryDirectory() as scratch:
        try:
            for number in range(size):
                nodes.append(Node(program, Path(scratch, str(number)), next(iter(nodes), None), alone=size == 1))
                nodes[-1].await_ready()
            yield nodes
        finally:
            for node in nodes:
                node.kill()


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("program", type=Path, help="the qdrant server")
    arguments.add_argument("command", nargs="+")
    options = arguments.parse_args()
    with cluster(options.program, 1) as [node]:
        raise SystemExit(subprocess.run(options.command, env=os.environ | {"TEST_QDRANT_URL": node.url}).returncode)


if __name__ == "__main__":
    main()
