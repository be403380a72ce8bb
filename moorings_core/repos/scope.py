"""Whose repo a call is about."""

import difflib
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, get_args

from moorings_core import schema
from moorings_core.errors import MooringsError
from moorings_core.folders import is_project, top_of
from moorings_core.repos.identity import REMOTE
from moorings_core.repos.registry import Checkout, Registry, Repo
from moorings_core.store.filters import Filter, In

_EXACT = "scope:"
_OWN_REPO = re.compile(r"\./?|(?:current|this|my|own)(?:[ _-]?(?:repo|repository|project))?|here|default|cwd", re.I)
"""What agents write when they mean the repo that they are in."""

Role = Literal["read", "write", "admin"]
_ROLES = get_args(Role)


@dataclass(frozen=True)
class Principal:
    """Who is asking, and what they may see. The default is the store's owner."""

    name: str = "the owner"
    repos: frozenset[str] | None = None
    """The ids of the repos whose code and memories they may see. None for all."""
    workspaces: frozenset[str] | None = None
    """The workspaces whose memories they may see. None for all."""
    role: Role = "admin"
    named: bool = False
    """They hold a named token, so `name` is a person's, and not just what a client says."""
    shared: bool = False
    """They hold MOORINGS_TOKEN, or the server asks for none. What named tokens keep personal is not theirs."""
    credential: str | None = field(default=None, repr=False)
    """What one service shows another to act for a named token."""

    @property
    def over_network(self) -> bool:
        return self.named or self.shared

    @property
    def limited(self) -> bool:
        return self.repos is not None or self.workspaces is not None

    def require(self, role: Role, action: str) -> None:
        """Raises MooringsError unless they have this role or a higher one."""
        if _ROLES.index(self.role) < _ROLES.index(role):
            needed = "an admin's token" if role == "admin" else "a token that may write"
            has = "read-only" if self.role == "read" else "not one"
            raise MooringsError(f"{action} needs {needed}, and the token {self.name} is {has}.")

    def sees_repo(self, repo: Repo) -> bool:
        return self.repos is None or not self.repos.isdisjoint(repo.ids)

    def sees_checkout(self, checkout: Checkout) -> bool:
        """An uploaded checkout is for its owner alone, even among admins."""
        return checkout.owner in (None, self.name) and (self.repos is None or checkout.repo in self.repos)


@dataclass(frozen=True)
class Caller:
    """What a connection says about itself."""

    root: Path | None = None
    """The project folder of a client on this machine."""
    repo: str | None = None
    """The URL's `?repo=`, or a local client's MOORINGS_REPO."""
    tier: str = "essential"
    local: bool = False
    """It is the user's own command and not an agent, so it may use the tools that take paths."""
    choices: dict[str, object] = field(default_factory=dict)
    """Its own values of the settings that belong to the collection."""
    principal: Principal = Principal()
    remote: bool = False
    """Its files are on another machine, and it reaches this one through MOORINGS_URL."""
    author: str | None = None
    """What it calls its user."""
    checkout: str | None = None
    """The id of the checkout that it uploads."""


@dataclass(frozen=True)
class Scope:
    """The repo and checkout that a call is about."""

    repo: Repo | None = None
    """None covers every repo. It may be one that is not saved yet."""
    checkout: Checkout | None = None
    chosen: bool = True
    """False where `repo` is None only because nothing said which."""
    warnings: tuple[str, ...] = ()
    """For the reply to a write."""
    principal: Principal = field(default=Principal(), compare=False)
    """Whom it was resolved for."""

    @property
    def argument(self) -> str:
        """The scope as a tool's `repo` argument, for a call that leaves the process or is made later."""
        if self.repo is None:
            return schema.EVERY_REPO
        return f"{_EXACT}{self.checkout.id if self.checkout else ''}:{self.repo.id}:{self.repo.name}"

    def memories(self) -> Filter | None:
        """The repo's own memories, and those meant for all."""
        return In(schema.REPO, [*self.repo.ids, schema.EVERY_REPO]) if self.repo else None


