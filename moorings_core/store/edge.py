"""The embedded store: Qdrant's engine in this process, as one shard in one folder."""

import shutil
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import orjson
import qdrant_edge as edge

from moorings_core.errors import MooringsError, UnavailableError
from moorings_core.store import filters
from moorings_core.store.base import Dense, Fields, Hit, Layout, Order, Payload, Point, Query, Sparse, Vectors
from moorings_core.store.filters import Filter

_RESERVE_BYTES = 64 * 1024 * 1024
"""The engine writes through memory maps of sparse files, where a full disk is a crash and not an error."""
_UPKEEP_POINTS = 1_000
"""Flushing holds the GIL for as long as its backlog needs, so the backlog is kept this small."""
_VACUUM_ONLY = edge.EdgeOptimizersConfig(
    deleted_threshold=0.5, indexing_threshold=0, max_segment_size=2**30, default_segment_number=2
)
"""Removed points keep their room until their segment is rewritten, which is done once they are half of it."""
_BRIEF_VACUUM_POINTS = 3_000
"""A rewrite holds the GIL throughout, so a shard with more points than this is rewritten when it is closed."""
_FACET_VALUES = 100_000
_INDEX_TYPES = {
    "keyword": edge.PayloadSchemaType.Keyword,
    "integer": edge.PayloadSchemaType.Integer,
    "float": edge.PayloadSchemaType.Float,
    "datetime": edge.PayloadSchemaType.Datetime,
    "bool": edge.PayloadSchemaType.Bool,
}
_Operation = edge.UpdateOperation


