"""A kept MCP connection to another process, for callers that are not asynchronous. It reconnects by itself."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import AsyncExitStack
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx2
import mcp_types as types
import orjson
from mcp import Client, MCPError
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from moorings_core import limits
from moorings_core.errors import MooringsError, UnavailableError
from moorings_core.serving.tools import Reply

T = TypeVar("T")


class RemoteService:
    """SSE if the URL's path ends in `/sse`, else streamable HTTP."""

    def __init__(self, url: str, token: str | None, timeout: float) -> None:
        self.url = url
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._timeout = timeout
        self._connection: tuple[asyncio.Task[None], asyncio.Future[Client]] | None = None
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="MCP client", daemon=True).start()

    def ask(self, tool: str, arguments: dict[str, Any]) -> Callable[[], Reply]:
        """Start a call that only reads, and return the function that waits for it."""
        future = self.submit(lambda client: client.call_tool(tool, arguments), repeatable=True)
        return lambda: reply_of(future.result())

    def submit(self, request: Callable[[Client], Awaitable[T]], *, repeatable: bool) -> Future[T]:
        """The future fails with UnavailableError. A repeatable request gets a second try on a new connection."""
        return asyncio.run_coroutine_threadsafe(self._request(request, repeatable), self._loop)

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._drop, self._connection)

    async def _request(self, request: Callable[[Client], Awaitable[T]], repeatable: bool) -> T:
        deadline = self._loop.time() + self._timeout
        while True:
            kept = self._connection is not None and not self._connection[0].done()
            if not kept:
                ready: asyncio.Future[Client] = self._loop.create_future()
                self._connection = asyncio.create_task(self._hold(ready)), ready
            connection = self._connection
            assert connection is not None
            try:
                async with asyncio.timeout_at(deadline):
                    return await request(await asyncio.shield(connection[1]))
            except TimeoutError:
                self._drop(connection)
                raise UnavailableError(f"{self._name} did not answer within {self._timeout:g} s.") from None
            except (MCPError, httpx2.HTTPError, OSError) as error:
                self._drop(connection)
                if not (kept and repeatable):
                    raise UnavailableError(f"{self._name} failed: {error}") from error

    async def _hold(self, ready: asyncio.Future[Client]) -> None:
        """The SDK's connection has to be opened and closed by one task."""
        try:
            async with AsyncExitStack() as stack:
                ready.set_result(await stack.enter_async_context(Client(await self._transport(stack), cache=None)))
                await asyncio.Future()
        except Exception as error:  # noqa: BLE001  (the SDK wraps anything in groups; waiting requests report it)
            if not ready.done():
                ready.set_exception(UnavailableError(f"{self._name} cannot be reached: {_cause(error)}"))
        finally:
            if not ready.done():
                ready.set_exception(UnavailableError(f"{self._name} did not answer in time."))
            ready.exception()  # or asyncio complains when no request is left to see it

    async def _transport(self, stack: AsyncExitStack) -> Any:
        size = limits.REQUEST_BYTES
        if urlsplit(self.url).path.rstrip("/").endswith("/sse"):
            return sse_client(self.url, self._headers, self._timeout, max_sse_event_size=size)
        http = await stack.enter_async_context(httpx2.AsyncClient(headers=self._headers, timeout=self._timeout))
        return streamable_http_client(self.url, http_client=http, max_sse_event_size=size)

    def _drop(self, connection: tuple[asyncio.Task[None], asyncio.Future[Client]] | None) -> None:
        if connection:
            connection[0].cancel()
        if self._connection is connection:
            self._connection = None

    @property
    def _name(self) -> str:
        parts = urlsplit(self.url)
        return f"The server at {parts.netloc.rpartition('@')[2]}{parts.path}"


def reply_of(result: types.CallToolResult) -> Reply:
    text = "".join(block.text for block in result.content if isinstance(block, types.TextContent))
    if result.is_error:
        raise MooringsError(text)
    try:
        reply: Reply = orjson.loads(text)
    except orjson.JSONDecodeError:
        raise MooringsError("The server's reply is not JSON. Is it a Moorings server?") from None
    return reply


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, httpx2.HTTPStatusError):
        status = error.response.status_code
        return f"HTTP {status}" + ("; check MOORINGS_TOKEN." if status == httpx2.codes.UNAUTHORIZED else ".")
    return str(error) or type(error).__name__
