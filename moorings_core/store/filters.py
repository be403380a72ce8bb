"""Conditions on points, which each adapter has Qdrant evaluate. A key is a dotted path into the payload."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Eq:
    """The value, or one element of a list, is equal."""

    key: str
    value: str | int | bool


@dataclass(frozen=True, slots=True)
class In:
    """The value, or one element of a list, is among these."""

    key: str
    values: Collection[str] | Collection[int]


@dataclass(frozen=True, slots=True)
class Between:
    """A range of numbers, or of ISO 8601 times."""

    key: str
    gt: float | str | None = None
    gte: float | str | None = None
    lt: float | str | None = None
    lte: float | str | None = None

    @property
    def bounds(self) -> dict[str, float | str]:
        given = {"gt": self.gt, "gte": self.gte, "lt": self.lt, "lte": self.lte}
        return {name: bound for name, bound in given.items() if bound is not None}

    @property
    def of_times(self) -> bool:
        return any(isinstance(bound, str) for bound in self.bounds.values())


@dataclass(frozen=True, slots=True)
class Contains:
    """A string holds this text."""

    key: str
    text: str


@dataclass(frozen=True, slots=True)
class IsEmpty:
    """The key is absent, null or an empty list."""

    key: str


@dataclass(frozen=True, slots=True)
class HasId:
    """The point has one of these ids."""

    ids: Collection[str]


@dataclass(frozen=True, slots=True)
class HasVector:
    """The point has this named vector."""

    name: str


@dataclass(frozen=True, slots=True)
class Not:
    """The condition does not hold."""

    condition: "Filter"


@dataclass(frozen=True, slots=True, init=False)
class _Group:
    conditions: tuple["Filter", ...]

    def __init__(self, *conditions: "Filter | None") -> None:
        """None is left out, so that an optional condition needs no branch."""
        object.__setattr__(self, "conditions", tuple(each for each in conditions if each is not None))


class AllOf(_Group):
    """With no conditions, it matches every point."""


class AnyOf(_Group):
    """With no conditions, it matches no point."""


Filter = Eq | In | Between | Contains | IsEmpty | HasId | HasVector | Not | AllOf | AnyOf
