"""Finding memories that are vague, long, unused, misleading or not anchored to the code they name, with no model."""

from itertools import islice

from memory_server.learning.decay import confidence, counted_outcomes
from memory_server.memories import Memories
from memory_server.model.entities import entities
from memory_server.model.memory import PRIVATE_MARK, Memory
from memory_server.organising.conflicts import numbers
from memory_server.organising.retention import days_ago
from memory_server.recall.everyday import telling_terms
from memory_server.storage.filters import live
from moorings_core.anchors.binding import path_from_root
from moorings_core.anchors.mentions import mentioned
from moorings_core.repos.scope import Scope
from moorings_core.serving.tools import Reply

_FEWEST_TERMS = 3
_LONGEST = 2_000
"""Characters. The default embedding model reads less than this, and a list of results shows less."""
_UNUSED_DAYS = 30
_ADVICE = {
    "misleading": "Outcomes say that it misled. Correct it with memory_update, or retire it.",
    "too_vague": "Say what it is about and why, in words that someone would search for, or retire it.",
    "too_long": "Split it into memories of one fact each, or shorten it.",
    "never_recalled": f"Nothing has recalled it in over {_UNUSED_DAYS} days. Reword it, or retire it.",
    "unanchored": "It names code. Give it the suggested anchors with memory_update.",
}
"""The most harmful first."""


def findings(memories: Memories, scope: Scope, limit: int) -> list[Reply]:
    """Live memories with their `problems`, the worst first, and the `suggested_anchors` of those that have none."""
    memories.save_usage()
    long_ago, order = days_ago(_UNUSED_DAYS), list(_ADVICE)
    rated = [(_problems(each, long_ago), each) for each in memories.repository.scan(live(scope))]
    rated.sort(key=lambda each: (order.index(each[0][0]) if each[0] else len(order), each[1].updated_at))
    looked_up = ((problems, each, _named_code(memories, scope, each)) for problems, each in rated)
    found = []
    for problems, memory, anchors in islice((each for each in looked_up if each[0] or each[2]), limit):
        [shown] = memories.present.listed(scope, [memory])
        advice = [{"problem": name, "advice": _ADVICE[name]} for name in problems + ["unanchored"] * bool(anchors)]
        found.append(shown | {"problems": advice, "suggested_anchors": anchors or None})
    return found


def _problems(memory: Memory, long_ago: str) -> list[str]:
    if memory.type == "checkpoint":
        return []
    text, outcomes = memory.information, counted_outcomes(memory)
    terse = len(telling_terms(text)) < _FEWEST_TERMS
    has = {
        "misleading": any(each.harm for each in outcomes) and confidence(memory) < 0.5,
        "too_vague": terse and not (memory.anchors or PRIVATE_MARK in text or numbers(text) or entities(text)),
        "too_long": len(text) > _LONGEST,
        "never_recalled": not (memory.usage.recalls or outcomes) and memory.updated_at < long_ago,
    }
    return [name for name, holds in has.items() if holds]


def _named_code(memories: Memories, scope: Scope, memory: Memory) -> list[Reply]:
    """The places in the caller's checkout that a memory without anchors names."""
    checkout = scope.checkout
    if checkout is None or memory.anchors or memory.type == "checkpoint":
        return []
    with memories.coordinator.tracker(checkout) as tracker:
        places = dict.fromkeys(each.place for each in mentioned(tracker.view, memory.information))
    return [{"path": path_from_root(checkout, path), "symbol": symbol or None} for path, symbol in places]
