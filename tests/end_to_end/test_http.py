import socket
import sys
import time
from contextlib import asynccontextmanager

import httpx2
import psutil
import pytest
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from tests.indexer.project import SHOP
from tests.processes import call, free_port, http_status, installation
from tests.support import QDRANT_URL, make_repo

TOKEN = "a-token-for-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("http")
    roots = make_repo(folder / "shop", SHOP), make_repo(folder / "other", {"a.py": "def Backoff():\n    pass\n"})
    with installation(folder) as moorings:
        moorings.run("remember", "Kept from before serve took over", "--root", roots[0])
        with moorings.serve(*roots, MOORINGS_TOKEN=TOKEN) as server:
            server.moorings = moorings
            yield server


@asynccontextmanager
async def client(base, transport, mode="auto"):
    async with httpx2.AsyncClient(headers=BEARER, timeout=60) as http:
        if transport == "sse":
            streams = sse_client(f"{base}/sse?repo=shop", BEARER)
        else:
            streams = streamable_http_client(f"{base}/mcp?repo=shop", http_client=http)
        async with Client(streams, mode=mode) as connected:
            yield connected


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["sse", "http"])
async def test_both_services_answer_on_both_transports(served, transport, mode):
    async with client(served.memory, transport, mode) as memory, client(served.indexer, transport, mode) as indexer:
        assert "context_search" not in [tool.name for tool in (await memory.list_tools()).tools]
        stored = await call(memory, "memory_store", information="The backoff doubles after each failed attempt")
        results = (await call(indexer, "context_search", query="backoff after a failed attempt"))["results"]
        assert next(each["path"] for each in results if each["source"] == "code") == "src/retry.go"
        assert stored["id"] in str(results)
        refusal = await indexer.call_tool("context_search", {"query": "x", "limt": 1})
        assert refusal.is_error
        assert "limit" in refusal.content[0].text


def test_serve_is_the_owner(served):
    assert served.moorings.owner_pid() == served.pid
    assert "Kept from before" in served.moorings.run("recall", "kept before serve", "--root", "shop").stdout
    ports = {"MOORINGS_MEMORY_PORT": "0", "MOORINGS_INDEXER_PORT": "0"}
    assert "owns this store" in served.moorings.run("serve", check=False, **ports).stderr


@pytest.mark.parametrize("path", ["/mcp", "/sse", "/messages/", "/metrics", "/notify", "/team", "/absent"])
def test_every_route_but_the_health_checks_is_guarded(served, path):
    for base in (served.memory, served.indexer):
        assert http_status(base + path) == http_status(base + path, {"Authorization": "Bearer wrong"}) == 401
        assert http_status(base + path, BEARER | {"Origin": "http://page.example"}) == 403
        assert http_status(base + path, BEARER | {"Host": "page.example"}) == 421
        assert http_status(base + "/healthz") == http_status(base + "/readyz") == 200


def test_listening_beyond_loopback_needs_a_token(moorings):
    assert "MOORINGS_TOKEN" in moorings.run("serve", check=False, MOORINGS_HOST="0.0.0.0").stderr


def test_a_port_in_use_is_named(moorings):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = moorings.run("serve", check=False, MOORINGS_MEMORY_PORT=str(taken.getsockname()[1]))
    assert "MOORINGS_MEMORY_PORT" in done.stderr


@pytest.mark.anyio
@pytest.mark.slow
async def test_two_processes_blend_over_sse_and_survive_each_other(moorings, tmp_path):
    shop, port = make_repo(tmp_path / "shop", SHOP), str(free_port())
    # An embedded store has one owner, so without a Qdrant server each process has its own.
    apart = {"MOORINGS_MEMORY_PORT": port, "MOORINGS_TOKEN": TOKEN}
    apart |= {} if QDRANT_URL else {"MOORINGS_HOME": str(tmp_path / "memory-home")}
    blending = {"MEMORY_SSE_ENABLED": "true", "MEMORY_MCP_URL": f"http://127.0.0.1:{port}/sse"}
    blending |= {"MEMORY_MCP_TIMEOUT": "3", "MOORINGS_TOKEN": TOKEN}

    with moorings.serve("--only", "indexer", shop, **blending) as server:
        async with client(server.indexer, "http") as indexer:

            async def search():
                reply = await call(indexer, "context_search", query="backoff after a failed attempt")
                assert "src/retry.go" in str(reply["results"])
                missing = any("Memories are missing" in warning for warning in reply.get("warnings", []))
                assert missing != ("doubles" in str(reply["results"]))
                return "code only" if missing else "blended"

            assert await search() == "code only"
            with moorings.serve("--only", "memory", **apart) as memory:
                async with client(memory.memory, "sse") as writer:
                    await call(writer, "memory_store", information="The backoff doubles after each failed attempt")
                assert await search() == "blended"
                if sys.platform != "win32":
                    psutil.Process(memory.pid).suspend()
                    started = time.monotonic()
                    assert await search() == "code only"
                    assert time.monotonic() - started >= 3
                    again = await call(indexer, "context_search", query="backoff")
                    assert "go on without it" in str(again["warnings"])
                    psutil.Process(memory.pid).resume()
                    assert await search() == "blended"
                memory.kill()
            with moorings.serve("--only", "memory", **apart):
                assert await search() == "blended"
