"""What the indexer asks of the memory service, whether that is in its process or in another."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from moorings_core.repos.scope import Caller, Scope
from moorings_core.serving.tools import Reply


class MemoryQuery(NamedTuple):
    """A search for the memories to show beside code."""

    scope: Scope
    queries: Sequence[str]
    limit: int
    min_score: float
    explain: bool
    workspaces: Sequence[str] = ()
    """Only these, if any are named."""


class CodeRange(NamedTuple):
    """Some lines of a file, by the checkout's id and the path from its root."""

    checkout: str
    path: str
    start_line: int
    end_line: int


class ShownMemory(NamedTuple):
    """A memory that is ready for a reply."""

    id: str
    fields: Reply
    score: float = 0.0
    range: int = 0
    """For an anchored one, the index of the first range that it belongs to."""


class MemoryAnswer(NamedTuple):
    """What the memory service found."""

    memories: Sequence[ShownMemory] = ()
    warnings: Sequence[str] = ()


class MemorySource(Protocol):
    """Where searches get memories. It raises MooringsError if there is no answer in time."""

    def find(self, caller: Caller, query: MemoryQuery) -> Callable[[], MemoryAnswer]:
        """Start the search, and return the function that waits for it."""

    def anchored(self, caller: Caller, ranges: Sequence[CodeRange], workspaces: Sequence[str] = ()) -> MemoryAnswer: ...

    def recalled(self, caller: Caller, ids: Sequence[str]) -> None:
        """Count these as handed to an agent, without waiting. Finding a memory does not count it."""
