"""What one principal may read and change of the memories. `Repository` applies these rules."""

from dataclasses import dataclass, replace

from memory_server.model.memory import Memory
from memory_server.storage.points import HAS_OWNER, metadata_key, owner_key
from moorings_core import schema
from moorings_core.errors import MooringsError
from moorings_core.memory_schema import KEYS, WORKSPACE
from moorings_core.repos.scope import Principal
from moorings_core.store.base import Point
from moorings_core.store.filters import AllOf, AnyOf, Eq, Filter, In, Not


@dataclass(frozen=True)
class Access:
    """The rules for one principal."""

    principal: Principal

    @property
    def person(self) -> str | None:
        """The `owner` of what they make personal."""
        return self.principal.name if self.principal.named else None

    @property
    def restricted(self) -> bool:
        return self.principal.over_network or self.principal.limited

    def owns(self, owner: str | None) -> bool:
        """Whoever has the store itself has all of it, or no backup would be whole."""
        return owner == self.person or not self.principal.over_network

    def sees(self, memory: Memory) -> bool:
        return self._covers(memory) and (_is_for_all(memory) or self.owns(memory.owner))

    def narrowed(self, where: Filter) -> Filter:
        """`sees`, as a filter."""
        if not self.restricted:
            return where
        repos, workspaces = self.principal.repos, self.principal.workspaces
        own = Eq(KEYS, owner_key(self.person)) if self.person else Not(Eq(KEYS, HAS_OWNER))
        return AllOf(
            where,
            None if repos is None else In(schema.REPO, repos | {schema.EVERY_REPO}),
            None if workspaces is None else In(WORKSPACE, workspaces),
            AnyOf(Eq(KEYS, metadata_key("scope", "global")), own) if self.principal.over_network else None,
        )

    def masked(self, memory: Memory) -> Memory:
        """Without private text that is another's."""
        return memory if not memory.private or self.owns(memory.owner) else replace(memory, private=())

    def masked_point(self, point: Point) -> Point:
        state = point.payload.get("state", {})
        if "private" not in state or self.owns(state.get("owner")):
            return point
        return point._replace(payload=point.payload | {"state": state | {"private": []}})

    def only_reads(self, memory: Memory) -> bool:
        """Whether it also holds in repos that are not theirs."""
        return self.principal.repos is not None and memory.repo == schema.EVERY_REPO and _is_for_all(memory)

    def check_writer(self) -> None:
        self.principal.require("write", "Changing memories")

    def check_change(self, memory: Memory) -> None:
        """Raises MooringsError unless they may create, revise or delete a memory like this."""
        self.check_writer()
        workspaces = self.principal.workspaces
        if workspaces is not None and memory.workspace not in workspaces:
            allowed = ", ".join(sorted(workspaces))
            raise MooringsError(f"You may not write to the workspace {memory.workspace}. Yours are: {allowed}.")
        if not self._covers(memory):
            raise MooringsError(f"You may not write to the repo {memory.repo}.")
        if self.only_reads(memory):
            raise MooringsError("You may not write memories for every repo, as your token is limited to some.")

    def created(self, memory: Memory) -> Memory:
        """A new memory as it is stored. A named token is its author and owner, whatever its metadata says."""
        self.check_change(memory)
        if self.person is None:
            return memory
        return self._claimed(replace(memory, metadata=memory.metadata | {"author": self.person}))

    def revised(self, stored: Memory, wanted: Memory) -> Memory:
        """What to store for a change that was made to the masked memory."""
        self.check_writer()
        if not self.restricted:
            return wanted
        if self.person:
            metadata = {key: value for key, value in wanted.metadata.items() if key != "author"}
            author = {"author": stored.metadata["author"]} if "author" in stored.metadata else {}
            wanted = replace(wanted, metadata=metadata | author)
        if wanted.same_content(self.masked(stored)):
            return replace(wanted, private=stored.private)
        self.check_change(stored)
        self.check_change(wanted)
        if stored.private and not self.owns(stored.owner):
            if wanted.private or not _is_for_all(wanted):
                raise MooringsError("This memory holds another person's private text. Put yours in a new memory.")
            return replace(wanted, private=stored.private)
        if self.person not in (None, stored.metadata.get("author")) and _is_for_all(stored) > _is_for_all(wanted):
            raise MooringsError("Only its author can make a memory personal. Store a copy with that scope instead.")
        return self._claimed(wanted)

    def _claimed(self, memory: Memory) -> Memory:
        return replace(memory, owner=self.person if memory.private or not _is_for_all(memory) else None)

    def _covers(self, memory: Memory) -> bool:
        repos, workspaces = self.principal.repos, self.principal.workspaces
        in_repo = repos is None or memory.repo in repos or memory.repo == schema.EVERY_REPO
        return in_repo and (workspaces is None or memory.workspace in workspaces)


def _is_for_all(memory: Memory) -> bool:
    return bool(memory.metadata["scope"] == "global")
