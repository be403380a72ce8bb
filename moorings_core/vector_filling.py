"""Giving a dense vector to the points that lack one: new ones, and all of them after a change of model."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

from moorings_core import schema
from moorings_core.background import Activity, IdleCores
from moorings_core.embedding import Model
from moorings_core.schema import embed_key as embed_key
from moorings_core.store.base import Dense, Fields, Point, Store, Vectors
from moorings_core.store.filters import AllOf, Filter, HasVector, In, Not

_PAGE = 128
_BATCH = 8


def lacking_vector(where: Filter, model: Model) -> Filter:
    return AllOf(where, Not(HasVector(model.vector)))


class VectorFiller:
    """Fills the points that match `where`, which carry `state.embed_key`. Text seen before is not embedded again."""

    def __init__(
        self, store: Store, activity: Activity, where: Filter, text_of: Callable[[Point], str], fields: Fields = True
    ) -> None:
        self._store = store
        self._activity = activity
        self._where = where
        self._text_of = text_of
        self._fields = fields
        self._start: str | None = None
        self._cores = IdleCores()
        self.embedded = 0

    def step(self, model: Model) -> bool:
        """Fill one page. False when there was nothing left to fill."""
        resumed = self._start is not None
        points, self._start = self._store.scroll(
            lacking_vector(self._where, model), _PAGE, start=self._start, fields=self._fields
        )
        keys = {point.id: point.payload["state"]["embed_key"] for point in points}
        known = stored_vectors(self._store, model.vector, list(set(keys.values())))
        texts = {keys[point.id]: self._text_of(point) for point in points if keys[point.id] not in known}
        by_length = sorted(texts, key=lambda key: len(texts[key]))  # a batch is padded to its longest text

        def embed(batch: list[str]) -> list[Dense]:
            self._activity.give_way()
            with self._cores.using():
                return model.embed([texts[key] for key in batch])

        batches = [by_length[at : at + _BATCH] for at in range(0, len(by_length), _BATCH)]
        with ThreadPoolExecutor(1 if model.is_served or len(batches) < 2 else self._cores.count()) as threads:
            for key, vector in zip(by_length, chain.from_iterable(threads.map(embed, batches)), strict=True):
                known[key] = {model.vector: vector}
                self.embedded += 1
        if points:
            self._activity.give_way()
            current = self._store.get(list(keys), fields=[schema.EMBED_KEY])  # some may have been edited meanwhile
            same = [each.id for each in current if each.payload.get("state", {}).get("embed_key") == keys[each.id]]
            self._store.set_vectors(
                {each: known[keys[each]] for each in same}, only_if=In(schema.EMBED_KEY, list(known))
            )
        return bool(points) or resumed


def stored_vectors(store: Store, vector: str, keys: Sequence[str]) -> dict[str, Vectors]:
    """The vectors that some point already has for these keys."""
    found: dict[str, Vectors] = {}
    while wanted := [key for key in keys if key not in found]:
        where = AllOf(In(schema.EMBED_KEY, wanted), HasVector(vector))
        points, more = store.scroll(where, len(wanted), fields=[schema.EMBED_KEY], vectors=[vector])
        found.update((point.payload["state"]["embed_key"], point.vectors) for point in points)
        if not more:
            break
    return found
