"""Memories as Markdown for a prompt, within a budget."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Literal, NamedTuple

from memory_server.learning.decay import confidence
from memory_server.learning.measures import boost
from memory_server.memories import Memories
from memory_server.model.memory import Memory
from memory_server.recall.search import MemorySearch
from memory_server.recall.selection import Selection
from memory_server.recall.weak_links import WeakLinks
from moorings_core import limits
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Scope
from moorings_core.serving.tools import Reply
from moorings_core.store.filters import AllOf, Between, In, Not
from moorings_core.text import characters, clip

Frame = Literal["self", "attention", "task"]

_RELATED = 0.35
"""A prompt has no room for memories that only might be related."""
_ATTENDED = 30
_DECISIONS = 10
_FRAMES = {
    "self": {"Preferences": ["preference"], "Conventions": ["convention", "pattern"]},
    "task": {"Open todos": ["todo"], "Open issues": ["issue"], "Recent decisions": ["decision"]},
}
"""Each frame's sections, with their types."""
_LINKED = "Linked memories"
_CLOSED = [form for word in ("done", "closed", "resolved", "cancelled") for form in (word, word.title(), word.upper())]
"""The values of `metadata.status` that end a todo or an issue."""
_OPEN = Not(In("metadata.status", _CLOSED))
_LONGEST_ENTRY, _SHORTEST_ENTRY = 700, 60
"""In characters. A longer memory is clipped, so that it cannot crowd out the rest."""


class Context(NamedTuple):
    """Memories as Markdown, with the ids of those that fitted."""

    markdown: str
    ids: list[str]
    left_out: int
    warnings: Sequence[str] = ()


def build_context(
    memories: Memories,
    scope: Scope,
    frame: Frame,
    budget_tokens: int,
    query: str | None = None,
    selection: Selection | None = None,
    depth: int = 0,
) -> Context:
    selection = selection or Selection()
    warnings: Sequence[str] = ()
    if frame == "attention":
        if not query:
            raise MooringsError("The frame 'attention' needs a 'query'.")
        matches, _, warnings = memories.find(scope, MemorySearch([query], selection, _ATTENDED, min_score=_RELATED))
        sections = {"Relevant memories": [match.memory for match in matches]}
    else:
        sections = {
            title: memories.page(scope, replace(selection, types=types), _DECISIONS).memories
            if types == ["decision"] and not selection.types
            else _open_items(memories, scope, selection, *types)
            for title, types in _section_types(frame, selection.types).items()
        }
    if depth:
        start = [memory for each in sections.values() for memory in each]
        where, weak = AllOf(memories.where(scope, selection), _OPEN), WeakLinks(memories.anchors, scope)
        steps = memories.graph.walk(start, depth, where, implied=weak.of)
        sections[_LINKED] = [step.memory for step in islice(steps, limits.RESULTS)]
    return _render(memories, scope, sections, characters(budget_tokens))._replace(warnings=warnings)


def _section_types(frame: Frame, asked: Sequence[str]) -> dict[str, list[str]]:
    """The frame's sections, or else one for each type that was asked for."""
    if not asked:
        return _FRAMES[frame]
    return {f"Type: {kind}": [kind] for kind in map(str.lower, asked)}


def _open_items(memories: Memories, scope: Scope, selection: Selection, *types: str) -> list[Memory]:
    """The open ones, most important first. Those of high priority are read apart, so that age cannot hide them."""
    where = AllOf(memories.where(scope, replace(selection, types=types)), _OPEN)
    found = {
        memory.id: memory
        for part in (where, AllOf(where, Between("metadata.priority", gt=0.5)))
        for memory in memories.newest(part, limits.RESULTS)
    }
    return sorted(found.values(), key=lambda each: (-boost(each), -each.metadata["priority"] * confidence(each)))


def _render(memories: Memories, scope: Scope, sections: dict[str, list[Memory]], room: int) -> Context:
    """The sections take turns, so that a long one leaves room for the others. Linked memories get what is left."""
    turns = sorted(
        ((rank, title, memory) for title, each in sections.items() for rank, memory in enumerate(each)),
        key=lambda turn: (turn[1] == _LINKED, turn[0]),
    )
    shown = memories.present.whole(scope, [memory for _, _, memory in turns])
    lines: dict[str, list[str]] = {title: [] for title in sections}
    ids: list[str] = []
    for (_, title, memory), reply in zip(turns, shown, strict=True):
        heading = 0 if lines[title] else len(f"## {title}\n\n\n")
        note = _note(reply)
        fits = room - heading - len(f"- {note}\n")
        text = reply["information"].replace("\n", "\n  ")
        if fits >= min(len(text), _LONGEST_ENTRY) or (not ids and fits >= _SHORTEST_ENTRY):
            lines[title].append(f"- {clip(text, min(fits, _LONGEST_ENTRY))}{note}")
            room -= heading + len(lines[title][-1]) + 1
            ids.append(memory.id)
    markdown = "\n\n".join(f"## {title}\n\n" + "\n".join(entries) for title, entries in lines.items() if entries)
    return Context(markdown, ids, len(turns) - len(ids))


def _note(memory: Reply) -> str:
    doubts = sorted({each["status"] for each in memory["anchors"] or ()} & {"changed", "missing"})
    return f" ({'; '.join([memory['id'][:8], *(f'its code is {each}' for each in doubts)])})"
