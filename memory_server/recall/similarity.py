"""How alike two memories are: the cosine of their vectors or, without the model, of their sets of terms."""

import logging
import math
import time
from collections.abc import Sequence
from typing import NamedTuple

from memory_server.model.memory import Memory
from memory_server.storage.filters import live
from memory_server.storage.points import embedded_text
from memory_server.storage.pool import SearchPool
from memory_server.storage.repository import Repository
from moorings_core import lexical, schema
from moorings_core.engine import Engine
from moorings_core.errors import UnavailableError
from moorings_core.repos.registry import Repo
from moorings_core.repos.scope import Scope
from moorings_core.store.base import Vectors
from moorings_core.store.filters import AllOf, HasVector, Not

log = logging.getLogger(__name__)

_BATCH = 8
_EMBEDDING_SECONDS = 3.0
"""How long a client waits so that its batch can be found by meaning at once."""
_NEIGHBOURS = 6
_TERMS = 32
"""Of a long text, the first ones are enough to find its twin."""


class Similar(NamedTuple):
    """A memory and how alike it is to another, from 0 to 1."""

    memory: Memory
    score: float


class Similarity:
    """Embeds memories, and finds those that are alike."""

    def __init__(self, engine: Engine, repository: Repository) -> None:
        self._engine = engine
        self._repository = repository

    def embed(self, memory: Memory) -> Vectors | None:
        """Its dense vector, if the model is there now."""
        return self.embed_all([memory])[0] or None

    def embed_all(self, memories: Sequence[Memory]) -> list[Vectors]:
        """Their dense vectors. Those that the model cannot give soon are empty, and are filled in behind."""
        found: list[Vectors] = [{} for _ in memories]
        model = self._engine.embedder.model() if memories else None
        texts = list(map(embedded_text, memories))
        waiting = sorted(range(len(texts)), key=lambda at: len(texts[at]))  # a batch is padded to its longest text
        deadline = time.monotonic() + _EMBEDDING_SECONDS
        try:
            while model and waiting and time.monotonic() < deadline:
                batch, waiting = waiting[:_BATCH], waiting[_BATCH:]
                for at, vector in zip(batch, model.embed([texts[at] for at in batch]), strict=True):
                    found[at] = {model.vector: vector}
        except UnavailableError as error:
            log.info("vectors are left for later: %s", error)
        return found

    def stored_vectors(self, memories: Sequence[Memory]) -> dict[str, Vectors]:
        model = self._engine.embedder.model() if memories else None
        return self._repository.vectors([each.id for each in memories], model.vector) if model else {}

    def neighbours(
        self, memory: Memory, dense: Vectors | None, least: float, scope: Scope | None = None
    ) -> list[Similar]:
        """The live memories that are at least so similar, closest first. By default, of those that its repo sees."""
        if scope is None or memory.repo != schema.EVERY_REPO:
            scope = Scope(self._engine.registry.repo(memory.repo) or Repo(memory.repo, memory.repo))
        pool = SearchPool(self._repository, live(scope))
        cosines = {hit.id: hit.score for hits in pool.best(list((dense or {}).items()), _NEIGHBOURS) for hit in hits}
        ids = {each for each, cosine in cosines.items() if cosine >= least}
        terms = dict.fromkeys(lexical.terms(embedded_text(memory)))
        if terms and not (dense and pool.broad):  # finding the few without a vector would mean reading a large store
            pool = (
                SearchPool(self._repository, AllOf(pool.where, *(Not(HasVector(name)) for name in dense)))
                if dense
                else pool
            )
            searches = [] if pool.empty else [(schema.MEMORY_TERMS, lexical.query_vector(list(terms)[:_TERMS]))]
            ids |= {hit.id for hits in pool.best(searches, _NEIGHBOURS) for hit in hits}
        ids.discard(memory.id)
        found = [
            Similar(other, min(1.0, cosines.get(other.id) or _overlap(set(terms), _terms(other))))
            for other in self._repository.get(sorted(ids))
        ]
        return sorted((each for each in found if each.score >= least), key=lambda each: -each.score)

    def among(self, unsaved: Sequence[tuple[Memory, Vectors]]) -> list[list[float]]:
        """For each memory, with its vector, its similarity to each one before it."""
        import numpy as np

        vectors = [vector for _, dense in unsaved for vector in dense.values()]
        if len(vectors) == len(unsaved):
            unit = np.array(vectors) / np.linalg.norm(np.array(vectors), axis=1, keepdims=True)
            return [row[:at].tolist() for at, row in enumerate(np.minimum(unit @ unit.T, 1.0))]
        terms = [_terms(memory) for memory, _ in unsaved]
        return [[_overlap(own, other) for other in terms[:at]] for at, own in enumerate(terms)]

    def together(self, one: Memory, other: Memory) -> bool:
        """Whether two memories have the same repo, workspace and scope, so that one can stand for the other."""
        repo = self._engine.registry.repo(one.repo)
        same_place = all(one.metadata.get(key) == other.metadata.get(key) for key in ("workspace", "scope", "scope_id"))
        return same_place and other.repo in (repo.ids if repo else [one.repo])


def _terms(memory: Memory) -> set[str]:
    return set(lexical.terms(embedded_text(memory)))


def _overlap(terms: set[str], others: set[str]) -> float:
    return len(terms & others) / math.sqrt(len(terms) * len(others)) if terms and others else 0.0
