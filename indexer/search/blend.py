"""Memories for a search: those that match the query, and those anchored to the code that it found."""

from collections.abc import Sequence
from typing import Any

from indexer.memory_source import Answer, MemorySource
from moorings_core import limits
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Scope
from moorings_core.serving.tools import Reply

_RELATED = 0.35
"""The least score at which a memory earns a place beside code."""

Place = tuple[str, str, int, int]
"""Checkout id, path, first line and last line."""


class Blend:
    """One request's dealings with the memory server. A failure becomes a warning, and ends them."""

    def __init__(self, source: MemorySource, scope: Scope) -> None:
        self.warnings: list[str] = []
        self.failed = False
        self._source = source
        self._scope = scope
        self._matching: Answer | None = None

    def start(self, queries: list[str], limit: int, *, explain: bool) -> None:
        queries = [query[: limits.MEMORY_QUERY_CHARACTERS] for query in queries]
        arguments = {"query": queries[0], "phrasings": queries[1:], "limit": limit, "explain": explain}
        self._matching = self._source.ask(
            "memory_find", arguments | {"repo": self._scope.argument, "min_score": _RELATED}
        )

    def matching(self) -> list[Reply]:
        return self._results(self._matching) if self._matching else []

    def anchored(self, places: Sequence[Place]) -> dict[int, list[Reply]]:
        """By index of the place. A memory comes once, with the first place that it is anchored to."""
        listed = [dict(zip(("checkout", "path", "start_line", "end_line"), place, strict=True)) for place in places]
        found: dict[int, list[Reply]] = {}
        for first in range(0, len(listed), limits.BATCH):
            if self.failed:
                break
            batch = {"places": listed[first : first + limits.BATCH]}
            for memory in self._results(self._source.ask("memory_anchored", batch)):
                found.setdefault(first + memory.pop("place"), []).append(memory)
        return found

    def _results(self, answer: Answer) -> list[Any]:
        try:
            reply = answer()
        except MooringsError as error:
            self.failed = True
            self.warnings.append(f"Memories are missing from this reply. {error}")
            return []
        self.warnings += reply.get("warnings", [])
        results: list[Any] = reply["results"]
        return results
