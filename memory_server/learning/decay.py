"""How far a memory is trusted, and how much of it is left after so many hours of use."""

import math
import time
from bisect import bisect_right
from collections import defaultdict
from datetime import UTC, datetime

from memory_server.model.memory import ACTIVE_HOURS, DECAY_RATES, PERSON, Memory, Outcomes
from moorings_core.records import Records
from moorings_core.store.base import Payload

_DURABLE_TYPES = ("decision", "preference")
_PRIOR_WEIGHT = 2.0
"""The starting confidence of 0.5 counts as this many outcomes, so after ten the evidence has five sixths of the say."""
_PERSON_WEIGHT = 2.0
"""The most that one person's outcomes weigh together, so that repeating a report outvotes no team."""
_RECALL_SHARE = 0.3
"""A recall takes this share off a memory's age. More recalls take no more, so popularity cannot pile up."""
_FASTEST = 4.0
"""Bad outcomes speed decay up to this many times."""
_HOUR = 3600


def counted_outcomes(memory: Memory) -> list[Outcomes]:
    """Its outcomes, with each named person's scaled down to one person's say, and without those that were undone."""
    people = {key: key.partition(" ")[0] for key in memory.outcomes if key.startswith(PERSON)}
    weights = defaultdict[str, float](float)
    for key, person in people.items():
        weights[person] += memory.outcomes[key].weight
    counted = dict(memory.outcomes)
    for key, person in people.items():
        each, share = counted[key], _PERSON_WEIGHT / max(weights[person], _PERSON_WEIGHT)
        counted[key] = each._replace(weight=each.weight * share, signal=each.signal * share, harm=each.harm * share)
    return [each for each in counted.values() if each.weight]


def confidence(memory: Memory) -> float:
    totals = counted_outcomes(memory)
    signal, weight = sum(each.signal for each in totals), sum(each.weight for each in totals)
    return (_PRIOR_WEIGHT / 2 + signal) / (_PRIOR_WEIGHT + weight)


def decay_class(memory: Memory) -> str:
    default = "durable" if memory.anchors or memory.type in _DURABLE_TYPES else "standard"
    return str(memory.metadata.get("decay", default))


class ActiveHours:
    """The hours of the calendar in which memories were used. Two machines' sets join by union."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._hours: list[int] | None = None
        self._noted: set[int] = set()

    def note(self, moment: float | None = None) -> None:
        """Count this hour. Nothing is written until `save`."""
        self._noted.add(int((time.time() if moment is None else moment) // _HOUR))

    def save(self) -> None:
        """Write the noted hours, and read those that other processes wrote."""
        for hour in sorted(self._noted.copy().difference(self._all())):
            self._add(hour)
        self._hours = None

    def since(self, moment: str) -> int:
        hours = self._all()
        return len(hours) - bisect_right(hours, datetime.fromisoformat(moment).timestamp() // _HOUR)

    def total(self) -> int:
        return len(self._noted.union(self._all()))

    def strength(self, memory: Memory) -> float:
        """1 when written, edited or reinforced, and falling towards 0."""
        totals = counted_outcomes(memory)
        fresh = max([memory.updated_at, *(each.reinforced_at for each in totals)])
        age: float = self.since(fresh)
        if memory.usage.recalled_at > fresh:
            age -= _RECALL_SHARE * (age - self.since(memory.usage.recalled_at))
        speed = min(1 + sum(each.harm for each in totals), _FASTEST)
        return math.exp(-DECAY_RATES[decay_class(memory)] * speed * age)

    def _add(self, hour: int) -> None:
        def add(month: Payload | None) -> Payload:
            return {"hours": sorted({hour, *(month["hours"] if month else ())})}

        self._records.modify(ACTIVE_HOURS, f"{datetime.fromtimestamp(hour * _HOUR, UTC):%Y-%m}", add)
        self._noted.discard(hour)

    def _all(self) -> list[int]:
        if (hours := self._hours) is None:
            hours = self._hours = sorted(hour for month in self._records.all(ACTIVE_HOURS) for hour in month["hours"])
        return hours
