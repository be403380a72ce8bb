"""Structured filters on metadata: `{"priority": {"gte": 0.7}, "or": [{"topic": "db"}, {"tags": {"in": ["sql"]}}]}`."""

import re
from collections.abc import Callable
from operator import ge, gt, le, lt
from typing import Any

from memory_server.learning.measures import Measures
from memory_server.model.checks import check_size
from memory_server.model.periods import checked_period
from moorings_core.errors import MooringsError
from moorings_core.store.base import Payload
from moorings_core.store.filters import AllOf, AnyOf, Between, Contains, Eq, Filter, HasId, IsEmpty, Not

_RANGES = {"gt": gt, "gte": ge, "lt": lt, "lte": le}
_OPERATORS = ("eq", "ne", *_RANGES, "in", "contains")
_PLAIN_KEY = re.compile(r"[A-Za-z0-9_-]+")
_NUMBER = re.compile(r"-?\d{1,18}(\.\d+)?")
_TIMES = ("created_at", "updated_at", "expires_at", "event_at")

Measured = Callable[[], dict[str, tuple[Measures, set[str]]]]
"""Reads the memories in question: by id, their measures and the names of those that their metadata has too."""


def parse_conditions(given: Payload, measured: Measured) -> Filter:
    try:
        check_size(given)
    except MooringsError as error:
        raise MooringsError(f"'filter' has the limits of metadata. {error}") from None
    return _all(given, measured)


def _all(given: Any, measured: Measured) -> Filter:
    if not isinstance(given, dict):
        raise MooringsError('\'filter\' takes objects such as {"priority": {"gte": 0.7}}, also within "and" and "or".')
    return AllOf(*(_entry(name, value, measured) for name, value in given.items()))


def _entry(name: str, value: Any, measured: Measured) -> Filter:
    if (word := name.lower().removeprefix("$")) in ("and", "or"):
        if not isinstance(value, list):
            raise MooringsError(f"'filter': {name!r} takes a list of conditions.")
        parts = [_all(each, measured) for each in value]
        return AllOf(*parts) if word == "and" else AnyOf(*parts)
    if not isinstance(value, dict):
        value = {"in" if isinstance(value, list) else "eq": value}
    key = _key(name)
    tests = [(operator.lower().removeprefix("$"), operand) for operator, operand in value.items()]
    stored = AllOf(*(_test(key, *test) for test in tests))
    return _by_measure(name, tests, stored, measured) if name in Measures._fields else stored


def _by_measure(name: str, tests: list[tuple[str, Any]], stored: Filter, measured: Measured) -> Filter:
    """The store does not know the measures, so it is given ids. A memory's own key of that name comes first."""
    own = {each for each, (_, names) in measured().items() if name in names}
    by_metadata = AllOf(HasId(own), stored) if own else None
    try:
        checks = [_check(*test) for test in tests]
    except (KeyError, TypeError, ValueError):
        if by_metadata:
            return by_metadata
        raise MooringsError(
            f"'filter': {name} is compared with numbers. For a key of your own, write metadata.{name}."
        ) from None
    values = {each: getattr(measures, name) for each, (measures, _) in measured().items() if each not in own}
    return AnyOf(HasId({each for each, value in values.items() if all(check(value) for check in checks)}), by_metadata)


def _check(operator: str, operand: Any) -> Callable[[float | None], bool]:
    if operator in ("eq", "ne", "in"):
        listed = operand if isinstance(operand, list) else [operand]
        numbers = [None if each is None else float(each) for each in listed]
        return lambda value: (value in numbers) != (operator == "ne")
    compare, bound = _RANGES[operator], float(operand)
    return lambda value: value is not None and compare(value, bound)


def _key(name: str) -> str:
    parts = name.removeprefix("metadata.").split(".")
    if any(not part or '"' in part or "\\" in part for part in parts):
        raise MooringsError(f"'filter': {name[:60]!r} is not a metadata key. Nested keys are joined by dots.")
    if parts == ["repo"]:
        raise MooringsError("'filter': choose the repo with the 'repo' argument.")
    return ".".join(["metadata", *(part if _PLAIN_KEY.fullmatch(part) else f'"{part}"' for part in parts)])


def _test(key: str, operator: str, operand: Any) -> Filter:
    name = key.removeprefix("metadata.")
    if operator in ("eq", "ne"):
        return _equal(key, operand) if operator == "eq" else Not(_equal(key, operand))
    if operator == "in":
        return AnyOf(*(_equal(key, each) for each in (operand if isinstance(operand, list) else [operand])))
    if operator == "contains":
        # In the list of tags it means a whole tag, so that "db" does not find "mongodb".
        return Contains(key, operand) if isinstance(operand, str) and name != "tags" else _equal(key, operand)
    if operator in _RANGES:
        return Between(key, **_bound(operator, operand, f"'filter': {operator} on {name}, unless it is a number,"))
    raise MooringsError(f"'filter': {operator[:60]!r} on {name} is no operator. They are: {', '.join(_OPERATORS)}.")


def _bound(operator: str, operand: Any, name: str) -> dict[str, Any]:
    """Up to a day includes that day, and after it does not."""
    if isinstance(operand, int | float) or _NUMBER.fullmatch(str(operand)):
        return {operator: float(operand)}
    start, end = checked_period(operand, name)
    if start != end and operator in ("gt", "lte"):
        return {"gte" if operator == "gt" else "lt": end}
    return {operator: start}


def _equal(key: str, value: Any) -> Filter:
    if value is None:
        return IsEmpty(key)
    if key.removeprefix("metadata.") in _TIMES:
        start, end = checked_period(value, f"'filter': {key}")
        return Eq(key, start) if start == end else Between(key, gte=start, lt=end)
    if isinstance(value, str) and _NUMBER.fullmatch(value):  # some clients send every number as text
        return AnyOf(Eq(key, value), _equal(key, float(value)))
    if isinstance(value, str | bool):
        return Eq(key, value)
    if isinstance(value, int | float):  # as a range, 1 also equals 1.0
        return Between(key, gte=float(value), lte=float(value))
    raise MooringsError(f"'filter': {key} can only be compared with text, a number, true, false or null.")
