"""Telling who sent a request, from its bearer token or the dashboard's cookie."""

import hmac
from collections.abc import Callable
from dataclasses import dataclass, replace

from starlette.requests import HTTPConnection
from starlette.responses import Response

from moorings_core.repos.scope import Principal
from moorings_core.serving.sessions import UI, Session, every_session, own_session, same_secret, start_session
from moorings_core.serving.tokens import TOKEN_PREFIX, Token, Tokens, is_secret_of
from moorings_core.settings import Settings

PRINCIPAL = "moorings.principal"
"""Where the guard leaves the principal in a request's ASGI scope."""
_RELAY_PREFIX = f"{TOKEN_PREFIX}relay_"
_SHARED = Principal(shared=True)


def principal_of(request: HTTPConnection) -> Principal:
    principal: Principal = request.scope[PRINCIPAL]
    return principal


@dataclass(frozen=True)
class Authenticator:
    """Finds the principal behind a secret. Looking up a named token or a session may read the store."""

    secret: str | None
    """MOORINGS_TOKEN. Without one, whoever shows no named token is let in."""
    tokens: Tokens | None = None
    holder: Principal = _SHARED
    """Who has `secret`."""

    @classmethod
    def of(cls, settings: Settings, tokens: Tokens | None = None) -> "Authenticator":
        return cls(settings.moorings_token.get_secret_value() if settings.moorings_token else None, tokens)

    def by_secret(self, given: str) -> Principal | None:
        given = given.strip()
        if self.secret and same_secret(given, self.secret):
            return self.holder
        if given.startswith(_RELAY_PREFIX):
            return self._named(lambda token: same_secret(given, self._credential(token)))
        if given.startswith(TOKEN_PREFIX):
            return self._named(lambda token: is_secret_of(given, token))
        return None if self.secret else self.holder

    def by_cookie(self, request: HTTPConnection) -> Principal | None:
        session = own_session(request)
        return self.holder if self.secret is None and not session.name else self._by_session(session)

    def sign_in(self, request: HTTPConnection, response: Response, principal: Principal) -> None:
        """Starts a session, and ends the one whose cookie it replaces."""
        self._end([own_session(request)])
        if principal.credential:
            start_session(request, response, principal.credential, principal.name)
        elif self.secret:
            start_session(request, response, self.secret)

    def sign_out(self, request: HTTPConnection, response: Response) -> None:
        """Ends the browser's sessions on every port of this host, except those of an unrelated server."""
        for session in self._end(every_session(request)):
            response.delete_cookie(session.cookie, UI)

    def _end(self, sessions: list[Session]) -> list[Session]:
        valid = [session for session in sessions if self._by_session(session)]
        if valid and self.tokens:
            self.tokens.sign_outs.add(valid)
        return valid

    def _by_session(self, session: Session) -> Principal | None:
        if name := session.name:
            principal = self._named(lambda token: token.name == name and session.is_signed_by(self._credential(token)))
        else:
            principal = self.holder if self.secret and session.is_signed_by(self.secret) else None
        return None if principal and self.tokens and session in self.tokens.sign_outs else principal

    def _named(self, matches: Callable[[Token], bool]) -> Principal | None:
        for fresh in (False, True):  # another replica may have made it a moment ago
            if self.tokens and (token := next(filter(matches, self.tokens.all(fresh=fresh)), None)):
                principal = replace(self.tokens.principal(token), credential=self._credential(token))
                return None if token.expired else principal
        return None

    def _credential(self, token: Token) -> str:
        """Stands for the token between the services. It ends with the token, and the store alone does not give it."""
        return _RELAY_PREFIX + hmac.new((self.secret or "").encode(), token.hash.encode(), "sha256").hexdigest()
