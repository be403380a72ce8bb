"""Uploads: what is sent of a checkout that differs from the server's by ten files, and how soon a save is found.

python -m benchmarks.uploads --work /tmp/uploads [--copies FOLDER]

The server and the laptop's owner are real processes on loopback. With QDRANT_URL, the two services run apart.
"""

import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from benchmarks.corpus import clone, git, parser, table
from moorings.owner.client import attach
from moorings.owner.connection import Connection
from moorings_core.errors import UnavailableError
from moorings_core.serving.team_client import Sender, TeamClient
from moorings_core.settings import Settings

URL = "https://github.com/pallets/flask"
COMMAND = [sys.executable, "-m", "moorings"]
DIFFERING, SAVES = 10, 20


def main() -> None:
    options = parser(__doc__, labels=False).parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.work) as folder, ExitStack() as stack:
        work = Path(folder).resolve()
        served, mine = (checkout(work / side / "flask", options.copies) for side in ("server", "laptop"))
        url = stack.enter_context(team(work / "server" / "home", served))
        os.environ.pop("QDRANT_URL", None)
        os.environ |= {"MOORINGS_URL": url, "MOORINGS_HOME": str(work / "laptop" / "home")}
        stack.callback(subprocess.run, [*COMMAND, "stop"], check=True, capture_output=True)
        files = sorted((mine / "src" / "flask").glob("*.py"), key=lambda file: -file.stat().st_size)[:DIFFERING]
        for file in files:
            append(file, "unpushed")
        started = time.perf_counter()
        done = subprocess.run([*COMMAND, "index", "--upload", "--json"], cwd=mine, check=True, capture_output=True)
        seconds, upload = time.perf_counter() - started, json.loads(done.stdout)["upload"]
        table(
            ["files", "differing", "sent", "kB sent", "reused", "seconds, with vectors"],
            [[upload["total"], len(files), upload["sent"], upload["sent_bytes"] // 1000, upload["reused"], seconds]],
        )
        with attach(mine) as owner:
            waits = [save_to_search(owner, files[at % len(files)], f"saved_{at}_marker") for at in range(SAVES)]
        table(["saves", "median s", "slowest s"], [[SAVES, statistics.median(waits), max(waits)]])


def checkout(folder: Path, copies: Path | None) -> Path:
    clone(URL, folder, copies)
    git(folder, "remote", "set-url", "origin", URL)
    git(folder, "checkout", "--quiet", "HEAD")
    return folder


@contextmanager
def team(home: Path, root: Path) -> Iterator[str]:
    """Yields the memory server's URL, once the server's own checkout has its vectors."""
    memory, indexer = free_port(), free_port()
    url = f"http://127.0.0.1:{memory}"
    env = os.environ | {"MOORINGS_HOME": str(home), "COLLECTION_NAME": f"uploads-{uuid.uuid4().hex[:8]}"}
    env |= {"MOORINGS_MEMORY_PORT": str(memory), "MOORINGS_INDEXER_PORT": str(indexer)}
    commands = [[str(root)]]
    if "QDRANT_URL" in env:
        commands = [["--only", "memory"], ["--only", "indexer", str(root)]]
        env |= {"MOORINGS_INDEXER_URL": f"http://127.0.0.1:{indexer}", "MEMORY_MCP_URL": url, "MEMORY_SSE_ENABLED": "1"}
    with ExitStack() as stack:
        for arguments in commands:
            process = stack.enter_context(subprocess.Popen([*COMMAND, "serve", *arguments], env=env))
            stack.callback(process.terminate)
        client = TeamClient(url, "MOORINGS_URL", Settings())
        while [each["state"] for each in status(client).get("checkouts", [])] != ["ready"]:
            if process.poll() is not None:
                sys.exit("The server has ended.")
            time.sleep(1)
        yield url


def status(client: TeamClient) -> dict[str, Any]:
    try:
        return client.call("index_status", {}, Sender("essential"))
    except UnavailableError:
        return {}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def append(file: Path, name: str) -> None:
    with file.open("a", encoding="utf-8") as opened:
        opened.write(f"\n\ndef {name}():\n    return 1\n")


def save_to_search(owner: Connection, file: Path, name: str) -> float:
    """Seconds from a save to the reply of a ranked search that has the new function."""
    time.sleep(0.5)
    started = time.perf_counter()
    append(file, name)
    while not any(hit.get("symbol") == name for hit in owner.call("context_search", query=name)["results"]):
        time.sleep(0.02)
    return time.perf_counter() - started


if __name__ == "__main__":
    main()
