"""Attaching to the owner, and starting one in the background if there is none."""

import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from moorings.owner.address import Address, Announcement, secrets_set
from moorings.owner.connection import Connection, Mode
from moorings_core import __version__
from moorings_core.errors import MooringsError, UnavailableError

if TYPE_CHECKING:
    import subprocess

_START_SECONDS = 120.0
_RESPAWN_SECONDS = 1.0
_LOG_BYTES = 5 * 1024 * 1024


def running_owner(mode: Mode = "calls", root: Path | None = None, *, index: bool = False) -> Connection | None:
    announcement = Address().read()
    try:
        return Connection(announcement, mode, root, index) if announcement else None
    except OSError:
        return None


def attach(root: Path | None = None, *, mode: Mode = "calls", index: bool = True) -> Connection:
    """Connect to the owner. With `index`, the root is indexed and watched from now on."""
    address, deadline = Address(), time.monotonic() + _START_SECONDS
    child, started, logged = None, 0.0, 0
    while time.monotonic() < deadline:
        found = address.read()
        if found and found.background and _is_outdone(found):
            from moorings.owner.stopping import stop_owner

            stop_owner()
        if connection := running_owner(mode, root, index=index):
            return connection
        if child and child.poll():
            said = address.log.read_bytes()[logged:].decode(errors="replace").strip().rpartition("\n")[2]
            raise MooringsError(said or f"The owner process ended with status {child.returncode}. See {address.log}.")
        # A child that ends well has found the lock taken: by a rival that is starting, or by an owner that is leaving.
        if child is None or (child.poll() == 0 and time.monotonic() - started > _RESPAWN_SECONDS):
            (child, logged), started = start_owner(address), time.monotonic()
        time.sleep(0.01)
    raise UnavailableError(f"No owner process answered within {_START_SECONDS:g} s. See {address.log}.")


def start_owner(address: Address) -> "tuple[subprocess.Popen[bytes], int]":
    """The process, and where in the log its output begins."""
    import subprocess
    import threading

    try:
        address.prepare()
        if address.log.exists() and address.log.stat().st_size > _LOG_BYTES:
            address.log.replace(address.log.with_suffix(".old.log"))
        with address.log.open("ab") as log:
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", "moorings.host"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=address.home,
                env=os.environ | {"MOORINGS_HOME": str(address.home)},
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
            threading.Thread(target=child.wait, name="reaping the owner", daemon=True).start()
            return child, log.tell()
    except OSError as error:
        raise address.unusable(error) from error


def _is_outdone(owner: Announcement) -> bool:
    """Whether an owner that this client started would be newer, or have keys that this one lacks."""
    theirs, ours = _numbers(owner.version), _numbers(__version__)
    return theirs < ours or (theirs == ours and set(owner.secrets) < set(secrets_set()))


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdigit()]
