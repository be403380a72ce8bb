"""The two services, started with compose.yaml's commands and environment, and a laptop with MOORINGS_URL.

Only what a container provides is replaced: host names, ports and mounted folders. Without TEST_QDRANT_URL, each
service has an embedded store in place of the shared server.
"""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from moorings.host.remote import Proxy
from moorings_core.errors import MooringsError, UnavailableError
from moorings_core.repos.scope import Caller
from moorings_core.settings import Settings
from tests.indexer.project import SHOP
from tests.processes import COMMAND, call, free_port, http_status, installation
from tests.support import QDRANT_API_KEY, QDRANT_URL, eventually, fresh_settings, make_repo
from tests.team.servers import Embeddings

SERVICES = yaml.safe_load((Path(__file__).parents[2] / "compose.yaml").read_text())["services"]
TOKEN = "a-token-for-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def start(name, dotenv, places, folder):
    places = places | {"/data": str(folder / name), "/models": str(Settings().moorings_model_cache)}

    def local(text):
        text = re.sub(r"\$\{(\w+):[-?]([^}]*)\}", lambda found: dotenv.get(found[1]) or found[2], text)
        return re.sub("|".join(map(re.escape, places)), lambda found: places[found[0]], text)

    env = dotenv | {key: local(value) for key, value in SERVICES[name]["environment"].items()}
    program, *arguments = map(local, SERVICES[name]["command"])
    assert program == "moorings"
    with (folder / f"{name}.log").open("wb") as log:
        process = subprocess.Popen([*COMMAND, *arguments], env=os.environ | env, cwd=folder, stdout=log, stderr=log)
    process.log, process.health = folder / f"{name}.log", list(map(local, SERVICES[name]["healthcheck"]["test"]))
    return process


@contextmanager
def running(tmp_path_factory):
    folder, ports = tmp_path_factory.mktemp("compose"), {"8000": str(free_port()), "8001": str(free_port())}
    memory, indexer = (f"http://127.0.0.1:{port}" for port in ports.values())
    code = make_repo(folder / "work", SHOP, "https://git.example/acme/shop.git")
    places = {"http://mcp:8000": memory, "http://mcp_indexer:8001": indexer, "http://qdrant:6333": QDRANT_URL or ""}
    places |= ports | {"0.0.0.0": "127.0.0.1", "/work": str(code)}
    with ExitStack() as ending:
        settings, model = ending.enter_context(fresh_settings(folder)), ending.enter_context(Embeddings())
        dotenv = {"MOORINGS_TOKEN": TOKEN, "QDRANT_API_KEY": QDRANT_API_KEY or "", "MOORINGS_LOG_FORMAT": "json"}
        dotenv |= {"COLLECTION_NAME": settings.collection_name, "MOORINGS_URL": "http://for-laptops.example"}
        dotenv |= {"EMBEDDING_URL": f"{model.url}/v1", "EMBEDDING_MODEL": "first-64"}
        processes = {}
        for name in ("mcp", "mcp_indexer"):
            processes[name] = ending.enter_context(start(name, dotenv, places, folder))
            ending.callback(processes[name].kill)
        for url, process in zip((memory, indexer), processes.values(), strict=True):
            eventually(lambda url=url, process=process: process.poll() or http_status(url + "/readyz") == 200, 120)
            assert process.poll() is None, process.log.read_text()
        laptop = make_repo(folder / "my-clone", SHOP, "https://me:hunter2@git.example/Acme/shop")
        made = SimpleNamespace(memory=memory, indexer=indexer, laptop=laptop, folder=folder, **processes)
        eventually(lambda: through(made, indexer)("index_status").get("checkouts", [{}])[0].get("state") == "ready")
        yield made


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with running(tmp_path_factory) as made:
        yield made


@pytest.fixture
def own_stack(tmp_path_factory):
    with running(tmp_path_factory) as made:
        yield made


def through(stack, url, root=None, token=TOKEN):
    proxy = Proxy(url, Settings(moorings_home=stack.folder / "laptop", moorings_token=token))
    return lambda tool, **arguments: proxy.tools.call(tool, arguments, Caller(root or stack.laptop, local=True))


def metrics(base):
    families = text_string_to_metric_families(httpx2.get(base + "/metrics", headers=BEARER).text)
    return {(each.name, each.labels.get("tool")): each.value for family in families for each in family.samples}


def test_the_health_checks_pass_and_the_services_answer_to_their_names(stack):
    for process in (stack.mcp, stack.mcp_indexer):
        assert process.health[:2] == ["CMD", "python"]
        subprocess.run([sys.executable, *process.health[2:]], check=True)
    assert http_status(stack.memory + "/metrics", BEARER | {"Host": "mcp:8000"}) == 200
    assert http_status(stack.indexer + "/metrics", BEARER | {"Host": "mcp_indexer:8001"}) == 200
    assert http_status(stack.memory + "/team") == 401


@pytest.mark.anyio
async def test_one_url_gives_an_editor_and_the_commands_both_services(stack):
    with installation(stack.folder / "user") as moorings:
        moorings.env |= {"MOORINGS_URL": stack.memory, "MOORINGS_TOKEN": TOKEN}
        async with moorings.editor(stack.laptop) as editor:
            names = [tool.name for tool in (await editor.list_tools()).tools]
            assert {"context_search", "memory_store", "call_tool"} <= set(names)
            assert len(names) == len(set(names))
            assert "context_search" in editor.instructions
            assert "memory_find" in editor.instructions
            stored = await call(editor, "memory_store", information="The backoff doubles after each failed attempt")
        rebuilt = moorings.json("index", stack.folder / "work", "--rebuild")  # as `make reset-dev` does
        assert (rebuilt["checkouts"][0]["machine"], rebuilt["checkouts"][0]["state"]) == ("indexer", "ready")
        reply = moorings.json("search", "backoff after a failed attempt", "--root", stack.laptop)
        assert "src/retry.go" in str(reply["results"])
        assert stored["id"] in str(reply["results"])
        assert not (moorings.home / "collections").exists()


