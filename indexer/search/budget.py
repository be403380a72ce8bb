"""Fitting results into a number of tokens."""

from moorings_core.serving.tools import Reply
from moorings_core.text import characters, tokens

CUT = "The reply was cut to fit budget_tokens. Raise it, or narrow the search, to see more."
_USEFUL_TOKENS = 24
"""Less of a text than this is not worth sending."""
_MEMORY_SHARE = 0.35
"""Of the budget, the most that one memory takes, and the most for all those attached to one hit."""


def fit(results: list[Reply], budget: int) -> tuple[list[Reply], bool]:
    """As many results as fit, in order and clipped where need be, and whether anything had to go.

    A memory that is attached to a code hit is not repeated as a result of its own.
    """
    kept: list[Reply] = []
    shown: set[str] = set()
    left, cut, share = budget, False, max(int(budget * _MEMORY_SHARE), 4 * _USEFUL_TOKENS)
    for result in results:
        if result.get("id") in shown:
            continue
        attached = [memory for memory in result.get("memories", []) if memory["id"] not in shown]
        bare = {key: value for key, value in result.items() if key != "memories"}
        room = min(share, left - tokens(bare | {"snippet": ""}) - _USEFUL_TOKENS)
        memories = []
        for memory in attached:
            if (clipped := _clipped(memory, room)) is not None:
                memories.append(clipped)
                room -= tokens(clipped) + 1
        whole = bare | {"memories": memories} if memories else bare
        fitting = _clipped(whole, min(left, share) if "information" in whole else left)
        cut |= fitting is not whole or memories != attached
        if fitting is None:
            if left < 3 * _USEFUL_TOKENS:
                break
            continue
        kept.append(fitting)
        shown.update(each["id"] for each in [fitting, *memories] if "id" in each)
        left -= tokens(fitting) + 1
    return kept, cut


def _clipped(result: Reply, room: int) -> Reply | None:
    if tokens(result) <= room:
        return result
    key = "snippet" if "snippet" in result else "information"
    text, clipped = result.get(key, ""), {**result, "clipped": True}
    while (excess := tokens(clipped) - room) > 0:
        text = text[: max(len(text) - characters(excess), 0)]
        if key == "snippet" and "\n" in text:
            text = text.rpartition("\n")[0]
        if tokens(text) < _USEFUL_TOKENS:
            return None
        clipped[key] = text
    return clipped
