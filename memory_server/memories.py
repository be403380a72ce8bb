"""One caller's view of the memories. Every tool reads and writes through it."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from typing import NamedTuple

from memory_server.anchoring.anchors import Anchors
from memory_server.anchoring.coordinator import AnchorCoordinator
from memory_server.learning.decay import ActiveHours
from memory_server.learning.measures import Measurer
from memory_server.learning.usage import Recalls
from memory_server.model.memory import Lifecycle, Memory
from memory_server.recall.identities import NameGroups
from memory_server.recall.presenting import Presenter
from memory_server.recall.rarity import IdfCache
from memory_server.recall.search import MemoryFinder
from memory_server.recall.selection import Selection, to_filter
from memory_server.recall.similarity import Similarity
from memory_server.storage.filters import unexpired
from memory_server.storage.links import LinkGraph
from memory_server.storage.listing import Ordering, Page, list_page
from memory_server.storage.repository import Repository
from memory_server.storage.vectors import MemoryEmbedder
from memory_server.writing.writer import Draft, Edit, MemoryWriter, Stored, with_lifecycle
from moorings_core.background import Job
from moorings_core.engine import Engine
from moorings_core.index_changes import IndexedCheckouts
from moorings_core.repos.scope import Caller, Scope, resolve
from moorings_core.serving.tools import Reply
from moorings_core.store.filters import AllOf, Filter, HasId


class StatusSection(NamedTuple):
    """A feature's part of memory_status."""

    details: Reply
    problems: Sequence[str] = ()
    """Shown as warnings. Any makes the health "degraded"."""
    next_step: str | None = None


class Memories:
    """What a caller can do with the memories. A process makes one as the owner, and derives the others by `seen_by`.

    Making one touches no store. `index` is the indexer, if it is in this process.
    """

    def __init__(self, engine: Engine, index: IndexedCheckouts | None = None) -> None:
        self.engine = engine
        self.repository = Repository(engine)
        self.status_sections: dict[str, Callable[[Memories, Scope], StatusSection]] = {}
        self.jobs: list[Job] = []
        """Those whose failures memory_status reports."""
        self.hours = ActiveHours(self.repository.records)
        self.recalls = Recalls(self.repository, engine.activity)
        self.measurer = Measurer(self.hours, self.recalls)
        self.identities = NameGroups(self.repository)
        self.embedder = MemoryEmbedder(engine)
        self.coordinator = AnchorCoordinator(engine, self.repository, index or IndexedCheckouts(engine.collection))
        self._rarity = IdfCache()
        self._whole_graph = LinkGraph(self.repository)
        self._restrict(Caller())

    def seen_by(self, caller: Caller) -> "Memories":
        view = copy(self)
        view._restrict(caller)
        return view

    def _restrict(self, caller: Caller) -> None:
        self.caller, engine = caller, self.engine
        self.repository = repository = self.repository.seen_by(caller.principal)
        self.graph = LinkGraph(repository)
        self.anchors = Anchors(engine.registry, repository, self.coordinator, caller)
        self.similarity = Similarity(engine, repository)
        self.writer = MemoryWriter(engine, repository, self.similarity, self.anchors, lambda: self.author)
        self.present = Presenter(engine.registry, self.graph, self.measurer, self.anchors)
        self.find = MemoryFinder(
            engine, repository, self.graph, self.identities, self.hours, self.anchors, self._rarity, self.measurer
        ).find

    @property
    def author(self) -> str | None:
        """The caller's user. Only a client on this machine is taken for the user whom its settings or git name."""
        caller, engine = self.caller, self.engine
        if caller.principal.named:
            return caller.principal.name
        if caller.author or not caller.root:
            return caller.author
        return engine.settings.moorings_author or engine.registry.user_of(caller.root)

    def scope(self, repo: str | None = None, *, create: bool = False) -> Scope:
        return resolve(self.engine.registry, self.caller, repo, create=create)

    def store(self, scope: Scope, draft: Draft) -> Stored:
        self.hours.note()
        return self.writer.store(scope, draft)

    def update(self, scope: Scope, memory_id: str, edit: Edit) -> Memory:
        self.hours.note()
        return self.writer.update(scope, memory_id, edit)

    def set_lifecycle(self, ids: Iterable[str], lifecycle: Lifecycle) -> list[Memory]:
        """One that becomes active is no longer superseded by anything."""
        with self.repository.batch():
            changed = self.repository.update_each(ids, lambda memory: with_lifecycle(memory, lifecycle))
            if lifecycle == "active":
                self.graph.reinstate({memory.id for memory in changed})
        return changed

    def delete(self, ids: Iterable[str]) -> list[str]:
        """For good, with their history and the links to them. Returns those that existed."""
        with self.repository.batch():
            deleted = self.repository.delete(ids)
            self._whole_graph.forget(deleted)
        return deleted

    def get(self, memory_id: str) -> Memory:
        return self.repository.require(memory_id)

    def visible(self, scope: Scope, ids: Sequence[str]) -> list[Memory]:
        """Those that exist and that the scope sees."""
        return list(self.repository.scan(AllOf(HasId(ids), scope.memories()))) if ids else []

    def newest(self, where: Filter, limit: int) -> list[Memory]:
        return list_page(self.repository, where, limit).memories

    def recalled(self, ids: Sequence[str]) -> None:
        """Note that these were handed to an agent."""
        if ids:
            self.hours.note()
            self.recalls.note(ids)

    def where(self, scope: Scope, selection: Selection, order: Ordering = "recent") -> Filter:
        chosen = to_filter(scope, selection, self.anchors, self.identities, self.measurer, by_event=order == "timeline")
        return AllOf(chosen, unexpired() if selection.lifecycle == "active" else None)

    def page(
        self, scope: Scope, selection: Selection, limit: int, cursor: str | None = None, order: Ordering = "recent"
    ) -> Page:
        return list_page(self.repository, self.where(scope, selection, order), limit, cursor, order)

    def save_usage(self) -> None:
        self.engine.collection.open()
        self.hours.save()
        self.recalls.save()
