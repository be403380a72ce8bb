"""Workspaces: namespaces that exist as long as some memory is in them."""

from dataclasses import replace

from memory_server.memories import Memories
from memory_server.model.checks import checked_workspace
from memory_server.model.memory import TRANSCRIPT
from memory_server.storage.filters import in_states, unexpired
from memory_server.storage.points import LIFECYCLE_STATES
from moorings_core.errors import MooringsError
from moorings_core.memory_schema import TYPE, WORKSPACE
from moorings_core.repos.scope import Scope
from moorings_core.serving.tools import Reply
from moorings_core.store.filters import AllOf, Eq, Filter, Not


class Workspaces:
    """The workspaces of the memories that a scope sees, in every state."""

    def __init__(self, memories: Memories, scope: Scope) -> None:
        self._memories = memories
        self._repository = memories.repository
        self._scope = scope

    def counts(self) -> dict[str, int]:
        return dict(sorted(self._repository.facet(WORKSPACE, in_states(self._scope, *LIFECYCLE_STATES)).items()))

    def statistics(self, name: str) -> Reply:
        where = self._in(name)
        expired = AllOf(in_states(self._scope, "active", TRANSCRIPT), Not(unexpired()))
        filters = {state: AllOf(in_states(self._scope, state), Not(expired)) for state in LIFECYCLE_STATES}
        filters["expired"] = expired
        states = {state: self._repository.count(AllOf(where, each)) for state, each in filters.items()}
        return {
            "workspace": checked_workspace(name),
            "memories": sum(states.values()),
            "states": {state: count for state, count in states.items() if count},
            "types": self._repository.facet(TYPE, where),
            "updated_at": next((each.updated_at for each in self._memories.newest(where, 1)), None),
        }

    def ids(self, name: str) -> list[str]:
        return [point.id for point in self._repository.select(self._in(name))]

    def move(self, ids: list[str], target: str) -> int:
        into = {"workspace": checked_workspace(target, "'to'")}
        return len(self._repository.update_each(ids, lambda memory: replace(memory, metadata=memory.metadata | into)))

    def _in(self, name: str) -> Filter:
        where = AllOf(Eq(WORKSPACE, checked_workspace(name)), in_states(self._scope, *LIFECYCLE_STATES))
        if not self._repository.any(where):
            known = ", ".join(list(self.counts())[:50]) or "none"
            raise MooringsError(f"No memory is in the workspace {name!r}. The workspaces are: {known}.")
        return where
