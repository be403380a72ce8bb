"""Telling, from their words alone, whether two memories about one subject disagree."""

import re

from memory_server.model.entities import TECHNOLOGIES
from moorings_core import lexical

_NEGATION = re.compile(r"\b(?:not|no|never|cannot|avoid|stop|without|forbidden|deprecated|\w+n['’]t|dont)\b", re.I)
_NUMBER = re.compile(r"\d+(?:\.\d+)*")
_OPPOSITES = [
    (lexical.stem(one), lexical.stem(other))
    for one, _, other in (
        pair.partition("/")
        for pair in """enable/disable allow/deny allow/forbid true/false required/optional before/after tabs/spaces
        sync/async synchronous/asynchronous public/private include/exclude add/remove safe/unsafe increase/decrease
        single/double accept/reject mutable/immutable min/max minimum/maximum""".split()  # noqa: SIM905
    )
]
_SAME_WORDING = 0.6
"""The share of their other terms that two statements have in common when they say the same of different things."""


def conflict(one: str, other: str) -> str | None:
    """Why two similar texts probably cannot both be true, if so."""
    first, second = set(lexical.terms(one)), set(lexical.terms(other))
    only_first, only_second = first - second, second - first
    for word, opposite in _OPPOSITES:
        if (word in only_first and opposite in only_second) or (opposite in only_first and word in only_second):
            return "they use opposite words"
    if negates(one) != negates(other) and _alike(first, second):
        return "one negates the other"
    for reason, named in (("they give different numbers", numbers), ("they name different tools", _tools)):
        mine, theirs = named(one), named(other)
        told = set(lexical.terms(" ".join(mine | theirs)))
        if mine - theirs and theirs - mine and _alike(first - told, second - told):
            return reason
    return None


def negates(text: str) -> bool:
    return bool(_NEGATION.search(text))


def _alike(first: set[str], second: set[str]) -> bool:
    return len(first & second) >= _SAME_WORDING * min(len(first), len(second))


def numbers(text: str) -> set[str]:
    return set(_NUMBER.findall(text))


def _tools(text: str) -> set[str]:
    return set(lexical.identifiers(text.lower())) & TECHNOLOGIES
