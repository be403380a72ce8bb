"""The end of a change of model: code that no process watches gets its new vectors, and the old ones are dropped."""

import logging

from indexer.index import CodeIndex
from moorings_core import schema
from moorings_core.background import Job
from moorings_core.embedding import Model, is_of_model
from moorings_core.engine import Engine
from moorings_core.serving.tools import Service
from moorings_core.store.base import Point
from moorings_core.store.filters import AllOf, AnyOf, Filter, HasVector
from moorings_core.vector_filling import VectorFiller, lacking_vector

log = logging.getLogger(__name__)

_CHECK_SECONDS = 5.0
"""Also the least time between seeing a change and dropping vectors, by which every process has seen it too."""


class _Reembedding:
    def __init__(self, engine: Engine, index: CodeIndex | None) -> None:
        self._engine = engine
        self._index = index
        self._finished: tuple[str, list[str]] | None = None

    def work(self) -> bool:
        collection = self._engine.collection
        finished, self._finished = self._finished, None
        if not collection.exists():
            return False
        name = collection.open().embedding_model
        stores = (collection.code, collection.memories)
        old = sorted({vector for each in stores for vector in each.dense_vectors() if not is_of_model(vector, name)})
        if not old or (model := self._engine.embedder.model()) is None or model.name != name:
            return False
        if self._fill_code(model, _having(old, collection.code.dense_vectors())):
            return True
        for store in stores:
            if store.scroll(lacking_vector(_having(old, store.dense_vectors()), model), 1, fields=False)[0]:
                return False
        if finished == (name, old):
            for vector in old:
                collection.code.drop_dense_vector(vector)
                collection.memories.drop_dense_vector(vector)
            log.info("Everything is embedded with %s, and the earlier vectors were dropped", name)
        else:
            self._finished = name, old
        return False

    def _fill_code(self, model: Model, outdated: Filter) -> bool:
        """The checkouts that this process watches come first, through the indexer's own job."""
        index, engine = self._index, self._engine
        if index is None or (any(live.checks for live in index.watched()) and not index.vectors.complete):
            return False
        where = AllOf(schema.OF_CODE, outdated)
        fields = ["information", "state.gist", schema.EMBED_KEY]
        return VectorFiller(engine.collection.code, engine.activity, where, _text_of, fields).step(model)


def _having(old: list[str], present: dict[str, int]) -> Filter:
    return AnyOf(*(HasVector(vector) for vector in old if vector in present))


def _text_of(point: Point) -> str:
    text: str = point.payload["state"].get("gist") or point.payload["information"]
    return text


def reembedding_service(engine: Engine, index: CodeIndex | None) -> Service:
    return Service(jobs=[Job("finishing a change of model", _Reembedding(engine, index).work, _CHECK_SECONDS)])
