"""What the hooks tell an agent unasked: at a conversation's start, at a prompt, and when it touches a file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memory_server.anchoring.anchors import FLAGS, ResolvedAnchor
from memory_server.anchoring.attaching import in_files, relevance
from memory_server.memories import Memories
from memory_server.model.memory import Memory
from memory_server.project.handoff import opening
from memory_server.project.prompts import for_prompt
from memory_server.project.rules import rules_for
from memory_server.project.scan import SOURCE
from moorings_core.anchors.binding import path_from_root
from moorings_core.repos.registry import Checkout
from moorings_core.repos.scope import Scope, visible_checkouts
from moorings_core.text import clip

_FOR_PROMPT, _CANDIDATES = 3, 8
"""A few more are looked for, as some have been told before."""
_FOR_PLACES = 6
_TEXT_CHARACTERS, _RULE_CHARACTERS = 500, 2_200
_ROOM = 5_000
"""Characters for one event's notes. What does not fit comes when its file is next touched."""
_DOUBTS = {"changed": "has changed since this was confirmed", "missing": "is gone"}

_ABOUT_CODE = "About this code:"
_CHANGED = (
    "The code that these memories are about has changed, by your edit or before it. When you are done, check each "
    "against that code and call memory_update: with confirm=true if it still holds, with new `information` and "
    "confirm=true if not, or with new `anchors` if its code has gone elsewhere."
)
_RULES = "Rules for these files:"


class Place(NamedTuple):
    """Lines that an agent has read or edited. The path is from the repo's top."""

    path: str
    edited: bool = False
    start_line: int = 1
    end_line: int | None = None

    def covers(self, each: ResolvedAnchor) -> bool:
        """Only an edit concerns code that is gone from the file."""
        now = each.resolution
        if now.place[0] != self.path or now.location is None:
            return now.place[0] == self.path and self.edited and now.status == "missing"
        symbol = now.location.symbol
        return self.start_line <= symbol.end_line and symbol.start_line <= (self.end_line or symbol.end_line)


class Note(NamedTuple):
    """One thing to tell. It is not told again in a conversation that has had its first key."""

    keys: list[str]
    text: str
    heading: str = ""


@dataclass
class Notes:
    """Chooses the notes for one event of one conversation."""

    memories: Memories
    scope: Scope
    told: set[str]
    known_file: str | None
    """The instruction file that the agent has read itself."""
    room: int = _ROOM

    def at_start(self, branch: str | None) -> list[Note]:
        """A conversation that is resumed has had its opening."""
        if "opening" in self.told:
            return []
        context = opening(self.memories, self.scope, self.known_file, branch)
        self.told.update(context.ids)
        self.room -= len(context.markdown)
        return [Note(["opening", *context.ids], context.markdown)] if context.ids else []

    def at_prompt(self, prompt: str) -> list[Note]:
        found = filter(self._is_news, for_prompt(self.memories, self.scope, prompt, _CANDIDATES))
        notes = (
            Note([memory.id], _entry(memory, self.memories.anchors.resolve(self.scope, [memory])))
            for memory in found
            if memory.id not in self.told
        )
        return self._take(notes, _FOR_PROMPT)

    def at_places(self, places: Sequence[Place]) -> list[Note]:
        """What an edit has put in doubt comes first, then what else is anchored there, then the files' rules."""
        anchored = sorted(self._anchored(places), key=lambda note: note.heading != _CHANGED)
        notes = self._take(anchored, _FOR_PLACES)
        if notes and (more := len({note.keys[0] for note in anchored} - self.told)):
            hint = f'\n- {more} more: memory_list with path="{places[0].path}" gives them.'
            notes[-1] = notes[-1]._replace(text=notes[-1].text + hint)
        rules = filter(self._is_news, rules_for(self.memories, self.scope, {place.path for place in places}))
        return notes + self._take(Note([each.id], _entry(each, [], _RULE_CHARACTERS), _RULES) for each in rules)

    def lacks_index(self) -> bool:
        """Whether the repo has anchored memories, and the caller's folder no index in which to find their code."""
        repo = self.scope.repo
        if repo is None or self._checkouts():
            return False
        anchored = filter(self.memories.repository.sees, self.memories.coordinator.memories().values())
        return any(each.repo in repo.ids for each in anchored)

    def _checkouts(self) -> list[Checkout]:
        """The caller's checkout, or those of the folders in it that were indexed apart."""
        root, repo = self.memories.caller.root, self.scope.repo
        if self.scope.checkout or not (root and repo):
            return [self.scope.checkout] if self.scope.checkout else []
        known = visible_checkouts(self.memories.engine.registry, self.memories.caller.principal, repo)
        return [each for each in known if each.prefix and Path(each.root) == root / each.prefix]

    def _anchored(self, places: Sequence[Place]) -> Iterator[Note]:
        anchors = self.memories.anchors
        for checkout in self._checkouts():
            paths = {place.path for place in places if place.path.startswith(checkout.prefix)}
            found = [each for each in in_files(anchors, checkout, paths) if self._is_news(each)]
            if not any(place.edited for place in places):
                found = [each for each in found if each.id not in self.told]
            if found:
                anchors.coordinator.index.refresh(checkout, [path_from_root(checkout, path) for path in paths])
            for each in sorted(anchors.resolve(Scope(self.scope.repo, checkout), found), key=relevance, reverse=True):
                memory, touching = each.memory, [place for place in places if place.covers(each)]
                if each.resolution.status in FLAGS and any(place.edited for place in touching):
                    yield Note([f"{memory.id}-{memory.revision}", memory.id], _entry(memory, [each]), _CHANGED)
                elif touching:
                    yield Note([memory.id], _entry(memory, [each]), _ABOUT_CODE)

    def _is_news(self, memory: Memory) -> bool:
        """An old hand-off would mislead."""
        file = f"/{memory.metadata.get('file')}"
        from_known_file = memory.metadata.get("source") == SOURCE and file.endswith(f"/{self.known_file}")
        return memory.type != "checkpoint" and not from_known_file

    def _take(self, notes: Iterable[Note], most: int | None = None) -> list[Note]:
        taken: list[Note] = []
        for note in notes:
            if note.keys[0] not in self.told and len(taken) != most and len(note.text) <= self.room:
                taken.append(note)
                self.told.update(note.keys)
                self.room -= len(note.text)
        self.memories.recalled([note.keys[-1] for note in taken])
        return taken


def _entry(memory: Memory, anchors: Sequence[ResolvedAnchor], characters: int = _TEXT_CHARACTERS) -> str:
    author = memory.metadata.get("author")
    remarks = [f"{memory.type} {memory.id[:8]}" + (f" by {clip(author, 60)}" if author else "")]
    for each in anchors[:_FOR_PROMPT]:
        status = each.resolution.status
        remarks.append(f"{':'.join(filter(None, each.resolution.place))} {_DOUBTS.get(status, f'is {status}')}")
    text = clip(memory.information, characters).replace("\n", "\n  ")
    return f"- {text} ({'; '.join(remarks)})"
