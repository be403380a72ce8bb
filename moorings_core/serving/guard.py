"""Who may talk to an HTTP port. It stands before every route, since the SDK's checks cover only its own."""

import ipaddress
from urllib.parse import urlencode

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from moorings_core.serving.sessions import SIGN_IN, STATIC, UI, has_session, same_secret
from moorings_core.settings import Settings

_OPEN_PATHS = ("/healthz", "/readyz")
_LOOPBACK_NAMES = {"localhost", "127.0.0.1", "[::1]"}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """Refuses HTTP requests with a wrong host, origin or token."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._token = settings.moorings_token.get_secret_value() if settings.moorings_token else None
        named = {_name(each.strip()) for each in settings.moorings_allowed_hosts.split(",")} - {""}
        self._hosts = _LOOPBACK_NAMES | named | {settings.moorings_host.lower()}
        # Beyond loopback a token is required, and a page that rebinds a name to this address does not have it.
        self._any_host = not named and self._token is not None and not is_loopback(settings.moorings_host)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        guarded = scope["type"] != "lifespan" and scope["path"] not in _OPEN_PATHS
        refusal = self._refusal(HTTPConnection(scope)) if guarded else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        reads = request.scope.get("method") in ("GET", "HEAD")
        if not self._any_host and _name(host) not in self._hosts:
            return JSONResponse({"error": "This Host is not allowed. Add it to MOORINGS_ALLOWED_HOSTS."}, 421)
        foreign = not reads and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign or (origin is not None and origin.lower().partition("://")[2] != host):
            return JSONResponse({"error": "Requests from other web pages are refused."}, 403)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if not self._token or (scheme.lower() == "bearer" and same_secret(given, self._token)):
            return None
        if f"{path}/".startswith(f"{UI}/"):
            return _dashboard_refusal(request, self._token, reads=reads)
        error = {"error": "Send the server's MOORINGS_TOKEN as `Authorization: Bearer TOKEN`."}
        return JSONResponse(error, 401, {"WWW-Authenticate": "Bearer"})


def _dashboard_refusal(request: HTTPConnection, token: str, *, reads: bool) -> Response | None:
    """A browser sends its cookie unasked, so a write must also say that it comes from our own page."""
    path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
    if path == SIGN_IN or path.startswith(STATIC):
        return None
    if not has_session(request, token):
        wanted = urlencode({"next": f"{path}?{query}" if query else path})
        return RedirectResponse(f"{SIGN_IN}?{wanted}" if reads else SIGN_IN, 303)
    if not reads and "origin" not in request.headers:
        return JSONResponse({"error": "A write with the dashboard's cookie needs an Origin header."}, 403)
    return None


def _name(host: str) -> str:
    name, _, port = host.lower().rpartition(":")
    return name if name and port.isdigit() else host.lower()