@pytest.mark.parametrize("ending", ["/", "/sse", "/mcp"])
def test_the_indexers_url_does_as_well(stack, ending):
    ask = through(stack, stack.indexer + ending)
    assert {"memory_get", "index_repo"} <= {tool["name"] for tool in ask("discover_tools")["tools"]}
    stored = ask("call_tool", name="memory_store", arguments={"information": "Tokens last an hour"})
    assert ask("memory_get", id=stored["id"])["metadata"]["repo"] == "shop"
    assert "hunter2" not in str(ask("repo_list"))


def test_a_laptops_paths_and_other_repos_are_understood(stack):
    ask = through(stack, stack.memory)
    hits = ask("context_search", query="token", under=str(stack.laptop / "tests"), include_memories=False)["results"]
    assert [hit["path"] for hit in hits] == ["tests/test_auth.py"]
    draft = make_repo(stack.folder / "draft", {"a.py": "x = 1\n"})
    elsewhere = through(stack, stack.memory, draft)
    stored = elsewhere("memory_store", information="Only in the draft")["id"]
    assert [(each["id"], each["metadata"]["repo"]) for each in ask("memory_list", repo=str(draft))["results"]] == [
        (stored, "draft")
    ]
    assert stored not in str(ask("memory_list"))
    reply = elsewhere("context_search", query="backoff")
    assert "retry.go" not in str(reply)
    assert "does not have this repo's code" in str(reply["warnings"])


@pytest.mark.skipif(not QDRANT_URL, reason="anchors need the shared collection")
def test_a_laptop_anchors_to_the_teams_code(stack):
    ask = through(stack, stack.memory)
    anchors = [{"path": str(stack.laptop / "src/retry.go"), "symbol": "Backoff"}]
    stored = ask("memory_store", information="Mind the overflow", anchors=anchors)["id"]
    [memory] = ask("context_search", query="Backoff")["results"][0]["memories"]
    assert (memory["id"], memory["anchors"][0]["status"]) == (stored, "current")


def test_the_indexer_reports_the_memories_that_it_showed(stack):
    ask = through(stack, stack.indexer)
    stored = ask("memory_store", information="Zebras dislike rain", repo="*")["id"]
    assert stored in str(ask("context_search", query="zebras dislike rain"))
    eventually(lambda: metrics(stack.memory).get(("moorings_tool_seconds_count", "memory_recalled")))
    assert not metrics(stack.memory).get(("moorings_tool_errors_total", "memory_recalled"))
    ask("memory_delete", ids=[stored])


def test_what_goes_wrong_is_named(stack):
    with pytest.raises(MooringsError, match="MOORINGS_TOKEN"):
        through(stack, stack.memory, token="wrong")("memory_list")
    with pytest.raises(UnavailableError, match=r"MOORINGS_URL .* cannot be reached"):
        through(stack, f"http://127.0.0.1:{free_port()}")("memory_list")
    with pytest.raises(MooringsError, match="not as Moorings does"):
        through(stack, stack.memory + "/elsewhere")("memory_list")
    target = stack.folder / "written.json"
    for base in (stack.memory, stack.indexer):
        ask = through(stack, base)
        with pytest.raises(MooringsError, match="not offered through MOORINGS_URL"):
            ask("call_tool", name="backup_write", arguments={"path": str(target)})
        with pytest.raises(MooringsError, match="no tool 'absent'"):
            ask("absent")
        assert http_status(base + "/team", BEARER, b"[") == 400
    assert not target.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="there is no SIGTERM")
@pytest.mark.slow
def test_metrics_count_what_happened_and_sigterm_ends_each_cleanly(own_stack):
    stack = own_stack
    ask, before = through(stack, stack.indexer), metrics(stack.indexer)
    ask("context_search", query="backoff")  # which leaves a connection open
    assert metrics(stack.memory)["moorings_tool_seconds_count", "memory_matching"] >= 1
    stack.mcp.terminate()
    assert stack.mcp.wait(60) == 0
    assert "Memories are missing" in str(ask("context_search", query="backoff")["warnings"])
    with pytest.raises(UnavailableError, match="MEMORY_MCP_URL"):
        ask("memory_list")
    with pytest.raises(MooringsError):
        ask("context_search", query="backoff", limit=0)
    after = metrics(stack.indexer)
    grown = {key: value - before.get(key, 0) for key, value in after.items()}
    assert grown["moorings_tool_seconds_count", "context_search"] == 3
    assert grown["moorings_tool_errors_total", "context_search"] == 1
    assert grown["moorings_blend_failures_total", None] == 1
    assert after["moorings_index_lag_seconds", None] == 0
    stack.mcp_indexer.terminate()
    assert stack.mcp_indexer.wait(60) == 0
    for process in (stack.mcp, stack.mcp_indexer):
        entries = [json.loads(line) for line in process.log.read_text().splitlines()]
        assert entries[-1]["message"] == "Stopped"
        assert TOKEN not in str(entries)
    assert not [line for line in stack.mcp.log.read_text().splitlines() if json.loads(line)["level"] == "error"]
    assert "memory_anchored" not in stack.mcp_indexer.log.read_text()
