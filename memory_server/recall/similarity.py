"""How alike two memories are: the cosine of their vectors or, without the model, of their sets of terms."""

import logging
import math
from typing import NamedTuple

from memory_server.model import Memory
from memory_server.recall.selection import live
from memory_server.storage.points import embedded_text
from memory_server.storage.repository import Repository
from moorings_core import lexical, schema
from moorings_core.engine import Engine
from moorings_core.errors import UnavailableError
from moorings_core.repos.registry import Repo
from moorings_core.repos.scope import Scope
from moorings_core.store.base import Query, Vectors
from moorings_core.store.filters import AllOf, HasVector, Not

log = logging.getLogger(__name__)

_NEIGHBOURS = 6
_TERMS = 32
"""Of a long text, the first ones are enough to find its twin."""


class Similar(NamedTuple):
    memory: Memory
    score: float


class Similarity:
    def __init__(self, engine: Engine, repository: Repository) -> None:
        self._engine = engine
        self._repository = repository

    def embed(self, memory: Memory) -> Vectors | None:
        """Its dense vector, if the model is there now."""
        if model := self._engine.embedder.model():
            try:
                return {model.vector: model.embed([embedded_text(memory)])[0]}
            except UnavailableError as error:
                log.info("a vector is left for later: %s", error)
        return None

    def neighbours(self, memory: Memory, dense: Vectors | None, least: float) -> list[Similar]:
        """The live memories that its repo sees and that are at least so similar, closest first."""
        repo = self._engine.registry.repo(memory.repo) or Repo(memory.repo, memory.repo)
        where = live(Scope(repo))
        terms = dict.fromkeys(lexical.terms(embedded_text(memory)))
        queries = [Query(name, vector, where, _NEIGHBOURS) for name, vector in (dense or {}).items()]
        unembedded = AllOf(where, *(Not(HasVector(name)) for name in dense or ()))
        if terms and (not dense or self._repository.store.scroll(unembedded, 1, fields=False)[0]):
            sparse = lexical.query_vector(list(terms)[:_TERMS])
            queries.append(Query(schema.MEMORY_TERMS, sparse, unembedded, _NEIGHBOURS))
        answers = self._repository.store.search(queries) if queries else []
        cosines = {hit.id: hit.score for hit in answers[0]} if dense else {}
        ids = {hit.id for hits in answers for hit in hits if cosines.get(hit.id, 1) >= least} - {memory.id}
        found = [
            Similar(other, min(1.0, cosines.get(other.id) or _overlap(set(terms), other)))
            for other in self._repository.get(sorted(ids))
        ]
        return sorted((each for each in found if each.score >= least), key=lambda each: -each.score)

    def together(self, one: Memory, other: Memory) -> bool:
        """Whether two memories have the same repo, workspace and scope, so that one can stand for the other."""
        repo = self._engine.registry.repo(one.repo)
        same_place = all(one.metadata.get(key) == other.metadata.get(key) for key in ("workspace", "scope", "scope_id"))
        return same_place and other.repo in (repo.ids if repo else [one.repo])


def _overlap(terms: set[str], other: Memory) -> float:
    others = set(lexical.terms(embedded_text(other)))
    return len(terms & others) / math.sqrt(len(terms) * len(others)) if terms and others else 0.0
