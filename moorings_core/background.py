"""Background work, and how it keeps out of the way of requests."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psutil

from moorings_core.errors import MooringsError

log = logging.getLogger(__name__)

_LONGEST_YIELD_SECONDS = 0.2
"""Under a steady stream of requests, background work still gets a turn this often."""
_MOST_CORES = 4
"""So that a laptop stays quiet."""
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 1.0, 30.0


class Activity:
    """Counts the requests under way. Most of our work holds the GIL, so background threads pause for them."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._requests = 0
        self.last_request = 0.0
        """When one last began, by the monotonic clock."""
        self._local = threading.local()

    @contextmanager
    def request(self) -> Iterator[None]:
        outermost = not getattr(self._local, "inside", False)
        self.last_request = time.monotonic()
        self._count(outermost, inside=True)
        try:
            yield
        finally:
            self._count(-outermost, inside=not outermost)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Within a request that waits for background work, which must then not wait for it."""
        inside = getattr(self._local, "inside", False)
        self._count(-inside, inside=False)
        try:
            yield
        finally:
            self._count(inside, inside=inside)

    def give_way(self) -> None:
        if self._requests and not getattr(self._local, "inside", False):
            with self._changed:
                self._changed.wait_for(lambda: not self._requests, _LONGEST_YIELD_SECONDS)

    def _count(self, step: int, *, inside: bool) -> None:
        self._local.inside = inside
        with self._changed:
            self._requests += step
            if not self._requests:
                self._changed.notify_all()


class IdleCores:
    """How many cores some bulk work can use that neither other programs nor requests want."""

    def __init__(self) -> None:
        self._used: list[float] = []
        self._since = time.monotonic()

    @contextmanager
    def using(self) -> Iterator[None]:
        """Around the work, in each of its threads."""
        started = time.thread_time()
        yield
        self._used.append(time.thread_time() - started)

    def count(self) -> int:
        """Going by the time since the last call."""
        cores, now = os.cpu_count() or 1, time.monotonic()
        own = sum(self._used) / max(now - self._since, 0.001)
        self._used, self._since = [], now
        return max(1, min(round(cores * (1 - psutil.cpu_percent() / 100) + own), cores, _MOST_CORES))


class Job:
    """Runs `work` in a thread: at the start, when woken, and every `interval` seconds.

    `work` returns True if there is more to do at once. A failure is logged, kept in `error` for the status, and
    tried again with a growing pause.
    """

    def __init__(self, name: str, work: Callable[[], bool | None], interval: float) -> None:
        self.name = name
        self.error: str | None = None
        self._work = work
        self._interval = interval
        self._woken = threading.Event()
        self._progress = threading.Condition()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    @property
    def stopping(self) -> bool:
        return self._stopping.is_set()

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def wait_for(self, done: Callable[[], object], seconds: float) -> None:
        """Wait until it is `done` or the job fails. It is looked at after each round, and at `note_progress`."""
        with self._progress:
            self._progress.wait_for(lambda: done() or self.error, seconds)

    def note_progress(self) -> None:
        with self._progress:
            self._progress.notify_all()

    def stop(self, timeout: float = 5) -> None:
        self._stopping.set()
        self._woken.set()
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(timeout)

    def _run(self) -> None:
        retry = _FIRST_RETRY_SECONDS
        while not self.stopping:
            self._woken.clear()
            try:
                more = self._work()
            except Exception as error:
                if self.stopping:
                    return
                expected = isinstance(error, MooringsError)
                message = str(error) if expected else f"internal error: {error!r}"
                if message != self.error:
                    log.warning("%s failed: %s", self.name, message, exc_info=not expected)
                self.error = message
                self.note_progress()
                failed = time.monotonic()
                self._woken.wait(retry)
                self._stopping.wait(failed + _FIRST_RETRY_SECONDS - time.monotonic())
                retry = min(retry * 2, _LAST_RETRY_SECONDS)
            else:
                self.error, retry = None, _FIRST_RETRY_SECONDS
                self.note_progress()
                if not more and not self.stopping:
                    self._woken.wait(self._interval)
