"""MCP for one editor, whose standard streams the bridge has connected to a socket."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Callable
from typing import Any

import mcp_types as types
from mcp.server.stdio import stdio_server

from moorings.host.editor_roots import EditorRoots
from moorings_core import limits
from moorings_core.repos.scope import Caller
from moorings_core.serving.mcp_server import mcp_server
from moorings_core.serving.tools import Tools
from moorings_core.text import without_lone_surrogates


class _Streams:
    """As much of a text file as the SDK's stdio transport uses, without its detour through threads."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, first: Callable[[], None]) -> None:
        """`first` is called after the first message has been written."""
        self._reader, self._writer = reader, writer
        self._first = [first]

    async def __aiter__(self) -> AsyncIterator[str]:
        with contextlib.suppress(ConnectionError, ValueError):  # the editor has gone, or a line is past the limit
            async for line in self._reader:
                yield without_lone_surrogates(line).decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())
        if self._first:
            self._first.pop()()

    async def flush(self) -> None:
        with contextlib.suppress(ConnectionError):
            await self._writer.drain()


def serve_mcp(
    connection: socket.socket,
    tools: Tools,
    caller: Caller,
    roots: EditorRoots | None,
    *,
    after_handshake: Callable[[], None],
) -> None:
    """Returns when the editor has gone. With `roots`, the editor is asked which project it has open."""
    if roots is None:
        server = mcp_server("moorings", tools, lambda context: caller)
    else:
        server = mcp_server("moorings", tools, lambda context: roots.caller, roots.before_call)
        server.add_notification_handler("notifications/initialized", types.NotificationParams, roots.ask)
        server.add_notification_handler("notifications/roots/list_changed", types.NotificationParams, roots.ask_again)

    async def serve() -> None:
        reader, writer = await asyncio.open_connection(sock=connection.dup(), limit=limits.REQUEST_BYTES)
        streams: Any = _Streams(reader, writer, after_handshake)
        with contextlib.closing(writer):
            async with stdio_server(streams, streams) as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())

    asyncio.run(serve())
