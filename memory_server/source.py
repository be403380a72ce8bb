"""The memory service as a `MemorySource`, for an indexer in the same process and for the tools behind a remote one."""

from collections.abc import Callable, Sequence

from memory_server.anchoring.attaching import attached
from memory_server.anchoring.showing import grouped
from memory_server.memories import Memories
from memory_server.model.checks import checked_workspaces
from memory_server.recall.search import MemorySearch
from memory_server.recall.selection import Selection
from moorings_core.repos.scope import Caller, Scope
from moorings_core.serving.memory_source import CodeRange, MemoryAnswer, MemoryQuery, ShownMemory
from moorings_core.serving.tools import Reply, without_empty


class LocalMemorySource:
    """Answers from the caller's view of the memories."""

    def __init__(self, memories: Memories) -> None:
        self._memories = memories

    def find(self, caller: Caller, query: MemoryQuery) -> Callable[[], MemoryAnswer]:
        """It runs when it is waited for: by then the code search has embedded the query."""

        def answer() -> MemoryAnswer:
            memories = self._memories.seen_by(caller)
            selection = Selection(workspaces=query.workspaces)
            search = MemorySearch(query.queries, selection, query.limit, min_score=query.min_score)
            matches, _, warnings = memories.find(query.scope, search)
            shown = memories.present.scored(query.scope, matches, explain=query.explain)
            return MemoryAnswer(
                [ShownMemory(each["id"], without_empty(each), each["score"]) for each in shown], warnings
            )

        return answer

    def anchored(self, caller: Caller, ranges: Sequence[CodeRange], workspaces: Sequence[str] = ()) -> MemoryAnswer:
        memories, registry, shown = self._memories.seen_by(caller), self._memories.engine.registry, dict[str, Reply]()
        chosen, warnings = attached(memories.anchors, ranges, checked_workspaces(workspaces))
        for checkout in filter(None, map(registry.checkout, {ranges[at].checkout for at, _ in chosen})):
            scope = Scope(registry.repo(checkout.repo), checkout)
            own = [memory for at, memory in chosen if ranges[at].checkout == checkout.id]
            # The search has just checked these files against the disk, so presenting need not.
            anchors = grouped(memories.anchors.resolve(scope, own))
            shown |= {each["id"]: without_empty(each) for each in memories.present.listed(scope, own, anchors=anchors)}
        return MemoryAnswer([ShownMemory(m.id, shown[m.id], range=at) for at, m in chosen if m.id in shown], warnings)

    def recalled(self, caller: Caller, ids: Sequence[str]) -> None:
        self._memories.seen_by(caller).recalled(ids)
