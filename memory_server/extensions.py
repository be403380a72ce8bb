"""Where other features plug into the memory service: anchors, sections of the review, and parts of the status."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from memory_server.model import Anchor, Memory
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Scope
from moorings_core.serving.tools import Reply
from moorings_core.store.filters import Filter

AnchorStatus = Literal["current", "changed", "missing", "unverified"]


class AnchorRequest(NamedTuple):
    path: str | None = None
    symbol: str | None = None
    line: int | None = None


class Anchoring(Protocol):
    """Gives anchors their meaning. To the rest of the service they are objects, the same if their "id" is."""

    def bind(self, scope: Scope, given: Sequence[AnchorRequest], text: str) -> list[Anchor]:
        """The given anchors, and those that the text names. Raises MooringsError for one that is ambiguous."""

    def confirm(self, scope: Scope, memory: Memory) -> list[Anchor]:
        """The memory's anchors, now vouching for the code as this checkout has it. It may be called again."""

    def keys(self, anchors: Sequence[Anchor]) -> list[str]:
        """What to store in the indexed list `state.anchor_keys`."""

    def describe(self, scope: Scope, memories: Sequence[Memory], *, detail: bool = False) -> Mapping[str, list[Reply]]:
        """By memory id, the anchors as a reply shows them. Each of the memories has some."""

    def where(self, scope: Scope, path: str | None, symbol: str | None, status: AnchorStatus | None) -> Filter:
        """The memories with such an anchor. At least one of the three is given."""

    def rank_factors(self, scope: Scope, memories: Sequence[Memory]) -> Mapping[str, float]:
        """By memory id, a factor near 1 for its evidence in a search. One that is left out has 1."""


class NoAnchoring:
    """For a process that does not resolve anchors. Stored ones are kept, and shown as unverified."""

    def bind(self, scope: Scope, given: Sequence[AnchorRequest], text: str) -> list[Anchor]:
        if given:
            raise _unavailable()
        return []

    def confirm(self, scope: Scope, memory: Memory) -> list[Anchor]:
        raise _unavailable()

    def keys(self, anchors: Sequence[Anchor]) -> list[str]:
        if anchors:
            raise _unavailable()
        return []

    def describe(self, scope: Scope, memories: Sequence[Memory], *, detail: bool = False) -> Mapping[str, list[Reply]]:
        return {
            memory.id: [
                {"path": anchor.get("path"), "symbol": anchor.get("symbol"), "status": "unverified"}
                for anchor in memory.anchors
            ]
            for memory in memories
        }

    def where(self, scope: Scope, path: str | None, symbol: str | None, status: AnchorStatus | None) -> Filter:
        raise _unavailable()

    def rank_factors(self, scope: Scope, memories: Sequence[Memory]) -> Mapping[str, float]:
        return {}


def _unavailable() -> MooringsError:
    return MooringsError("This process does not resolve anchors.")


class Report(NamedTuple):
    """A feature's part of memory_status."""

    details: Reply
    problems: Sequence[str] = ()
    """Shown as warnings. Any makes the health "degraded"."""
    next_step: str | None = None


@dataclass
class Extensions:
    review_sections: dict[str, Callable[[Scope, int], list[Reply]]] = field(default_factory=dict)
    """By name: up to so many items that need a decision. memory_review lists them under that name."""
    review_actions: dict[str, Callable[[Scope, Sequence[Memory]], object]] = field(default_factory=dict)
    """By name: what `memory_review(action, ids)` does. archive, retire, restore, accept and reject are built in."""
    status_sections: dict[str, Callable[[Scope], Report]] = field(default_factory=dict)
