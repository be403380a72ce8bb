"""Ending a store's owner, and taking its place."""

import contextlib
import time
from collections.abc import Iterator

import psutil
from filelock import FileLock, Timeout

from moorings.owner.address import Address, Announcement
from moorings.owner.connection import Connection
from moorings_core.errors import MooringsError, UnavailableError

_ANSWER_SECONDS, _CLOSING_SECONDS, _KILLED_SECONDS = 5.0, 30.0, 10.0
"""For an owner to answer, to close a large store, and to be gone once it is killed."""
_TAKEOVER_ATTEMPTS = 120


def stop_owner() -> Announcement | None:
    """Ask the owner to end, and kill one that does not: nothing acknowledged is lost. None if there was none."""
    address = Address()
    if (announcement := address.read()) is None:
        return None
    process, patience = _process(address, announcement), _CLOSING_SECONDS
    try:
        Connection(announcement, "stop", None, False, _ANSWER_SECONDS).close()
    except OSError:
        if process is None or _has_let_go(address, announcement, 0):
            return None
        patience = 0
    if not _has_let_go(address, announcement, patience):
        with contextlib.suppress(psutil.NoSuchProcess):
            for each in [process, *process.children(recursive=True)] if process else ():
                each.kill()
        if not _has_let_go(address, announcement, _KILLED_SECONDS):
            raise UnavailableError(f"The owner process {announcement.pid} did not stop.")
    return announcement


@contextlib.contextmanager
def ownership(address: Address) -> Iterator[Address]:
    """Hold the store in the foreground, in place of any background owner."""
    try:
        address.prepare()
    except OSError as error:
        raise address.unusable(error) from error
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(FileLock(address.takeover_lock, timeout=2))
        except Timeout:
            raise MooringsError(
                "Another `moorings serve` owns this store. To run the services apart, give them a QDRANT_URL."
            ) from None
        for _ in range(_TAKEOVER_ATTEMPTS):
            stop_owner()
            with contextlib.suppress(Timeout):  # a background owner that is still starting
                stack.enter_context(FileLock(address.lock, timeout=0.5))
                break
        else:
            raise MooringsError(f"The background owner does not let go of the store. See {address.log}.")
        yield address


def _process(address: Address, announcement: Announcement) -> psutil.Process | None:
    """None unless it has the lock's file open: another process may have its id by now."""
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(announcement.pid)
        if any(file.path == str(address.lock) for file in process.open_files()):
            return process
    return None


def _has_let_go(address: Address, announcement: Announcement, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while True:
        try:
            with FileLock(address.lock, timeout=0.1):
                return True
        except Timeout:
            if address.read() not in (None, announcement):
                return True
        if time.monotonic() >= deadline:
            return False
