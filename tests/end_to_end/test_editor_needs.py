"""What editors need of the server: their open project found, and tools that are at hand without approval."""

import asyncio

import mcp_types as types
import pytest
from mcp import Client, StdioServerParameters

from tests.processes import COMMAND, call
from tests.support import make_repo

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore:The roots capability is deprecated")]


def editor(moorings, started_in, folders, *arguments, mode="legacy"):
    async def roots(context):
        if folders is None:
            return types.ErrorData(code=types.INTERNAL_ERROR, message="No window is open.")
        return types.ListRootsResult(roots=[types.Root(uri=folder.as_uri()) for folder in folders])

    arguments = [*COMMAND[1:], "mcp", *arguments]
    process = StdioServerParameters(command=COMMAND[0], args=arguments, env=moorings.env, cwd=started_in)
    return Client(process, mode=mode, list_roots_callback=roots)


async def found_in(client):
    return [hit["path"] for hit in (await call(client, "context_search", query="greet"))["results"]]


@pytest.fixture
def places(tmp_path):
    code = "def greet():\n    return 1\n"
    (tmp_path / "program").mkdir()
    (tmp_path / "program/program.py").write_text(code)
    repos = [make_repo(tmp_path / f"{name} ö", {f"{name}.py": code + f"# {name}\n"}) for name in ("one", "two")]
    return tmp_path / "program", *repos


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_project_is_the_editor_s_first_root(moorings, places, mode):
    elsewhere, one, two = places
    async with editor(moorings, elsewhere, [one / "gone", one, two], mode=mode) as client:
        assert await asyncio.gather(found_in(client), found_in(client)) == [["one.py"]] * 2
    assert str(elsewhere) not in moorings.run("status", "--json", cwd=one).stdout


async def test_a_change_of_roots_is_followed(moorings, places):
    elsewhere, *folders = places
    async with editor(moorings, elsewhere, folders) as client:
        assert await found_in(client) == ["one.py"]
        del folders[0]
        await client.send_roots_list_changed()
        assert await found_in(client) == ["two.py"]


async def test_roots_replace_only_a_guess(moorings, places):
    elsewhere, one, two = places
    async with editor(moorings, two, [one]) as client:
        assert await found_in(client) == ["two.py"]
    async with editor(moorings, two, [one], "--root", str(elsewhere)) as client:
        assert await found_in(client) == ["program.py"]
    async with editor(moorings, elsewhere, None) as client:
        assert await found_in(client) == ["program.py"]


async def test_harmless_tools_need_no_approval(moorings, places):
    async with moorings.editor(places[1]) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert all(tool.meta == {"anthropic/alwaysLoad": True} for tool in tools.values())
        assert all(tool.annotations.open_world_hint is False for tool in tools.values())
        asked = {name for name, tool in tools.items() if tool.annotations.destructive_hint}
        assert asked == {"memory_delete", "call_tool"}
        memory = {"id": (await call(client, "memory_store", information="Greetings are short."))["id"]}
        assert (await client.call_tool("discover_tools", {"run": "memory_delete", "arguments": memory})).is_error
        assert (await call(client, "discover_tools", run="memory_get", arguments=memory))["id"] == memory["id"]
