"""Typed, weighted links. Each is stored on the memory that it starts from, and found from the other end by a key."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from memory_server.model.memory import Link, Memory
from memory_server.storage.merging import latest_links
from memory_server.storage.points import link_key
from memory_server.storage.repository import Repository, pages
from moorings_core import schema
from moorings_core.errors import MooringsError
from moorings_core.memory_schema import KEYS
from moorings_core.store.filters import AllOf, Filter, HasId, In

Direction = Literal["both", "out", "in"]
CONTRADICTS = "contradicts"
HELPED_WITH = "helped_with"
"""Learned from outcomes, between two memories that had no link."""
DISTINCT_FROM = "distinct_from"
"""Says that a pair was reviewed, and is neither a duplicate nor a contradiction."""
MOST_LINKS = 1_000
"""From one memory. They are part of its payload, which every search that finds it reads."""
_MOST_VISITED = 5_000
"""Bounds a walk through a dense graph to a second or so."""


class Edge(NamedTuple):
    """A link with both of its ends."""

    source: str
    target: str
    type: str
    weight: float


class Step(NamedTuple):
    """A memory that a walk has reached."""

    memory: Memory
    depth: int
    edge: Edge
    """The link by which it was reached."""

    @property
    def previous(self) -> str:
        return self.edge.source if self.edge.target == self.memory.id else self.edge.target


def with_link(target: str, link_type: str, weight: float = 1.0) -> Callable[[Memory], Memory]:
    def change(memory: Memory) -> Memory:
        old = next((link for link in memory.links if (link.to, link.type) == (target, link_type)), None)
        if old and not old.removed and old.weight == weight:
            return memory
        if (old is None or old.removed) and len(memory.live_links) >= MOST_LINKS:
            raise MooringsError(f"A memory is limited to {MOST_LINKS} links of its own. Unlink some first.")
        link = Link(target, link_type, weight, old.serial + 1 if old else 1)
        return replace(memory, links=latest_links([*memory.links, link]))

    return change


def without_links(unwanted: Callable[[Link], bool]) -> Callable[[Memory], Memory]:
    def change(memory: Memory) -> Memory:
        marks = [link._replace(serial=link.serial + 1, removed=True) for link in memory.live_links if unwanted(link)]
        return replace(memory, links=latest_links([*memory.links, *marks]))

    return change


def outgoing(memory: Memory) -> list[Edge]:
    return [Edge(memory.id, link.to, link.type, link.weight) for link in memory.live_links]


class LinkGraph:
    """Follows and removes the links between memories."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository

    def outgoing(self, memory: Memory) -> list[Edge]:
        """Its links to the memories that this view sees."""
        edges = outgoing(memory)
        if not edges or not self._repository.access.restricted:
            return edges
        seen = {point.id for point in self._repository.select(HasId({edge.target for edge in edges}))}
        return [edge for edge in edges if edge.target in seen]

    def incoming(self, ids: Collection[str], most: int | None = None) -> list[Edge]:
        """The links to these memories, from at most so many others."""
        if not ids:
            return []
        repository, wanted = self._repository, set(ids)
        where, fields = In(KEYS, [link_key(each) for each in ids]), ["state.links"]
        points = repository.scroll(where, most, fields=fields)[0] if most else repository.select(where, fields)
        return [
            Edge(point.id, link["to"], link["type"], link["weight"])
            for point in points
            for link in point.payload["state"]["links"]
            if link["to"] in wanted and not link["removed"]
        ]

    def unlink(self, one: str, other: str, link_type: str | None = None) -> list[Edge]:
        """Remove the links between two memories, whichever way they point."""
        ends = {one, other}
        edges = [edge for memory in self._repository.get(list(ends)) for edge in outgoing(memory)]
        self._repository.update_each(
            ends, without_links(lambda link: link.to in ends and link_type in (None, link.type))
        )
        return [edge for edge in edges if edge.target in ends and link_type in (None, edge.type)]

    def reinstate(self, ids: Collection[str]) -> None:
        """Remove the links that say that these memories are superseded."""
        sources = {edge.source for edge in self.incoming(ids) if edge.type == "supersedes"}
        self._repository.update_each(sources, without_links(lambda link: link.to in ids and link.type == "supersedes"))

    def forget(self, ids: Sequence[str]) -> None:
        """Remove the links to memories that are gone."""
        gone = set(ids)
        for page in pages(ids):
            sources = {edge.source for edge in self.incoming(page)}
            self._repository.update_each(sources, without_links(lambda link: link.to in gone))

    def walk(
        self,
        start: Sequence[Memory],
        depth: int,
        where: Filter | None = None,
        types: Collection[str] = (),
        direction: Direction = "both",
        implied: Callable[[Sequence[Memory]], list[Edge]] | None = None,
    ) -> Iterator[Step]:
        """Breadth first, strongest links first, through the memories that match `where`.

        `implied` gives further links from some memories. They are not stored, and have no direction.
        """
        seen = {memory.id for memory in start}
        frontier = list(start)
        for level in range(1, depth + 1):
            leads: list[tuple[str, Edge]] = []
            if direction != "in":
                leads += [(edge.target, edge) for memory in frontier for edge in outgoing(memory)]
            if direction != "out":
                leads += [(edge.source, edge) for edge in self.incoming([memory.id for memory in frontier])]
            leads += [(edge.target, edge) for edge in implied(frontier)] if implied else []
            reached: dict[str, Edge] = {}
            for other, edge in sorted(leads, key=lambda lead: (-lead[1].weight, lead)):
                if other not in seen and (not types or edge.type in types):
                    reached.setdefault(other, edge)
            seen.update(reached)
            if len(seen) > _MOST_VISITED:
                raise MooringsError(f"A walk is limited to {_MOST_VISITED} memories. Lower the depth or name types.")
            if not reached:
                return
            found = {each.id: each for each in self._repository.scan(AllOf(HasId(reached), schema.IS_MEMORY, where))}
            frontier = [found[each] for each in reached if each in found]
            yield from (Step(memory, level, reached[memory.id]) for memory in frontier)


def path_to(goal: str, steps: Iterator[Step]) -> list[Step]:
    """The steps that lead to the goal, or none. A walk is breadth first, so no path is shorter."""
    taken: dict[str, Step] = {}
    for step in steps:
        taken[step.memory.id] = step
        if step.memory.id == goal:
            break
    path: list[Step] = []
    while goal in taken:
        path.insert(0, taken[goal])
        goal = taken[goal].previous
    return path
