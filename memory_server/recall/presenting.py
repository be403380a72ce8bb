"""Memories as replies show them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from memory_server.extensions import Anchoring
from memory_server.learning.decay import ActiveHours, confidence, decay_class
from memory_server.model import Memory
from memory_server.organising.links import Graph, outgoing
from memory_server.recall.entities import entities
from memory_server.writing.private import whole_text
from moorings_core.repos.registry import Registry
from moorings_core.repos.scope import Scope
from moorings_core.serving.tools import Reply
from moorings_core.text import characters, tokens

BUDGET_TOKENS = 8_000
"""A third of what the strictest client accepts in one reply."""
_CLIP_TOKENS = 300
_CLIP_CHARACTERS = characters(_CLIP_TOKENS)
_PREVIEW_CHARACTERS = 120
_LINKS_SHOWN = 50
_ENVELOPE_TOKENS = 60
"""For what a reply holds beside its results: a cursor, and the warning that it was cut."""


@dataclass
class Presenter:
    registry: Registry
    graph: Graph
    hours: ActiveHours
    anchoring: Callable[[], Anchoring]

    def listed(self, scope: Scope, memories: Sequence[Memory], *, private: bool = False) -> list[Reply]:
        """For a list of results: a long text or metadata value is clipped, and the memory flagged."""
        shown = self.whole(scope, memories, private=private)
        for each in shown:
            metadata = each["metadata"] if tokens(each["metadata"]) > _CLIP_TOKENS else {}
            large = [key for key, value in metadata.items() if tokens(value) > _CLIP_TOKENS]
            if large or len(each["information"]) > _CLIP_CHARACTERS:
                each["information"] = clip(each["information"], _CLIP_CHARACTERS)
                each["metadata"] = {key: value for key, value in each["metadata"].items() if key not in large}
                each["clipped"] = True
        return shown

    def previews(self, memories: Sequence[Memory]) -> list[Reply]:
        return [
            {
                "id": memory.id,
                "preview": clip(" ".join(memory.information.split()), _PREVIEW_CHARACTERS),
                "type": memory.type,
                "updated_at": memory.updated_at,
                "event_at": memory.metadata.get("event_at"),
                "state": _state(memory),
            }
            for memory in memories
        ]

    def detailed(self, scope: Scope, memory: Memory, *, private: bool = False) -> Reply:
        [shown] = self.whole(scope, [memory], private=private, detail=True)
        edges = [*outgoing(memory), *self.graph.incoming([memory.id], _LINKS_SHOWN)]
        return shown | {
            "revision": memory.revision,
            "has_private": bool(memory.private) or None,
            "links": [edge._asdict() for edge in edges[:_LINKS_SHOWN]],
            "more_links": len(edges) > _LINKS_SHOWN or None,
            "entities": entities(memory.information),
            "decay": decay_class(memory),
            "strength": round(self.hours.strength(memory), 3),
            "confidence": round(confidence(memory), 3),
            "outcomes": sum(each.reports for each in memory.outcomes.values()),
            "recalls": memory.usage.recalls,
        }

    def whole(
        self, scope: Scope, memories: Sequence[Memory], *, private: bool = False, detail: bool = False
    ) -> list[Reply]:
        anchored = [memory for memory in memories if memory.anchors]
        anchors = self.anchoring().describe(scope, anchored, detail=detail) if anchored else {}
        return [
            {
                "id": memory.id,
                "information": whole_text(memory) if private else memory.information,
                "metadata": memory.metadata | {"repo": self.registry.label(memory.repo)},
                "anchors": anchors.get(memory.id),
                "state": _state(memory),
                **_record(memory),
            }
            for memory in memories
        ]


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def fitting(items: Sequence[Reply], budget_tokens: int = BUDGET_TOKENS) -> list[Reply]:
    """As many of the first as the budget has room for, and at least one."""
    spent = _ENVELOPE_TOKENS
    for at, item in enumerate(items):
        spent += tokens(item) + 1
        if at and spent > budget_tokens:
            return list(items[:at])
    return list(items)


def _state(memory: Memory) -> str | None:
    """Left out while the memory is live."""
    return None if memory.live else "expired" if memory.lifecycle == "active" else memory.lifecycle


def _record(memory: Memory) -> Reply:
    totals = memory.outcomes.values()
    if not (weight := sum(each.weight for each in totals)):
        return {}
    rate = {"success_rate": round(sum(each.signal for each in totals) / weight, 3)}
    return {"confidence": round(confidence(memory), 3)} | (rate if memory.type == "procedural" else {})
