"""A client's connection to the owner."""

import json
import socket
from pathlib import Path
from typing import Any, Literal, Self

from moorings.owner.address import Address, Announcement, setting
from moorings_core.errors import MooringsError, UnavailableError

Mode = Literal["calls", "mcp", "ui", "stop"]
"""After the greeting: a line of JSON for each tool call and each reply; MCP as over stdio; or nothing."""

_CLIENT_SETTINGS = (
    "MOORINGS_REPO",
    "MOORINGS_AUTHOR",
    "MOORINGS_TOOL_TIER",
    "EMBEDDING_MODEL",
    "INDEX_MICRO_CHUNKS",
    "MAX_MICRO_CHUNKS_PER_FILE",
)
_GREETING_SECONDS = 60.0


class Connection:
    """A client's connection to the owner."""

    def __init__(
        self,
        announcement: Announcement,
        mode: Mode,
        root: Path | None,
        index: bool,
        patience: float = _GREETING_SECONDS,
    ) -> None:
        """Raises OSError if the announced owner is not there."""
        self.announcement = announcement
        self.socket = socket.create_connection(("127.0.0.1", announcement.port), patience)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.lines = self.socket.makefile("rb")
        try:
            self._send({"secret": announcement.client_secret})
            if self.lines.readline(200).strip() != announcement.owner_secret.encode():
                raise ConnectionError("Another program has the owner's port.")
            chosen = {name.lower(): value for name in _CLIENT_SETTINGS if (value := setting(name))}
            self._send({"mode": mode, "root": root and str(root), "index": index, "settings": chosen})
            self.add_root = self._receive()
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
