"""The one way to call another Moorings process: its `/team` route, which moorings/host/gateway.py serves."""

import contextlib
import weakref
from typing import Any, NamedTuple

import httpx2
import orjson

from moorings_core.errors import MooringsError, UnavailableError
from moorings_core.serving.tools import Reply
from moorings_core.settings import Settings

TEAM_PATH = "/team"
_CALL_TIMEOUT = httpx2.Timeout(120, connect=5)
_DESCRIBE_SECONDS, _RELAYED_DESCRIBE_SECONDS = 5, 2
"""An editor's handshake waits for the first, which waits for the second."""


class NoAnswerError(UnavailableError):
    """The other process let a call run out of time."""


class Sender(NamedTuple):
    """What a call says about its caller."""

    tier: str
    repo: str | None = None
    """A name, a remote URL, or the alias of a repo that has no remote."""
    name: str | None = None
    """With such an alias, what to call the repo if it is new."""
    author: str | None = None
    checkout: str | None = None
    """The id of the checkout that it uploads."""
    credential: str | None = None
    """That of the named token for which a service asks. It is sent in place of the service's own token."""


class TeamClient:
    """Calls another process's tools. With `relayed`, the service answers for itself and asks no other."""

    def __init__(self, url: str, setting: str, settings: Settings, *, relayed: bool = False) -> None:
        """`setting` is the variable that gave the URL, which may end as that of an MCP endpoint does."""
        given = httpx2.URL(url)
        path = given.path.rstrip("/").removesuffix("/sse").removesuffix("/mcp") + TEAM_PATH
        self._url = given.copy_with(path=path, params={"relayed": "1"} if relayed else {})
        self._name = f"The server at {setting} ({given.netloc.decode()})"
        token = settings.moorings_token
        self._http = httpx2.Client(headers={"Authorization": f"Bearer {token.get_secret_value()}"} if token else {})
        self.close = weakref.finalize(self, self._http.close)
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

    def call(self, tool: str, arguments: object, sender: Sender, timeout: float | None = None) -> Reply:
        about = sender._asdict()
        credential = about.pop("credential")
        try:
            body = orjson.dumps({"tool": tool, "arguments": arguments, **about})
        except orjson.JSONEncodeError as error:
            raise MooringsError(f"The arguments are not valid Unicode or JSON: {error}") from None
        return self._request("POST", self._url, timeout or _CALL_TIMEOUT, body, credential)

    def _request(
        self, method: str, url: httpx2.URL, timeout: Any, body: bytes | None = None, credential: str | None = None
    ) -> Reply:
        headers = {"Content-Type": "application/json"}
        if credential:
            headers["Authorization"] = f"Bearer {credential}"
        try:
            response = self._http.request(method, url, content=body, headers=headers, timeout=timeout)
        except httpx2.TimeoutException as error:
            raise NoAnswerError(f"{self._name} did not answer in time.") from error
        except httpx2.HTTPError as error:
            raise UnavailableError(f"{self._name} cannot be reached: {error or type(error).__name__}") from error
        status, message = response.status_code, {}
        with contextlib.suppress(orjson.JSONDecodeError):
            message = found if isinstance(found := orjson.loads(response.content), dict) else {}
        if status == httpx2.codes.OK and "reply" in message:
            reply: Reply = message["reply"]
            return reply
        if status == httpx2.codes.UNAUTHORIZED and credential:
            raise MooringsError(
                f"{self._name} does not know your token. It needs this service's collection and version."
            )
        if status == httpx2.codes.UNAUTHORIZED:
            raise MooringsError(f"{self._name} wants another MOORINGS_TOKEN. Set it, then run `moorings stop`.")
        failure = UnavailableError if response.is_server_error else MooringsError
        raise failure(str(message.get("error") or f"{self._name} answered HTTP {status}, and not as Moorings does."))


def memory_server_client(settings: Settings) -> TeamClient | None:
    """For the memory server that this indexer is told to ask."""
    url = settings.memory_mcp_url
    return TeamClient(url, "MEMORY_MCP_URL", settings, relayed=True) if settings.memory_sse_enabled else None


def indexer_client(settings: Settings) -> TeamClient | None:
    url = settings.moorings_indexer_url
    return TeamClient(url, "MOORINGS_INDEXER_URL", settings, relayed=True) if url else None
