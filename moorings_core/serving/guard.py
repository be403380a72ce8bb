"""Who may talk to an HTTP port. It stands before every route, since the SDK's checks cover only its own."""

import hmac
import ipaddress

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from moorings_core.settings import Settings

_OPEN_PATHS = ("/healthz", "/readyz")
_LOOPBACK_NAMES = {"localhost", "127.0.0.1", "[::1]"}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._token = settings.moorings_token.get_secret_value() if settings.moorings_token else None
        named = {_name(each.strip()) for each in settings.moorings_allowed_hosts.split(",")} - {""}
        self._hosts = _LOOPBACK_NAMES | named | {settings.moorings_host.lower()}
        # Beyond loopback a token is required, and a page that rebinds a name to this address does not have it.
        self._any_host = not named and self._token is not None and not is_loopback(settings.moorings_host)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        guarded = scope["type"] != "lifespan" and scope["path"] not in _OPEN_PATHS
        refusal = self._refusal(Headers(scope=scope)) if guarded else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> Response | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not self._any_host and _name(host) not in self._hosts:
            return JSONResponse({"error": "This Host is not allowed. Add it to MOORINGS_ALLOWED_HOSTS."}, 421)
        if origin is not None and origin.lower().partition("://")[2] != host:
            return JSONResponse({"error": "Requests from other web pages are refused."}, 403)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self._token and not (
            scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), self._token.encode())
        ):
            error = {"error": "Send the server's MOORINGS_TOKEN as `Authorization: Bearer TOKEN`."}
            return JSONResponse(error, 401, {"WWW-Authenticate": "Bearer"})
        return None


def _name(host: str) -> str:
    name, _, port = host.lower().rpartition(":")
    return name if name and port.isdigit() else host.lower()