def resolve(registry: Registry, caller: Caller, argument: str | None = None, *, create: bool = False) -> Scope:
    """The tool's argument; else the connection's root or repo; else the only repo indexed.

    An argument that names no known repo is an error, unless `create`. A repo or checkout that the principal may not
    see is treated as one that does not exist.
    """
    scope, principal = _resolve(registry, caller, argument, create=create), caller.principal
    checkout = scope.checkout if scope.checkout and principal.sees_checkout(scope.checkout) else None
    return replace(scope, checkout=checkout, principal=principal)


def visible_repos(registry: Registry, principal: Principal) -> list[Repo]:
    return list(filter(principal.sees_repo, registry.repos()))


def visible_checkouts(registry: Registry, principal: Principal, repo: Repo | None = None) -> list[Checkout]:
    return list(filter(principal.sees_checkout, registry.checkouts(repo)))


def default_checkout(registry: Registry, caller: Caller, repo: Repo) -> Checkout | None:
    """The one that the caller uploads; else the server's own; else another that the same person uploads."""
    seen = visible_checkouts(registry, caller.principal, repo)
    uploaded = [each for each in seen if each.owner and each.id == caller.checkout]
    others = [each for each in seen if each.owner is None or caller.principal.named]
    return next(iter(uploaded or sorted(others, key=lambda each: each.owner is not None)), None)


def _resolve(registry: Registry, caller: Caller, argument: str | None, *, create: bool) -> Scope:
    principal = caller.principal
    if argument and argument.startswith(_EXACT) and argument.count(":") >= 3:
        return _exact(registry, principal, *argument.split(":", 3)[1:])
    if argument and not (
        _OWN_REPO.fullmatch(argument.strip()) and registry.find(argument, principal.sees_repo) is None
    ):
        own = _own(registry, caller)
        if own and own.repo and _means(argument, own.repo) and not _find(registry, caller, argument):
            return own
        scope = _named(registry, caller, argument, create=create)
        if own and own.repo and scope.repo and own.repo.id == scope.repo.id and caller.root:
            return scope if Path(argument).is_absolute() or registry.checkout(argument) else own  # keeps the checkout
        return _with_warning(registry, principal, scope, own)
    if own := _own(registry, caller):
        return own
    scopes = [_of(registry, caller, repo) for repo in visible_repos(registry, principal)]
    likely = [each for each in scopes if each.checkout or principal.repos is not None]
    return likely[0] if len(likely) == 1 else Scope(chosen=False)


def repo_for_write(registry: Registry, scope: Scope) -> str:
    """The id to store a memory under."""
    principal = scope.principal
    if scope.repo and not principal.sees_repo(scope.repo):
        raise MooringsError(f"You may not write to the repo {scope.repo.name}. {_known(registry, principal)}")
    if scope.repo:
        return registry.save(scope.repo).id
    if not scope.chosen and visible_checkouts(registry, principal):
        raise MooringsError(f'Say which repo this belongs to, or "*" for all. {_known(registry, principal)}')
    return schema.EVERY_REPO


def _means(text: str, repo: Repo) -> bool:
    """Whether the text is the repo's name, or `owner/name` as in its remote."""
    spelled = text.strip().casefold().strip("/").removesuffix(".git")
    remotes = [alias for alias in repo.aliases if alias.startswith(REMOTE)]
    if "/" in spelled and remotes:
        return any(remote.endswith((f"/{spelled}", f":{spelled}")) for remote in remotes)
    return spelled.count("/") < 2 and spelled.rpartition("/")[2] == repo.name.casefold() and text[0] != "/"