class EdgeStore:
    """A `Store` in this process. Its segment is never sealed, as that rebuilds its indexes while holding the GIL."""

    def __init__(self, folder: Path, layout: Layout) -> None:
        self._folder = folder
        self._layout = layout
        self._lock = threading.RLock()
        self._open: edge.EdgeShard | None = None
        self._closed = False
        self._failed = False
        self._backlog = 0

    def exists(self) -> bool:
        return self._folder.is_dir()

    def prepare(self) -> None:
        with self._lock:
            with self._shard() as shard:
                indexed = shard.info().payload_schema
            missing = {key: kind for key, kind in self._layout.indexes.items() if key not in indexed}
            for key, kind in missing.items():
                self._update(_Operation.create_field_index(key, _INDEX_TYPES[kind]), 0)
            for name in set(self._layout.sparse_vectors) - self._config()["sparse_vectors"].keys():
                self._update(_Operation.create_sparse_vector(name, edge.Modifier.Idf), 0)

    def _create(self) -> None:
        """Built aside and renamed, so that a kill halfway leaves no shard that cannot be opened."""
        draft = self._folder.with_name(self._folder.name + ".new")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        require_space(draft)
        idf = edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)
        config = edge.EdgeConfig(
            vectors={},
            sparse_vectors=dict.fromkeys(self._layout.sparse_vectors, idf),
            on_disk_payload=True,
            hnsw_config=edge.HnswIndexConfig(m=0, ef_construct=16, full_scan_threshold=10_000, payload_m=0),
            optimizers=_VACUUM_ONLY,
        )
        edge.EdgeShard.create(str(draft), config).close()
        draft.rename(self._folder)

    def _load(self) -> edge.EdgeShard:
        if not self._folder.is_dir():
            self._create()
        with self._engine_errors():
            return edge.EdgeShard.load(str(self._folder))

    def _unload(self) -> None:
        shard, self._open = self._open, None
        if shard is not None:
            with suppress(MooringsError), self._engine_errors():  # it is checked when it is next opened
                shard.close()

    @contextmanager
    def _shard(self) -> Iterator[edge.EdgeShard]:
        with self._lock, self._engine_errors():
            if self._closed:
                raise UnavailableError("The store has been closed.")
            if self._open is None:
                self._folder.parent.mkdir(parents=True, exist_ok=True)
                require_space(self._folder.parent)  # loading replays the log, and so writes too
                self._open = self._load()
                self._failed = False
            yield self._open

    @contextmanager
    def _engine_errors(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            # The engine reports its failures as bare Exceptions, and its panics as a class that cannot be imported.
            if type(error) is not Exception and type(error).__name__ != "PanicException":
                raise
            self._failed = True
            advice = "If this goes on, run `moorings repair`."
            raise MooringsError(f"The embedded store in {self._folder} failed: {error}. {advice}") from error

    def _update(self, operation: edge.UpdateOperation, points: int) -> None:
        with self._shard() as shard:
            require_space(self._folder.parent)
            shard.update(operation)
            self._backlog += points
            if self._backlog >= _UPKEEP_POINTS:
                self._backlog = 0
                if shard.info().points_count <= _BRIEF_VACUUM_POINTS:
                    self._vacuum(shard)
                shard.flush()

    def _vacuum(self, shard: edge.EdgeShard) -> None:
        """Only where there is room for a copy. Files count at their full length, sparse or not."""
        size = sum(file.stat().st_size for file in (self._folder / "segments").rglob("*"))
        if shutil.disk_usage(self._folder).free > size + _RESERVE_BYTES:
            shard.optimize()

    def _config(self) -> Any:
        with self._shard():  # the binding has no getter for a live shard's configuration
            return orjson.loads((self._folder / "edge_config.json").read_bytes())

    def dense_vectors(self) -> dict[str, int]:
        return {name: params["size"] for name, params in self._config()["vectors"].items()}

    def add_dense_vector(self, name: str, size: int) -> None:
        with self._lock:
            if name not in self.dense_vectors():
                half = edge.VectorStorageDatatype.Float16
                self._update(_Operation.create_dense_vector(name, size, edge.Distance.Cosine, datatype=half), 0)

    def drop_dense_vector(self, name: str) -> None:
        with self._lock:
            if name in self.dense_vectors():
                self._update(_Operation.delete_vector_name(name), 0)

    def upsert(self, points: Sequence[Point], *, only_if: Filter | None = None) -> None:
        if only_if is None:
            self._update(_Operation.upsert_points(_points(points)), len(points))
        else:
            operation = _Operation.upsert_points(_points(points), _filter(only_if), edge.UpdateMode.UpdateOnly)
            self._update(operation, len(points))

    def insert(self, points: Sequence[Point]) -> None:
        self._update(_Operation.upsert_points(_points(points), None, edge.UpdateMode.InsertOnly), len(points))

    def set_vectors(self, vectors: Mapping[str, Vectors], *, only_if: Filter | None = None) -> None:
        with self._lock:
            where = filters.AllOf(filters.HasId(list(vectors)), only_if)
            present, _ = self.scroll(where, len(vectors) + 1, fields=False)
            updates = [edge.PointVectors(point.id, _vectors(vectors[point.id])) for point in present]
            if updates:
                self._update(_Operation.update_vectors(updates), len(updates))

    def set_fields(self, where: Filter, key: str, values: Payload) -> None:
        self._update(_Operation.set_payload_by_filter(_filter(where), values, key), 1)

    def delete(self, where: Filter) -> None:
        self._update(_Operation.delete_points_by_filter(_filter(where)), 1)

    def get(self, ids: Sequence[str], *, fields: Fields = True, vectors: Sequence[str] = ()) -> list[Point]:
        with self._shard() as shard:
            records = shard.retrieve(list(ids), _fields(fields), list(vectors) or False)
        found = {point.id: point for point in map(_point, records)}
        return [found[each] for each in ids if each in found]

    def scroll(
        self,
        where: Filter,
        limit: int,
        *,
        start: str | None = None,
        order: Order | None = None,
        fields: Fields = True,
        vectors: Sequence[str] = (),
    ) -> tuple[list[Point], str | None]:
        by = None
        if order:
            by = edge.OrderBy(order.key, edge.Direction.Desc if order.descending else edge.Direction.Asc)
        request = edge.ScrollRequest(start, limit, _filter(where), _fields(fields), list(vectors) or False, by)
        with self._shard() as shard:
            records, following = shard.scroll(request)
        return list(map(_point, records)), None if following is None else str(following)

    def search(self, queries: Sequence[Query]) -> list[list[Hit]]:
        requests = [
            edge.QueryRequest(
                query.limit,
                query=edge.Query.Nearest(_vector(query.vector), query.using),
                filter=_filter(query.where),
                with_payload=_fields(query.fields),
            )
            for query in queries
        ]
        with self._shard() as shard:
            answers = shard.query_batch(edge.QueryBatchRequest(requests))
        return [[Hit(str(hit.id), hit.score, hit.payload or {}) for hit in hits] for hits in answers]

    def count(self, where: Filter) -> int:
        with self._shard() as shard:
            return shard.count(edge.CountRequest(True, _filter(where)))

    def facet(self, key: str, where: Filter) -> dict[str, int]:
        with self._shard() as shard:
            response = shard.facet(edge.FacetRequest(key, _FACET_VALUES, True, _filter(where)))
        return {str(hit.value): hit.count for hit in response.hits if hit.count}

    def flush(self) -> None:
        with self._shard() as shard:
            shard.flush()

    def close(self) -> None:
        with self._lock:
            if self._open is not None and self._folder.is_dir() and not self._failed:
                with self._shard() as shard:
                    self._vacuum(shard)
            self._closed = True
            self._unload()


def require_space(folder: Path) -> None:
    if shutil.disk_usage(folder).free < _RESERVE_BYTES:
        raise UnavailableError(
            f"The disk that holds {folder} is full (under {_RESERVE_BYTES >> 20} MB free), so nothing was written. "
            "Free some space and try again."
        )


def _fields(fields: Fields) -> bool | list[str]:
    return fields if isinstance(fields, bool) else list(fields)


def _vector(vector: Sparse | Dense) -> Any:
    return edge.SparseVector(vector.indices, vector.values) if isinstance(vector, Sparse) else vector


def _vectors(vectors: Vectors) -> dict[str, Any]:
    return {name: _vector(vector) for name, vector in vectors.items()}


def _points(points: Sequence[Point]) -> list[edge.Point]:
    return [edge.Point(point.id, _vectors(point.vectors), point.payload) for point in points]


def _point(record: edge.Record) -> Point:
    stored: dict[str, Any] = record.vector if isinstance(record.vector, dict) else {}
    vectors = {
        name: vector if isinstance(vector, list) else Sparse(vector.indices, vector.values)
        for name, vector in stored.items()
    }
    return Point(str(record.id), record.payload or {}, vectors)


def _filter(where: Filter) -> edge.Filter:
    condition = _condition(where)
    return condition if isinstance(condition, edge.Filter) else edge.Filter(must=[condition])


def _condition(where: Filter) -> Any:
    match where:
        case filters.Eq(key, bool(flag)):
            from numpy import bool_  # the binding reads Python's True as the integer 1, and NumPy's as true

            truth: Any = bool_(flag)
            return edge.FieldCondition(key, match=edge.MatchValue(truth))
        case filters.Eq(key, value):
            return edge.FieldCondition(key, match=edge.MatchValue(value))
        case filters.AllOf():
            return edge.Filter(must=[_condition(each) for each in where.conditions])
        case filters.AnyOf():
            return edge.Filter(should=[_condition(each) for each in where.conditions] or [edge.HasIdCondition(set())])
        case filters.Not(condition):
            return edge.Filter(must_not=[_condition(condition)])
        case filters.In(key, values):
            listed: Any = list(values)
            return edge.FieldCondition(key, match=edge.MatchAny(listed))
        case filters.Between():
            bounds: Any = where.bounds
            kind = edge.RangeDateTime if where.of_times else edge.RangeFloat
            return edge.FieldCondition(where.key, range=kind(**bounds))
        case filters.Contains(key, text):
            return edge.FieldCondition(key, match=edge.MatchSubstring(text))
        case filters.IsEmpty(key):
            return edge.IsEmptyCondition(key)
        case filters.HasId(ids):
            return edge.HasIdCondition(set(ids))
        case filters.HasVector(name):
            return edge.HasVectorCondition(name)
