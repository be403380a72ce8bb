"""Memories for a search: those that match the query, and those anchored to the code that it found."""

from collections.abc import Callable, Sequence
from functools import partial

from moorings_core import limits
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Caller, Scope
from moorings_core.serving.budget import Result, fit
from moorings_core.serving.memory_source import CodeRange, MemoryAnswer, MemoryQuery, MemorySource, ShownMemory
from moorings_core.serving.tools import Reply

_RELATED = 0.35
"""The least score at which a memory earns a place beside code."""


class Blend:
    """One request's dealings with the memory server. A failure becomes a warning, and ends them."""

    def __init__(self, source: MemorySource | None, caller: Caller, workspaces: Sequence[str] = ()) -> None:
        self.warnings: list[str] = []
        self.failed = False
        self._source = source
        self._caller = caller
        self._workspaces = workspaces

    def start(
        self, scope: Scope, queries: list[str], limit: int, *, explain: bool
    ) -> Callable[[], Sequence[ShownMemory]]:
        """Start the search for matching memories, and return the function that waits for them."""
        query = MemoryQuery(
            scope,
            [each[: limits.MEMORY_QUERY_CHARACTERS] for each in queries],
            limit,
            _RELATED,
            explain,
            self._workspaces,
        )
        return partial(self._memories, self._source.find(self._caller, query) if self._source else _alone)

    def attach(self, hits: Sequence[Result], ranges: Sequence[CodeRange]) -> None:
        """Give each hit the memories that are anchored to its range. A memory goes to the first of its hits."""
        for first in range(0, len(ranges), limits.BATCH):
            batch = ranges[first : first + limits.BATCH]
            answer = partial(self._source.anchored, self._caller, batch, self._workspaces) if self._source else _alone
            for memory in () if self.failed else self._memories(answer):
                hits[first + memory.range].attached.append(memory)

    def fit(self, results: Sequence[Result], budget: int) -> tuple[list[Reply], bool]:
        """As `budget.fit`, and the memories that are kept count as recalled."""
        kept, cut = fit(results, budget)
        matching = [each for each in kept if each.get("source") == "memory"]
        attached = [memory for each in kept for memory in each.get("memories", ())]
        if self._source and (ids := [each["id"] for each in matching + attached]):
            self._source.recalled(self._caller, ids)
        return kept, cut

    def _memories(self, answer: Callable[[], MemoryAnswer]) -> Sequence[ShownMemory]:
        try:
            memories, warnings = answer()
        except MooringsError as error:
            memories, warnings, self.failed = (), [f"Memories are missing from this reply. {error}"], True
        self.warnings += warnings
        return memories


def _alone() -> MemoryAnswer:
    raise MooringsError("This indexer runs alone. Set MEMORY_SSE_ENABLED=true and MEMORY_MCP_URL.")
