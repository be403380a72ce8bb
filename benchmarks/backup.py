"""Time and memory of backing up and restoring the embedded store, at two sizes.

python benchmarks/backup.py [--sizes 10000 100000]

Each step runs in a process of its own. Memory is the peak growth of what that process has allocated, without the
store's mapped files, which the system can drop. No dense vectors are made: a restore leaves those to the background.
"""

import argparse
import multiprocessing
import random
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import psutil

from memory_server.backup.coverage import BackupCoverage
from memory_server.backup.operations import back_up, restore
from memory_server.backup.reading import open_backup
from memory_server.memories import Memories
from memory_server.model.memory import DEFAULT_METADATA, Link, Memory
from memory_server.storage.repository import pages, version_record
from moorings_core import clock, schema
from moorings_core.engine import Engine
from moorings_core.settings import Settings

WORDS = [f"word{number}" for number in range(5_000)]


def fill(memories: Memories, file: Path, size: int) -> None:
    """Memories of 25 words. Every fifth has a link and an earlier version."""
    choose = random.Random(0)
    for page in pages(range(size)):
        now = clock.now()
        metadata = {"kind": "memory", "repo": "*", **DEFAULT_METADATA, "created_at": now, "updated_at": now}
        made = [Memory(schema.point_id(str(at)), " ".join(choose.choices(WORDS, k=25)), metadata) for at in page]
        memories.repository.merge_records(map(version_record, made[::5]))
        made[::5] = [
            replace(each, links=[Link(made[-1].id, "related_to", 1.0)]).following(each, "") for each in made[::5]
        ]
        memories.repository.put(made)


def write(memories: Memories, file: Path, size: int) -> None:
    assert back_up(memories, file, BackupCoverage())["memories"] == size


def check(memories: Memories, file: Path, size: int) -> None:
    with open_backup(file) as backup:
        assert backup.summary()["memories"] == size


def read(memories: Memories, file: Path, size: int) -> None:
    with open_backup(file) as backup:
        restore(memories, backup)
    assert memories.repository.count() == size


def measure(step: Callable[[Memories, Path, int], None], home: Path, file: Path, size: int) -> str:
    def allocated() -> int:
        used = psutil.Process().memory_info()
        return int(used.rss - getattr(used, "shared", 0))

    def watch() -> None:
        while not done.wait(0.05):
            samples.append(allocated())

    with closing(Engine(Settings(moorings_home=home, qdrant_url=None))) as engine:
        engine.collection.open()
        samples, done = [allocated()], threading.Event()
        threading.Thread(target=watch).start()
        started, processor = time.perf_counter(), time.process_time()
        try:
            step(Memories(engine), file, size)
        finally:
            done.set()
        seconds, processor = time.perf_counter() - started, time.process_time() - processor
    return f"{seconds:6.1f} s, {processor:6.1f} s of CPU, +{(max(samples) - samples[0]) >> 20} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    steps = [
        ("fill", fill, "source"),
        ("back up", write, "source"),
        ("inspect", check, "target"),
        ("restore", read, "target"),
        ("restore again", read, "target"),
    ]
    for size in parser.parse_args().sizes:
        spawn = multiprocessing.get_context("spawn")
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
            file = Path(folder, "memories.json")
            for name, step, home in steps:
                result = pool.submit(measure, step, Path(folder, home), file, size).result()
                print(f"{size:>7,} {name:<14}{result}", flush=True)
            print(f"{size:>7,} file          {file.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
