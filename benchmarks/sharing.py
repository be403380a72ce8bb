"""What an exchange costs in which one memory has changed, with few and with many shared memories.

A bucket is measured if --bucket names one, with boto3's usual variables set.
"""

import argparse
import random
import statistics
import tempfile
import time
import uuid
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.corpus import git, table
from memory_server.model.memory import Memory
from memory_server.writing.writer import Draft
from moorings.host.assembly import Host
from moorings_core.repos.scope import Caller
from moorings_core.settings import Settings

_WORDS = "webhook ledger invoice retries locale deadlock cache queue export token timeout rows index".split()  # noqa: SIM905


class Machine:
    """No background job runs, so that only the exchange is timed."""

    def __init__(self, folder: Path, remote: Path, url: str | None) -> None:
        git(folder.parent, "clone", "--quiet", remote.as_uri(), folder)
        self.host = Host(Settings(moorings_home=folder.with_suffix(".home"), moorings_sync_url=url, qdrant_url=None))
        self.caller, self.first = Caller(root=folder, local=True), "sync_now" if url else "share_start"

    def timed(self, tool: str = "sync_now") -> float:
        started = time.perf_counter()
        self.host.tools.call(tool, {}, self.caller)
        return time.perf_counter() - started

    def fill(self, count: int) -> list[Memory]:
        assert self.host.memories
        chance, view = random.Random(0), self.host.memories.seen_by(self.caller)
        model = view.writer.prepare(view.scope(), Draft("text"), anchor=False)
        texts = (" ".join(chance.choices(_WORDS, k=25)) for _ in range(count))
        memories = [replace(model, id=str(uuid.UUID(int=chance.getrandbits(128))), information=each) for each in texts]
        view.repository.put(memories)
        return memories


def measure(scratch: Path, url: str | None, count: int, runs: int) -> list[Any]:
    git(scratch, "init", "--quiet", "--initial-branch=main", "first")
    git(scratch / "first", "-c", "user.name=Benchmark", "-c", "user.email=", "commit", "--allow-empty", "-m", "Start")
    git(scratch, "clone", "--quiet", "--bare", "first", remote := scratch / "remote.git")
    with ExitStack() as stack:
        one, other = (Machine(scratch / name, remote, url) for name in ("one", "other"))
        for machine in (one, other):
            stack.callback(machine.host.close)
        memories = one.fill(count)
        first = [one.timed(one.first), other.timed(other.first)]
        one.timed(), other.timed()
        sending, receiving = [], []
        assert one.host.memories and other.host.memories
        for memory in memories[:runs]:
            one.host.memories.repository.update(memory.id, lambda each: replace(each, information="edited"))
            sending.append(one.timed())
            receiving.append(other.timed())
            assert other.host.memories.get(memory.id).information == "edited"
    git(remote, "gc", "--quiet", "--prune=now")
    size = "" if url else f"{sum(each.stat().st_size for each in remote.glob('objects/pack/*.pack')) / 1e6:.2f}"
    return [
        *(round(1000 * statistics.median(each)) for each in (sending, receiving)),
        *(f"{s:.1f}" for s in first),
        size,
    ]


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--counts", type=int, nargs="+", default=[100, 10_000])
    arguments.add_argument("--runs", type=int, default=15)
    arguments.add_argument("--bucket", help="s3://bucket/prefix")
    options, rows = arguments.parse_args(), []
    for place in ["git", "folder", *(["bucket"] if options.bucket else [])]:
        for count in options.counts:
            with tempfile.TemporaryDirectory() as name:
                scratch = Path(name).resolve()
                url = {"git": None, "folder": scratch.as_uri(), "bucket": f"{options.bucket}/{uuid.uuid4().hex}"}[place]
                rows.append([place, count, *measure(scratch, url, count, options.runs)])
    table(["through", "memories", "send ms", "receive ms", "first send s", "first receive s", "ref MB"], rows)


if __name__ == "__main__":
    main()
