"""`moorings serve`: the services on their ports, in the foreground."""

import asyncio
import contextlib
import logging
import signal
import socket
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import uvicorn
from sse_starlette.sse import AppStatus
from starlette.types import ASGIApp

from moorings.dashboard.app import dashboard_routes
from moorings.dashboard.signing_in import SignIn
from moorings.host.assembly import Host, Only
from moorings.host.gateway import gateway_routes
from moorings.host.logs import start_logging
from moorings.host.metrics import metrics_routes
from moorings.host.private_socket import PrivateSocket
from moorings.host.systemd import notify_systemd
from moorings.owner.address import Address
from moorings.owner.stopping import ownership
from moorings_core.background import Job
from moorings_core.collection import shared_choices
from moorings_core.errors import MooringsError, UnavailableError
from moorings_core.serving.authentication import Authenticator
from moorings_core.serving.guard import is_loopback
from moorings_core.serving.http import http_app
from moorings_core.settings import Settings

log = logging.getLogger(__name__)

_GRACE_SECONDS = 5
"""For requests under way at a SIGTERM."""
_STALLED_SECONDS = 10
"""An event loop that has not turned for this long answers nobody."""
_NEVER = 10**6


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Two servers share the process, so neither may take the signals."""
        yield


def serve(settings: Settings, roots: list[Path], only: Only) -> None:
    if not is_loopback(settings.moorings_host) and not settings.moorings_token:
        raise MooringsError(f"Listening on {settings.moorings_host} needs MOORINGS_TOKEN, as others can reach it.")
    if settings.moorings_url:
        raise MooringsError("MOORINGS_URL makes this machine a client of a team's services. Unset it to serve here.")
    start_logging(settings)
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    ports = {"memory": settings.moorings_memory_port, "indexer": settings.moorings_indexer_port}
    with contextlib.ExitStack() as stack:
        listeners = {
            name: stack.enter_context(_listen(settings, name, ports[name])) for name in ([only] if only else ports)
        }
        # Any number of single services may share a Qdrant server. Otherwise this process becomes the one owner.
        address = None if only and settings.qdrant_url else stack.enter_context(ownership(Address()))
        host = Host(settings, only)
        stack.callback(host.close)
        _set_up(host, roots, stack)
        host.start()
        if address:
            private = PrivateSocket(host, address, stopping, background=False)
            private.open()
            stack.callback(private.close)
        asyncio.run(_serve_http(host, listeners, stopping))
    log.info("Stopped")


def _listen(settings: Settings, name: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.moorings_host else socket.AF_INET
    try:
        listener = socket.create_server((settings.moorings_host, port), family=family, backlog=2048)
    except OSError as error:
        advice = f"Set MOORINGS_{name.upper()}_PORT, or end what is using it."
        raise MooringsError(f"Cannot listen on {settings.moorings_host}:{port}: {error.strerror}. {advice}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _set_up(host: Host, roots: list[Path], stack: contextlib.ExitStack) -> None:
    """A mistake ends the command. A Qdrant that is away is waited for, with /readyz failing meanwhile."""
    done = threading.Event()

    def set_up() -> None:
        if not done.is_set():
            host.engine.collection.configure(shared_choices(host.settings))
            for root in roots if host.index else ():
                assert host.index
                host.index.add_root(root, host.settings.moorings_repo)
            host.engine.embedder.model()
            log.info("Using the %s", host.engine.collection.description)
            done.set()

    try:
        set_up()
    except UnavailableError:
        job = Job("opening the collection", set_up, _NEVER)
        job.start()
        stack.callback(job.stop)


def service_apps(host: Host) -> dict[str, ASGIApp]:
    """The HTTP application of each service, by its name."""
    settings, door = host.settings, SignIn(Authenticator.of(host.settings, host.tokens))
    shared = [*metrics_routes(host), *gateway_routes(host), *dashboard_routes(host.tools, settings, door)]
    apps = {}
    for name, services in host.services.items():
        routes = [*(route for service in services for route in service.routes()), *shared]
        apps[name] = http_app(f"moorings-{name}", host.toolboxes[name], settings, host.check, routes, host.tokens)
    return apps


async def _serve_http(host: Host, listeners: dict[str, socket.socket], stopping: threading.Event) -> None:
    servers, tasks, apps = [], [], service_apps(host)
    for name, listener in listeners.items():
        app = apps[name]
        config = uvicorn.Config(
            app, log_config=None, access_log=False, timeout_graceful_shutdown=_GRACE_SECONDS, timeout_keep_alive=75
        )
        servers.append(_Server(config))
        tasks.append(asyncio.create_task(servers[-1].serve([listener])))
        log.info("The %s service is at http://%s:%d (/mcp, /sse and /ui)", name, *listener.getsockname()[:2])
    beat = time.monotonic()
    notify_systemd(stopping, lambda: time.monotonic() - beat < _STALLED_SECONDS)
    while not stopping.is_set() and not any(task.done() for task in tasks):
        await asyncio.sleep(0.1)
        beat = time.monotonic()
    AppStatus.should_exit = True  # ends the SSE streams, which would otherwise use up the grace period
    for server in servers:
        server.should_exit = True
    await asyncio.gather(*tasks)
