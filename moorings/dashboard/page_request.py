"""One request to a page: what it asked for, the repo that it is about, and the ways to answer it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from moorings.dashboard.operations import Operations
from moorings.dashboard.rendering import templates
from moorings.dashboard.repo_menu import ALL, Choice, repo_choices
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Caller
from moorings_core.serving.authentication import principal_of
from moorings_core.serving.sessions import UI
from moorings_core.serving.tools import Reply

BUDGET_TOKENS = 100_000
"""The most that the memory tools allow: a page is cut by its number of items."""
_OF_ONE_REPO = ("repo", "cursor", "offset", "done", "of")
"""The parts of an address that mean nothing in another repo."""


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
        self.choices = [ALL, *repo_choices(self.call("repo_list", count=False)["results"])]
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

    def repo_label(self, name: str) -> str:
        """What the menu calls a repo. A reply gives its id where another repo has the same name."""
        named = (each for each in self.choices if each.scope.repo and name in each.scope.repo.ids)
        return next((each.repo_label for each in named), name)

    def in_repo(self, choice: Choice, section: str) -> str:
        """This page with its filters in another repo; or, from the page of one memory, the section that it is in."""
        if self.request.path_params or self.request.method != "GET":
            return self.url(section, repo=choice.value)
        kept = [(name, value) for name, value in self.query.multi_items() if name not in _OF_ONE_REPO]
        return f"{self.request.url.path}?{urlencode([('repo', choice.value), *kept])}"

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

    def url(self, path: str, /, **query: object) -> str:
        """A page of the dashboard, for the same repo."""
        is_chosen = self.query.get("repo") or (self.repo is not ALL and len(self.choices) > 2)
        chosen = {"repo": is_chosen and self.repo.value, **query}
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
