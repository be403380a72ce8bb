"""Links that nobody made: between memories that share an anchor, or an entity that few others name."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from memory_server.anchoring.anchors import Anchors
from memory_server.model.entities import entities
from memory_server.model.memory import TRANSCRIPT, Memory
from memory_server.storage.filters import live
from memory_server.storage.links import Edge
from memory_server.storage.points import entity_key
from moorings_core.memory_schema import KEYS
from moorings_core.repos.scope import Scope
from moorings_core.store.filters import AllOf, Eq

_ANCHOR_WEIGHT, _ENTITY_WEIGHT = 0.4, 0.3
"""Below the 0.5 of a link that someone made."""
_FEW = 6
"""An entity that more memories name is not rare, and of more memories on one anchor only so many are linked."""
_ENTITIES = 8
"""Each costs a lookup, and a text's first ones say what it is about."""


class WeakLinks:
    """Finds the weak links among the live memories that a caller sees in a scope. It lasts for one request."""

    def __init__(self, anchors: Anchors, scope: Scope) -> None:
        self._anchors, self._scope = anchors, scope
        self._naming = cache(self._read_naming)

    def of(self, memories: Sequence[Memory]) -> list[Edge]:
        edges = (edge for each in memories if each.type != TRANSCRIPT for edge in self._edges(each))
        return [edge for edge in edges if edge.source != edge.target]

    def _edges(self, memory: Memory) -> Iterator[Edge]:
        for ids in self._by_place if memory.anchors else ():
            if memory.id in ids:
                yield from (Edge(memory.id, each, "same_anchor", _ANCHOR_WEIGHT) for each in ids[:_FEW])
        for name in entities(memory.information)[:_ENTITIES]:
            yield from (Edge(memory.id, each, "same_entity", _ENTITY_WEIGHT) for each in self._naming(entity_key(name)))

    @cached_property
    def _by_place(self) -> list[list[str]]:
        """The ids at each place that several memories are anchored to, as the code is now, the latest first."""
        places: dict[tuple[str, ...], list[str]] = {}
        for each in sorted(self._anchors.live(self._scope), key=lambda each: each.memory.updated_at, reverse=True):
            repo = each.checkout.repo if each.checkout else each.memory.repo
            places.setdefault((repo, *each.resolution.place), []).append(each.memory.id)
        return [ids for ids in places.values() if len(ids) > 1]

    def _read_naming(self, key: str) -> list[str]:
        """The memories that name an entity, or none if it is not rare."""
        points, more = self._anchors.repository.scroll(AllOf(Eq(KEYS, key), live(self._scope)), _FEW, fields=False)
        return [] if more else [point.id for point in points]
