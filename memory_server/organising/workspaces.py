"""Workspaces: namespaces that exist as long as some memory is in them."""

from dataclasses import replace

from memory_server.memories import Memories
from memory_server.recall.selection import on_shelves
from memory_server.storage.points import SHELVES
from memory_server.writing.checks import checked_workspace
from moorings_core.errors import MooringsError
from moorings_core.memory_schema import TYPE, WORKSPACE
from moorings_core.repos.scope import Scope
from moorings_core.serving.tools import Reply
from moorings_core.store.base import scan
from moorings_core.store.filters import AllOf, Eq, Filter


class Workspaces:
    """Each method covers the memories that the scope sees, in every state."""

    def __init__(self, memories: Memories, scope: Scope) -> None:
        self._memories = memories
        self._store = memories.repository.store
        self._scope = scope

    def counts(self) -> dict[str, int]:
        return dict(sorted(self._store.facet(WORKSPACE, on_shelves(self._scope, *SHELVES)).items()))

    def statistics(self, name: str) -> Reply:
        where = self._in(name)
        states = {shelf: self._store.count(AllOf(where, on_shelves(self._scope, shelf))) for shelf in SHELVES}
        return {
            "workspace": checked_workspace(name),
            "memories": sum(states.values()),
            "states": {state: count for state, count in states.items() if count},
            "types": self._store.facet(TYPE, where),
            "updated_at": next((each.updated_at for each in self._memories.newest(where, 1)), None),
        }

    def ids(self, name: str) -> list[str]:
        return [point.id for point in scan(self._store, self._in(name), fields=False)]

    def move(self, ids: list[str], target: str) -> int:
        into = {"workspace": checked_workspace(target, "'to'")}
        repository = self._memories.repository
        return len(repository.update_each(ids, lambda memory: replace(memory, metadata=memory.metadata | into)))

    def _in(self, name: str) -> Filter:
        where = AllOf(Eq(WORKSPACE, checked_workspace(name)), on_shelves(self._scope, *SHELVES))
        if not self._store.scroll(where, 1, fields=False)[0]:
            known = ", ".join(list(self.counts())[:50]) or "none"
            raise MooringsError(f"No memory is in the workspace {name!r}. The workspaces are: {known}.")
        return where
