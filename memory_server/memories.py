"""Everything that can be done with memories, as typed objects that know nothing of MCP."""

from collections.abc import Iterable, Sequence

from memory_server.extensions import Anchoring, Extensions, NoAnchoring
from memory_server.learning.decay import ActiveHours
from memory_server.learning.usage import Recalls
from memory_server.model import Lifecycle, Memory
from memory_server.organising.links import Graph
from memory_server.recall.identities import Identities
from memory_server.recall.listing import Ordering, Page, list_page
from memory_server.recall.presenting import Presenter
from memory_server.recall.search import Finder, Found, Search
from memory_server.recall.selection import Selection, to_filter, unexpired
from memory_server.recall.similarity import Similarity
from memory_server.storage.points import embedded_text, from_point
from memory_server.storage.repository import Repository
from memory_server.writing.transcripts import Transcripts
from memory_server.writing.writer import Draft, Edit, Stored, Writer, with_lifecycle
from moorings_core import schema
from moorings_core.engine import Engine
from moorings_core.repos.scope import Caller, Scope, resolve
from moorings_core.store.filters import AllOf, AnyOf, Filter, HasId, HasVector, Not
from moorings_core.vector_filling import VectorFiller, lacking_vector

_MODEL_WAIT_SECONDS = 1.0
"""Short, so that the job that waits can be stopped."""


class Memories:
    """Making one touches no store. `anchoring` may also be set afterwards, by a feature that needs this object."""

    def __init__(self, engine: Engine, anchoring: Anchoring | None = None) -> None:
        self.engine = engine
        self.anchoring: Anchoring = anchoring or NoAnchoring()
        self.extensions = Extensions()
        self.repository = repository = Repository(engine)
        self.graph = Graph(repository)
        self.hours = ActiveHours(engine.collection.records)
        self.recalls = Recalls(repository, engine.activity)
        self.identities = Identities(repository, engine.collection.records)
        self.similarity = Similarity(engine, repository)
        self.writer = Writer(engine, repository, self.similarity, lambda: self.anchoring)
        self.transcripts = Transcripts(repository, self.writer, self.similarity)
        self.present = Presenter(engine.registry, self.graph, self.hours, lambda: self.anchoring)
        self._finder = Finder(engine, repository, self.graph, self.identities, self.hours, lambda: self.anchoring)
        self._filled_before = False
        self._filler = VectorFiller(
            repository.store, engine.activity, schema.IS_MEMORY, lambda point: embedded_text(from_point(point))
        )

    def scope(self, caller: Caller, repo: str | None = None, *, create: bool = False) -> Scope:
        return resolve(self.engine.registry, caller, repo, create=create)

    def store(self, scope: Scope, draft: Draft) -> Stored:
        self.hours.note()
        return self.writer.store(scope, draft)

    def update(self, scope: Scope, memory_id: str, edit: Edit) -> Memory:
        self.hours.note()
        return self.writer.update(scope, memory_id, edit)

    def set_lifecycle(self, ids: Iterable[str], lifecycle: Lifecycle) -> list[Memory]:
        return self.repository.update_each(ids, lambda memory: with_lifecycle(memory, lifecycle))

    def delete(self, ids: Iterable[str]) -> list[str]:
        """For good, with their history and the links to them. Returns those that existed."""
        with self.repository.batch():
            deleted = self.repository.delete(ids)
            self.graph.forget(deleted)
        return deleted

    def get(self, memory_id: str) -> Memory:
        return self.repository.require(memory_id)

    def visible(self, scope: Scope, ids: Sequence[str]) -> list[Memory]:
        """Those that exist and that the scope sees."""
        return list(self.repository.scan(AllOf(HasId(ids), scope.memories()))) if ids else []

    def newest(self, where: Filter, limit: int) -> list[Memory]:
        return list_page(self.repository.store, where, limit).memories

    def find(self, scope: Scope, search: Search) -> Found:
        return self._finder.find(scope, search)

    def recalled(self, ids: Sequence[str]) -> None:
        """Note that these were handed to an agent."""
        if ids:
            self.hours.note()
            self.recalls.note(ids)

    def where(self, scope: Scope, selection: Selection, order: Ordering = "recent") -> Filter:
        chosen = to_filter(scope, selection, self.anchoring, self.identities, by_event=order == "timeline")
        return AllOf(chosen, unexpired() if selection.lifecycle == "active" else None)

    def page(
        self, scope: Scope, selection: Selection, limit: int, cursor: str | None = None, order: Ordering = "recent"
    ) -> Page:
        return list_page(self.repository.store, self.where(scope, selection, order), limit, cursor, order)

    def fill_vectors(self) -> bool:
        """Embed a page of the memories that lack the model's vector. True if there may be more to do at once."""
        self.engine.collection.open()
        store, embedder = self.repository.store, self.engine.embedder
        first, self._filled_before = not self._filled_before, True
        # A process's first moments belong to its client, so the model is loaded then only if a vector is missing.
        lacking = [Not(HasVector(name)) for name in store.dense_vectors()] if first else []
        if not store.scroll(AllOf(schema.IS_MEMORY, AnyOf(*lacking) if lacking else None), 1, fields=False)[0]:
            return False
        model = embedder.model(_MODEL_WAIT_SECONDS)
        if model is None:
            return not embedder.error
        return self._filler.step(model)

    def unembedded(self) -> int | None:
        """How many memories wait for a vector. None while the model is not there."""
        model = self.engine.embedder.model()
        return self.repository.store.count(lacking_vector(schema.IS_MEMORY, model)) if model else None

    def save_usage(self) -> None:
        self.engine.collection.open()
        self.hours.save()
        self.recalls.save()
