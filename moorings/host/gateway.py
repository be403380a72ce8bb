"""`/team`: both services' tools on either port, so that one MOORINGS_URL is enough. TeamClient is its client."""

import logging
from dataclasses import asdict
from typing import Any, Literal

import anyio.to_thread
import orjson
from pydantic import BaseModel, Field, ValidationError
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from moorings.host.assembly import Host
from moorings_core import limits
from moorings_core.errors import MooringsError, UnavailableError
from moorings_core.repos.registry import new_repo
from moorings_core.repos.scope import Caller
from moorings_core.serving.authentication import principal_of
from moorings_core.serving.team_client import TEAM_PATH, Sender, TeamClient, indexer_client, memory_server_client
from moorings_core.serving.tools import LISTED_TIERS, Reply, Toolbox

log = logging.getLogger(__name__)


class _Call(BaseModel):
    tool: str
    arguments: Any = None
    tier: Literal["essential", "standard", "all"]
    repo: str | None = Field(None, max_length=4096)
    name: str | None = Field(None, max_length=255)
    author: str | None = Field(None, max_length=255)
    checkout: str | None = Field(None, max_length=255)


class GatewayToolbox(Toolbox):
    """The tools of both services, for one request. What it inherits, discover_tools and call_tool, covers both."""

    def __init__(self, host: Host, peer: TeamClient | None, sender: Sender) -> None:
        super().__init__([])
        self._host, self._own, self._peer, self._sender = host, host.everything, peer, sender

    def described(self, tier: str) -> Reply:
        other: Reply = {}
        try:
            other = self._peer.describe(tier) if self._peer else {}
        except MooringsError as error:  # half of the tools serve an editor better than none
            log.warning("The other service's tools are not listed: %s", error)
            other = {"instructions": f"Some tools are missing from the list; discover_tools finds them later. {error}"}
        tools = {tool["name"]: tool for tool in [*other.get("tools", []), *self._own.listed(tier)]}
        return {
            "tools": sorted(tools.values(), key=lambda tool: tool["name"] in self.tools),
            "instructions": "\n".join(filter(None, [other.get("instructions"), self._own.instructions])),
            "prompts": [*other.get("prompts", []), *map(asdict, self._own.prompts)],
        }

    def listed(self, tier: str) -> list[Reply]:
        tools: list[Reply] = self.described(tier)["tools"]
        return tools

    def call(self, name: str, arguments: object, caller: Caller) -> Reply:
        tool = self._own.tools.get(name)
        if name in self.tools:
            return super().call(name, arguments, caller)
        if tool is None and self._peer:
            return self._peer.call(name, arguments, self._sender)
        if tool is None and len(self._host.services) == 1 and name.startswith(("memory_", "context_", "index_")):
            raise MooringsError(
                f"There is no tool {name[:100]!r} here. If it is the other service's, give this one its address: "
                "MOORINGS_INDEXER_URL, or MEMORY_SSE_ENABLED and MEMORY_MCP_URL."
            )
        if tool and tool.tier == "local":
            raise MooringsError(f"{name} is not offered through MOORINGS_URL. Run the command beside the team's store.")
        if caller.principal.repos is None and (caller.principal.role != "read" or name.startswith("upload_")):
            self._introduce()
        return self._own.call(name, arguments, caller)

    def _introduce(self) -> None:
        """A repo with no remote cannot be made from its alias alone, which would become its name."""
        registry, alias, name = self._host.engine.registry, self._sender.repo, self._sender.name
        if alias and name and registry.find(alias) is None:
            registry.reload()
            if registry.find(alias) is None:
                registry.save(new_repo(name, alias))


def gateway_routes(host: Host) -> list[BaseRoute]:
    """GET describes the tools of `?tier=`, and POST calls one. The answer has a `reply` or an `error`."""
    other = (
        indexer_client(host.settings)
        if not host.index
        else None
        if host.memories
        else memory_server_client(host.settings)
    )

    def answer(request: Request, body: bytes) -> Reply:
        peer = None if "relayed" in request.query_params else other
        if request.method != "POST":
            tier = request.query_params.get("tier", "")
            tier = tier if tier in LISTED_TIERS else host.settings.moorings_tool_tier
            return GatewayToolbox(host, peer, Sender(tier)).described(tier)
        try:
            call = _Call.model_validate_json(body)
        except ValidationError as error:
            problem = error.errors()[0]
            raise MooringsError(f"Bad call. {'.'.join(map(str, problem['loc']))}: {problem['msg']}") from None
        principal = principal_of(request)
        tools = GatewayToolbox(
            host, peer, Sender(call.tier, call.repo, call.name, call.author, call.checkout, principal.credential)
        )
        return tools.call(
            call.tool,
            call.arguments,
            Caller(
                repo=call.repo,
                tier=call.tier,
                remote=True,
                author=call.author,
                checkout=call.checkout,
                principal=principal,
            ),
        )

    async def team(request: Request) -> Response:
        body = bytearray()
        async for piece in request.stream():
            body += piece
            if len(body) > limits.REQUEST_BYTES:
                return _json(413, error=f"A request is limited to {limits.REQUEST_BYTES >> 20} MB.")
        try:
            return _json(200, reply=await anyio.to_thread.run_sync(answer, request, bytes(body)))
        except MooringsError as error:
            status = 503 if isinstance(error, UnavailableError) else 400
            return _json(status, error=str(error))

    return [Route(TEAM_PATH, team, methods=["GET", "POST"])]


def _json(status: int, **message: Reply | str) -> Response:
    return Response(orjson.dumps(message), status, media_type="application/json")
