"""The memories that a search covers, and the cheapest way to get the best of them from the store."""

import math
import uuid
from collections.abc import Sequence

from memory_server.storage.repository import Repository
from moorings_core.store.base import Dense, Hit, Query, Sparse
from moorings_core.store.filters import AllOf, Filter, HasId

_SAMPLE = 16
_MANY = 3_000
"""Up to about so many memories, a filter costs less than checking the results afterwards."""
_LEAST_SHARE = 0.2
_ENOUGH = 2 / 3
"""Callers ask for more than they need, so this share of it will do."""


class SearchPool:
    """The memories that one search covers.

    Testing a filter on a point costs more than scoring it. So where the filter lets a good part of a large store
    through, the search runs without it, and only the results are tested. If too few pass, it runs again with it."""

    def __init__(self, repository: Repository, where: Filter) -> None:
        self.repository = repository
        self.where = where
        size = self._estimate(where)
        self.empty = not size
        self._share = min(1.0, size / max(1, self._estimate(AllOf()))) if size >= _MANY else 0.0
        self.broad = self._share >= _LEAST_SHARE

    def best(self, searches: Sequence[tuple[str, Sparse | Dense]], limit: int) -> list[list[Hit]]:
        """For each named vector, the best of the pool. There may be more than `limit`."""
        if not self.broad:
            return self.repository.search([Query(using, vector, self.where, limit) for using, vector in searches])
        asked = math.ceil(limit / self._share)
        answers = self.repository.search([Query(using, vector, AllOf(), asked) for using, vector in searches])
        ids = {hit.id for hits in answers for hit in hits}
        passing = AllOf(HasId(ids), self.where)
        found = self.repository.search([Query(using, vector, passing, len(ids) + 1) for using, vector in searches])
        for at, (using, vector) in enumerate(searches):
            passed = {hit.id for hit in answers[at]} & {hit.id for hit in found[at]}
            if len(answers[at]) == asked and len(passed) < limit * _ENOUGH:
                [found[at]] = self.repository.search([Query(using, vector, self.where, limit)])
        return found

    def _estimate(self, where: Filter) -> float:
        """Ids are spread evenly, so how far the first few reach tells how many there are. It affects only speed."""
        points, following = self.repository.scroll(where, _SAMPLE, fields=False)
        return len(points) if following is None else _SAMPLE * 2.0**128 / (uuid.UUID(following).int + 1)
