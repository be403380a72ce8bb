"""Fitting results into a number of tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from moorings_core.serving.memory_source import ShownMemory
from moorings_core.serving.tools import Reply
from moorings_core.text import characters, tokens

CUT = "The reply was cut to fit budget_tokens. Raise it, or narrow the search, to see more."
_USEFUL_TOKENS = 24
"""Less of a text than this is not worth sending."""
_MEMORY_SHARE = 0.35
"""Of the budget, the most that one memory takes, and the most for all those attached to one hit."""
_ENVELOPE_TOKENS = 60
"""For what a reply holds beside its results: a cursor, and the warning that it was cut."""


@dataclass
class Result:
    """A code hit with the memories that are anchored to it, a commit, or a memory."""

    fields: Reply
    memory_id: str | None = None
    attached: list[ShownMemory] = field(default_factory=list)
    text_key: str = "snippet"
    """The field that is clipped to make it fit, unless it is a memory."""


def fitting(items: Sequence[Reply], budget: int) -> list[Reply]:
    """As many of the first as there is room for, whole, and at least one."""
    spent = accumulate(tokens(item) + 1 for item in items)
    return list(items[: max(sum(total <= budget - _ENVELOPE_TOKENS for total in spent), 1)])


def fit(results: Sequence[Result], budget: int) -> tuple[list[Reply], bool]:
    """As many results as fit, in order and clipped where need be, and whether anything had to go.

    A memory that is attached to a code hit is not repeated as a result of its own.
    """
    kept: list[Reply] = []
    shown: set[str] = set()
    left, cut, share = budget, False, max(int(budget * _MEMORY_SHARE), 4 * _USEFUL_TOKENS)
    for result in results:
        if result.memory_id in shown:
            continue
        most = _room_for(result.attached[0].fields, share) if result.attached else share
        room, memories = min(most, left - tokens(result.fields | {"snippet": ""}) - _USEFUL_TOKENS), {}
        for memory in (each for each in result.attached if each.id not in shown):
            cut |= (clipped := _clipped(memory.fields, "information", room)) is not memory.fields
            if clipped is not None:
                memories[memory.id] = clipped
                room -= tokens(clipped) + 1
        whole = result.fields | {"memories": list(memories.values())} if memories else result.fields
        fitted = (
            _clipped(whole, "information", min(left, _room_for(whole, share)))
            if result.memory_id
            else _clipped(whole, result.text_key, left)
        )
        cut |= fitted is not whole
        if fitted is None:
            if left < 3 * _USEFUL_TOKENS:
                break
            continue
        kept.append(fitted)
        shown.update(memories, [result.memory_id] if result.memory_id else ())
        left -= tokens(fitted) + 1
    return kept, cut


def _room_for(memory: Reply, share: int) -> int:
    """Its share, or more where that would leave its text no room beside its other fields."""
    return max(share, tokens(memory | {"information": "", "clipped": True}) + 2 * _USEFUL_TOKENS)


def _clipped(result: Reply, key: str, room: int) -> Reply | None:
    if tokens(result) <= room:
        return result
    text, clipped = result.get(key, ""), {**result, "clipped": True}
    while (excess := tokens(clipped) - room) > 0:
        text = text[: max(len(text) - characters(excess), 0)]
        if key == "snippet" and "\n" in text:
            text = text.rpartition("\n")[0]
        if tokens(text) < _USEFUL_TOKENS:
            return None
        clipped[key] = text
    return clipped
