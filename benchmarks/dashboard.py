"""The time to serve each page of the dashboard, over loopback HTTP, at 10,000 and at 100,000 memories.

python -m benchmarks.dashboard [--sizes 10000 100000] [--root FOLDER] [--repeats 20]

The memories are those of memory_scale. The code is that of FOLDER, by default this repository.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

import httpx2

from benchmarks.memory_harness import Harness
from benchmarks.memory_scale import _REPO, grow, sentence, timed
from moorings.dashboard.local import LocalDashboard
from moorings.host.assembly import Host
from moorings_core.settings import load_settings


def time_pages(client: httpx2.Client, harness: Harness, size: int, repeats: int) -> None:
    rng, listed = random.Random(1), harness.call("memory_list", limit=10, repo=_REPO.id)
    memory, *others = listed["results"]
    for other in others:
        harness.call("memory_link", source=memory["id"], target=other["id"])
    pages = {
        "search": lambda: f"/?q=rank+the+files+{sentence(rng, 3)}",
        "memories": lambda: "/memories",
        "memories, next page": lambda: f"/memories?cursor={listed['next_cursor']}",
        "memories, by topic": lambda: f"/memories?topic={memory['metadata']['topic']}",
        "memories, by query": lambda: f"/memories?q={sentence(rng, 5)}",
        "one memory": lambda: f"/memories/{memory['id']}",
        "review": lambda: "/review",
        "review, pairs": lambda: "/review?tab=pairs",
        "index": lambda: "/index",
    }
    for name, address in pages.items():
        addresses = [address() for _ in range(repeats + 1)]
        timed(f"{name} at {size:,}", lambda each: client.get(each).raise_for_status(), addresses)

    def counts(address: str) -> None:
        with client.stream("GET", address) as events:
            next(line for line in events.iter_lines() if "count-active" in line)

    timed(f"index, counts of memories at {size:,}", counts, ["/index/events"] * (repeats + 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--root", type=Path, default=Path(__file__).parents[1])
    parser.add_argument("--repeats", type=int, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        settings = load_settings(moorings_home=Path(scratch), qdrant_url=None, moorings_daily_backups=0)
        host = Host(settings)
        harness = Harness(settings.moorings_home, host.engine)
        host.start()
        host.engine.registry.save(_REPO)
        assert host.index
        live = host.index.add_root(options.root.resolve(), _REPO.name)
        while not (live.ready and host.index.vectors.complete):
            time.sleep(0.2)
        door = LocalDashboard(host.tools, settings, lambda: None).login()
        with httpx2.Client(base_url=f"{door['address']}/ui", timeout=300) as client:
            client.get("/sign-in", params={"key": door["key"]})
            for start, size in zip([0, *options.sizes], options.sizes, strict=False):
                grow(harness, start, size)
                time_pages(client, harness, size, options.repeats)
        host.close()


if __name__ == "__main__":
    main()
