"""With MOORINGS_URL, the background owner holds no store: it passes every call on to the team's services."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from moorings_core.errors import MooringsError
from moorings_core.folders import is_project
from moorings_core.git import branch_of
from moorings_core.repos.identity import REMOTE, RepoIdentities, RepoIdentity, machine_name
from moorings_core.repos.scope import Caller
from moorings_core.serving.team_client import Sender, TeamClient
from moorings_core.serving.tools import Prompt, Reply, Tools
from moorings_core.settings import Settings


class _TeamTools:
    def __init__(self, client: TeamClient, settings: Settings) -> None:
        self._client = client
        self._identity = RepoIdentities(machine_name(settings)).of

    @property
    def instructions(self) -> str:
        return str(self._introduction().get("instructions", ""))

    @property
    def prompts(self) -> Sequence[Prompt]:
        return [Prompt(**each) for each in self._introduction().get("prompts", [])]

    def listed(self, tier: str) -> list[Reply]:
        tools: list[Reply] = self._client.describe(tier)["tools"]
        return tools

    def call(self, name: str, arguments: object, caller: Caller) -> Reply:
        if name == "capture_notify":  # the hooks send it unasked, and the transcript is on this machine
            return {}
        sender = Sender(caller.tier, caller.repo)
        if caller.root and is_project(caller.root):
            identity = self._identity(caller.root)
            if not caller.repo:
                sender = Sender(caller.tier, _portable(identity), None if identity.remote else identity.name)
            arguments = self._translated(arguments, identity.top)
            if name in ("session_land", "session_notes") and isinstance(arguments, dict) and "repo" not in arguments:
                arguments = {"branch": branch_of(caller.root)} | arguments
        author = caller.author or (self._identity(caller.root).user if caller.root else None)
        return self._client.call(name, arguments, sender._replace(author=author))

    def _introduction(self) -> Reply:
        """The handshake goes ahead without it. The list of tools, which comes next, reports what is wrong."""
        try:
            return self._client.describe("essential")
        except MooringsError:
            return {}

    def _translated(self, value: Any, top: Path, key: str = "") -> Any:
        """This machine's paths mean nothing there: a folder becomes its repo, and a file its path in the repo."""
        if isinstance(value, dict) and key != "metadata":
            return {name: self._translated(item, top, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self._translated(item, top, key) for item in value]
        if isinstance(value, str) and key in ("repo", "path", "under", "anchors") and Path(value).is_absolute():
            if key == "repo" and os.path.isdir(value):  # noqa: PTH112  (no error on a long name)
                return _portable(self._identity(Path(value).resolve()))
            if Path(value).is_relative_to(top):
                return Path(value).relative_to(top).as_posix()
        return value


def _portable(identity: RepoIdentity) -> str:
    """A remote goes in its normal form, which has no credentials."""
    return "https://" + identity.alias.removeprefix(REMOTE) if identity.remote else identity.alias


class Proxy:
    """Stands in for the services, and passes every call to a team's."""

    def __init__(self, url: str, settings: Settings) -> None:
        self._client = TeamClient(url, "MOORINGS_URL", settings)
        self.tools: Tools = _TeamTools(self._client, settings)

    def start(self) -> None:
        """It has no background work."""

    def add_root(self, caller: Caller) -> None:
        """The team's indexer reads its own checkouts."""

    def close(self) -> None:
        self._client.close()
