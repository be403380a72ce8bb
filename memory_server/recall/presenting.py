"""Memories as replies show them."""

from collections.abc import Sequence
from dataclasses import dataclass

from memory_server.anchoring.anchors import Anchors, ResolvedAnchor, by_attention
from memory_server.anchoring.showing import ShownAnchors, grouped
from memory_server.learning.decay import confidence, counted_outcomes, decay_class
from memory_server.learning.measures import Measurer, success_rate
from memory_server.model.entities import entities
from memory_server.model.memory import Memory
from memory_server.model.private import whole_text
from memory_server.recall.search import ScoredMemory
from memory_server.storage.links import LinkGraph
from moorings_core.repos.registry import Registry
from moorings_core.repos.scope import Scope
from moorings_core.serving.tools import Reply
from moorings_core.text import characters, clip, tokens

BUDGET_TOKENS = 8_000
"""A third of what the strictest client accepts in one reply."""
_CLIP_TOKENS = 300
_CLIP_CHARACTERS = characters(_CLIP_TOKENS)
_PREVIEW_CHARACTERS = 120
_LINKS_SHOWN = 50


@dataclass
class Presenter:
    """Shows memories in replies."""

    registry: Registry
    graph: LinkGraph
    measurer: Measurer
    anchors: Anchors

    def listed(
        self, scope: Scope, memories: Sequence[Memory], *, private: bool = False, anchors: ShownAnchors | None = None
    ) -> list[Reply]:
        """For a list of results: a long text or metadata value is clipped, and the memory flagged."""
        shown = self.whole(scope, memories, private=private, anchors=anchors)
        for each in shown:
            metadata = each["metadata"] if tokens(each["metadata"]) > _CLIP_TOKENS else {}
            large = [key for key, value in metadata.items() if tokens(value) > _CLIP_TOKENS]
            if large or len(each["information"]) > _CLIP_CHARACTERS:
                each["information"] = clip(each["information"], _CLIP_CHARACTERS)
                each["metadata"] = {key: value for key, value in each["metadata"].items() if key not in large}
                each["clipped"] = True
        return shown

    def scored(
        self, scope: Scope, matches: Sequence[ScoredMemory], *, explain: bool, private: bool = False
    ) -> list[Reply]:
        shown = self.listed(scope, [each.memory for each in matches], private=private)
        return [
            {"score": round(match.score, 3)} | memory | ({"explain": _explained(match)} if explain else {})
            for match, memory in zip(matches, shown, strict=True)
        ]

    def for_review(self, scope: Scope, anchors: list[ResolvedAnchor], limit: int | None = None) -> list[Reply]:
        """The memories of these anchors, with only these and with what changed. The most urgent come first."""
        anchors = by_attention(anchors)
        chosen = dict(list({each.memory.id: each.memory for each in anchors}.items())[:limit])
        shown = grouped(self.anchors.with_commits([each for each in anchors if each.memory.id in chosen]), detail=True)
        return [
            each | {key: each["anchors"][0][key] for key in ("attention", "reason")}
            for each in self.listed(scope, list(chosen.values()), anchors=shown)
        ]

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
        anchors = grouped(self.anchors.with_commits(self.anchors.resolve(scope, [memory], fresh=True)), detail=True)
        [shown] = self.whole(scope, [memory], private=private, anchors=anchors)
        edges = [*self.graph.outgoing(memory), *self.graph.incoming([memory.id], _LINKS_SHOWN)]
        return shown | {
            "revision": memory.revision,
            "has_private": bool(memory.private) or None,
            "links": [edge._asdict() for edge in edges[:_LINKS_SHOWN]],
            "more_links": len(edges) > _LINKS_SHOWN or None,
            "entities": entities(memory.information),
            "decay": decay_class(memory),
            "outcomes": sum(each.reports for each in counted_outcomes(memory)),
            **self.measurer.of(memory)._asdict(),
        }

    def whole(
        self, scope: Scope, memories: Sequence[Memory], *, private: bool = False, anchors: ShownAnchors | None = None
    ) -> list[Reply]:
        if anchors is None:
            anchors = grouped(self.anchors.resolve(scope, memories, fresh=True))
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


def _state(memory: Memory) -> str | None:
    """Left out while the memory is live."""
    return None if memory.live else "expired" if memory.lifecycle == "active" else memory.lifecycle


def _record(memory: Memory) -> Reply:
    if (rate := success_rate(memory)) is None:
        return {}
    return {"confidence": round(confidence(memory), 3)} | (
        {"success_rate": rate} if memory.type == "procedural" else {}
    )


def _explained(match: ScoredMemory) -> Reply:
    return {
        "evidence": {name: round(value, 3) for name, value in match.evidence.items()},
        "factors": {name: round(value, 3) for name, value in match.factors.items()},
    }
