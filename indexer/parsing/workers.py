"""The worker processes in which grammars run. One that hangs, crashes or grows too large is replaced."""

import atexit
import logging
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import psutil

from indexer.parsing.worker import FINISHED, STARTED, ParseJob
from moorings_core.errors import UnavailableError

log = logging.getLogger(__name__)

_MOST_BYTES, _KEPT_BYTES = 1024 << 20, 256 << 20
"""The resident memory at which a worker is killed, and above which it is not used again."""
_WATCH_SECONDS = 0.05
_WAITING_SECONDS, _WAITING_FACTOR = 20, 10
"""A worker that uses no processor time, or has no timer, is given this and so many times its job's limit."""
_CRASHED, _TOO_SLOW, _TOO_LARGE = "the parser crashed", "the parser did not finish", "the parser ran out of memory"


class Unreadable(NamedTuple):
    """The result for a file that brought a worker down even without its grammar."""

    fault: str


class _WorkerLostError(Exception):
    def __init__(self, started: int, fault: str) -> None:
        self.started = started
        self.fault = fault


class _Worker:
    def __init__(self) -> None:
        self.process = psutil.Popen(
            [sys.executable, "-P", "-m", "indexer.parsing.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._started = 0
        self._fault = ""

    def run(self, jobs: list[ParseJob]) -> list[Any]:
        self._started, done = 0, threading.Event()
        threading.Thread(target=self._watch, args=[jobs, done], daemon=True).start()
        try:
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                self.process.stdin.write(pickle.dumps(jobs))
                self.process.stdin.flush()
                while (mark := self.process.stdout.read(1)) == STARTED:
                    self._started += 1
                if mark == FINISHED:
                    results: list[Any] = pickle.load(self.process.stdout)
                    return results
        finally:
            done.set()
        timed_out = -self.close() == getattr(signal, "SIGPROF", None)
        raise _WorkerLostError(self._started, self._fault or (_TOO_SLOW if timed_out else _CRASHED))

    def resident_bytes(self) -> int:
        try:
            return int(self.process.memory_info().rss)
        except psutil.NoSuchProcess:
            return 0

    def close(self) -> int:
        """Returns its exit status."""
        with suppress(psutil.NoSuchProcess):
            self.process.kill()
        for pipe in (self.process.stdin, self.process.stdout):
            with suppress(OSError):
                pipe.close()
        return int(self.process.wait() or 0)

    def _watch(self, jobs: list[ParseJob], done: threading.Event) -> None:
        at, waited = 0, 0.0
        while not done.wait(_WATCH_SECONDS):
            at, waited = self._started, waited + _WATCH_SECONDS if at == self._started else 0.0
            is_late = waited > _WAITING_SECONDS + _WAITING_FACTOR * jobs[max(at - 1, 0)].seconds
            if is_late or self.resident_bytes() > _MOST_BYTES:
                self._fault = _TOO_SLOW if is_late else _TOO_LARGE
                with suppress(psutil.NoSuchProcess):
                    self.process.kill()
                return


class Workers:
    """The pool of parser processes. It keeps one, so that an edit finds its grammar loaded."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._kept = 1
        atexit.register(self._trim, 0)

    def warm_up(self) -> None:
        with self._lock:
            self._idle = self._idle or [_Worker()]

    @contextmanager
    def keeping(self, count: int) -> Iterator[None]:
        """Keep so many more for the length of a run."""
        with self._lock:
            self._kept += count
        try:
            yield
        finally:
            with self._lock:
                self._kept -= count
            self._trim(self._kept)

    def run(self, jobs: list[ParseJob]) -> list[Any]:
        """Their results. A job that loses its worker is run again with a `fault`, and after that is Unreadable."""
        left, results, crashed = dict(enumerate(jobs)), dict[int, Any](), set[int | None]()
        while left:
            try:
                return [value for _, value in sorted((results | self._run(left)).items())]
            except _WorkerLostError as lost:
                at = list(left)[lost.started - 1] if lost.started else None
                if lost.fault == _CRASHED and at not in crashed:  # something else may have killed it
                    crashed.add(at)
                    continue
                if at is None:
                    raise UnavailableError("No process could be started to parse files. The log has details.") from None
                log.warning("%s: %s", left[at].path, lost.fault)
                if left[at].fault:
                    results[at] = Unreadable(left.pop(at).fault)
                else:
                    left[at] = left[at]._replace(fault=lost.fault)
        return [value for _, value in sorted(results.items())]

    def _run(self, jobs: dict[int, ParseJob]) -> dict[int, Any]:
        with self._lock:
            worker = self._idle.pop() if self._idle else _Worker()
        results = worker.run(list(jobs.values()))
        if worker.resident_bytes() > _KEPT_BYTES:
            worker.close()
        else:
            with self._lock:
                self._idle.append(worker)
            self._trim(self._kept)
        return dict(zip(jobs, results, strict=True))

    def _trim(self, count: int) -> None:
        with self._lock:
            cut = max(len(self._idle) - count, 0)
            surplus, self._idle = self._idle[:cut], self._idle[cut:]
        for worker in surplus:
            worker.close()


WORKERS = Workers()
"""They hold no state, so all the indexes of a process share them."""
