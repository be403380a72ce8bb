"""The labelled repositories, and the product running on one of them. The code benchmarks share these."""

import argparse
import json
import math
import os
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from indexer.search.weights import CONFIDENCE, WEIGHTS
from moorings.host.assembly import Host
from moorings_core.repos.scope import Caller
from moorings_core.settings import Settings

Place = tuple[str, int, int]
"""A result's path from the indexed root, first line and last line."""
Hit = dict[str, Any]
"""A result in the form that context_search gives it. It may lack `snippet`."""
SYSTEMS = ("moorings", "bm25", "semble")


@dataclass
class Repository:
    name: str
    language: str
    top: Path
    prefix: str
    revision: str
    queries: list[dict[str, Any]]

    @property
    def root(self) -> Path:
        return self.top / self.prefix


def parser(description: str | None, *, labels: bool = True) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    if labels:
        options.add_argument("--labels", type=Path, required=True, help="folder with repos.json and annotations/")
    options.add_argument("--work", type=Path, required=True, help="folder for clones and indexes, kept between runs")
    options.add_argument("--copies", type=Path, help="folder of local copies, by name, to clone in place of the URLs")
    options.add_argument("--only", nargs="*", help="just these repositories")
    options.add_argument("--peer-python", help="a Python that has semble installed; without it semble is not run")
    return options


def add_systems_option(options: argparse.ArgumentParser) -> None:
    options.add_argument("--systems", nargs="+", choices=SYSTEMS, help="default: all, semble only with --peer-python")


def chosen_systems(options: argparse.Namespace) -> list[str]:
    if "semble" in (options.systems or ()) and not options.peer_python:
        raise SystemExit("semble needs --peer-python.")
    return options.systems or [system for system in SYSTEMS if system != "semble" or options.peer_python]


def add_weights_option(options: argparse.ArgumentParser) -> None:
    options.add_argument("--weights", type=Path, help="JSON file: for each repository, the weights to score it with")


def use_weights_for(options: argparse.Namespace, name: str) -> None:
    """Switch to this repository's table in the `--weights` file, if one was given."""
    if options.weights:
        tables = json.loads(options.weights.read_text())
        if name not in tables:
            raise SystemExit(f"{options.weights} has no weights for {name}.")
        use_weights(tables[name])


def use_weights(table: Mapping[str, Any]) -> None:
    """Make every later search in this process rank with these weights."""
    WEIGHTS.update(table["weights"])
    CONFIDENCE.update(table["confidence"])


def git(folder: Path, *arguments: object) -> str:
    command = ["git", "-C", str(folder), *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True).stdout.decode(errors="replace")


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def clone(url: str, folder: Path, copies: Path | None) -> None:
    """Clone without checking out, from the copy that has the folder's name if there are copies."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    source = ["--shared", copies.resolve() / folder.name] if copies else [url]
    git(folder.parent, "clone", "--quiet", "--no-checkout", *source, folder.name)


def repositories(options: argparse.Namespace) -> Iterator[Repository]:
    clones = options.work.resolve() / "clones"
    for spec in json.loads((options.labels / "repos.json").read_text()):
        name = spec["name"]
        if options.only and name not in options.only:
            continue
        if not (clones / name).exists():
            clone(spec["url"], clones / name, options.copies)
            git(clones / name, "checkout", "--quiet", spec["revision"])
        queries = json.loads((options.labels / "annotations" / f"{name}.json").read_text())
        prefix = spec["benchmark_root"] + "/" if spec["benchmark_root"] else ""
        yield Repository(name, spec["language"], clones / name, prefix, spec["revision"], queries)


def targets(repository: Repository, query: dict[str, Any]) -> list[tuple[str, float, float]]:
    listed = [each if isinstance(each, dict) else {"path": each} for each in query["relevant"] + query["secondary"]]
    return [
        (each["path"].removeprefix(repository.prefix), each.get("start_line", 0), each.get("end_line", math.inf))
        for each in listed
    ]


def ndcg(results: Sequence[Place], wanted: Sequence[tuple[str, float, float]]) -> float:
    """Each target takes the position of its first match, and a position counts once."""
    positions = {
        next((at for at, hit in enumerate(results[:10]) if hit[0] == path and hit[1] <= last and first <= hit[2]), None)
        for path, first, last in wanted
    }
    gain = sum(1 / math.log2(at + 2) for at in positions if at is not None)
    return gain / sum(1 / math.log2(at + 2) for at in range(min(10, len(wanted))))


class Product:
    """Both services in this process, called through their tools."""

    def __init__(self, host: Host, root: Path, *, vectors: bool = True) -> None:
        self.host = host
        self.vectors = vectors
        self.caller = Caller(root=root, local=True)

    def call(self, tool: str, **arguments: object) -> dict[str, Any]:
        return self.host.tools.call(tool, arguments, self.caller)

    def search(self, query: str) -> dict[str, Any]:
        return self.call("context_search", query=query)

    def places(self, query: str, **arguments: object) -> list[Place]:
        results = self.call("context_search", query=query, **arguments)["results"]
        return [(hit["path"], hit["start_line"], hit["end_line"]) for hit in results]

    def settle(self) -> None:
        """Until the index equals the files and, unless vectors are off, every vector is there."""
        settled = ("ready",) if self.vectors else ("ready", "embedding")
        status = self.call("index_repo")
        while (checkout := status["checkouts"][0])["state"] not in settled:
            if checkout["state"] == "failed":
                raise SystemExit(checkout["error"])
            if self.vectors and "embedding_error" in status:
                raise SystemExit(status["embedding_error"])
            time.sleep(0.2)
            status = self.call("index_status")

    @contextmanager
    def without_model(self) -> Iterator[None]:
        """As before the model has loaded: the search then reads no dense vector."""
        embedder: Any = self.host.engine.embedder
        embedder.model = lambda wait=0: None
        yield
        del embedder.model


@contextmanager
def product(root: Path, home: Path, *, micro_chunks: bool = False, vectors: bool = True) -> Iterator[Product]:
    """The product, settled on a folder. Without `vectors` it indexes keywords alone and embeds no code."""
    for name in Settings.model_fields.keys() - {"moorings_model_cache"}:
        os.environ.pop(name.upper(), None)
    host = Host(Settings(moorings_home=home, index_micro_chunks=micro_chunks))
    host.start()
    try:
        if not vectors:
            assert host.index
            host.index.vectors.job.stop()
        running = Product(host, root.resolve(), vectors=vectors)
        running.settle()
        yield running
    finally:
        host.close()


class Peer:
    """semble in a process of its own, through its Python API."""

    def __init__(self, python: str, work: Path) -> None:
        environment = os.environ | {"SEMBLE_CACHE_LOCATION": str(work.resolve() / "peer-cache")}
        self.process = subprocess.Popen(
            [python, str(Path(__file__).with_name("peer.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            text=True,
        )

    def ask(self, **request: object) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(request, default=str), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def search(self, query: str) -> dict[str, Any]:
        """The reply as semble's own server gives it."""
        return self.ask(query=query)

    def close(self) -> None:
        self.process.communicate()


def hits_of(reply: Mapping[str, Any]) -> list[Hit]:
    """The results of any system's reply, with semble's fields renamed to ours."""
    names = {"file_path": "path", "content": "snippet"}
    return [{names.get(field, field): value for field, value in hit.items()} for hit in reply["results"]]


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Printed as Markdown, for the docs."""
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row) + " |")
