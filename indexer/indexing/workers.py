"""Parsing on every core, with a bounded amount of work in flight."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ProcessPoolExecutor

from indexer.indexing.points import Outcome, Target, Task, read_batch

_BATCH_BYTES, _BATCH_FILES = 96 * 1024, 32
"""A batch is written in one step, which a search may have to wait for."""
_FIRST_WORKER_BYTES, _FURTHER_WORKER_BYTES = 256 * 1024, 2 * 1024 * 1024
"""For less than this, starting a process and compiling the grammars' queries in it costs more than it saves."""
_MOST_WORKERS = 6
"""More would only wait for the one thread that writes."""
_NICENESS = 5
_OBJECTS_PER_COLLECTION = 200_000
"""Parsing makes very many objects and hardly any cycles."""


def read_all(target: Target, tasks: list[Task]) -> Generator[list[Outcome]]:
    size = sum(map(_size, tasks))
    if size < _FIRST_WORKER_BYTES:
        for batch in _batches(tasks):
            yield read_batch(target, batch)
        return
    workers = min(os.cpu_count() or 1, _MOST_WORKERS, 1 + size // _FURTHER_WORKER_BYTES)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker)
    pending: deque[Future[list[Outcome]]] = deque()
    try:
        for batch in _batches(tasks):
            pending.append(pool.submit(read_batch, target, batch))
            if len(pending) > 3 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _size(task: Task) -> int:
    return int(task.stamp.partition(" ")[0])


def _batches(tasks: list[Task]) -> Iterator[list[Task]]:
    batch: list[Task] = []
    size = 0
    for task in tasks:
        if batch and (size + _size(task) > _BATCH_BYTES or len(batch) == _BATCH_FILES):
            yield batch
            batch, size = [], 0
        batch.append(task)
        size += _size(task)
    if batch:
        yield batch


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's workers would otherwise outlive a parent that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
