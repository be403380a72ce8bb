"""Trading a secret for the session cookie: a token in a form, or the key in a link from `moorings ui`."""

import secrets
from dataclasses import dataclass, field

from starlette.responses import RedirectResponse, Response

from moorings.dashboard.page_request import PageRequest, own_page
from moorings_core.serving.authentication import Authenticator
from moorings_core.serving.sessions import SIGN_IN, UI

_PORT_COOKIE = "moorings_port"
"""Each owner has a port of its own. drafts.js reads this on a page of an earlier one, to take a draft to this one."""


@dataclass
class SignIn:
    """Signs browsers in, by the token or by a link that works once."""

    authenticator: Authenticator
    by_link: bool = False
    """Whether the secret comes in the address. A team's token never does: proxies log addresses."""
    _tickets: dict[str, bool] = field(default_factory=dict)

    def ticket(self) -> str:
        """A key that works once."""
        ticket = secrets.token_urlsafe(24)
        self._tickets[ticket] = True
        return ticket

    def sign_in(self, visit: PageRequest) -> Response:
        onward = RedirectResponse(own_page(visit.query.get("next")), 303)
        given = visit.query.get("key") if self.by_link else visit.form.get("token")
        has_ticket = self._tickets.pop(given or "", False)
        authenticator = self.authenticator
        if principal := authenticator.holder if has_ticket else authenticator.by_secret(given or ""):
            authenticator.sign_in(visit.request, onward, principal)
            if self.by_link:
                onward.set_cookie(_PORT_COOKIE, str(visit.request.url.port), path=UI, samesite="strict")
            return onward
        if authenticator.by_cookie(visit.request):
            return onward
        refusal = visit.page("sign_in.html", 401, by_link=self.by_link, wrong=given is not None)
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal

    def sign_out(self, visit: PageRequest) -> Response:
        response = RedirectResponse(SIGN_IN, 303)
        self.authenticator.sign_out(visit.request, response)
        return response
