"""The inverse document frequency of terms, which a score needs in order to say what share of a query was matched."""

import time
from collections.abc import Collection

from memory_server.storage.pool import SearchPool
from moorings_core import schema
from moorings_core.store.base import Query, Sparse
from moorings_core.store.filters import AllOf

_KEPT_SECONDS = 60.0
"""Among thousands of memories, a minute of writes hardly moves a frequency."""


class IdfCache:
    """Looks up how rare terms are, and remembers it in a large store."""

    def __init__(self) -> None:
        self._kept: dict[int, float] = {}
        self._since = time.monotonic()

    def of(self, term_ids: Collection[int], pool: SearchPool) -> dict[int, float]:
        """0 for a term that no memory has."""
        if not pool.broad:
            return dict.fromkeys(term_ids, 0.0) | _look_up(list(term_ids), pool)
        if time.monotonic() - self._since > _KEPT_SECONDS:
            self._kept, self._since = {}, time.monotonic()
        kept = self._kept
        kept |= _look_up([each for each in term_ids if each not in kept], pool)
        return {each: kept.get(each, 0.0) for each in term_ids}


def _look_up(term_ids: list[int], pool: SearchPool) -> dict[int, float]:
    """The store keeps its statistics to itself, but a term's best score over its stored weight gives them away."""
    where = AllOf() if pool.broad else pool.where
    queries = [Query(schema.MEMORY_TERMS, Sparse([each], [1.0]), where, 1) for each in term_ids]
    answers = pool.repository.search(queries)
    best = {each: hits[0] for each, hits in zip(term_ids, answers, strict=True) if hits}
    stored = {
        memory_id: dict(zip(*vector, strict=True))
        for memory_id, found in pool.repository.vectors(
            [*{hit.id for hit in best.values()}], schema.MEMORY_TERMS
        ).items()
        if isinstance(vector := found[schema.MEMORY_TERMS], Sparse)
    }
    return {each: hit.score / stored.get(hit.id, {}).get(each, 1.0) for each, hit in best.items()}
