"""Ranks the messages that a search found by their context: the turns around them, the speaker and the date."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from memory_server.model.dates import date_terms, named_dates
from memory_server.model.memory import Memory
from memory_server.recall.evidence import Phrasing, Signals, total
from memory_server.recall.message_weights import WEIGHTS
from memory_server.storage.points import happened_at, turn_key
from moorings_core import lexical

_SPREAD = 0.5
"""Scales the fitted log odds, so that a tenth result still scores as related, and priority or recency can move it."""
_LEAST_EVIDENCE = 0.3
"""Added before the logarithm: an answer may have no evidence of its own."""
_ROLES, _ROLE_SHARE = frozenset({"user", "assistant", "system", "tool"}), 0.25
"""Speakers that are also everyday words. "The user table" names nobody, so they count as this much of a name."""
_TOLD_WITHIN_DAYS = 8
"""People tell of an event some days after it: "last Friday"."""
_MOST_NAMES = 4
"""A pasted log is full of capitals, and no more telling for it."""
_NAME = re.compile(r'(?<=[a-z,] )[A-Z][a-z]+|"\w')
_ASKS_WHEN = re.compile(r"\s*(when|how long|(in )?(what|which) (year|month|day|date))\b", re.I)
_TELLS_WHEN = re.compile(
    r"\b(yesterday|today|tonight|tomorrow|ago|recently|last|next|since|(week|weekend|month|year)s?"
    r"|(mon|tues|wednes|thurs|fri|satur|sun)day|(19|20)\d\d)\b",
    re.I,
)


class _Turn(NamedTuple):
    """How one message matches the query by itself. The default stands for a message that was not read."""

    terms: frozenset[str] = frozenset()
    meaning: float = 0.0
    has_question: bool = False


def message_factors(
    phrasings: Sequence[Phrasing], messages: Sequence[Memory], evidence: Mapping[str, Signals]
) -> dict[str, Signals]:
    """The factors that put these messages in the fitted order.

    The first gets the odds of the best evidence among them, so context never makes an unrelated query score high."""
    if not messages:
        return {}
    weighted = {
        key: {name: _SPREAD * WEIGHTS[name] * value for name, value in signals.items()}
        for key, signals in message_signals(phrasings, messages, evidence).items()
    }
    scale = max(total(evidence[key]) for key in weighted) / math.exp(max(map(total, weighted.values())))
    factors = {}
    for key, parts in weighted.items():
        apart = {"speaker": parts.pop("speaker"), "date": parts.pop("date") + parts.pop("week_after")}
        factors[key] = {name: math.exp(value) for name, value in apart.items() if value}
        factors[key]["context"] = scale * math.exp(total(parts)) / (total(evidence[key]) or 1)
    return factors


def message_signals(
    phrasings: Sequence[Phrasing], messages: Sequence[Memory], evidence: Mapping[str, Signals]
) -> dict[str, Signals]:
    """What the weights apply to, by memory id."""
    asked = " ".join(each.text for each in phrasings)
    speakers = set(map(_speaker, messages))
    named = [word for word in lexical.identifiers(asked.casefold()) if word in speakers]
    names = set(lexical.terms(" ".join(speakers - _ROLES)))
    weights = {term: weight for each in phrasings for term, weight in each.weights.items() if term not in names}
    terms, whole = frozenset(weights), sum(weights.values()) or 1
    dates, asks_when = set(named_dates(asked)), bool(_ASKS_WHEN.match(asked))

    def covered(*some: _Turn) -> float:
        return math.fsum(weights[term] for term in frozenset().union(*(each.terms for each in some))) / whole

    turns: dict[str, _Turn] = {}
    conversations: defaultdict[tuple[str, ...], list[_Turn]] = defaultdict(list)
    for message in messages:
        text = message.information
        turn = _Turn(terms.intersection(lexical.terms(text)), evidence[message.id].get("meaning", 0.0), "?" in text)
        turns[turn_key(message)] = turn
        conversations[_conversation(message)].append(turn)
    overall = {
        key: {"conversation_meaning": max(each.meaning for each in own), "conversation_words": covered(*own)}
        for key, own in conversations.items()
    }
    by_day = {day: _date_signals(day, dates) for day in set(map(_day, messages))}
    signals = {}
    for message in messages:
        text, own = message.information, evidence[message.id]
        earlier, before, turn, after, later = (turns.get(turn_key(message, at), _Turn()) for at in range(-2, 3))
        signals[message.id] = {
            "evidence": math.log(total(own) - own.get("neighbours", 0.0) + _LEAST_EVIDENCE),
            "meaning": turn.meaning,
            "meaning_before": before.meaning,
            "meaning_after": after.meaning,
            "question_meaning": before.has_question * before.meaning,
            "question_words": before.has_question * covered(before),
            "words_so_far": covered(earlier, before, turn),
            "words_around": covered(earlier, before, turn, after, later),
            **overall[_conversation(message)],
            **by_day[_day(message)],
            "speaker": _subject_share(_speaker(message), named),
            "tells_when": float(asks_when and bool(_TELLS_WHEN.search(text))),
            "names": math.log1p(min(sum(each.casefold() not in speakers for each in _NAME.findall(text)), _MOST_NAMES)),
            "opens": float(message.metadata["position"] == 0),
            "asks": float(text.rstrip().endswith("?")),
        }
    return signals


def _speaker(message: Memory) -> str:
    return str(message.metadata.get("role", "")).casefold().partition(" ")[0]


def _conversation(message: Memory) -> tuple[str, ...]:
    return message.repo, message.workspace, str(message.metadata["session_id"])


def _day(message: Memory) -> date:
    return date.fromisoformat(happened_at(message)[:10])


def _subject_share(speaker: str, named: Sequence[str]) -> float:
    """1 for the first person named, who is the one that "What did Ann tell Bob?" is about."""
    if speaker in _ROLES:
        return _ROLE_SHARE * (speaker in named)
    return float(speaker == next((each for each in named if each not in _ROLES), None))


def _date_signals(day: date, named: set[str]) -> Signals:
    """How much of the named dates the day matches, alone and with the days before it."""
    if not named:
        return {"date": 0.0, "week_after": 0.0}
    own = date_terms(day.isoformat())
    days = (day - timedelta(back) for back in range(min(_TOLD_WITHIN_DAYS + 1, day.toordinal())))
    week = {term for each in days for term in date_terms(each.isoformat())}
    return {
        "date": len(named.intersection(own)) / min(len(named), len(own)),
        "week_after": (len(named & week) / len(named)) ** 2,
    }
