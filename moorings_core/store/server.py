"""A collection on a Qdrant server, through qdrant-client."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from http import HTTPStatus
from typing import Any

import httpx
from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import ResourceExhaustedResponse
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from moorings_core.errors import MooringsError, UnavailableError
from moorings_core.store import filters
from moorings_core.store.base import Dense, Fields, Hit, Layout, Order, Payload, Point, Query, Sparse, Vectors
from moorings_core.store.failover import Failover, await_ready
from moorings_core.store.filters import Filter

_TIMEOUT_SECONDS = 30
_CONNECTIONS = httpx.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=3)
"""Qdrant closes an idle connection after 5 s, which is also the client's default: a request could meet the closing."""
_FACET_VALUES = 100_000
_COPIES_FOR_QUORUM = 3
"""A quorum of two copies is both, so asking for one would stop reads when either is away."""


def connect(urls: str, api_key: str | None) -> QdrantClient:
    """To a server, or to a cluster's nodes, separated by commas. Nothing is sent yet, so none need be up."""
    nodes = [url.strip() for url in urls.split(",") if url.strip()]
    headers = {"api-key": api_key} if api_key else {}  # as `api_key` it warns about plain HTTP inside a cluster
    client = QdrantClient(
        url=nodes[0],
        port=None,
        headers=headers,
        timeout=_TIMEOUT_SECONDS,
        limits=_CONNECTIONS,
        check_compatibility=False,
        cloud_inference=True,  # we send only vectors; without this, the client searches each request for text to embed
    )
    client.http.client.add_middleware(Failover(nodes))
    return client


