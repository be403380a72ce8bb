"""With MOORINGS_URL, the background owner holds no store: it passes every call on to the team's services."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moorings.host.uploads import Uploads
from moorings_core.errors import MooringsError
from moorings_core.folders import is_project
from moorings_core.git import branch_of
from moorings_core.repos.identity import REMOTE, RepoIdentities, RepoIdentity, machine_name
from moorings_core.repos.scope import Caller
from moorings_core.serving.team_client import Sender, TeamClient
from moorings_core.serving.tools import Prompt, Reply, Tools
from moorings_core.settings import Settings

if TYPE_CHECKING:
    from moorings.host.uploader import Uploader


class _TeamTools:
    def __init__(self, client: TeamClient, settings: Settings) -> None:
        self._client = client
        self._identity = RepoIdentities(machine_name(settings)).of
        self.uploads = Uploads(client, settings)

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
        if name == "index_upload" and caller.local and isinstance(arguments, dict):
            return self._index_upload(arguments, caller)
        sender, uploader = self._sender(caller), self.uploader(caller)
        warnings = uploader.settle(sender) if uploader else []
        checkout = uploader.checkout if uploader else None
        if caller.root and is_project(caller.root):
            top = uploader.root if uploader and checkout else self._identity(caller.root).top
            arguments = self._translated(arguments, top)
            if name in ("session_land", "session_notes") and isinstance(arguments, dict) and "repo" not in arguments:
                arguments = {"branch": branch_of(caller.root)} | arguments
        author = caller.author or (self._identity(caller.root).user if caller.root else None)
        reply = self._client.call(name, arguments, sender._replace(author=author, checkout=checkout))
        if uploader and name in ("index_status", "index_repo"):
            reply["upload"] = uploader.progress()
        return reply | {"warnings": [*reply.get("warnings", ()), *warnings]} if warnings else reply

    def uploader(self, caller: Caller) -> "Uploader | None":
        """The upload of the caller's folder, which is started if the user has chosen it."""
        if not (caller.root and is_project(caller.root)):
            return None
        return self.uploads.of(caller.root, self._identity(caller.root).top, self._sender(caller))

    def _sender(self, caller: Caller) -> Sender:
        if caller.repo or not (caller.root and is_project(caller.root)):
            return Sender(caller.tier, caller.repo)
        identity = self._identity(caller.root)
        return Sender(caller.tier, _portable(identity), None if identity.remote else identity.name)

    def _index_upload(self, arguments: Reply, caller: Caller) -> Reply:
        """For `moorings index` alone: `enable` makes or withdraws the choice, and `check` compares every file."""
        root, enable = caller.root, arguments.get("enable")
        if enable is not None:
            if not (root and is_project(root)):
                raise MooringsError(f"{root} is not a project. Run this in the project's folder.")
            if not enable:
                return self.uploads.disable(root, self._sender(caller))
            self.uploads.enable(root, self._identity(root).top, self._sender(caller))
        if (uploader := self.uploader(caller)) and arguments.get("check"):
            uploader.check()
        return uploader.progress() if uploader else {}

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
        self._team = _TeamTools(self._client, settings)
        self.tools: Tools = self._team

    def start(self) -> None:
        """Its only background work is uploads, which start with their folders."""

    def add_root(self, caller: Caller) -> None:
        self._team.uploader(caller)

    def close(self) -> None:
        self._team.uploads.close()
        self._client.close()
