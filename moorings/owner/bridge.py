"""`moorings mcp`: a pipe between an editor and the owner, which carries on if the owner is restarted."""

import contextlib
import json
import re
import socket
import sys
import threading
from pathlib import Path
from typing import Any

from moorings.owner.address import existing_root
from moorings.owner.client import attach
from moorings.owner.connection import Connection
from moorings.owner.lines import TOO_LONG, Overlong, request_lines
from moorings_core.errors import MooringsError
from moorings_core.folders import is_project

_INVALID_REQUEST, _INTERNAL_ERROR = -32600, -32603
_INTERRUPTED = "Moorings was restarted during this call, which may or may not have taken effect. Try it again."
_DRAIN_SECONDS = 30
"""After the end of input, how long requests that were already sent may take."""
_ID = rb'"id"\s*:\s*(-?\d+|"[\w .:-]*")'
_ID_FIRST, _ID_LAST = rb"^\s*\{[^{]*?" + _ID, _ID + rb"[^{}]*\}\s*$"
"""A request's id comes before or after its parameters, depending on the client."""
_CAPABILITIES = (("params", "capabilities"), ("params", "_meta", "io.modelcontextprotocol/clientCapabilities"))
"""Where a client declares them: in `initialize`, and from 2026-07-28 on in each request."""


def run_bridge(root: str | None) -> None:
    bridge = _Bridge(existing_root(root), given=root is not None)
    for line in request_lines(sys.stdin.buffer):
        if isinstance(line, Overlong):
            bridge.refuse(line)
        elif line.strip():
            bridge.forward(line if line.endswith(b"\n") else line + b"\n")
    bridge.drain()


class _Bridge:
    def __init__(self, root: Path, *, given: bool) -> None:
        self._root = root
        self._guessed = not given and not (is_project(root) and (root / ".git").exists())
        self._editor_has_roots = False
        self._connection: Connection | None = None
        self._handshake: bytes | None = None
        """Only one that succeeded, to repeat to the next owner."""
        self._offered: dict[object, bytes] = {}
        """`initialize` requests that have no answer yet, by id."""
        self._initialized: list[bytes] = []
        self._pending: set[object] = set()
        self._changed = threading.Condition()
        self._output = threading.Lock()

    def forward(self, line: bytes) -> None:
        message = _parse(line)
        method, request_id = message.get("method"), _id(message)
        expects_reply = method is not None and request_id is not None
        self._editor_has_roots |= _offers_roots(message)
        while True:
            try:
                connection = self._connection or self._connect()
            except (MooringsError, OSError) as error:
                print(f"moorings: {error}", file=sys.stderr)
                if expects_reply:
                    self._fail(request_id, str(error))
                return
            with self._changed:
                if connection is not self._connection:
                    continue
                if expects_reply:
                    self._pending.add(request_id)
                elif method == "notifications/cancelled" and isinstance(message.get("params"), dict):
                    self._pending.discard(_id({"id": message["params"].get("requestId")}))
            if method == "initialize":
                self._offered[request_id] = line
            elif method == "notifications/initialized":
                self._initialized = [line]
            with contextlib.suppress(OSError):  # the reader sees the same failure, and answers for it
                connection.socket.sendall(line)
            return

    def refuse(self, line: Overlong) -> None:
        found = re.search(_ID_FIRST, line.head) or re.search(_ID_LAST, line.tail)
        self._fail(_id(_parse(b'{"id":%b}' % found[1])) if found else None, TOO_LONG, _INVALID_REQUEST)

    def drain(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._pending, _DRAIN_SECONDS)
            if self._connection:
                with contextlib.suppress(OSError):
                    self._connection.socket.shutdown(socket.SHUT_RDWR)
            self._changed.wait_for(lambda: self._connection is None, 1)

    def _connect(self) -> Connection:
        connection = attach(self._root, mode="mcp", index=not (self._guessed and self._editor_has_roots))
        if self._handshake:
            connection.socket.sendall(self._handshake)
            connection.lines.readline()  # the editor has had this reply from an earlier owner
            connection.socket.sendall(b"".join(self._initialized))
        self._connection = connection
        threading.Thread(target=self._relay, args=[connection], daemon=True).start()
        return connection

    def _relay(self, connection: Connection) -> None:
        with contextlib.suppress(OSError):
            for line in connection.lines:
                if line.endswith(b"\n"):
                    reply = _reply(line) if self._offered else {}  # before the editor can use this id again
                    if (offered := self._offered.pop(_id(reply), None)) and "result" in reply:
                        self._handshake = offered
                    self._write(line)
                    reply = reply or _reply(line)
                    with self._changed:
                        self._pending.discard(_id(reply))
                        self._changed.notify_all()
        with self._changed:
            lost, self._pending, self._connection = self._pending, set(), None
            for request_id in lost:
                self._fail(request_id, _INTERRUPTED)
            self._changed.notify_all()
        connection.close()

    def _fail(self, request_id: object, reason: str, code: int = _INTERNAL_ERROR) -> None:
        error = {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": reason}}
        self._write(json.dumps(error).encode() + b"\n")

    def _write(self, line: bytes) -> None:
        with self._output:
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()


def _parse(line: bytes) -> dict[str, Any]:
    """What cannot be read here is passed on all the same, for the owner to answer."""
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}


def _reply(line: bytes) -> dict[str, Any]:
    """Empty for a request of the owner's, whose id may be one that the editor is using too."""
    message = _parse(line)
    return {} if "method" in message else message


def _offers_roots(message: dict[str, Any]) -> bool:
    for keys in _CAPABILITIES:
        found: object = message
        for key in (*keys, "roots"):
            found = found.get(key) if isinstance(found, dict) else None
        if found is not None:
            return True
    return False


def _id(message: dict[str, Any]) -> object:
    found = message.get("id")
    return found if isinstance(found, str | int) else None
