"""Named tokens. The collection holds their hashes, in records that no backup, sync or sharing carries."""

import hashlib
import secrets
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from moorings_core import clock
from moorings_core.audit import note_changes
from moorings_core.engine import Engine
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Principal, Role
from moorings_core.serving.sessions import SignOuts
from moorings_core.store.base import Payload

TOKEN_PREFIX = "moorings_"
_RECORD = "token"
_REREAD_SECONDS = 2.0
"""How long another replica may go on accepting a token that was revoked."""


@dataclass(frozen=True)
class Token:
    """What a named token allows."""

    name: str
    role: Role
    repos: Sequence[str] = ()
    """The ids of repos, or the name or URL of one that was not known yet. Empty for all."""
    workspaces: Sequence[str] = ()
    expires_at: str | None = None
    created_at: str = ""
    created_by: str = ""
    hash: str = ""

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= clock.now()


class Tokens:
    """Creates, finds and revokes named tokens. `sign_outs` are the revoked sessions of any token."""

    def __init__(self, engine: Engine) -> None:
        self._collection, self._registry = engine.collection, engine.registry
        self.sign_outs = SignOuts(engine.collection)
        self._lock = threading.Lock()
        self._known: list[Token] = []
        self._read_at = -_REREAD_SECONDS

    def create(self, wanted: Token, by: str) -> tuple[str, Token]:
        """The secret, which is stored nowhere, and what it allows. An expired token gives up its name."""
        secret = TOKEN_PREFIX + secrets.token_hex(24)
        token = replace(wanted, created_at=clock.now(), created_by=by, hash=_hashed(secret))

        def claim(stored: Payload | None) -> Payload:
            if stored and not Token(**stored).expired:
                raise MooringsError(f"There is a token named {token.name} already. Revoke it first to replace it.")
            return asdict(token)

        self._collection.records.modify(_RECORD, token.name, claim)
        self._changed(by, "created token", token.name)
        return secret, token

    def revoke(self, name: str, by: str) -> None:
        if self._collection.records.get(_RECORD, name) is None:
            raise MooringsError(f"No token is named {name!r}. `moorings token list` shows them.")
        self._collection.records.delete(_RECORD, name)
        self._changed(by, "revoked token", name)

    def all(self, *, fresh: bool = True) -> list[Token]:
        """By name. Unless `fresh`, as they were up to two seconds ago."""
        asked_at = time.monotonic()
        with self._lock:
            if self._read_at <= asked_at - (0 if fresh else _REREAD_SECONDS):
                started = time.monotonic()
                self._collection.open()
                stored = (Token(**value) for value in self._collection.records.all(_RECORD))
                self._known, self._read_at = sorted(stored, key=lambda token: token.name), started
            return self._known

    def principal(self, token: Token) -> Principal:
        repos = frozenset(each for text in token.repos for each in self._repo_ids(text))
        return Principal(token.name, repos or None, frozenset(token.workspaces) or None, token.role, named=True)

    def _repo_ids(self, text: str) -> list[str]:
        with suppress(MooringsError):  # a name that several repos have come to share opens none of them
            if repo := self._registry.find(text):
                return repo.ids
        return [self._registry.provisional(text).id]

    def _changed(self, by: str, action: str, name: str) -> None:
        note_changes(self._collection.records, by, action, [{"name": name}])
        self._collection.memories.flush()
        self.all()


def is_secret_of(secret: str, token: Token) -> bool:
    return secrets.compare_digest(_hashed(secret), token.hash)


def _hashed(secret: str) -> str:
    """A secret is 192 random bits, so a slow or salted hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
