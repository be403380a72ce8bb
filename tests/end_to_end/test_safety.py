import json
import shutil
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import psutil
import pytest

from tests.processes import COMMAND, installation
from tests.support import QDRANT_URL, make_repo, write

embedded = pytest.mark.skipif(bool(QDRANT_URL), reason="about the embedded store")


def texts(moorings, folder, **env):
    return [each["information"] for each in moorings.json("memory", "list", cwd=folder, **env)["results"]]


@embedded
@pytest.mark.slow
def test_a_frozen_owner_is_stopped_and_a_damaged_store_repaired(moorings, shop):
    moorings.run("remember", "Survives", cwd=shop)
    moorings.run("search", "Backoff", cwd=shop)
    owner = psutil.Process(moorings.owner_pid())
    assert not [each.path for each in owner.memory_maps() if "tree_sitter_" in each.path]
    owner.send_signal(signal.SIGSTOP)
    assert "Stopped" in moorings.run("stop").stdout
    next(moorings.home.glob("collections/*/memories/segments/*/version.info")).unlink()
    next(moorings.home.glob("collections/*/code/edge_config.json")).write_bytes(b"")
    repaired = moorings.json("repair")
    assert (repaired["memories"], len(repaired["repaired"])) == (1, 1)
    assert moorings.json("search", "Backoff", cwd=shop)["results"][0]["path"] == "src/retry.go"
    assert "was damaged" in moorings.run("doctor", cwd=shop, check=False).stdout


@embedded
@pytest.mark.slow
def test_a_folder_without_git_finds_its_memories_in_a_new_and_damaged_data_folder(moorings, tmp_path):
    for name in ("notes", "moved"):
        write(tmp_path / name, {"a.txt": "a"})
        moorings.run("remember", f"Of {name}", cwd=tmp_path / name)
    moorings.run("backup", tmp_path / "backup.json")
    (tmp_path / "moved").rename(tmp_path / "new place")
    with installation(tmp_path / "second") as second:
        assert texts(second, tmp_path / "notes") == []
        second.run("stop")
        next(second.home.glob("collections/*/memories/wal/first-index")).write_bytes(b"")
        said = second.run("restore", tmp_path / "backup.json").stderr
        assert "was damaged" in said
        assert texts(second, tmp_path / "notes") == ["Of notes"]
        second.run(*said.split("`moorings ")[-1].partition("`")[0].split(), cwd=tmp_path / "new place")
        assert texts(second, tmp_path / "new place") == ["Of moved"]


@pytest.mark.slow
def test_projects_below_a_home_in_git_are_apart_and_an_editors_folder_is_none(moorings, tmp_path):
    home = make_repo(tmp_path / "me", {".gitignore": "*\n"})
    write(home, {"a/one.py": "def first(): ...\n", "b/two.py": "x = 2\n", ".codex/history.jsonl": "{}\n"})
    moorings.env |= {"HOME": str(home), "MOORINGS_MODEL_CACHE": str(moorings.settings.moorings_model_cache)}
    moorings.run("remember", "Only of a", cwd=home / "a")
    assert texts(moorings, home / "b") == []
    assert moorings.json("search", "first", cwd=home / "a")["results"][0]["path"] == "one.py"
    assert "not a project" in moorings.run("index", cwd=home / ".codex", check=False).stderr

    for name in ("old", "new"):
        shutil.rmtree(home / "clone", ignore_errors=True)
        moorings.run("remember", f"Of {name}", cwd=make_repo(home / "clone", {}, f"https://example.com/{name}"))
    assert texts(moorings, home / "clone") == ["Of new"]


def test_the_bridge_repeats_only_a_handshake_that_succeeded_and_mends_half_an_emoji(moorings, shop):
    meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "mcp"], cwd=shop, env=moorings.env, **pipes) as bridge:

        def ask(method, **params):
            print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=bridge.stdin)
            bridge.stdin.flush()
            return json.loads(bridge.stdout.readline())

        assert "result" in ask("server/discover", _meta=meta)
        client = {"name": "editor", "version": "1"}
        assert "error" in ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        moorings.run("stop")
        stored = ask("tools/call", name="memory_store", arguments={"information": "Cut \ud83d"}, _meta=meta)
        assert not stored["result"].get("isError")
    assert texts(moorings, shop) == ["Cut \ufffd"]


@pytest.mark.slow
def test_a_client_without_the_token_breaks_no_other(moorings, shop, tmp_path):
    with moorings.serve(shop, MOORINGS_TOKEN="sesame") as server, installation(tmp_path / "laptop") as laptop:
        laptop.env.pop("QDRANT_URL", None)
        team = {"MOORINGS_URL": server.memory}
        call = {"tool": "memory_store", "arguments": {"information": "Cut \ud83d", "repo": "*"}, "tier": "all"}
        headers = {"Authorization": "Bearer sesame", "Content-Type": "application/json"}
        urllib.request.urlopen(
            urllib.request.Request(f"{server.memory}/team", json.dumps(call).encode(), headers)
        ).close()
        try:
            assert "MOORINGS_TOKEN" in laptop.run("memory", "list", cwd=shop, check=False, **team).stderr
            assert texts(laptop, shop, MOORINGS_TOKEN="sesame", **team) == ["Cut \ufffd"]
        finally:
            laptop.run("stop", **team)
            laptop.run("stop", MOORINGS_TOKEN="sesame", **team)


def test_a_script_works_or_says_what_to_run_with_a_python_that_lacks_moorings():
    command = [sys.executable, "-S", Path(__file__).parents[2] / "scripts/memory_backup.py", "--help"]
    found, absent = (
        subprocess.run(command, env={"PATH": path}, capture_output=True, text=True)
        for path in (str(Path(sys.executable).parent), "")
    )
    assert "--keep" in found.stdout
    assert "uv tool install" in absent.stderr