class ServerStore:
    """A `Store` in a collection on a Qdrant server."""

    def __init__(self, client: QdrantClient, name: str, layout: Layout, *, shards: int = 1, replicas: int = 1) -> None:
        self._client = client
        self._name = name
        self._layout = layout
        self._shards = shards
        self._replicas = replicas
        self._write: dict[str, Any] = {}
        self._has_quorum = False

    @contextmanager
    def _qdrant(self) -> Iterator[QdrantClient]:
        try:
            yield self._client
        except ResponseHandlingException as error:
            raise UnavailableError(f"Qdrant at QDRANT_URL cannot be reached: {error.source}") from error
        except ResourceExhaustedResponse as error:
            raise UnavailableError(f"Qdrant limits the rate of requests: {error}") from error
        except UnexpectedResponse as error:
            status, detail = error.status_code or 0, error.content.decode(errors="replace")[:500]
            if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                raise MooringsError(f"Qdrant refused the request; check QDRANT_API_KEY. It said: {detail}") from error
            failure = UnavailableError if status >= HTTPStatus.INTERNAL_SERVER_ERROR else MooringsError
            raise failure(f"Qdrant answered {status}: {detail}") from error

    def exists(self) -> bool:
        with self._qdrant() as qdrant:
            return qdrant.collection_exists(self._name)

    def prepare(self) -> None:
        with self._qdrant() as qdrant:
            if not qdrant.collection_exists(self._name):
                self._create(qdrant)
            found = qdrant.get_collection(self._name)
            if (copies := found.config.params.replication_factor or 1) > 1:
                # A conditional write is only sound if one copy decides the order. With STRONG, that is always the
                # same one, alive or not.
                self._write = {"ordering": models.WriteOrdering.MEDIUM}
            self._has_quorum = copies >= _COPIES_FOR_QUORUM
            self._allow_any_filter(qdrant, found.config.strict_mode_config)
            for key, kind in self._layout.indexes.items():
                if key not in found.payload_schema:
                    qdrant.create_payload_index(self._name, key, models.PayloadSchemaType(kind))
            for name in set(self._layout.sparse_vectors) - set(found.config.params.sparse_vectors or ()):
                sparse = models.SparseVectorConfig(modifier=models.Modifier.IDF)
                qdrant.create_vector_name(self._name, name, models.SparseVectorNameConfig(sparse=sparse))

    def _allow_any_filter(self, qdrant: QdrantClient, strict: models.StrictModeConfigOutput | None) -> None:
        """Users filter on metadata keys of their own, which have no index. Strict mode's other limits stay."""
        if strict and strict.enabled and strict.unindexed_filtering_retrieve is False:
            with suppress(
                UnexpectedResponse
            ):  # the key may not manage collections; such a filter then says what it needs
                allowed = models.StrictModeConfig(unindexed_filtering_retrieve=True)
                qdrant.update_collection(self._name, strict_mode_config=allowed)

    def _create(self, qdrant: QdrantClient) -> None:
        idf = models.SparseVectorParams(modifier=models.Modifier.IDF)
        try:
            qdrant.create_collection(
                self._name,
                vectors_config={},
                sparse_vectors_config=dict.fromkeys(self._layout.sparse_vectors, idf),
                shard_number=self._shards,
                replication_factor=self._replicas,
                write_consistency_factor=self._replicas // 2 + 1,
                on_disk_payload=True,
            )
        except UnexpectedResponse:
            if not qdrant.collection_exists(self._name):  # else another process was first
                raise

    def dense_vectors(self) -> dict[str, int]:
        with self._qdrant() as qdrant:
            vectors = qdrant.get_collection(self._name).config.params.vectors
        return {name: params.size for name, params in vectors.items()} if isinstance(vectors, dict) else {}

    def add_dense_vector(self, name: str, size: int) -> None:
        if name not in self.dense_vectors():
            dense = models.DenseVectorConfig(size=size, distance=models.Distance.COSINE)
            with self._qdrant() as qdrant:
                qdrant.create_vector_name(self._name, name, models.DenseVectorNameConfig(dense=dense))
        # Qdrant lists the name before its segments have it. An empty write waits its turn behind that change.
        self.delete(filters.AnyOf())

    def drop_dense_vector(self, name: str) -> None:
        if name in self.dense_vectors():
            with self._qdrant() as qdrant:
                qdrant.delete_vector_name(self._name, name)

    def upsert(self, points: Sequence[Point], *, only_if: Filter | None = None) -> None:
        if only_if is None:
            self._upsert(points)
        else:
            self._upsert(points, update_filter=self._filter(only_if), update_mode=models.UpdateMode.UPDATE_ONLY)

    def insert(self, points: Sequence[Point]) -> None:
        self._upsert(points, update_mode=models.UpdateMode.INSERT_ONLY)

    def _upsert(self, points: Sequence[Point], **conditions: Any) -> None:
        structs = [
            models.PointStruct(id=each.id, vector=_vectors(each.vectors), payload=each.payload) for each in points
        ]
        if structs:
            with self._qdrant() as qdrant:
                qdrant.upsert(self._name, structs, **conditions, **self._write)

    def set_vectors(self, vectors: Mapping[str, Vectors], *, only_if: Filter | None = None) -> None:
        where = filters.AllOf(filters.HasId(list(vectors)), only_if)
        present, _ = self.scroll(where, len(vectors) + 1, fields=False)
        updates = [models.PointVectors(id=point.id, vector=_vectors(vectors[point.id])) for point in present]
        if updates:
            with self._qdrant() as qdrant:
                qdrant.update_vectors(self._name, updates, update_filter=self._filter(where), **self._write)

    def set_fields(self, where: Filter, key: str, values: Payload) -> None:
        with self._qdrant() as qdrant:
            qdrant.set_payload(self._name, values, self._filter(where), key=key, **self._write)

    def delete(self, where: Filter) -> None:
        with self._qdrant() as qdrant:
            qdrant.delete(self._name, self._filter(where), **self._write)

    def get(self, ids: Sequence[str], *, fields: Fields = True, vectors: Sequence[str] = ()) -> list[Point]:
        """With three copies, what two of them agree on. Where they differ, as during a write, what a ready node has."""

        def retrieve(wanted: Sequence[str], **consistency: Any) -> dict[str, Point]:
            records = qdrant.retrieve(self._name, wanted, _fields(fields), list(vectors) or False, **consistency)
            return {point.id: point for point in map(_point, records)}

        with self._qdrant() as qdrant:
            found = retrieve(ids, consistency=models.ReadConsistencyType.QUORUM) if self._has_quorum else retrieve(ids)
            if self._has_quorum and (rest := [each for each in ids if each not in found]) and retrieve(rest):
                await_ready(qdrant)  # a node that has just started takes its stale copy for current
                found |= retrieve(rest)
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
            direction = models.Direction.DESC if order.descending else models.Direction.ASC
            by = models.OrderBy(key=order.key, direction=direction)
        with self._qdrant() as qdrant:
            records, following = qdrant.scroll(
                self._name,
                self._filter(where),
                limit,
                order_by=by,
                offset=start,
                with_payload=_fields(fields),
                with_vectors=list(vectors) or False,
            )
        return list(map(_point, records)), None if following is None else str(following)

    def search(self, queries: Sequence[Query]) -> list[list[Hit]]:
        with self._qdrant() as qdrant:
            requests = [
                models.QueryRequest(
                    query=_vector(query.vector),
                    using=query.using,
                    filter=self._filter(query.where),
                    limit=query.limit,
                    with_payload=_fields(query.fields),
                )
                for query in queries
            ]
            answers = qdrant.query_batch_points(self._name, requests) if requests else []
        return [[Hit(str(hit.id), hit.score, hit.payload or {}) for hit in answer.points] for answer in answers]

    def count(self, where: Filter) -> int:
        with self._qdrant() as qdrant:
            return qdrant.count(self._name, self._filter(where), exact=True).count

    def facet(self, key: str, where: Filter) -> dict[str, int]:
        with self._qdrant() as qdrant:
            response = qdrant.facet(self._name, key, self._filter(where), _FACET_VALUES, exact=True)
        return {str(hit.value): hit.count for hit in response.hits if hit.count}

    def flush(self) -> None:
        """The server has synced its write-ahead log before it answers a write."""

    def close(self) -> None:
        self._client.close()

    def _filter(self, where: Filter) -> models.Filter:
        condition = _condition(where, self._substring)
        return condition if isinstance(condition, models.Filter) else models.Filter(must=[condition])

    def _substring(self, text: str) -> Any:
        return models.MatchSubstring(substring=text) if self._knows_substring else models.MatchText(text=text)

    @cached_property
    def _knows_substring(self) -> bool:
        """Up to 1.18, a text match without an index finds a substring. Later ones take words, and have this instead."""
        if not hasattr(models, "MatchSubstring"):
            return False
        probe = models.FieldCondition(key="information", match=models.MatchSubstring(substring="x"))
        try:
            self._client.count(self._name, models.Filter(must=[models.HasIdCondition(has_id=[]), probe]))
        except UnexpectedResponse as error:
            if error.status_code not in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY):
                raise
            return False
        return True


