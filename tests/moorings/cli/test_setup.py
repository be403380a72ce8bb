import json
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from moorings.cli.app import run
from moorings.editors.clients import clients
from moorings.editors.doctor import examine
from moorings.editors.parts import WholeFile
from moorings_core.errors import MooringsError
from tests.editors import isolate, scratch_user
from tests.support import make_repo, write

EDITORS = ["claude-code", "cursor", "vscode", "codex", "windsurf", "gemini"]
ANALYZE = shutil.which("systemd-analyze")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="systemd")


@pytest.fixture
def user(tmp_path, monkeypatch):
    return isolate(tmp_path, monkeypatch)


def everything(user):
    return {path: path.is_file() and path.read_bytes() for top in (user, Path.cwd()) for path in top.rglob("*")}


@pytest.mark.parametrize("scope", [[], ["--user"]])
def test_install_is_shown_idempotent_and_reversed(user, scope, capsys):
    write(user, {".codex/config.toml": 'model = "o3"\n'})
    before = everything(user)
    run(["install", *EDITORS, "--hooks", "--dry-run", *scope])
    assert "+[mcp_servers.moorings]" in capsys.readouterr().out and everything(user) == before
    run(["install", *EDITORS, "--hooks", *scope])
    installed = everything(user)
    assert sum(b"moorings" in data for data in installed.values() if data) == 10
    assert (Path.cwd() / ".mcp.json" in installed) == (not scope)
    run(["install", *EDITORS, "--hooks", *scope])
    assert capsys.readouterr().out.count("already set up") == 11 and everything(user) == installed
    run(["uninstall", *scope])
    assert everything(user) == before


def test_only_editors_that_are_found_are_set_up(user, monkeypatch):
    with pytest.raises(MooringsError, match="No editor was found"):
        run(["install"])
    write(Path.cwd(), {".vscode/settings.json": "{}"})
    (user / ".codex").mkdir()
    monkeypatch.setattr(sys, "argv", ["moorings", "install", "--env-file=team.env"])
    run(["install"])
    assert sorted(path.name for path in Path.cwd().iterdir()) == [".git", ".vscode"]
    assert "${workspaceFolder}" in json.loads(Path(".vscode/mcp.json").read_text())["servers"]["moorings"]["args"]
    entry = tomllib.loads((user / ".codex/config.toml").read_text())["mcp_servers"]["moorings"]
    assert entry["args"][-3:] == ["mcp", "--env-file", str(Path.cwd() / "team.env")]
    assert Path(entry["command"]).is_file()


def test_hooks_go_to_the_editors_that_are_found_and_can_leave_alone(user):
    write(Path.cwd(), {".gemini/settings.json": '{"theme": "dark"} // mine', ".cursor/hooks.json": '{"version": 1}'})
    run(["install", "claude-code", "gemini", "cursor"])
    before = everything(user)
    run(["install", "--hooks"])
    changed = {path for path, data in everything(user).items() if data and data != before.get(path)}
    assert {path.parent.name for path in changed} == {".claude", ".cursor", ".gemini"}
    run(["uninstall", "--hooks"])
    assert everything(user) == before


def test_doctor_notices_an_earlier_set_up_and_its_remedy_works(user, monkeypatch):
    monkeypatch.setenv("MOORINGS_TOOL_TIER", "no such tier")  # so that doctor starts no owner
    server = {"command": sys.executable, "args": ["-m", "moorings", "mcp", "--root", "${workspaceFolder}"]}
    hook = {"hooks": [{"type": "command", "command": shlex.join([sys.executable, "-m", "moorings", "hook"])}]}
    write(clients()["vscode"].user_file.parent, {"mcp.json": json.dumps({"servers": {"moorings": server}})})
    write(user, {".claude/settings.json": json.dumps({"hooks": {"Stop": [hook]}})})

    def remedies():
        return [each.remedy for each in examine(None) if each.check in ("VS Code", "hooks") and each.remedy]

    found = remedies()
    assert len(found) == 2
    for remedy in found:
        run(remedy.split("`")[1].split()[1:])
    assert not remedies()


def test_a_broken_file_is_left_and_the_others_are_set_up(user, capsys):
    write(Path.cwd(), {".mcp.json": "{\n  oops\n}"})
    with pytest.raises(SystemExit, match="1"):
        run(["install", "claude-code", "cursor"])
    assert ".mcp.json: line 2" in capsys.readouterr().err
    assert Path(".mcp.json").read_text() == "{\n  oops\n}" and Path(".cursor/mcp.json").exists()
    with pytest.raises(MooringsError, match="--user"):
        run(["install", "cursor", "--root", str(user)])


@on_linux
def test_the_service_is_written_and_removed(user):
    unit = user / ".config/systemd/user/moorings.service"
    run(["install", "--service"])
    assert {"Type=notify", "WatchdogSec=60"} <= set(unit.read_text().splitlines())
    run(["uninstall", "--service"])
    assert not list(user.iterdir())
    write(unit.parent, {unit.name: "[Service]\n"})
    with pytest.raises(SystemExit):
        run(["install", "--service"])
    run(["uninstall", "--service"])
    assert unit.read_text() == "[Service]\n"


@pytest.mark.skipif(not ANALYZE, reason="systemd-analyze is not installed")
def test_systemd_accepts_the_unit_with_an_awkward_path(tmp_path):
    program = tmp_path / "100% $my tööls"
    program.symlink_to(sys.executable)
    unit = WholeFile(tmp_path / "moorings.service", [str(program), "serve"])
    unit.path.write_text(unit.added(""))
    done = subprocess.run([ANALYZE, "verify", unit.path], capture_output=True, text=True)
    assert done.returncode == 0 and "moorings.service" not in done.stderr, done.stderr
    assert unit.commands(unit.added("")) == [unit.command]


def test_doctor_says_how_to_mend(moorings, tmp_path):
    moorings.env |= scratch_user(tmp_path / "person") | {"MOORINGS_CAPTURE": "1"}
    files = {".cursor/mcp.json": '{"mcpServers": {"moorings": {"command": "/gone/moorings"}}}', ".vscode/mcp.json": "{"}
    repo = make_repo(tmp_path / "repo", files | {".gemini/settings.json": "{}", "a.py": "def a(): pass\n"})
    moorings.run("install", "claude-code", "--hooks", cwd=repo)
    done = moorings.run("doctor", "--json", cwd=repo, check=False)
    found = {each["check"]: each for each in json.loads(done.stdout)["results"]}
    assert done.returncode == 1
    assert {found[name]["status"] for name in ("store", "model", "index", "capture", "Claude Code", "hooks")} == {"ok"}
    assert found["watcher"]["status"] != "failed"
    assert found["Cursor"]["status"] == "failed" and "moorings install cursor" in found["Cursor"]["remedy"]
    assert "line 1" in found["VS Code"]["detail"]
    assert found["Gemini CLI"]["status"] == "warning"
