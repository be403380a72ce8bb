"""Two developers with a data folder each, one bare remote, and a pull request's checks."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path

import yaml

from tests.memory_server.sync.places import RemotePlace
from tests.processes import installation
from tests.support import commit, eventually, git, write

AUTH = """def refresh(token):
    attempts = 1
    return client.post("/token", token, attempts=attempts)


def sign_out(session):
    session.cookies.clear()
    return redirect("/goodbye")
"""
WARNING = "Refresh tokens are single use: attempts stays 1, 100%\n::error::or the user is locked out"


def read(moorings, clone, session):
    event = {"hook_event_name": "PostToolUse", "session_id": session, "cwd": str(clone), "tool_name": "Read"}
    event["tool_input"] = {"file_path": str(clone / "auth.py"), "offset": 1, "limit": 3}
    return moorings.run("hook", input=json.dumps(event)).stdout


def run_action(clone, runner, **inputs):
    """Its steps but for the installation, as the runner would give them to bash."""
    (runner / "moorings").mkdir(parents=True)
    (runner / "moorings/bin").symlink_to(sysconfig.get_path("scripts"))
    env = os.environ | {"RUNNER_TEMP": str(runner), "GITHUB_STEP_SUMMARY": str(runner / "summary.md")} | inputs
    for step in yaml.safe_load((Path(__file__).parents[2] / "action.yml").read_text())["runs"]["steps"][2:]:
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(command, cwd=clone, env=env, capture_output=True, text=True)
        assert done.returncode == 0 or step["name"] == "Review", done.stderr
    return done, (runner / "summary.md").read_text()


def test_a_warning_reaches_a_teammates_agent_and_a_pull_request(moorings, tmp_path):
    remote = RemotePlace(tmp_path, {"auth.py": AUTH})
    ours, theirs = remote.clone("ours"), remote.clone("theirs", "--depth=1")
    git(ours, "config", "user.name", "First Developer")
    moorings.run("remember", WARNING, "--at", "auth.py:refresh", cwd=ours)
    moorings.run("remember", "Sign-out must clear the cookies", "--at", "auth.py:sign_out", cwd=ours)
    assert "single use" in moorings.run("share", "--dry-run", cwd=ours).stdout
    assert "Sync is off" in moorings.run("sync", cwd=ours, check=False).stderr
    assert not git(remote.target, "for-each-ref", "refs/moorings")
    assert "2 sent" in moorings.run("share", cwd=ours).stdout

    with installation(tmp_path / "second") as second:
        assert "Run `moorings share`" in second.run("status", cwd=theirs).stdout
        assert "2 received" in second.run("share", cwd=theirs).stdout
        told = eventually(lambda: read(second, theirs, "one"))
        assert "single use" in told and "by First Developer" in told and "cookies" not in told
        second.run("remember", "The staging host is slow", cwd=theirs, MOORINGS_AUTHOR="Second")
        eventually(lambda: "staging host" in remote.dump())  # by itself
        second.run("share", "--off", cwd=theirs)
        assert "moorings share" not in second.run("status", cwd=theirs).stdout
        second.run("remember", "Kept to myself", cwd=theirs)
    moorings.run("sync")
    assert moorings.json("recall", "staging host", cwd=ours)["results"][0]["metadata"]["author"] == "Second"
    assert "myself" not in remote.dump()

    git(ours, "switch", "-c", "retry")
    write(ours, {"auth.py": AUTH.replace("attempts = 1", "attempts = 3").partition("def sign_out")[0]})
    commit(ours)
    git(ours, "push", "origin", "retry")
    moorings.run("stop")
    checks, before = remote.clone("checks", "--depth=1", "--branch=retry"), git(remote.target, "for-each-ref")
    done, summary = run_action(checks, tmp_path / "runner", BASE="main", FAIL_ON="high")
    assert done.returncode == 1 and "single use" in summary and "**missing**" in summary, done.stderr
    gone, changed = done.stdout.splitlines()
    assert changed.startswith("::warning file=auth.py,line=1,endLine=3,title=") and "100%25%0A::error" in changed
    assert gone.startswith("::warning file=auth.py,title=")
    with installation(tmp_path / "third") as third:
        assert third.run("review", "--diff", "origin/main", "--check", cwd=checks, check=False).returncode == 1
    assert git(remote.target, "for-each-ref") == before
