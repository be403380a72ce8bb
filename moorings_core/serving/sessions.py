"""The cookie that stands for the token in a browser. It is signed, and stored only once it has been signed out."""

import hashlib
import hmac
import re
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass

from starlette.requests import HTTPConnection
from starlette.responses import Response

from moorings_core.collection import Collection
from moorings_core.records import StoredRecord

UI = "/ui"
SIGN_IN = f"{UI}/sign-in"
STATIC = f"{UI}/static/"
_LIFETIME_SECONDS = 14 * 86_400
_COOKIE = "moorings"
_ANY_COOKIE = re.compile(rf"{_COOKIE}(?:-[0-9]+)?")
_RECORD = "sign_out"


@dataclass(frozen=True)
class Session:
    """What a cookie claims. Nothing in it is to be trusted until `is_signed_by` holds."""

    cookie: str
    stamp: str
    """When it ends, and a random part that tells it from others of that second."""
    signature: str
    name: str
    """That of the named token which it stands for, if any."""

    @property
    def ends(self) -> int:
        return int(self.stamp.partition("-")[0])

    @property
    def id(self) -> str:
        return hashlib.sha256(self.signature.encode()).hexdigest()

    def is_signed_by(self, token: str) -> bool:
        """False also once it has run out."""
        expected = _signature(self.stamp, token)
        return hmac.compare_digest(self.signature.encode(), expected.encode()) and self.ends > time.time()


class SignOuts:
    """The sessions that were ended early. They are kept in the collection, where every replica finds them."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection

    def __contains__(self, session: Session) -> bool:
        self._collection.open()
        return self._collection.records.get(_RECORD, session.id) is not None

    def add(self, sessions: Sequence[Session]) -> None:
        """Also forgets those that would have run out by now."""
        self._collection.open()
        records = self._collection.records
        records.put_all([StoredRecord(_RECORD, each.id, {"id": each.id, "ends": each.ends}) for each in sessions])
        records.delete(_RECORD, *(each["id"] for each in records.all(_RECORD) if each["ends"] < time.time()))
        self._collection.memories.flush()


def same_secret(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.strip().encode(errors="replace"), secret.encode())


def start_session(request: HTTPConnection, response: Response, token: str, name: str = "") -> None:
    """`name` is that of a named token, and `token` then its credential."""
    stamp = f"{int(time.time()) + _LIFETIME_SECONDS}-{secrets.token_hex(8)}"
    secure = request.headers.get("origin", "").startswith("https:")  # true also where a proxy ends the TLS
    value = ".".join(filter(None, (stamp, _signature(stamp, token), name)))
    response.set_cookie(
        _cookie(request), value, _LIFETIME_SECONDS, path=UI, secure=secure, httponly=True, samesite="lax"
    )


def own_session(request: HTTPConnection) -> Session:
    """The session for the port that was asked. Without a cookie it is one that nothing has signed."""
    return _session(request, _cookie(request))


def every_session(request: HTTPConnection) -> list[Session]:
    """The browser's sessions for all ports of this host."""
    return [_session(request, cookie) for cookie in request.cookies if _ANY_COOKIE.fullmatch(cookie)]


def _session(request: HTTPConnection, cookie: str) -> Session:
    stamp, _, rest = request.cookies.get(cookie, "").strip().partition(".")
    signature, _, name = rest.partition(".")
    return Session(cookie, stamp, signature, name)


def _signature(stamp: str, token: str) -> str:
    return hmac.new(token.encode(), f"dashboard until {stamp}".encode(), "sha256").hexdigest()


def _cookie(request: HTTPConnection) -> str:
    """Browsers share cookies between the ports of a host, so two servers there need two names."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"{_COOKIE}-{port}" if port.isascii() and port.isdigit() else _COOKIE
