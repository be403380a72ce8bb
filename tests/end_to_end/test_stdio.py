import asyncio
import contextlib
import json
import os
import shutil
import subprocess
import sys

import psutil
import pytest

from moorings.owner.client import attach
from moorings_core import limits
from moorings_core.errors import MooringsError
from moorings_core.text import tokens
from tests.processes import COMMAND, call
from tests.support import eventually, write

HELLO = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
RESET = {
    "information": "Run full reset: INDEX_MICRO_CHUNKS=1 MAX_MICRO_CHUNKS_PER_FILE=200 make reset-dev",
    "metadata": {"kind": "memory", "topic": "dev-env", "tags": ["make", "reset"], "source": "chat"},
}


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_editor_searches_and_keeps_its_memories_through_a_kill(moorings, shop, mode):
    async with moorings.editor(shop / "src", mode) as editor:
        tools = [tool.model_dump(by_alias=True, exclude_none=True) for tool in (await editor.list_tools()).tools]
        assert len(tools) <= 10
        assert tokens(tools) < 3300
        assert not any(word in json.dumps(tools) for word in ("anyOf", "$ref"))
        assert all({"readOnlyHint", "destructiveHint", "idempotentHint"} <= set(tool["annotations"]) for tool in tools)
        assert (await call(editor, "context_search", query="hash_password"))["results"][0]["path"] == "src/auth.py"

        stored = await call(editor, "memory_store", **RESET)
        owner = psutil.Process(moorings.owner_pid())
        owner.kill()
        await asyncio.to_thread(eventually, lambda: gone(owner))
        await asyncio.sleep(0.2)  # a request sent before the bridge has seen the end is answered with an error

        found = (await call(editor, "context_search", query="reset-dev"))["results"]
        assert [each["id"] for each in found if each["source"] == "memory"] == [stored["id"]]
        assert "memory_get" in [tool["name"] for tool in (await call(editor, "discover_tools"))["tools"]]
        memory = await call(editor, "call_tool", name="memory_get", arguments={"id": stored["id"]})
        assert RESET["metadata"].items() <= memory["metadata"].items()
        refusal = await editor.call_tool("repo_forget", {"repo": "shop"})
        assert refusal.is_error


@pytest.mark.anyio
@pytest.mark.slow
async def test_editors_that_start_at_once_share_one_owner(moorings, shop):
    first_closed = asyncio.Event()

    async def work(number):
        async with moorings.editor(shop, MOORINGS_TOOL_TIER="all" if number else "essential") as editor:
            notes = (f"Note {n} from editor {number}" for n in range(20))
            await asyncio.gather(*(call(editor, "memory_store", information=note) for note in notes))
            if number:
                await first_closed.wait()
            assert (await call(editor, "context_search", query="Backoff"))["results"][0]["symbol"] == "Backoff"
            listed = len((await editor.list_tools()).tools)
        first_closed.set()
        return listed

    listed = await asyncio.gather(*map(work, range(3)))
    assert listed[0] < listed[1]
    status = moorings.json("index", shop)
    assert status["embedded"] <= status["checkouts"][0]["vectors"]["total"]
    assert next((moorings.home / "logs").glob("*.log")).read_text().count("owns the store") == 1
    moorings.run("stop")
    assert moorings.json("repo", "list")["results"][0]["memories"] == 60


@pytest.mark.slow
def test_the_owner_ends_when_its_clients_have_gone(moorings, shop):
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}) + "\n"
    env = moorings.env | {"MOORINGS_IDLE_SECONDS": "2"}
    bridges = []
    for _ in range(20):
        bridge = subprocess.Popen([*COMMAND, "mcp"], cwd=shop, env=env, stdin=-1, stdout=-1, text=True)
        print(request, file=bridge.stdin, flush=True)
        assert json.loads(bridge.stdout.readline())["result"]["protocolVersion"] == "2024-11-05"
        bridges.append(bridge)
    owner = psutil.Process(moorings.owner_pid())
    for number, bridge in enumerate(bridges):
        if number % 2:
            bridge.kill()
        assert bridge.communicate(timeout=30)[0] == ""
    eventually(lambda: gone(owner))
    assert moorings.owner_pid() is None


@pytest.mark.slow
def test_a_newer_client_replaces_a_background_owner_and_never_the_reverse(moorings, shop):
    for version, replaced in (("0.0.1", True), ("999.0", False)):
        moorings.run("status")
        pid, [file] = moorings.owner_pid(), (moorings.home / "run").glob("*.json")
        file.write_text(json.dumps(json.loads(file.read_text()) | {"version": version}))
        moorings.run("status")
        assert (moorings.owner_pid() != pid) == replaced


@pytest.fixture
def bridge(moorings, shop):
    """Starts `moorings mcp` with further variables, and shakes hands."""
    with contextlib.ExitStack() as stack:

        def start(**env):
            process = subprocess.Popen([*COMMAND, "mcp"], cwd=shop, env=moorings.env | env, stdin=-1, stdout=-1)
            stack.enter_context(process)
            assert "result" in exchange(process, {"id": 0, "method": "initialize", "params": HELLO})
            return process

        yield start


def exchange(process, message):
    process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
    process.stdin.flush()
    return json.loads(process.stdout.readline())


def searching(query):
    return {"method": "tools/call", "params": {"name": "context_search", "arguments": {"query": query}}}


@pytest.mark.skipif(sys.platform == "win32", reason="git is wrapped in a shell script")
def test_noisy_dependencies_and_greedy_children_leave_the_streams_alone(bridge, moorings, tmp_path):
    noise = "import sys\nsys.addaudithook(lambda event, about: event == 'import' and about[0] == 'numpy' and say())\n"
    noise += "def say():\n    print('a banner', flush=True)\n"
    wrapper = f'#!/bin/sh\ncat >> "{tmp_path}/swallowed"\nexec "{shutil.which("git")}" "$@"\n'
    write(tmp_path / "noisy", {"sitecustomize.py": noise, "git": wrapper})
    (tmp_path / "noisy/git").chmod(0o755)
    process = bridge(PYTHONPATH=str(tmp_path / "noisy"), PATH=f"{tmp_path / 'noisy'}:{moorings.env['PATH']}")

    found = exchange(process, {"id": 1, **searching("Backoff")})
    assert "src/retry.go" in found["result"]["content"][0]["text"]
    eventually(lambda: "a banner" in next((moorings.home / "logs").glob("*.log")).read_text())
    assert process.communicate(timeout=60)[0] == b""
    assert (tmp_path / "swallowed").read_bytes() == b""


@pytest.mark.slow
def test_a_request_past_the_limit_is_refused_and_the_next_is_answered(bridge, moorings, monkeypatch):
    process, huge = bridge(), "a" * limits.REQUEST_BYTES
    for message in ({"id": 1, **searching(huge)}, {**searching(huge), "id": "last"}):
        refusal = exchange(process, message)
        assert (refusal["id"], refusal["error"]["message"]) == (message["id"], "A request is limited to 64 MB.")
    assert exchange(process, {"id": 2, "method": "ping"})["result"] == {}

    for name in moorings.env.keys() - os.environ.keys():
        monkeypatch.setenv(name, moorings.env[name])
    with attach() as owner:
        with pytest.raises(MooringsError, match="64 MB"):
            owner.call("memory_find", query=huge)
        assert owner.call("memory_find", query="anything")["results"] == []