def _fields(fields: Fields) -> bool | list[str]:
    return fields if isinstance(fields, bool) else list(fields)


def _vector(vector: Sparse | Dense) -> Any:
    return models.SparseVector(indices=vector.indices, values=vector.values) if isinstance(vector, Sparse) else vector


def _vectors(vectors: Vectors) -> dict[str, Any]:
    return {name: _vector(vector) for name, vector in vectors.items()}


def _point(record: models.Record) -> Point:
    stored: dict[str, Any] = record.vector if isinstance(record.vector, dict) else {}
    vectors = {
        name: vector if isinstance(vector, list) else Sparse(vector.indices, vector.values)
        for name, vector in stored.items()
    }
    return Point(str(record.id), record.payload or {}, vectors)


def _condition(where: Filter, substring: Callable[[str], Any]) -> Any:
    match where:
        case filters.Eq(key, value):
            return models.FieldCondition(key=key, match=models.MatchValue(value=value))
        case filters.AllOf():
            return models.Filter(must=[_condition(each, substring) for each in where.conditions])
        case filters.AnyOf():
            nothing = models.HasIdCondition(has_id=[])
            return models.Filter(should=[_condition(each, substring) for each in where.conditions] or [nothing])
        case filters.Not(condition):
            return models.Filter(must_not=[_condition(condition, substring)])
        case filters.In(key, values):
            listed: Any = list(values)
            return models.FieldCondition(key=key, match=models.MatchAny(any=listed))
        case filters.Between():
            bounds: Any = where.bounds
            kind = models.DatetimeRange if where.of_times else models.Range
            return models.FieldCondition(key=where.key, range=kind(**bounds))
        case filters.Contains(key, text):
            return models.FieldCondition(key=key, match=substring(text))
        case filters.IsEmpty(key):
            return models.IsEmptyCondition(is_empty=models.PayloadField(key=key))
        case filters.HasId(ids):
            return models.HasIdCondition(has_id=list(ids))
        case filters.HasVector(name):
            return models.HasVectorCondition(has_vector=name)
