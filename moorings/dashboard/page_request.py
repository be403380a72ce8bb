"""One request to a page: what it asked for, the repo that it is about, and the ways to answer it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from moorings.dashboard.operations import Operations
from moorings.dashboard.rendering import templates
from moorings_core.errors import MooringsError
from moorings_core.repos.registry import Checkout, Repo
from moorings_core.repos.scope import Caller, Scope
from moorings_core.schema import EVERY_REPO
from moorings_core.serving.authentication import principal_of
from moorings_core.serving.sessions import UI
from moorings_core.serving.tools import Reply

BUDGET_TOKENS = 100_000
"""The most that the memory tools allow: a page is cut by its number of items."""


class Choice(NamedTuple):
    """An entry of the repo menu: all repos, one, or one of its several checkouts."""

    value: str
    label: str
    scope: Scope


ALL = Choice(EVERY_REPO, "All repos", Scope())


class PageRequest:
    """One request to a page of the dashboard."""

    def __init__(self, operations: Operations, request: Request, form: Mapping[str, str]) -> None:
        self.operations = operations
        self.request = request
        self.query = request.query_params
        self.form = form
        self.choices = [ALL]
        self.repo = ALL

    def choose_repo(self) -> None:
        """The one that the address names; else the only one; else all."""
        self.choices = [ALL, *_choices(self.call("repo_list", count=False)["results"])]
        if wanted := self.query.get("repo"):
            self.repo = self.choice(wanted)
        elif len(self.choices) == 2:
            self.repo = self.choices[1]

    def choice(self, wanted: str) -> Choice:
        for choice in self.choices:
            repo, checkout = choice.scope.repo, choice.scope.checkout
            if wanted in (choice.value, *([*repo.ids, repo.name] if repo else ()), checkout and checkout.id):
                return choice
        raise MooringsError(f"No repo is known as {wanted[:100]!r}. Choose one from the menu.")

    def call(self, tool: str, /, **arguments: Any) -> Reply:
        """Run a tool that takes no `repo`."""
        repo = self.repo.scope.repo
        return self.operations.call(
            tool, arguments, Caller(repo=repo.id if repo else None, principal=principal_of(self.request))
        )

    def scoped(self, tool: str, /, **arguments: Any) -> Reply:
        """Run a tool for the chosen repo."""
        return self.call(tool, repo=self.repo.scope.argument, **arguments)

    @property
    def id(self) -> str:
        """Of the memory that the address names."""
        return str(self.request.path_params["id"])

    @cached_property
    def here(self) -> str:
        """The page to come back to after an action."""
        kept = [(name, value) for name, value in self.query.multi_items() if name not in ("done", "of")]
        return f"{self.request.url.path}?{urlencode(kept)}"

    @property
    def back(self) -> str:
        return own_page(self.form.get("back"))

    def url(self, path: str, **query: object) -> str:
        """A page of the dashboard, for the same repo."""
        chosen = {"repo": self.query.get("repo") and self.repo.value, **query}
        return f"{UI}{path}?{urlencode({name: value for name, value in chosen.items() if value})}".removesuffix("?")

    def html(self, template: str, **context: object) -> str:
        text = templates.get_template(template).render(visit=self, url=self.url, **context)
        return text.encode(errors="replace").decode()  # a file's name need not be valid Unicode

    def page(self, template: str, status: int = 200, **context: object) -> Response:
        return HTMLResponse(self.html(template, **context), status)

    def done(self, what: str, page: str, of: str | None = None) -> Response:
        """Go on to a page, which says what was done, and to which memory. notices.html has the words."""
        notice = urlencode({"done": what} | ({"of": of} if of else {}))
        return RedirectResponse(f"{page}{'&' if '?' in page else '?'}{notice}", 303)


def own_page(address: str | None) -> str:
    """An address from a form or a link is followed only within the dashboard."""
    return address if address and address.startswith(f"{UI}/") else f"{UI}/"


def _choices(listed: list[Reply]) -> list[Choice]:
    choices, names = [], [each["name"] for each in listed]
    for each in listed:
        repo = Repo(each["id"], each["name"], merged=each.get("merged", []))
        label = repo.name if names.count(repo.name) == 1 else repo.id
        checkouts = [Checkout(**{"prefix": "", **fields}) for fields in each.get("checkouts", [])]
        if len(checkouts) > 1:
            choices += [Choice(one.id, f"{label} ({one.root})", Scope(repo, one)) for one in checkouts]
        else:
            choices.append(Choice(repo.id, label, Scope(repo, next(iter(checkouts), None))))
    return choices
