"""python python_client.py PLAN: with `mcp` 1.x, follows the plan that check.py made, and prints what it saw."""

import asyncio
import json
import sys

from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamablehttp_client


async def follow(plan):
    errors = []

    async def note(message):
        if isinstance(message, Exception):
            errors.append(repr(message))

    if plan["transport"] == "stdio":
        transport = stdio_client(StdioServerParameters(**plan["process"]))
    else:
        transport = (sse_client if plan["transport"] == "sse" else streamablehttp_client)(plan["url"], plan["headers"])
    async with transport as streams, ClientSession(*streams[:2], message_handler=note) as client:
        await client.initialize()
        await client.send_ping()
        tools = [tool.name for tool in (await client.list_tools()).tools]
        prompts = [await client.get_prompt(prompt.name) for prompt in (await client.list_prompts()).prompts]
        results = [await client.call_tool(**call) for call in plan["calls"]]
    return {
        "tools": tools,
        "prompts": [prompt.messages[0].content.text for prompt in prompts],
        "results": [[result.isError, result.content[0].text] for result in results],
        "errors": errors,
    }


if __name__ == "__main__":
    print(json.dumps(asyncio.run(follow(json.loads(sys.argv[1])))))
