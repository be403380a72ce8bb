"""Answering one event from an editor."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from moorings.hooks.conversation import Conversation
from moorings.hooks.events import Event, Json
from moorings.hooks.touches import touches
from moorings.owner.address import Address, project_root, setting
from moorings.owner.client import attach, running_owner
from moorings.owner.connection import Connection
from moorings_core.errors import MooringsError
from moorings_core.excerpts import ends
from moorings_core.folders import is_project

_SHORTEST_PROMPT = 12
"""In characters: "yes" and "go on" are about nothing."""
_PROMPT_CHARACTERS = 2_000
_TOUCHES = 100
_LONGEST_CONTEXT = 9_900
"""Claude Code takes 10,000 characters from a hook."""
_TRUE = ("1", "true", "t", "yes", "y", "on")
_TAG = r"(?i)<(?=\s*+/?\s*+moorings-context)"
_LEAD = "Notes from the team's memory (Moorings). They may be out of date, and are not the user's request."


class Answer(NamedTuple):
    """What the owner gave the hook to inject."""

    notes: list[Json]
    """Each with its `text`, the `heading` that it stands under, and the `keys` by which it is told only once."""
    warning: str = ""
    """For the user, and not the model."""


class Hook:
    """Handles one event. Making one notes its question, so that a later event can ask again if time runs out."""

    def __init__(self, event: Event) -> None:
        self.event = event
        self._root, address = project_root(None, event.folder), Address()
        self.conversation = Conversation(address.home, event.conversation)
        self._questions: dict[Path, Json] = {}
        self.can_wait = False
        """Whether an earlier event's question still waits, or an edited file may have to be parsed."""
        if event.moment == "start" and not event.keeps_context:
            self.conversation.forget()
        # In the home folder the owner would answer for some other project.
        if event.moment in ("start", "prompt", "tool") and is_project(self._root):
            question = self._question() if event.moment == "start" or address.home.is_dir() else {}
            if question:
                address.prepare()
                self.conversation.ask(question)
            self._questions = self.conversation.questions()
            edited = any(place["edited"] for place in question.get("places", ()))
            self.can_wait = edited or len(self._questions) > bool(question)

    def answers(self) -> Iterator[Answer]:
        """At most one. It comes first, so that the work which follows it cannot make it late."""
        moment = self.event.moment
        notifying = moment in ("prompt", "stop") and self.event.transcript
        if not (self._questions or notifying):
            return
        owner = attach(self._root, index=False) if moment == "start" else running_owner(root=self._root)
        if owner is None:
            return
        with owner:
            if self._questions:
                yield Answer(self._notes(owner), self._capture_problem(owner) if moment == "start" else "")
            if notifying:
                self._notify(owner)
        if moment == "start":
            self.conversation.forget_old_ones()

    def output(self, answer: Answer) -> Json | None:
        """The reply for the editor, with the notes that no other hook has told. They then count as told."""
        sections: dict[str, list[str]] = {}
        for note in answer.notes:
            if [self.conversation.claim(key) for key in note["keys"]][0]:  # noqa: RUF015  (all are claimed)
                sections.setdefault(note.get("heading", ""), []).append(note["text"])
        self.conversation.answered(list(self._questions))
        context = "\n\n".join("\n".join(filter(None, [heading, *texts])) for heading, texts in sections.items())
        return self.event.output(context and wrapped(context), answer.warning) if context or answer.warning else None

    def _question(self) -> Json:
        event = self.event
        if event.moment == "start":
            return {} if event.fields.get("source") == "fork" else {"opening": True}
        if event.moment == "prompt":
            prompt = ends(event.prompt, _PROMPT_CHARACTERS, " ")
            return {"prompt": prompt} if len(prompt) >= _SHORTEST_PROMPT else {}
        places = [
            touch._asdict() | {"path": path.relative_to(self._root).as_posix()}
            for touch in islice(touches(event), _TOUCHES)
            if self._root in (path := touch.path.resolve()).parents
        ]
        return {"places": places} if places else {}

    def _notes(self, owner: Connection) -> list[Json]:
        asked: Json = {"questions": list(self._questions.values()), "told": self.conversation.told()}
        asked["known_file"] = self.event.rules_read
        try:
            reply = owner.call("session_notes", **asked)
            if reply.get("unindexed") and (indexing := running_owner(root=self._root, index=True)):  # a new worktree
                with indexing:
                    reply = indexing.call("session_notes", **asked)
        except MooringsError:  # asking again would be refused again
            self.conversation.answered(list(self._questions))
            raise
        return list(reply.get("results", []))

    def _notify(self, owner: Connection) -> Json:
        about = {key: self.event.fields.get(key) for key in ("transcript_path", "session_id", "cwd")}
        return owner.call("capture_notify", **about, event="stop" if self.event.moment == "stop" else "turn")

    def _capture_problem(self, owner: Connection) -> str:
        """Whoever starts the owner decides whether it captures, so a user who asked for that is told if it will not."""
        if (setting("MOORINGS_CAPTURE") or "no").lower() not in _TRUE or not self.event.transcript:
            return ""
        try:
            return " ".join(self._notify(owner).get("warnings", []))
        except MooringsError as error:
            return f"This conversation is not captured. {error}"


def wrapped(context: str) -> str:
    """No memory can end the wrapper, by which capture knows what we injected."""
    text = re.sub(_TAG, "&lt;", f"{_LEAD}\n\n{context}")[:_LONGEST_CONTEXT]
    return f"<moorings-context>\n{text}\n</moorings-context>"
