"""Reading files and having them parsed: on every core, with a bounded amount of work in flight."""

import os
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from indexer.indexing.file_source import FileSource
from indexer.indexing.points import IndexTarget, content_hash, file_points
from indexer.parsing.worker import ParseJob
from indexer.parsing.workers import WORKERS, Unreadable
from moorings_core.languages import size_limit
from moorings_core.store.base import Point

_BATCH_BYTES, _BATCH_FILES = 48 * 1024, 32
"""A batch is written in one step, which a search may have to wait for."""
_FURTHER_WORKER_BYTES = 2 * 1024 * 1024
"""For less than this, starting a process and compiling the grammars' queries in it costs more than it saves."""
_MOST_WORKERS = 6
"""More would only wait for the one thread that writes."""


class ReadTask(NamedTuple):
    """A file to read."""

    path: str
    stamp: str
    known_hash: str


class ReadResult(NamedTuple):
    """What came of reading a file. With no points, no reason and no error, the content is as it was."""

    task: ReadTask
    points: list[Point] = []
    """The file's own point comes last."""
    skipped: str = ""
    error: str = ""


def read_all(source: FileSource, target: IndexTarget, tasks: list[ReadTask]) -> Generator[list[ReadResult]]:
    workers = min(os.cpu_count() or 1, _MOST_WORKERS, 1 + sum(map(_size, tasks)) // _FURTHER_WORKER_BYTES)
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[list[ReadResult]]] = deque()
    try:
        with WORKERS.keeping(workers):
            for batch in _batches(tasks):
                pending.append(pool.submit(read_batch, source, target, batch))
                if len(pending) > 3 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def read_batch(source: FileSource, target: IndexTarget, tasks: list[ReadTask]) -> list[ReadResult]:
    read = {task: _read(source, task) for task in tasks}
    changed = {task: data for task, data in read.items() if isinstance(data, bytes)}
    jobs = [ParseJob(partial(file_points, target, task.stamp), task.path, data) for task, data in changed.items()]
    outcomes = [each for each in read.values() if isinstance(each, ReadResult)]
    for task, result in zip(changed, WORKERS.run(jobs), strict=True):
        if isinstance(result, Unreadable):
            outcomes.append(ReadResult(task, skipped=result.fault))
        else:
            outcomes.append(ReadResult(task, result, "" if result else "binary"))
    return outcomes


def _read(source: FileSource, task: ReadTask) -> ReadResult | bytes:
    """The file's content, if that has to be parsed."""
    try:
        data = source.read(task.path, size_limit(task.path) + 1)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return ReadResult(task, skipped="gone")
    except OSError as error:
        return ReadResult(task, error=error.strerror or str(error))
    if content_hash(data) == task.known_hash:
        return ReadResult(task)
    return ReadResult(task, skipped="it grew past the size limit") if len(data) > size_limit(task.path) else data


def _size(task: ReadTask) -> int:
    return int(task.stamp.partition(" ")[0])


def _batches(tasks: list[ReadTask]) -> Iterator[list[ReadTask]]:
    batch: list[ReadTask] = []
    size = 0
    for task in tasks:
        if batch and (size + _size(task) > _BATCH_BYTES or len(batch) == _BATCH_FILES):
            yield batch
            batch, size = [], 0
        batch.append(task)
        size += _size(task)
    if batch:
        yield batch
