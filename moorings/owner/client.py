"""Attaching to the owner, and starting one in the background if there is none."""

import json
import os
import socket
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from moorings.owner.address import Address, Announcement, setting
from moorings_core import __version__
from moorings_core.errors import MooringsError, UnavailableError

if TYPE_CHECKING:
    import subprocess

Mode = Literal["calls", "mcp", "ui", "stop"]
"""After the greeting: a line of JSON for each tool call and each reply; MCP as over stdio; or nothing."""

_CLIENT_SETTINGS = (
    "MOORINGS_REPO",
    "MOORINGS_TOOL_TIER",
    "EMBEDDING_MODEL",
    "INDEX_MICRO_CHUNKS",
    "MAX_MICRO_CHUNKS_PER_FILE",
)
_START_SECONDS = 120.0
_GREETING_SECONDS = 60.0
_RESPAWN_SECONDS = 1.0
_LOG_BYTES = 5 * 1024 * 1024


class Connection:
    def __init__(self, announcement: Announcement, mode: Mode, root: Path | None, index: bool) -> None:
        """Raises OSError if the announced owner is not there."""
        self.announcement = announcement
        self.socket = socket.create_connection(("127.0.0.1", announcement.port), _GREETING_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.lines = self.socket.makefile("rb")
        try:
            self._send({"secret": announcement.client_secret})
            if self.lines.readline(200).strip() != announcement.owner_secret.encode():
                raise ConnectionError("Another program has the owner's port.")
            chosen = {name.lower(): value for name in _CLIENT_SETTINGS if (value := setting(name))}
            self._send({"mode": mode, "root": root and str(root), "index": index, "settings": chosen})
            self.welcome = self._receive()
            """In the mode `ui`, the way into the dashboard."""
        except BaseException:
            self.close()
            raise
        self.socket.settimeout(None)

    def call(self, tool: str, /, **arguments: Any) -> dict[str, Any]:
        try:
            self._send({"tool": tool, "arguments": arguments})
            return self._receive()
        except OSError as error:
            raise UnavailableError(f"The connection to the owner process was lost. See {Address().log}.") from error

    def close(self) -> None:
        self.lines.close()
        self.socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, message: dict[str, Any]) -> None:
        self.socket.sendall(json.dumps(message, default=str).encode() + b"\n")

    def _receive(self) -> dict[str, Any]:
        line = self.lines.readline()
        if not line.endswith(b"\n"):
            raise ConnectionError("The owner closed the connection.")
        message = json.loads(line)
        if "error" in message:
            raise MooringsError(message["error"])
        reply: dict[str, Any] = message["reply"]
        return reply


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
        if found and found.background and _numbers(found.version) < _numbers(__version__):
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


def stop_owner() -> Announcement | None:
    """Ask the owner to end, and wait until it has let go of the store. None if there was none."""
    connection = running_owner("stop")
    if connection is None:
        return None
    from filelock import FileLock, Timeout

    connection.close()
    address, deadline = Address(), time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        try:
            with FileLock(address.lock, timeout=0.1):
                return connection.announcement
        except Timeout:
            if (successor := address.read()) and successor != connection.announcement:
                return connection.announcement
    raise UnavailableError(f"The owner process {connection.announcement.pid} did not stop.")


def start_owner(address: Address) -> "tuple[subprocess.Popen[bytes], int]":
    """The process, and where in the log its output begins."""
    import subprocess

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
            return child, log.tell()
    except OSError as error:
        raise address.unusable(error) from error


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdigit()]
