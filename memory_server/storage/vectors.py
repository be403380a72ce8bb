"""Filling in the dense vectors of memories in the background."""

from memory_server.storage.points import embedded_text, from_point
from moorings_core import schema
from moorings_core.engine import Engine
from moorings_core.store.filters import AllOf, AnyOf, HasVector, Not
from moorings_core.vector_filling import VectorFiller, lacking_vector

_MODEL_WAIT_SECONDS = 1.0
"""Short, so that the job that waits can be stopped."""


class MemoryEmbedder:
    """Embeds the memories that were stored while the model was away, and all of them after a change of model."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._store = engine, engine.collection.memories
        self._filled_before = False
        self._filler = VectorFiller(
            self._store, engine.activity, schema.IS_MEMORY, lambda point: embedded_text(from_point(point))
        )

    def step(self) -> bool:
        """Embed a page. True if there may be more to do at once."""
        self._engine.collection.open()
        store, embedder = self._store, self._engine.embedder
        first, self._filled_before = not self._filled_before, True
        # A process's first moments belong to its client, so the model is loaded then only if a vector is missing.
        lacking = [Not(HasVector(name)) for name in store.dense_vectors()] if first else []
        if not store.scroll(AllOf(schema.IS_MEMORY, AnyOf(*lacking) if lacking else None), 1, fields=False)[0]:
            return False
        model = embedder.model(_MODEL_WAIT_SECONDS)
        return self._filler.step(model) if model else not embedder.error

    def waiting(self) -> int | None:
        """How many memories lack a vector. None while the model is not there."""
        model = self._engine.embedder.model()
        return self._store.count(lacking_vector(schema.IS_MEMORY, model)) if model else None
