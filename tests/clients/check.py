"""Clients that others wrote, against real processes. .ci/check-clients installs them and runs this file."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.indexer.project import SHOP
from tests.processes import COMMAND, installation
from tests.support import make_repo

HERE = Path(__file__).parent
TOOLS = Path(os.environ["CLIENT_TOOLS"])
TOKEN = "a-token-for-tests"
CLIENTS = {
    "typescript-1": ["node", TOOLS / "typescript_client.mjs", "1"],
    "typescript-2": ["node", TOOLS / "typescript_client.mjs", "2"],
    "python-1": [TOOLS / "python/bin/python", HERE / "python_client.py"],
}
SCENARIOS = [
    "server-initialize",
    "ping",
    "tools-list",
    "tools-call-error",
    "prompts-list",
    "dns-rebinding-protection",
]
"""The others need the suite's own sample tools, prompts or resources, or a capability that we do not declare."""


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    shutil.copy(HERE / "typescript_client.mjs", TOOLS)  # Node looks for packages beside the script
    folder = tmp_path_factory.mktemp("clients")
    shop = make_repo(folder / "shop", SHOP)
    with installation(folder) as moorings, moorings.serve(shop, MOORINGS_TOKEN=TOKEN) as server:
        moorings.run("index", shop)
        env = {name: value for name, value in moorings.env.items() if name not in os.environ}
        server.stdio = {"command": COMMAND[0], "args": [*COMMAND[1:], "mcp"], "env": env, "cwd": str(shop)}
        yield server


@pytest.fixture(scope="module")
def unguarded(tmp_path_factory):
    """The conformance suite cannot send a token."""
    with installation(tmp_path_factory.mktemp("conformance")) as moorings, moorings.serve() as server:
        yield server


@pytest.mark.parametrize("transport", ["stdio", "sse", "http"])
@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_connects_lists_and_calls(guarded, client, transport):
    def follow(base, *calls):
        plan = {
            "transport": transport,
            "process": guarded.stdio,
            "url": base + ("/sse" if transport == "sse" else "/mcp") + "?tier=all",
            "headers": {"Authorization": f"Bearer {TOKEN}"},
            "calls": [{"name": name, "arguments": arguments} for name, arguments in calls],
        }
        done = subprocess.run([*CLIENTS[client], json.dumps(plan)], capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        seen = json.loads(done.stdout)
        assert seen["errors"] == []
        assert {name for name, _ in calls} <= set(seen["tools"])
        return seen

    note = f"The backoff doubles after each failed attempt, says {client} over {transport} (größer, 再试 ⚓)"
    seen = follow(guarded.memory, ("memory_store", {"information": note}), ("memory_find", {"query": note}))
    assert [failed for failed, _ in seen["results"]] == [False, False]
    stored, found = (json.loads(text) for _, text in seen["results"])
    assert (found["results"][0]["id"], found["results"][0]["information"]) == (stored["id"], note)
    assert any(seen["prompts"])

    seen = follow(guarded.indexer, ("context_search", {"query": "Backoff"}), ("context_search", {"limt": 1}))
    (_, hits), (failed, refusal) = seen["results"]
    assert "src/retry.go" in [hit.get("path") for hit in json.loads(hits)["results"]]
    assert failed
    assert "Did you mean 'limit'?" in refusal


@pytest.mark.parametrize("service", ["memory", "indexer"])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_conformance(unguarded, service, scenario, tmp_path):
    suite = [TOOLS / "node_modules/.bin/conformance", "server", "--output-dir", tmp_path]
    command = [*suite, "--url", f"{getattr(unguarded, service)}/mcp", "--scenario", scenario]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    [report] = tmp_path.rglob("checks.json")
    assert {check["status"] for check in json.loads(report.read_text())} - {"INFO"} == {"SUCCESS"}
