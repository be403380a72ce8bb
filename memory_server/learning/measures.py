"""The numbers that use has given a memory, by which lists are ordered and filtered."""

from dataclasses import dataclass
from typing import NamedTuple

from memory_server.learning.decay import ActiveHours, confidence, counted_outcomes
from memory_server.learning.usage import Recalls
from memory_server.model.memory import BOOSTED_UNTIL, Memory
from memory_server.model.periods import read_period
from moorings_core import clock

_BOOST = 3.0
"""More than the whole range of priority, so that a boost wins among equals."""


class Measures(NamedTuple):
    """One memory's numbers, rounded as replies show them."""

    strength: float
    confidence: float
    recalls: int
    success_rate: float | None


@dataclass
class Measurer:
    """Works out memories' measures. None is stored, as strength changes by the hour."""

    hours: ActiveHours
    recalls: Recalls

    def of(self, memory: Memory) -> Measures:
        strength, trust = round(self.hours.strength(memory), 3), round(confidence(memory), 3)
        return Measures(strength, trust, self.recalls.count(memory), success_rate(memory))


def success_rate(memory: Memory) -> float | None:
    """The weighted mean of its outcomes, if it has any."""
    totals = counted_outcomes(memory)
    weight = sum(each.weight for each in totals)
    return round(sum(each.signal for each in totals) / weight, 3) if weight else None


def boost(memory: Memory) -> float:
    """The factor from its boost: 1 without one, or once it has ended."""
    until = read_period(memory.metadata[BOOSTED_UNTIL], relative=False) if BOOSTED_UNTIL in memory.metadata else None
    return _BOOST if until and until.start > clock.now() else 1.0
