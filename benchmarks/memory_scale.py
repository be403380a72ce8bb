"""Search and write times at 10,000 and 100,000 memories, beside the same search on qdrant-client's local mode.

python -m benchmarks.memory_scale [--sizes 10000 100000] [--no-local]

The bulk is seeded text over a Zipf vocabulary, with random unit vectors. Queries and timed writes use the real model.
"""

import argparse
import random
import tempfile
import time
import uuid
from collections.abc import Callable, Sequence
from itertools import accumulate, product
from pathlib import Path
from statistics import median, quantiles

import numpy as np

from benchmarks.memory_harness import Harness
from memory_server.model.memory import DEFAULT_METADATA, Memory
from memory_server.storage.repository import pages
from moorings_core import clock
from moorings_core.engine import Engine
from moorings_core.memory_schema import MEMORY_LAYOUT
from moorings_core.partitioning.partitions import Partitions
from moorings_core.partitioning.routed import RoutedStore
from moorings_core.records import Records
from moorings_core.repos.registry import Repo
from moorings_core.settings import load_settings

_SEARCHES, _WRITES, _LOCAL_SEARCHES = 200, 100, 3
_SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprtvz", "aiou")]
_WORDS = random.Random(0).sample(["".join(each) for each in product(_SYLLABLES, repeat=3)], 20_000)
_SKIPPED_RANKS = 20
"""The commonest words of real text are stop words, which are not indexed."""
_ZIPF = list(accumulate(1 / (rank + _SKIPPED_RANKS) for rank in range(len(_WORDS))))
_REPO = Repo("bench-00000000", "bench", ["name:bench"])


def sentence(rng: random.Random, words: int) -> str:
    return " ".join(rng.choices(_WORDS, cum_weights=_ZIPF, k=words))


def grow(harness: Harness, start: int, size: int) -> float:
    """The seconds of the slowest page, which is one that sets off the store's upkeep."""
    slowest = 0.0
    rng, vectors = random.Random(start), np.random.default_rng(start)
    harness.engine.registry.save(_REPO)
    with harness.memories.repository.batch():
        for page in pages(range(start, size)):
            now = clock.now()
            metadata = {"kind": "memory", **DEFAULT_METADATA, "repo": _REPO.id, "created_at": now, "updated_at": now}
            bulk = [
                Memory(
                    str(uuid.UUID(int=rng.getrandbits(128))),
                    sentence(rng, rng.randint(8, 24)),
                    metadata | {"topic": rng.choice(_WORDS[:50]), "tags": rng.sample(_WORDS[:200], 2)},
                    "bench",
                )
                for _ in page
            ]
            rows = vectors.standard_normal((len(bulk), harness.model.size), dtype=np.float32)
            rows /= np.linalg.norm(rows, axis=1, keepdims=True)
            dense = {each.id: {harness.model.vector: row} for each, row in zip(bulk, rows.tolist(), strict=True)}
            began = time.perf_counter()
            harness.memories.repository.put(bulk, dense)
            slowest = max(slowest, time.perf_counter() - began)
    return slowest


def timed(label: str, call: Callable[[str], object], inputs: Sequence[str]) -> tuple[float, float]:
    """The median milliseconds by the wall clock and of CPU time. The first input warms up."""
    wall, cpu = [], []
    for text in inputs:
        started, used = time.perf_counter(), time.process_time()
        call(text)
        wall.append((time.perf_counter() - started) * 1000)
        cpu.append((time.process_time() - used) * 1000)
    wall, cpu = wall[1:], cpu[1:]
    tail = quantiles(wall, n=20, method="inclusive")[-1]
    print(f"{label}: median {median(wall):.1f} ms, p95 {tail:.1f} ms, CPU median {median(cpu):.1f} ms", flush=True)
    return median(wall), median(cpu)


def searches(harness: Harness, label: str, count: int) -> tuple[float, float]:
    rng = random.Random(1)
    queries = [sentence(rng, 5) for _ in range(count + 1)]
    return timed(label, lambda query: harness.call("memory_find", query=query, repo=_REPO.id), queries)


def writes(harness: Harness, label: str) -> tuple[float, float]:
    rng = random.Random(label)
    texts = [sentence(rng, 16) for _ in range(_WRITES + 1)]
    return timed(label, lambda text: harness.call("memory_store", information=text, repo=_REPO.id), texts)


def local_mode(home: Path) -> Harness:
    """The same service over the server adapter, with qdrant-client's in-process store behind it."""
    from qdrant_client import QdrantClient

    from moorings_core.store.server import ServerStore

    engine = Engine(load_settings(moorings_home=home, qdrant_url=None))
    store = ServerStore(QdrantClient(":memory:"), "bench", MEMORY_LAYOUT._replace(indexes={}))
    routed = RoutedStore(Partitions(store, store, "all", lambda _: store, "bench", apart=False))
    engine.collection.code = engine.collection.memories = routed
    engine.collection.records = Records(store)
    return Harness(home, engine)


def ratio(label: str, one: tuple[float, float], other: tuple[float, float]) -> None:
    print(f"{label}: {one[0] / other[0]:.2f} times by the clock, {one[1] / other[1]:.2f} by CPU time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[10_000, 100_000])
    parser.add_argument("--no-local", action="store_true", help="leave out qdrant-client's local mode")
    options = parser.parse_args()
    small, large = options.sizes
    found, stored = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        with Harness(Path(scratch, "embedded")) as harness:
            for start, size in ((0, small), (small, large)):
                print(f"growing to {size:,}: longest pause {grow(harness, start, size):.1f} s", flush=True)
                found[size] = searches(harness, f"search at {size:,}", _SEARCHES)
                stored[size] = writes(harness, f"write at {size:,}")
        ratio(f"search at {large:,} over {small:,}", found[large], found[small])
        ratio(f"write at {large:,} over {small:,}", stored[large], stored[small])
        if not options.no_local:
            with local_mode(Path(scratch, "local")) as harness:
                grow(harness, 0, small)
                local = searches(harness, f"local mode's search at {small:,}", _LOCAL_SEARCHES)
            ratio(f"local mode at {small:,} over ours at {large:,}", local, found[large])


if __name__ == "__main__":
    main()
