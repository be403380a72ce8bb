"""Who may talk to an HTTP port. It stands before every route, since the SDK's checks cover only its own."""

import ipaddress
import logging
from urllib.parse import urlencode

import anyio
from anyio.to_thread import run_sync
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Principal
from moorings_core.serving.authentication import PRINCIPAL, Authenticator
from moorings_core.serving.sessions import SIGN_IN, STATIC, UI
from moorings_core.serving.tokens import TOKEN_PREFIX
from moorings_core.settings import Settings

log = logging.getLogger(__name__)

_RECHECK_SECONDS = 1.0
_OPEN_PATHS = ("/healthz", "/readyz")
_LOOPBACK_NAMES = {"localhost", "127.0.0.1", "[::1]"}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """Refuses HTTP requests with a wrong host, origin or token, and tells the routes who sent the others."""

    def __init__(self, app: ASGIApp, settings: Settings, authenticator: Authenticator) -> None:
        self._app = app
        self._authenticator = authenticator
        named = {_name(each.strip()) for each in settings.moorings_allowed_hosts.split(",")} - {""}
        self._hosts = _LOOPBACK_NAMES | named | {settings.moorings_host.lower()}
        # Beyond loopback a token is required, and a page that rebinds a name to this address does not have it.
        self._any_host = not named and authenticator.secret is not None and not is_loopback(settings.moorings_host)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        guarded = scope["type"] != "lifespan" and scope["path"] not in _OPEN_PATHS
        verdict = await self._judge(HTTPConnection(scope)) if guarded else None
        if isinstance(verdict, Response):
            await verdict(scope, receive, send)
        elif verdict is None:
            await self._app(scope, receive, send)
        else:
            streams = (verdict.named or _is_page(scope["path"])) and scope.get("method") == "GET"
            await (self._while_valid if streams else self._app)({**scope, PRINCIPAL: verdict}, receive, send)

    async def _judge(self, request: HTTPConnection) -> Principal | Response | None:
        """Who is let in, or the refusal. None for a page that is shown to anyone."""
        headers, path = request.headers, request.scope["path"]
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        reads = request.scope.get("method") in ("GET", "HEAD")
        if not self._any_host and _name(host) not in self._hosts:
            return JSONResponse({"error": "This Host is not allowed. Add it to MOORINGS_ALLOWED_HOSTS."}, 421)
        foreign = not reads and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign or (origin is not None and origin.lower().partition("://")[2] != host):
            return JSONResponse({"error": "Requests from other web pages are refused."}, 403)
        if path == SIGN_IN or path.startswith(STATIC):
            return None
        scheme, _, given = headers.get("authorization", "").partition(" ")
        given = given.strip() if scheme.lower() == "bearer" else ""
        by_secret = self._authenticator.by_secret
        try:
            # Only a named token is looked up. The others must not wait for a thread while the store is away.
            if principal := await run_sync(by_secret, given) if given.startswith(TOKEN_PREFIX) else by_secret(given):
                return principal
            if _is_page(path):
                return await run_sync(self._by_cookie, request, reads)
        except MooringsError as error:
            log.warning("A token could not be checked: %s", error)
            return JSONResponse({"error": "Tokens cannot be checked while the store is away. Try again."}, 503)
        error_text = (
            "Send the server's MOORINGS_TOKEN, or a named token that is valid, as `Authorization: Bearer TOKEN`."
        )
        return JSONResponse({"error": error_text}, 401, {"WWW-Authenticate": "Bearer"})

    def _by_cookie(self, request: HTTPConnection, reads: bool) -> Principal | Response:
        """A browser sends its cookie unasked, so a write must also say that it comes from our own page."""
        try:
            principal = self._authenticator.by_cookie(request)
        except MooringsError as error:  # the sign-in page meets it too, and can show it to a person
            log.warning("A session could not be checked: %s", error)
            principal = None
        if principal is None:
            return RedirectResponse(f"{SIGN_IN}?{urlencode({'next': _page_to_resume(request, reads)})}", 303)
        if not reads and "origin" not in request.headers:
            return JSONResponse({"error": "A write with the dashboard's cookie needs an Origin header."}, 403)
        return principal

    async def _while_valid(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer, but end a stream once its token or session has ended, or cannot be checked."""
        streaming = False

        async def sending(message: Message) -> None:
            nonlocal streaming
            streaming = message["type"] == "http.response.start" or message.get("more_body", False)
            await send(message)

        async def receiving() -> Message:
            """Every stream waits here for its client to leave, and is told that it has."""
            while True:
                with anyio.move_on_after(_RECHECK_SECONDS):
                    return await receive()
                if not isinstance(await self._judge(HTTPConnection(scope)), Principal):
                    return {"type": "http.disconnect"}

        await self._app(scope, receiving, sending)
        if streaming:
            await send({"type": "http.response.body"})


def _is_page(path: str) -> bool:
    return f"{path}/".startswith(f"{UI}/")


def _page_to_resume(request: HTTPConnection, reads: bool) -> str:
    """Where to go after signing in: the page that was asked for, or the one whose form was sent."""
    if not reads:
        return "/" + "".join(request.headers.get("referer", "").split("/", 3)[3:])
    path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
    return f"{path}?{query}".removesuffix("?")


def _name(host: str) -> str:
    name, _, port = host.lower().rpartition(":")
    return name if name and port.isdigit() else host.lower()
