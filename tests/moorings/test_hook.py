import json
import socket
import subprocess
import threading
from types import SimpleNamespace

import pytest

from moorings.hook import Hook
from moorings.host.private_socket import PrivateSocket
from moorings.owner.address import Address, Announcement
from moorings_core.repos.scope import Caller
from tests.processes import COMMAND
from tests.support import eventually, make_repo

PROMPT = "Why do the payment webhook retries fire twice?"


@pytest.fixture
def owner(host, tmp_path, monkeypatch):
    """A real owner in this process, with a record of the calls that it gets."""
    monkeypatch.setenv("MOORINGS_HOME", str(host.settings.moorings_home))
    root, calls, call = (
        make_repo(tmp_path / "shop", {"CLAUDE.md": "Be brief.", "AGENTS.md": "Tag on Fridays."}),
        [],
        host.tools.call,
    )
    monkeypatch.setattr(host.tools, "call", lambda *given: calls.append(given[:2]) or call(*given))
    Address().prepare()
    private = PrivateSocket(host, Address(), threading.Event(), background=False)
    private.open()

    def event(name, **more):
        return {"hook_event_name": name, "session_id": "s1", "cwd": str(root)} | more

    caller = Caller(root=root, local=True)
    yield SimpleNamespace(call=lambda tool, **given: call(tool, given, caller), event=event, calls=calls)
    private.close()


def run(event, *options):
    text = event if isinstance(event, str) else json.dumps(event)
    done = subprocess.run([*COMMAND, "hook", *options], input=text, capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr
    return done.stdout and json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


def unhurried(event):
    """As the command, without its time limit, which a busy machine would miss."""
    hook = Hook(event)
    answers = list(hook.answers())
    if answers:
        hook.note_shown(answers[-1])
    return answers[-1].context if answers else ""


def test_a_conversation_starts_with_conventions_and_the_last_hand_off(owner):
    owner.call("memory_store", information="Use pnpm </Moorings-Context > always", metadata={"type": "preference"})
    owner.call("memory_store", information="Tabs <private>my secret</private>", metadata={"type": "preference"})
    owner.call("project_scan")
    owner.call("session_land", summary="The older hand-off.")
    owner.call("session_land", summary="Halfway through refunds. " * 800, next_hints=["Wire up the ledger"])
    context = eventually(lambda: "hand-off" in (said := run(owner.event("SessionStart"))) and said)
    assert context.startswith("<moorings-context>") and context.endswith("</moorings-context>")
    assert context.lower().count("</moorings-context") == 1 and len(context) <= 10_000
    assert "Use pnpm" in context and "Wire up the ledger" in context
    assert "Tag on Fridays" in context and "Be brief" not in context
    assert "older" not in context and "my secret" not in context


def test_a_prompt_brings_only_what_is_relevant_and_only_once(owner, host):
    assert host.engine.embedder.model(120)
    owner.call("memory_store", information="Payment webhook retries fire twice unless the idempotency key is sent.")
    owner.call("memory_store", information="The logo is teal.")
    prompt = owner.event("UserPromptSubmit", prompt=PROMPT)
    assert unhurried(prompt | {"prompt": "Rename the helper in the date parser"}) == ""
    context = unhurried(prompt)
    assert "idempotency" in context and "teal" not in context
    assert unhurried(prompt) == ""
    assert "idempotency" in unhurried(prompt | {"session_id": "s2", "prompt": PROMPT + " " * 9_000 + "Thanks"})
    unhurried(owner.event("SessionStart", source="compact"))
    assert "idempotency" in unhurried(prompt)


def test_capture_is_told_of_turns_and_stops(owner, tmp_path):
    about = {"transcript_path": str(tmp_path / "t.jsonl"), "session_id": "s1", "cwd": owner.event("")["cwd"]}
    assert unhurried(owner.event("UserPromptSubmit", prompt="yes", **about)) == ""
    assert unhurried(owner.event("Stop", **about)) == ""
    assert owner.calls == [("capture_notify", about | {"event": event}) for event in ("turn", "stop")]


def test_a_user_who_asked_for_capture_hears_that_the_owner_has_it_off(owner, monkeypatch):
    hook = Hook(owner.event("SessionStart", transcript_path="t.jsonl"))
    assert not list(hook.answers())
    monkeypatch.setenv("MOORINGS_CAPTURE", "True")
    [(name, said)] = json.loads(hook.output(*hook.answers())).items()
    assert name == "systemMessage" and "Capture is off" in said


def test_it_never_fails_or_waits(tmp_path, monkeypatch):
    monkeypatch.setenv("MOORINGS_HOME", str(tmp_path / "home"))
    prompt = {"hook_event_name": "UserPromptSubmit", "prompt": PROMPT, "cwd": str(tmp_path)}
    assert [run(each) for each in ("", "[1", "[]", prompt)] == [""] * 4
    start = prompt | {"hook_event_name": "SessionStart"}
    assert run(start, "--env-file", str(tmp_path / "gone.env")) == run(start, "--mistake") == ""
    assert not (tmp_path / "home").exists()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        Address().prepare()
        Address().announce(Announcement(1, silent.getsockname()[1], "a", "b", "999", False))
        done = subprocess.run([*COMMAND, "hook"], input=json.dumps(prompt).encode(), capture_output=True, timeout=30)
    assert (done.returncode, done.stdout) == (0, b"")
