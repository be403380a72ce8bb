"""What the rest of the product may ask of a store. tests/moorings_core/store/test_contract.py holds adapters to it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from moorings_core.store.filters import Filter

Payload = dict[str, Any]
IndexType = Literal["keyword", "integer", "float", "datetime", "bool"]
Fields = bool | Sequence[str]
"""The whole payload, none of it, or these dotted keys."""

_PAGE = 256
"""Small enough that reading one page never holds up a search for long."""


class Sparse(NamedTuple):
    """A sparse vector."""

    indices: list[int]
    values: list[float]


Dense = list[float]
Vectors = Mapping[str, Sparse | Dense]


class Point(NamedTuple):
    """A payload and its vectors under an id."""

    id: str
    """A UUID in its usual spelling."""
    payload: Payload
    vectors: Vectors = {}


class Hit(NamedTuple):
    """A point that a search found."""

    id: str
    score: float
    payload: Payload


class Query(NamedTuple):
    """A search by one named vector."""

    using: str
    vector: Sparse | Dense
    where: Filter
    limit: int
    fields: Fields = False


class Order(NamedTuple):
    """A scroll's order, by an indexed number or time. Points without the key are left out; ties come in any order."""

    key: str
    descending: bool = False


class Layout(NamedTuple):
    """The sparse vectors and payload indexes that a store must have."""

    sparse_vectors: Sequence[str]
    indexes: Mapping[str, IndexType]


class Store(Protocol):
    """Holds points, for any thread. A write is visible, and survives the process, once its call returns."""

    def exists(self) -> bool: ...

    def prepare(self) -> None:
        """Create whatever is missing of the layout, in an old store too. Several processes may do so at once."""

    def dense_vectors(self) -> dict[str, int]:
        """Width by name."""

    def add_dense_vector(self, name: str, size: int) -> None:
        """Do nothing if it is there. Dense scores are cosines."""

    def drop_dense_vector(self, name: str) -> None: ...

    def upsert(self, points: Sequence[Point], *, only_if: Filter | None = None) -> None:
        """Replace whole points, vectors too. With `only_if`, write just those that exist and match it."""

    def insert(self, points: Sequence[Point]) -> None:
        """Write just those that do not exist."""

    def set_vectors(self, vectors: Mapping[str, Vectors], *, only_if: Filter | None = None) -> None:
        """Set these vectors by point id, and keep the others. A point that is gone is passed over."""

    def set_fields(self, where: Filter, key: str, values: Payload) -> None:
        """Merge the values into the object at the top-level `key` of each matching point."""

    def delete(self, where: Filter) -> None: ...

    def get(self, ids: Sequence[str], *, fields: Fields = True, vectors: Sequence[str] = ()) -> list[Point]:
        """Those that exist, in the order asked for."""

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
        """A page by id, and the `start` of the next. With `order` there is no next: narrow the filter."""

    def search(self, queries: Sequence[Query]) -> list[list[Hit]]:
        """Best first. Sparse scores are weighted by inverse document frequency."""

    def count(self, where: Filter) -> int: ...

    def facet(self, key: str, where: Filter) -> dict[str, int]:
        """Counts by value of an indexed keyword."""

    def flush(self) -> None:
        """Make what was written survive a power cut too."""

    def close(self) -> None: ...


def scan(store: Store, where: Filter, *, fields: Fields = True, vectors: Sequence[str] = ()) -> Iterator[Point]:
    """Every matching point in order of id, a page at a time."""
    start = None
    while True:
        points, start = store.scroll(where, _PAGE, start=start, fields=fields, vectors=vectors)
        yield from points
        if start is None:
            return
