"""The dashboard of one user's own store: a loopback port that the owner opens when `moorings ui` first asks."""

import secrets
import socket
import threading
from collections.abc import Callable

import uvicorn
from starlette.applications import Starlette
from starlette.types import Receive, Scope, Send

from moorings.dashboard.app import dashboard_routes
from moorings.dashboard.signing_in import SignIn
from moorings_core.repos.scope import Principal
from moorings_core.serving.authentication import Authenticator
from moorings_core.serving.guard import Guard
from moorings_core.serving.sessions import SIGN_IN
from moorings_core.serving.tools import Reply, Tools
from moorings_core.settings import Settings

_HOST = "127.0.0.1"


class LocalDashboard:
    """The owner's dashboard, until the process ends. `used` is called at each request that is let in."""

    def __init__(self, tools: Tools, settings: Settings, used: Callable[[], None]) -> None:
        self._secret = secrets.token_urlsafe(24)
        authenticator = Authenticator(self._secret, holder=Principal())
        self._door = SignIn(authenticator, by_link=True)
        pages = Starlette(routes=dashboard_routes(tools, settings, self._door))

        async def noting(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["path"] != SIGN_IN:
                used()
            await pages(scope, receive, send)

        own = {"moorings_host": _HOST, "moorings_allowed_hosts": ""}
        app = Guard(noting, settings.model_copy(update=own), authenticator)
        listener = socket.create_server((_HOST, 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._address = f"http://{_HOST}:{listener.getsockname()[1]}"
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, lifespan="off"))
        threading.Thread(target=server.run, args=[[listener]], name="dashboard", daemon=True).start()

    def login(self) -> Reply:
        """A browser's command line can be read by other users, so the key that goes there works only once."""
        return {"address": self._address, "key": self._secret, "ticket": self._door.ticket()}
