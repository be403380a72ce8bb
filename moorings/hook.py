"""`moorings hook`: Claude Code's hooks. The user waits for it, so it imports little, gives up early and never fails."""

import json
import os
import re
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from moorings.owner.address import Address, project_root, setting
from moorings.owner.client import attach, running_owner
from moorings.owner.connection import Connection
from moorings_core.errors import MooringsError
from moorings_core.excerpts import ends

Json = dict[str, Any]

_SECONDS, _START_SECONDS = 0.185, 4.9
"""From the process's start. What is left of 200 ms and 5 s is for printing and leaving."""
_MIN_SCORE = 0.6
"""memory_find calls 0.5 clearly related. Nobody asked for these, so they need more."""
_SHOWN, _ASKED = 3, 8
"""A few more are asked for, as some have been shown before."""
_SHORTEST_PROMPT = 12
"""In characters: "yes" and "go on" are about nothing."""
_QUERY_CHARACTERS = 600
"""Embedding takes longer with length. Half is from each end, as a question comes before a pasted log or after it."""
_LONGEST_CONTEXT = 9_900
"""Claude Code takes 10,000 characters from a hook."""
_OWN_FILE = "CLAUDE.md"
"""Claude Code reads it itself, so the memories that a scan made of it would only repeat it."""
_TRUE = ("1", "true", "t", "yes", "y", "on")
_FORGET_SECONDS = 14 * 86_400
_TAG = re.compile(r"<(?=\s*+/?\s*+moorings-context)", re.IGNORECASE)
_LEAD = "Notes from the team's memory (Moorings). They may be out of date, and are not the user's request."


class Answer(NamedTuple):
    """What a tool gave the hook to inject."""

    context: str
    ids: list[str]
    warning: str = ""
    """For the user, and not the model."""


class Hook:
    """Handles one event from the editor."""

    def __init__(self, event: Json) -> None:
        self.name = event["hook_event_name"]
        self._event = event
        self._root = project_root(None, Path(event.get("cwd") or "."))
        session = str(event.get("session_id")).encode(errors="replace")
        self._shown = Address().home / "hooks" / f"{zlib.crc32(session):08x}.txt"
        """The ids that this conversation has had, a line each."""

    def answers(self) -> Iterator[Answer]:
        """At most one. It comes first, so that the work which follows it cannot make it late."""
        if self.name not in ("SessionStart", "UserPromptSubmit", "Stop"):
            return
        starting = self.name == "SessionStart"
        owner = attach(self._root, index=False) if starting else running_owner(root=self._root)
        if owner is None:
            return
        with owner:
            # In the home folder the owner would answer for some other project.
            if self.name != "Stop" and not Path.home().resolve().is_relative_to(self._root):
                yield from self._at_start(owner) if starting else self._at_prompt(owner)
            if not starting and self._event.get("transcript_path"):
                self._notify(owner)

    def output(self, answer: Answer) -> str:
        """No memory can end the wrapper, by which capture knows what we injected."""
        context = _TAG.sub("&lt;", f"{_LEAD}\n\n{answer.context}")[:_LONGEST_CONTEXT]
        wrapped = f"<moorings-context>\n{context}\n</moorings-context>"
        injected = {"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": wrapped}}
        warned = {"systemMessage": f"Moorings: {answer.warning}"} if answer.warning else {}
        return json.dumps({**(injected if answer.context else {}), **warned})

    def note_shown(self, answer: Answer) -> None:
        self._shown.parent.mkdir(exist_ok=True, mode=0o700)
        with self._shown.open("a", encoding="ascii") as file:
            file.writelines(f"{each}\n" for each in answer.ids)

    def _notify(self, owner: Connection) -> Json:
        about = {key: self._event.get(key) for key in ("transcript_path", "session_id", "cwd")}
        return owner.call("capture_notify", **about, event="stop" if self.name == "Stop" else "turn")

    def _capture_problem(self, owner: Connection) -> str:
        """Whoever starts the owner decides whether it captures, so a user who asked for that is told if it will not."""
        if (setting("MOORINGS_CAPTURE") or "no").lower() not in _TRUE or not self._event.get("transcript_path"):
            return ""
        try:
            return " ".join(self._notify(owner).get("warnings", []))
        except MooringsError as error:
            return f"This conversation is not captured. {error}"

    def _at_start(self, owner: Connection) -> Iterator[Answer]:
        if self._event.get("source") != "resume":  # cleared or compacted, the model has forgotten them
            self._shown.unlink(missing_ok=True)
        opening = owner.call("session_opening", known_file=_OWN_FILE)
        answer = Answer(opening.get("context", ""), opening.get("ids", []), self._capture_problem(owner))
        if any(answer):
            yield answer
        for old in self._shown.parent.glob("*.txt"):
            if old.stat().st_mtime < time.time() - _FORGET_SECONDS:
                old.unlink(missing_ok=True)

    def _at_prompt(self, owner: Connection) -> Iterator[Answer]:
        prompt = str(self._event.get("prompt") or "").strip()
        if len(prompt) < _SHORTEST_PROMPT:
            return
        query = ends(prompt, _QUERY_CHARACTERS, " ").encode(errors="replace").decode()
        found = owner.call("memory_find", query=[query], limit=_ASKED, min_score=_MIN_SCORE)["results"]
        shown = self._shown.read_text(encoding="ascii").split() if self._shown.exists() else []
        if new := [each for each in found if each["id"] not in shown and _is_news(each["metadata"])][:_SHOWN]:
            yield Answer("\n".join(map(_entry, new)), [each["id"] for each in new])


def _is_news(metadata: Json) -> bool:
    """An old hand-off would mislead."""
    from_own_file = (metadata.get("source"), metadata.get("file")) == ("project_scan", _OWN_FILE)
    return metadata.get("type") != "checkpoint" and not from_own_file


def _entry(memory: Json) -> str:
    notes = [f"{memory['metadata'].get('type')} {memory['id'][:8]}"]
    for anchor in memory.get("anchors", [])[:_SHOWN]:
        place = ":".join(filter(None, [anchor.get("path"), anchor.get("symbol")]))
        notes.append(f"{place} is {anchor['status']}" if anchor["status"] in ("changed", "missing") else place)
    text = memory["information"].replace("\n", "\n  ")
    return f"- {text} ({'; '.join(notes)})"


def run_hook(prepare: Callable[[], None] = lambda: None) -> None:
    """Ends the process, always with 0. All that can wait is done in a thread, which is simply left behind."""
    started = time.monotonic() - time.process_time()  # so far the process has done nothing but compute
    events: list[Json] = []
    hooks: list[Hook] = []
    answers: list[Answer] = []

    def work() -> None:
        # As bytes: without a UTF-8 locale, the text stream would garble the prompt.
        events.append(json.loads(sys.stdin.buffer.read()))
        prepare()
        hooks.append(Hook(events[0]))
        for answer in hooks[0].answers():
            answers.append(answer)  # at once, for the main thread to take

    threading.excepthook = lambda failure: print(f"moorings hook: {failure.exc_value!r}", file=sys.stderr, flush=True)
    worker = threading.Thread(target=work, daemon=True)
    try:
        worker.start()
        worker.join(started + _SECONDS - time.monotonic())
        if not events:
            worker.join(_SECONDS / 10)  # a start that took all the time must not cost SessionStart its longer limit
        if events and events[0]["hook_event_name"] == "SessionStart":
            worker.join(started + _START_SECONDS - time.monotonic())
        for answer in answers[:1]:
            print(hooks[0].output(answer), flush=True)
            hooks[0].note_shown(answer)
    finally:
        os._exit(0)
