"""Lists, a page at a time: memories in order of time, and whatever is sorted outside the store."""

import heapq
import uuid
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeVar

from memory_server.model.checks import checked_time
from memory_server.model.memory import Memory
from memory_server.storage.points import from_point, happened_at
from memory_server.storage.repository import Repository
from moorings_core.errors import MooringsError
from moorings_core.memory_schema import HAPPENED_AT, UPDATED_AT
from moorings_core.store.base import Order
from moorings_core.store.filters import AllOf, Between, Filter

Ordering = Literal["recent", "timeline"]
"""The last written first, or the earliest event first."""
Rank = tuple[float, float, str]
"""An item's place in a list: what it is sorted by, what breaks a tie, and its id."""
T = TypeVar("T")
BAD_CURSOR = "'cursor' must be the next_cursor of an earlier reply. Leave it out to start."


class Page(NamedTuple):
    """Some memories of a list, and where the next ones start."""

    memories: list[Memory]
    next_cursor: str | None


def cursor_at(memory: Memory, order: Ordering) -> str:
    """The cursor of the page that starts with this memory."""
    return f"{_time(memory, order)}_{memory.id}"


def list_page(
    repository: Repository, where: Filter, limit: int, cursor: str | None = None, order: Ordering = "recent"
) -> Page:
    """The store orders by time alone, so memories that share a time are read apart, in order of id."""
    key, newest_first = (UPDATED_AT, True) if order == "recent" else (HAPPENED_AT, False)

    def tied(moment: str, count: int, start: str | None = None) -> list[Memory]:
        points, _ = repository.scroll(AllOf(where, Between(key, gte=moment, lte=moment)), count, start=start)
        return list(map(from_point, points))

    found: list[Memory] = []
    beyond = None
    if cursor:
        moment, start = _read(cursor)
        found = tied(moment, limit + 1, start)
        beyond = Between(key, lt=moment) if newest_first else Between(key, gt=moment)
    if wanted := limit + 1 - len(found):
        points, _ = repository.scroll(AllOf(where, beyond), wanted, order=Order(key, newest_first))
        more = sorted(map(from_point, points), key=lambda each: each.id)
        more.sort(key=lambda each: _time(each, order), reverse=newest_first)
        if len(more) == wanted:
            last = _time(more[-1], order)
            more = [each for each in more if _time(each, order) != last]
            more += tied(last, wanted - len(more))
        found += more
    return Page(found[:limit], cursor_at(found[limit], order) if len(found) > limit else None)


def page_before(
    repository: Repository, where: Filter, limit: int, cursor: str, order: Ordering = "recent"
) -> tuple[int, str | None]:
    """How many memories come before a cursor, and the cursor of the page that ends there."""
    key, newest_first = (UPDATED_AT, True) if order == "recent" else (HAPPENED_AT, False)
    moment, start = _read(cursor)

    def tied(time: str) -> list[tuple[str, str]]:
        points = repository.select(AllOf(where, Between(key, gte=time, lte=time)))
        return [(time, point.id) for point in points]

    same_time = [each for each in tied(moment) if each[1] < start]
    sooner = AllOf(where, Between(key, gt=moment) if newest_first else Between(key, lt=moment))
    points, _ = repository.scroll(sooner, limit, order=Order(key, not newest_first))
    nearest = [(_time(each, order), each.id) for each in map(from_point, points)]
    before = sorted({*same_time, *nearest, *(tied(nearest[-1][0]) if nearest else ())})
    before.sort(key=lambda each: each[0], reverse=newest_first)
    return repository.count(sooner) + len(same_time), "_".join(before[-limit:][0]) if before else None


def ranked_page(items: Iterable[tuple[Rank, T]], limit: int, cursor: str | None) -> tuple[list[T], list[str]]:
    """The first items from the cursor on, and the cursor at each of them and at the next, if there is one."""
    if cursor:
        try:
            value, tie, name = cursor.removeprefix("r").split("_")
            start = float(value), float(tie), name
        except ValueError:
            raise MooringsError(BAD_CURSOR) from None
        items = (item for item in items if item[0] >= start)
    first = heapq.nsmallest(limit + 1, items, key=lambda item: item[0])
    return [item for _, item in first[:limit]], ["r" + "_".join(map(str, rank)) for rank, _ in first]


def _time(memory: Memory, order: Ordering) -> str:
    return memory.updated_at if order == "recent" else happened_at(memory)


def _read(cursor: str) -> tuple[str, str]:
    moment, _, start = cursor.partition("_")
    try:
        return checked_time(moment, "cursor"), str(uuid.UUID(start))
    except (ValueError, MooringsError):
        raise MooringsError(BAD_CURSOR) from None
