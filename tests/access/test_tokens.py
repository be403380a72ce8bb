"""A token's life: the commands, where it is kept, and its end."""

import json
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from memory_server.sync.outgoing import Outbox
from moorings_core.errors import MooringsError
from moorings_core.serving.tokens import Tokens
from tests.access.team import TOKEN, Holder
from tests.processes import call


def test_the_commands_manage_a_teams_tokens(team, moorings):
    moorings.env |= {"MOORINGS_URL": team.urls["indexer"], "MOORINGS_TOKEN": TOKEN}
    made = moorings.json("token", "create", "ci", "--read-only", "--repo", "shop", "--expires", "90d")
    holder = Holder(team, "ci", made["token"])
    assert [each["name"] for each in holder.call("repo_list")["results"]] == ["shop"]
    assert "ci reads; repos: shop; expires 2" in moorings.run("token", "list").stdout
    moorings.run("token", "revoke", "ci")
    assert holder.request("GET", "/team").status_code == 401
    assert "the owner revoked token ci" in moorings.run("audit", "--limit", "1").stdout


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"name": "the owner"}, "A token's name"),
        ({"expires": "soon"}, "a number and a unit"),
        ({"role": "admin", "repos": ["shop"]}, "cannot be limited"),
        ({"repos": ["*"]}, "Leave --repo out"),
        ({"workspaces": ["a b"]}, "workspace must be"),
    ],
)
def test_a_bad_request_makes_no_token(team, arguments, error):
    with pytest.raises(MooringsError, match=error):
        team.local("token_create", **{"name": "fine"} | arguments)


def test_a_new_token_of_a_revoked_name_owns_its_memories(team):
    first = team.holder()
    memory = first.store("Mine", scope="user")
    with pytest.raises(MooringsError, match="Revoke it first"):
        team.local("token_create", name=first.name)
    team.local("token_revoke", name=first.name)
    second = Holder(team, first.name, team.local("token_create", name=first.name)["token"])
    assert second.call("memory_get", id=memory)["information"] == "Mine"
    assert first.request("GET", "/team").status_code == 401


def test_a_token_is_stored_as_a_hash_that_goes_nowhere(team, tmp_path):
    holder = team.holder()
    stored = team.host.engine.collection.records.get("token", holder.name)
    assert holder.token not in json.dumps(stored)
    team.local("backup_write", path=str(tmp_path / "backup.json"))
    outbox = Outbox(team.host.memories)
    sent = [*outbox.others(), *outbox.everything()]
    assert stored["hash"] not in f"{sent}{team.local('token_list')}{(tmp_path / 'backup.json').read_text()}"
    assert Holder(team, "", stored["hash"]).request("GET", "/team").status_code == 401
    with pytest.raises(MooringsError, match="a Moorings token"):
        holder.store(f"Use {holder.token}")


def test_a_revoke_on_another_replica_ends_streams_and_sessions(team):
    holder, other, url = team.holder(), team.holder(), team.urls["memory"]
    with (
        holder.browser() as browser,
        team.http.stream("GET", f"{url}/sse", headers=holder.headers) as stream,
        browser.stream("GET", "/ui/index/events") as events,
    ):
        lines = stream.iter_lines()
        path = next(line for line in lines if line.startswith("data: ")).removeprefix("data: ")
        ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        assert [each.request("POST", path, json=ping).status_code for each in (other, holder)] == [404, 202]
        assert team.http.get(f"{url}/team", headers={"Cookie": events.request.headers["Cookie"]}).status_code == 401
        Tokens(team.host.engine).revoke(holder.name, "the owner")
        assert "event: message" in list(lines)  # it returns only as the stream ends
        events.read()
        assert browser.get("/ui/memories").status_code == 303


@asynccontextmanager
async def connected(holder, path):
    url = holder.team.urls["indexer"] + path
    async with httpx2.AsyncClient(headers=holder.headers, timeout=60) as http:
        way = sse_client(url, holder.headers) if path == "/sse" else streamable_http_client(url, http_client=http)
        async with Client(way, mode="legacy") as client:
            yield client


@pytest.mark.anyio
@pytest.mark.parametrize("path", ["/mcp", "/sse"])
async def test_the_blend_over_mcp_has_only_the_callers_memories(team, path):
    one, reader = team.holder(), team.holder(role="read")
    memory = one.store("I like a short backoff", "retry.py:backoff", scope="user")
    for holder in (one, reader):
        async with connected(holder, path) as client:
            reply = await call(client, "context_search", query="short backoff", repo="shop")
            assert (memory in str(reply)) == (holder is one)
            assert (await client.call_tool("index_repo", {"wait": False})).is_error == (holder is reader)
