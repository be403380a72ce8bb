"""An admin's tools: named tokens, and the list of who changed what."""

import re
from dataclasses import asdict
from datetime import timedelta
from typing import Annotated

from pydantic import Field

from memory_server.model.checks import checked_workspace
from moorings_core import clock, limits, schema
from moorings_core.audit import latest_changes
from moorings_core.engine import Engine
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Caller, Role, resolve
from moorings_core.serving.arguments import Arguments
from moorings_core.serving.tokens import Token, Tokens
from moorings_core.serving.tools import Reply, Service, Tool

_NAME = re.compile(r"\w[\w.@+-]{0,63}", re.ASCII)
"""Without spaces, so that none is the name of the store's owner."""
_LIFETIME = re.compile(r"([1-9]\d{0,4})([smhdw])", re.ASCII)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_Text = Annotated[str, Field(min_length=1, max_length=4096)]


class _NameArguments(Arguments):
    name: _Text


class _CreateArguments(_NameArguments):
    role: Role = "write"
    repos: list[_Text] = Field([], max_length=limits.BATCH)
    workspaces: list[_Text] = Field([], max_length=limits.BATCH)
    expires: str | None = None


class _AuditArguments(Arguments):
    who: _Text | None = None
    id: _Text | None = None
    limit: int = Field(50, ge=1, le=10_000)


def access_service(engine: Engine, tokens: Tokens) -> Service:
    registry = engine.registry

    def described(token: Token) -> Reply:
        shown = {key: value for key, value in asdict(token).items() if key != "hash"}
        repos = [registry.label(each) for each in token.repos]
        return shown | {"repos": repos, "workspaces": list(token.workspaces), "expired": token.expired or None}

    def repo_key(text: str, caller: Caller) -> str:
        if text == schema.EVERY_REPO:
            raise MooringsError("Leave --repo out for a token that covers every repo.")
        repo = resolve(registry, caller, text, create=True).repo
        return repo.id if repo and registry.repo(repo.id) else text

    def token_create(arguments: _CreateArguments, caller: Caller) -> Reply:
        """Make a named token. The reply is the only place where it is ever shown."""
        if not (caller.local or caller.remote):
            raise MooringsError("Tokens are made with the command `moorings token create`.")
        if not _NAME.fullmatch(arguments.name):
            raise MooringsError("A token's name is 1 to 64 of A-Z, a-z, 0-9, _ and, after the first, . @ + -")
        if arguments.role == "admin" and (arguments.repos or arguments.workspaces):
            raise MooringsError("An admin can make any token, so an admin's cannot be limited to repos or workspaces.")
        repos = [repo_key(text, caller) for text in arguments.repos]
        workspaces = list(map(checked_workspace, arguments.workspaces))
        ends = None if arguments.expires is None else _end_of(arguments.expires)
        wanted = Token(arguments.name, arguments.role, repos, workspaces, ends)
        secret, token = tokens.create(wanted, caller.principal.name)
        unknown = [each for each in repos if registry.repo(each) is None]
        warnings = [f"No repo is known as {each!r} yet. The token will cover the one that is." for each in unknown]
        return {"token": secret, **described(token), "warnings": warnings}

    def token_list(arguments: Arguments, caller: Caller) -> Reply:
        """Every named token, with what it allows."""
        return {"results": list(map(described, tokens.all()))}

    def token_revoke(arguments: _NameArguments, caller: Caller) -> Reply:
        """End a named token. Its memories stay, and a new token of that name owns them."""
        tokens.revoke(arguments.name, caller.principal.name)
        return {"revoked": arguments.name}

    def audit_list(arguments: _AuditArguments, caller: Caller) -> Reply:
        """Who changed or deleted what, newest first."""
        found = latest_changes(engine.collection.records, arguments.limit + 1, arguments.who, arguments.id)
        shown = [each | {"repo": registry.label(each.get("repo", ""))} for each in found[: arguments.limit]]
        cut = ["There are older entries. Raise the limit."] if len(found) > len(shown) else []
        return {"results": shown, "truncated": bool(cut) or None, "warnings": cut}

    return Service(
        [
            Tool(token_create, "internal", "adds", "admin"),
            Tool(token_list, "internal", "reads", "admin"),
            Tool(token_revoke, "internal", "destroys", "admin"),
            Tool(audit_list, "internal", "reads", "admin"),
        ]
    )


def _end_of(lifetime: str) -> str:
    if not (match := _LIFETIME.fullmatch(lifetime.strip().lower())):
        raise MooringsError(f"An expiry is a number and a unit, such as 30m, 12h, 90d or 2w, not {lifetime[:60]!r}.")
    return clock.iso(clock.utc_now() + timedelta(**{_UNITS[match[2]]: int(match[1])}))
