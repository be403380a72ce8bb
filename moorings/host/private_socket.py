"""The owner's side of the connections from editors and commands: a loopback port, and a secret in a private file."""

import hmac
import logging
import os
import secrets
import socket
import socketserver
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import orjson

from moorings.owner.address import Address, Announcement, secrets_set
from moorings.owner.lines import TOO_LONG, Overlong, request_lines
from moorings_core import __version__, defaults
from moorings_core.collection import SHARED_SETTINGS
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Caller
from moorings_core.serving.tools import Reply, Tools
from moorings_core.settings import load_settings
from moorings_core.text import without_lone_surrogates

if TYPE_CHECKING:
    from moorings.dashboard.local import LocalDashboard

log = logging.getLogger(__name__)

_GREETING_SECONDS = 10
_GREETING_BYTES = 64 * 1024


class Hosted(Protocol):
    """What the private socket serves: the services, or a proxy to a team's."""

    tools: Tools

    def start(self) -> None: ...

    def add_root(self, caller: Caller) -> None: ...

    def close(self) -> None: ...


class PrivateSocket(socketserver.ThreadingTCPServer):
    """The owner's loopback server for editors and commands."""

    daemon_threads = True
    block_on_close = False
    request_queue_size = 128

    def __init__(self, host: Hosted, address: Address, stopping: threading.Event, *, background: bool) -> None:
        super().__init__(("127.0.0.1", 0), _Client)
        self.host = host
        self.stopping = stopping
        self.first_client_served = threading.Event()
        """Set once the first client no longer waits for its handshake."""
        ours, port = (secrets.token_hex(16), secrets.token_hex(16)), self.server_address[1]
        self.announcement = Announcement(os.getpid(), port, *ours, __version__, background, secrets_set())
        self._address = address
        self._clients: set[socket.socket] = set()
        self._last_seen = time.monotonic()
        self._starting = threading.Lock()
        self._dashboard: LocalDashboard | None = None

    @property
    def idle_seconds(self) -> float:
        return 0 if self._clients else time.monotonic() - self._last_seen

    def dashboard_login(self) -> Reply:
        """The way into the dashboard, which is started at the first call. An open page counts as a client."""
        from moorings.dashboard.local import LocalDashboard

        with self._starting:
            self._dashboard = self._dashboard or LocalDashboard(self.host.tools, load_settings(), self._seen)
        return self._dashboard.login()

    def _seen(self) -> None:
        self._last_seen = time.monotonic()

    def open(self) -> None:
        threading.Thread(target=self.serve_forever, args=[0.2], name="private socket", daemon=True).start()
        self._address.announce(self.announcement)

    def close(self) -> None:
        self._address.withdraw()
        self.shutdown()
        self.server_close()
        for client in list(self._clients):
            self.shutdown_request(client)

    def finish_request(self, request: Any, client_address: Any) -> None:
        self._clients.add(request)
        try:
            super().finish_request(request, client_address)
        except (OSError, orjson.JSONDecodeError) as error:
            log.debug("A client left, or was none of ours: %s", error)
        finally:
            self._seen()
            self._clients.discard(request)


class _Client(socketserver.StreamRequestHandler):
    server: PrivateSocket
    disable_nagle_algorithm = True
    timeout = _GREETING_SECONDS

    def handle(self) -> None:
        owner = self.server
        proof = orjson.loads(self.rfile.readline(_GREETING_BYTES))
        secret = str(proof.get("secret") if isinstance(proof, dict) else "")
        if (
            not hmac.compare_digest(secret.encode(), owner.announcement.client_secret.encode())
            or owner.stopping.is_set()
        ):
            return
        self.wfile.write(owner.announcement.owner_secret.encode() + b"\n")
        greeting = orjson.loads(self.rfile.readline(_GREETING_BYTES))
        self.connection.settimeout(None)
        if greeting["mode"] == "stop":
            self._send(reply={})
            owner.stopping.set()
            return
        if greeting["mode"] == "ui":
            self._send(reply=owner.dashboard_login())
            return
        try:
            caller = _caller(greeting)
        except MooringsError as error:
            self._send(error=str(error))
            return
        if greeting["mode"] == "mcp":
            from moorings.host.editor_roots import EditorRoots
            from moorings.host.socket_mcp import serve_mcp

            self._send(reply={})
            adding = threading.Thread(target=self._add_root, args=[caller, greeting["index"]], daemon=True)
            # The bridge holds back the indexing of a folder if the editor can name a better one.
            roots = None if greeting["index"] else EditorRoots(caller, lambda found: self._add_root(found, True))
            serve_mcp(self.connection, owner.host.tools, caller, roots, after_handshake=adding.start)
        else:
            self._add_root(caller, greeting["index"])
            self._send(reply={})
            self._answer_calls(caller)

    def _add_root(self, caller: Caller, index: bool) -> None:
        self.server.first_client_served.set()
        try:
            if index:
                self.server.host.add_root(caller)
        except MooringsError as error:  # the first tool call tries again, and tells the user
            log.warning("%s was not added: %s", caller.root, error)

    def _answer_calls(self, caller: Caller) -> None:
        for line in request_lines(self.rfile):
            try:
                if isinstance(line, Overlong):
                    raise MooringsError(TOO_LONG)
                request = orjson.loads(without_lone_surrogates(line))
                self._send(reply=self.server.host.tools.call(request["tool"], request["arguments"], caller))
            except orjson.JSONDecodeError as error:
                self._send(error=f"The arguments are not valid Unicode or JSON: {error}")
            except MooringsError as error:
                self._send(error=str(error))

    def _send(self, **message: Reply | str) -> None:
        self.wfile.write(orjson.dumps(message) + b"\n")


def _caller(greeting: dict[str, Any]) -> Caller:
    """The root, the tier and the repo's name are the client's, whatever the owner's own environment says."""
    chosen = {"moorings_repo": None, "moorings_tool_tier": defaults.TOOL_TIER, **greeting["settings"]}
    settings = load_settings(**chosen) if greeting["settings"] else None
    return Caller(
        root=Path(greeting["root"]) if greeting["root"] else None,
        repo=settings.moorings_repo if settings else None,
        tier=settings.moorings_tool_tier if settings else defaults.TOOL_TIER,
        author=settings.moorings_author if settings else None,
        local=greeting["mode"] == "calls",
        choices={name: getattr(settings, name) for name in SHARED_SETTINGS if name in chosen},
    )
