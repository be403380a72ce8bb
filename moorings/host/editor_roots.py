"""Finding the project through MCP roots, for an editor that started its server somewhere else."""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import anyio
import mcp_types as types
from mcp import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from moorings.owner.address import project_root
from moorings_core.folders import is_project
from moorings_core.repos.scope import Caller
from moorings_core.serving.mcp_server import Context

log = logging.getLogger(__name__)

_ANSWER_SECONDS = 5
"""The first tool call waits for the answer."""
_QUESTION = "roots"


class EditorRoots:
    """One editor's `caller`, whose root follows the folders that the editor has open."""

    def __init__(self, caller: Caller, add_root: Callable[[Caller], None]) -> None:
        self.caller = self._as_started = caller
        self._add_root = add_root
        self._asked = False
        self._asking = anyio.Lock()

    async def before_call(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.InputRequiredResult | None:
        """From 2026-07-28 on a server sends no requests: it asks in its reply, and the editor repeats the call."""
        if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            await self.ask(context)
        elif isinstance(answer := (params.input_responses or {}).get(_QUESTION), types.ListRootsResult):
            self._follow(answer.roots)
        elif not self._asked and params.input_responses is None:
            return types.InputRequiredResult(input_requests={_QUESTION: types.ListRootsRequest()})
        return None

    async def ask(self, context: Context, _: object = None) -> None:
        """Ask once. Calls that arrive meanwhile wait for the answer."""
        async with self._asking:
            if self._asked or context.protocol_version in MODERN_PROTOCOL_VERSIONS:
                return
            self._asked = True
            try:
                with anyio.fail_after(_ANSWER_SECONDS):
                    answer = await context.session.send_request(types.ListRootsRequest(), types.ListRootsResult)
            except (MCPError, TimeoutError, ValidationError) as error:
                log.warning("The editor did not say which folders it has open: %r", error)
            else:
                self._follow(answer.roots)

    async def ask_again(self, context: Context, _: object) -> None:
        self._asked = False
        await self.ask(context)

    def _follow(self, roots: list[types.Root]) -> None:
        """The first open project, unless the server was started within one."""
        self._asked = True
        places = [urlsplit(str(root.uri)) for root in roots]
        folders = [Path(url2pathname(place.path)) for place in places if not place.netloc]
        projects = [top for each in folders if each.is_dir() and is_project(top := project_root(None, each))]
        started = self._as_started.root
        stays = not projects or (started and any(started.is_relative_to(project) for project in projects))
        self.caller = self._as_started if stays else replace(self._as_started, root=projects[0])
        threading.Thread(target=self._add_root, args=[self.caller], daemon=True).start()
