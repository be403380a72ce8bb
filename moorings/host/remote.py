"""With MOORINGS_URL, the background owner holds no store: it passes every call on to the team's services."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import httpx2
import orjson

from moorings_core.errors import MooringsError, UnavailableError
from moorings_core.folders import is_project
from moorings_core.repos.identity import REMOTE, Identities, Identity, machine_name
from moorings_core.repos.scope import Caller
from moorings_core.serving.tools import Prompt, Reply, Tools
from moorings_core.settings import Settings

TEAM_PATH = "/team"

_CALL_TIMEOUT = httpx2.Timeout(120, connect=5)
_DESCRIBE_SECONDS, _RELAYED_DESCRIBE_SECONDS = 5, 2
"""An editor's handshake waits for the first, which waits for the second."""


class Sender(NamedTuple):
    """What a call says about its caller."""

    tier: str
    repo: str | None = None
    """A name, a remote URL, or the alias of a repo that has no remote."""
    name: str | None = None
    """With such an alias, what to call the repo if it is new."""


class TeamClient:
    """The other end of gateway.py. With `relayed`, the service answers for itself and asks no other."""

    def __init__(self, url: str, setting: str, settings: Settings, *, relayed: bool = False) -> None:
        """`setting` is the variable that gave the URL, which may end as that of an MCP endpoint does."""
        given = httpx2.URL(url)
        path = given.path.rstrip("/").removesuffix("/sse").removesuffix("/mcp") + TEAM_PATH
        self._url = given.copy_with(path=path, params={"relayed": "1"} if relayed else {})
        self._name = f"The server at {setting} ({given.netloc.decode()})"
        token = settings.moorings_token
        self._http = httpx2.Client(headers={"Authorization": f"Bearer {token.get_secret_value()}"} if token else {})
        self._patience = _RELAYED_DESCRIBE_SECONDS if relayed else _DESCRIBE_SECONDS
        self._described: dict[str, Reply] = {}

    def describe(self, tier: str) -> Reply:
        """Its tools, prompts and instructions. While it is away, what it said last: an editor asks only once."""
        try:
            self._described[tier] = self._request("GET", self._url.copy_add_param("tier", tier), self._patience)
        except UnavailableError:
            if tier not in self._described:
                raise
        return self._described[tier]

    def call(self, tool: str, arguments: object, sender: Sender) -> Reply:
        try:
            body = orjson.dumps({"tool": tool, "arguments": arguments, **sender._asdict()})
        except orjson.JSONEncodeError as error:
            raise MooringsError(f"The arguments are not valid Unicode or JSON: {error}") from None
        return self._request("POST", self._url, _CALL_TIMEOUT, body)

    def close(self) -> None:
        self._http.close()

    def _request(self, method: str, url: httpx2.URL, timeout: Any, body: bytes | None = None) -> Reply:
        headers = {"Content-Type": "application/json"}
        try:
            response = self._http.request(method, url, content=body, headers=headers, timeout=timeout)
        except httpx2.HTTPError as error:
            raise UnavailableError(f"{self._name} cannot be reached: {error or type(error).__name__}") from error
        status, message = response.status_code, {}
        with contextlib.suppress(orjson.JSONDecodeError):
            message = found if isinstance(found := orjson.loads(response.content), dict) else {}
        if status == httpx2.codes.OK and "reply" in message:
            reply: Reply = message["reply"]
            return reply
        if status == httpx2.codes.UNAUTHORIZED:
            raise MooringsError(f"{self._name} wants another MOORINGS_TOKEN. Set it, then run `moorings stop`.")
        failure = UnavailableError if response.is_server_error else MooringsError
        raise failure(str(message.get("error") or f"{self._name} answered HTTP {status}, and not as Moorings does."))


class _TeamTools:
    def __init__(self, client: TeamClient, settings: Settings) -> None:
        self._client = client
        self._identity = Identities(machine_name(settings)).of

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
        return self._client.call(name, arguments, sender)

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


def _portable(identity: Identity) -> str:
    """A remote goes in its normal form, which has no credentials."""
    return "https://" + identity.alias.removeprefix(REMOTE) if identity.remote else identity.alias


class Proxy:
    def __init__(self, url: str, settings: Settings) -> None:
        self._client = TeamClient(url, "MOORINGS_URL", settings)
        self.tools: Tools = _TeamTools(self._client, settings)

    def start(self) -> None:
        """It has no background work."""

    def welcome(self, caller: Caller) -> None:
        """The team's indexer reads its own checkouts."""

    def close(self) -> None:
        self._client.close()
