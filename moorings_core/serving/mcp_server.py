"""Tools as an MCP server, for any transport."""

from collections.abc import Awaitable, Callable
from typing import Any

import anyio.to_thread
import mcp_types as types
import orjson
from mcp import MCPError
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from moorings_core import __version__
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Caller
from moorings_core.serving.tools import Tools

Context = ServerRequestContext[Any, Any]
BeforeCall = Callable[[Context, types.CallToolRequestParams], Awaitable[types.InputRequiredResult | None]]
"""May answer a call with a question for the client, which then repeats the call."""


def mcp_server(
    name: str, tools: Tools, caller_of: Callable[[Context], Caller], before_call: BeforeCall | None = None
) -> Server[Any]:
    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        try:
            listed = await anyio.to_thread.run_sync(tools.listed, caller_of(context).tier)
        except MooringsError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from error
        return types.ListToolsResult(tools=[types.Tool.model_validate(tool) for tool in listed])

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if before_call and (question := await before_call(context, params)):
            return question
        return await anyio.to_thread.run_sync(answer, params, caller_of(context))

    def answer(params: types.CallToolRequestParams, caller: Caller) -> types.CallToolResult:
        """An error that left the thread would keep the arguments, however large, until the next garbage collection."""
        try:
            reply = tools.call(params.name, params.arguments, caller)
        except MooringsError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        # As text alone: `structuredContent` as well would send it twice, and some clients show a model both.
        return types.CallToolResult(content=[types.TextContent(text=orjson.dumps(reply).decode())])

    async def list_prompts(context: Context, _: object) -> types.ListPromptsResult:
        prompts = [types.Prompt(name=prompt.name, description=prompt.description) for prompt in tools.prompts]
        return types.ListPromptsResult(prompts=prompts)

    async def get_prompt(context: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        for prompt in tools.prompts:
            if prompt.name == params.name:
                message = types.PromptMessage(role="user", content=types.TextContent(text=prompt.text))
                return types.GetPromptResult(description=prompt.description, messages=[message])
        raise MCPError(types.INVALID_PARAMS, f"There is no prompt {params.name!r}.")

    return Server(
        name,
        version=__version__,
        instructions=tools.instructions,
        get_tool_input_schema=lambda tool: None,  # no argument travels in a header, so spare it listing the tools
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
    )
