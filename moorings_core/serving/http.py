"""One service's HTTP application: `/mcp`, `/sse` and the health checks."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from mcp.server.sse import SseServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from moorings_core import __version__, limits
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Caller
from moorings_core.serving.authentication import Authenticator, principal_of
from moorings_core.serving.guard import Guard
from moorings_core.serving.mcp_server import mcp_server
from moorings_core.serving.tokens import Tokens
from moorings_core.serving.tools import LISTED_TIERS, Tools
from moorings_core.settings import Settings
from moorings_core.text import without_lone_surrogates

_MOST_HELD_BYTES = 1 << 20


def caller_of(request: Any, settings: Settings) -> Caller:
    """A connection's URL may choose its repo and its tier: `/mcp?repo=shop&tier=all`."""
    tier = request.query_params.get("tier")
    repo = request.query_params.get("repo") or None
    tier = tier if tier in LISTED_TIERS else settings.moorings_tool_tier
    return Caller(repo=repo, tier=tier, principal=principal_of(request))


class _Sse:
    def __init__(self, name: str, tools: Tools, settings: Settings) -> None:
        self._transports = defaultdict[str | None, SseServerTransport](
            lambda: SseServerTransport("/messages/", max_request_body_size=limits.REQUEST_BYTES)
        )
        """One for each token, so that nobody can post into another's stream."""
        self._name, self._tools, self._settings = name, tools, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caller = caller_of(Request(scope), self._settings)

        def sender(context: Any) -> Caller:
            """A repo that a token names may have become known since the stream was opened."""
            return replace(caller, principal=principal_of(context.request))

        server = mcp_server(self._name, self._tools, sender)
        async with self._transport(scope).connect_sse(scope, receive, send) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    async def post(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._transport(scope).handle_post_message(scope, receive, send)

    def _transport(self, scope: Scope) -> SseServerTransport:
        return self._transports[principal_of(Request(scope)).credential]


def http_app(
    name: str,
    tools: Tools,
    settings: Settings,
    check: Callable[[], object],
    routes: Sequence[BaseRoute] = (),
    tokens: Tokens | None = None,
) -> ASGIApp:
    """`check` raises MooringsError while the service cannot do its work."""
    server = mcp_server(name, tools, lambda context: caller_of(context.request, settings))
    # Without sessions, any replica can answer any request, and a restart breaks no client.
    sessions = StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, max_request_body_size=limits.REQUEST_BYTES
    )
    sse = _Sse(name, tools, settings)

    async def healthz(request: Request) -> Response:
        return JSONResponse({"status": "ok", "service": name, "version": __version__})

    def readyz(request: Request) -> Response:
        try:
            check()
        except MooringsError as error:
            return JSONResponse({"status": "unavailable", "error": str(error)}, 503)
        return JSONResponse({"status": "ready"})

    own = [
        Route("/mcp", StreamableHTTPASGIApp(sessions)),
        Route("/sse", sse, methods=["GET"]),
        Mount("/messages/", sse.post),
        Route("/healthz", healthz),
        Route("/readyz", readyz),
    ]
    app = Starlette(routes=[*own, *routes], lifespan=lambda app: sessions.run())
    return Guard(_mending_surrogates(app), settings, Authenticator.of(settings, tokens))


def _mending_surrogates(app: ASGIApp) -> ASGIApp:
    """The SDK would refuse the whole of a JSON body for half of a surrogate pair."""

    async def mended(scope: Scope, receive: Receive, send: Send) -> None:
        held = b""

        async def receive_mended() -> Message:
            nonlocal held
            message = await receive()
            if message["type"] != "http.request":
                return message
            body = held + message.get("body", b"")
            # A cut after a space or a quote splits no escape. The tail waits for the next piece.
            end = max(body.rfind(b" "), body.rfind(b'"')) + 1 if message.get("more_body") else len(body)
            end = end if len(body) - end < _MOST_HELD_BYTES else len(body)
            held = body[end:]
            return {**message, "body": without_lone_surrogates(body[:end])}

        is_json = scope["type"] == "http" and "json" in Headers(scope=scope).get("content-type", "")
        await app(scope, receive_mended if is_json else receive, send)

    return mended