def _with_warning(registry: Registry, principal: Principal, scope: Scope, own: Scope | None) -> Scope:
    """A name that makes a new repo beside others is often a slip."""
    if scope.repo is None or registry.repo(scope.repo.id):
        return scope
    others = [*visible_repos(registry, principal), *([own.repo] if own and own.repo else [])]
    names = [each.name for each in others if each.id != scope.repo.id]
    if not (nearest := difflib.get_close_matches(scope.repo.name, names, 1, 0)):
        return scope
    warning = (
        f"No repo was known as {scope.repo.name!r}, so this went to a new one, which no other repo's searches see. "
        f"The nearest name is {nearest[0]!r}. memory_update with metadata.repo moves a memory."
    )
    return replace(scope, warnings=(warning,))


def _exact(registry: Registry, principal: Principal, checkout_id: str, repo_id: str, name: str) -> Scope:
    """Never an error: the service that asks may have another store, where a repo has only been given by name."""
    if checkout_id and registry.checkout(checkout_id) is None:
        registry.reload()
    repo = registry.repo(repo_id)
    if repo is None or not principal.sees_repo(repo):
        # Saving it merges the two ids, which would give one repo's tokens the other's memories.
        repo = Repo(repo_id, name, merged=[registry.provisional(name).id] if principal.role == "admin" else [])
    return Scope(repo, registry.checkout(checkout_id))


def _own(registry: Registry, caller: Caller) -> Scope | None:
    if caller.checkout and registry.checkout(caller.checkout) is None:
        registry.reload()  # the indexer may have added it a moment ago
    uploaded = registry.checkout(caller.checkout) if caller.checkout else None
    if uploaded and uploaded.owner and caller.principal.sees_checkout(uploaded):
        return Scope(registry.repo(uploaded.repo), uploaded)
    if caller.root and is_project(caller.root):
        return _of_folder(registry, caller.root, caller.repo)
    return _named(registry, caller, caller.repo, create=True) if caller.repo else None


def _of(registry: Registry, caller: Caller, repo: Repo) -> Scope:
    return Scope(repo, default_checkout(registry, caller, repo))


def _of_folder(registry: Registry, folder: Path, name: str | None = None) -> Scope:
    checkout = registry.checkout(registry.checkout_id(folder))
    if checkout and not folder.is_dir():
        return Scope(registry.repo(checkout.repo), checkout)
    repo = registry.identify(folder, name)
    if checkout and checkout.repo in repo.ids:
        return Scope(repo, checkout)
    around = [each for each in registry.checkouts(repo) if each.machine == registry.machine]
    return Scope(repo, next((each for each in around if Path(each.root) == top_of(folder)), None))


def _named(registry: Registry, caller: Caller, text: str, *, create: bool) -> Scope:
    if text == schema.EVERY_REPO:
        return Scope()
    if scope := _find(registry, caller, text):
        return scope
    registry.reload()  # another process may have added it a moment ago
    if scope := _find(registry, caller, text):
        return scope
    repos = visible_repos(registry, caller.principal)
    if "/" in text and len(meant := [repo for repo in repos if _means(text, repo)]) == 1:
        return _of(registry, caller, meant[0])
    if caller.root and Path(text).is_absolute() and os.path.isdir(text):  # noqa: PTH112  (no error on a long name)
        return _of_folder(registry, Path(text).resolve())
    if create and not Path(text).is_absolute():
        return Scope(registry.provisional(text))
    raise MooringsError(f"No repo is known as {text!r}. {_known(registry, caller.principal)}")


def _find(registry: Registry, caller: Caller, text: str) -> Scope | None:
    checkouts = visible_checkouts(registry, caller.principal)
    checkout = next((each for each in checkouts if each.id == text), None)
    if checkout is None and Path(text).is_absolute():
        around = [each for each in checkouts if Path(text).is_relative_to(each.root)]
        checkout = max(around, key=lambda each: len(each.root), default=None)
    if checkout:
        return Scope(registry.repo(checkout.repo), checkout)
    repo = registry.find(text, caller.principal.sees_repo)
    return _of(registry, caller, repo) if repo else None


def _known(registry: Registry, principal: Principal) -> str:
    labels = [registry.label(repo.id) for repo in visible_repos(registry, principal)]
    return f"The repos are: {', '.join(labels)}." if labels else "None is indexed yet."
