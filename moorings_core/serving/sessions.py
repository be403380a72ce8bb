"""The cookie that stands for the token in a browser. It is signed and not stored, so any replica accepts it."""

import hmac
import time

from starlette.requests import HTTPConnection
from starlette.responses import Response

UI = "/ui"
SIGN_IN = f"{UI}/sign-in"
STATIC = f"{UI}/static/"
_LIFETIME_SECONDS = 14 * 86_400


def same_secret(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.strip().encode(errors="replace"), secret.encode())


def start_session(request: HTTPConnection, response: Response, token: str, name: str = "") -> None:
    """`name` is that of a named token, and `token` then its credential."""
    ends = str(int(time.time()) + _LIFETIME_SECONDS)
    secure = request.headers.get("origin", "").startswith("https:")  # true also where a proxy ends the TLS
    value = _signed(ends, token, name)
    response.set_cookie(
        _cookie(request), value, _LIFETIME_SECONDS, path=UI, secure=secure, httponly=True, samesite="lax"
    )


def end_session(request: HTTPConnection, response: Response) -> None:
    response.delete_cookie(_cookie(request), UI)


def session_name(request: HTTPConnection) -> str:
    """The named token that the cookie claims to stand for, if any."""
    return "".join(request.cookies.get(_cookie(request), "").strip().split(".", 2)[2:])


def has_session(request: HTTPConnection, token: str, name: str = "") -> bool:
    given = request.cookies.get(_cookie(request), "").strip()
    ends = given.partition(".")[0]
    return same_secret(given, _signed(ends, token, name)) and int(ends) > time.time()


def _signed(ends: str, token: str, name: str) -> str:
    signature = hmac.new(token.encode(), f"dashboard until {ends}".encode(), "sha256").hexdigest()
    return f"{ends}.{signature}.{name}" if name else f"{ends}.{signature}"


def _cookie(request: HTTPConnection) -> str:
    """Browsers share cookies between the ports of a host, so two servers there need two names."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"moorings-{port}" if port.isascii() and port.isdigit() else "moorings"
