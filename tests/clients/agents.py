"""Real coding agents fire our hooks, against a fake model. Not run by CI: docs/editors.md has the commands."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.clients.fake_model import FakeModel
from tests.support import make_repo, write

PROGRAMS = Path(os.environ["AGENT_TOOLS"]) / "node_modules/.bin"
PLUGIN = Path(__file__).parents[2] / "plugin"
CODE = "def late_fee(days):\n    return days * 5\n"
EDIT = {"file_path": "fees.py", "old_string": "days * 5", "new_string": "days * 6"}
PATCH = "*** Begin Patch\n*** Update File: fees.py\n@@\n-    return days * 5\n+    return days * 6\n*** End Patch\n"
PROMPT = "Why are the staging servers restarted on Sundays?"
AT_START = "Write commit subjects in the imperative."
AT_PROMPT = "The staging servers are restarted on Sundays to renew their certificates."
AT_READ = "The lease contract fixes the multiplier at 5."


class Scene:
    """A project with three memories, and a user who has nothing else: no sign-in, and no variable of ours."""

    def __init__(self, moorings, folder):
        self.moorings, self.home = moorings, folder / "person"
        self.repo = make_repo(folder / "shop", {"fees.py": CODE})
        self.home.mkdir()
        folders = [Path(sys.executable).parent, Path(shutil.which("node")).parent, os.defpath]
        self.env = {"HOME": str(self.home), "PATH": os.pathsep.join(map(str, folders))}
        self.settings = folder / "the user's settings.env"  # a name that needs quoting
        self.settings.write_text(f"MOORINGS_HOME={moorings.home}\nCOLLECTION_NAME={moorings.env['COLLECTION_NAME']}\n")
        moorings.run("index", self.repo)
        moorings.run("remember", AT_START, "--type", "convention", cwd=self.repo)
        moorings.run("remember", AT_PROMPT, cwd=self.repo)
        self.anchored = moorings.json("remember", AT_READ, "--at", "fees.py:late_fee", cwd=self.repo)["id"]

    def run(self, *command, **env):
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 120}
        done = subprocess.run(command, cwd=self.repo, env=self.env | env, **options)
        assert done.returncode == 0, done.stdout + done.stderr

    def install(self, editor):
        self.run("moorings", "install", editor, "--hooks", "--env-file", self.settings)

    def check(self, model):
        opening, after_read, after_edit = model.turns[:3]
        assert "days * 6" in (self.repo / "fees.py").read_text()
        assert AT_START in opening and AT_PROMPT in opening and AT_READ not in opening
        assert after_read.count(AT_READ) == 1
        assert after_edit.count(self.anchored[:8]) > after_read.count(self.anchored[:8])


@pytest.fixture
def scene(moorings, tmp_path):
    return Scene(moorings, tmp_path)


@pytest.mark.parametrize("through", ["install", "plugin"])
def test_claude_code(scene, through):
    file = {"file_path": str(scene.repo / "fees.py")}
    command = [PROGRAMS / "claude", "-p", PROMPT, "--permission-mode", "acceptEdits"]
    env = {"ANTHROPIC_API_KEY": "dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "ENABLE_TOOL_SEARCH": "true"}
    if through == "plugin":
        scene.run(PROGRAMS / "claude", "plugin", "validate", "--strict", PLUGIN, **env)
        command += ["--plugin-dir", PLUGIN]
        env |= {name: scene.moorings.env[name] for name in ("MOORINGS_HOME", "COLLECTION_NAME")}
    else:
        scene.install("claude-code")
    with FakeModel([("Read", file), ("Edit", EDIT | file)]) as model:
        scene.run(*command, ANTHROPIC_BASE_URL=model.url, **env)
    scene.check(model)
    at_hand = [tool["name"] for tool in json.loads(model.turns[-1])["tools"] if not tool.get("defer_loading")]
    assert any(name.endswith("__context_search") for name in at_hand)


def test_codex(scene):
    store = ("mcp__moorings.memory_store", {"information": "Fees are whole numbers."})
    read = ("mcp__moorings.discover_tools", {"run": "memory_list"})
    delete = ("mcp__moorings.memory_delete", {"id": scene.anchored})
    with FakeModel([("exec_command", {"cmd": "cat fees.py"}), ("apply_patch", PATCH), store, read, delete]) as model:
        settings = f"""\
model = "gpt-5.5"
model_provider = "fake"
check_for_update_on_startup = false
analytics.enabled = false
features = {{ plugins = false, apps = false }}
model_providers.fake = {{ name = "fake", base_url = "{model.url}/v1", wire_api = "responses" }}
"""
        write(scene.home, {".codex/config.toml": settings})
        scene.install("codex")
        approved = "--dangerously-bypass-hook-trust"  # stands for the user's approval of the hooks just written
        waiting = ["-c", "mcp_servers.moorings.required=true"]  # or our model is faster than the server's start
        scene.run(PROGRAMS / "codex", "exec", approved, *waiting, "-s", "workspace-write", PROMPT)
    scene.check(model)
    outputs = [each["output"] for each in json.loads(model.turns[-1])["input"] if "output" in each]
    assert "whole numbers" in str(outputs[-2])
    assert re.search("approv|cancel|reject", str(outputs[-1])), "with nobody to ask, Codex should refuse to delete"


def test_gemini_cli(scene):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    write(scene.home, {".gemini/settings.json": json.dumps(settings)})
    scene.install("gemini")
    with FakeModel([("read_file", {"file_path": "fees.py"}), ("replace", EDIT | {"instruction": "Raise."})]) as model:
        env = {"GOOGLE_GEMINI_BASE_URL": model.url, "GEMINI_API_KEY": "dummy", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        scene.run(PROGRAMS / "gemini", "-m", "gemini-2.5-flash", "--approval-mode", "auto_edit", "-p", PROMPT, **env)
    scene.check(model)
