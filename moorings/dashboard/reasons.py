"""A result's signals as plain reasons for its rank."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from moorings_core.serving.tools import Reply

_Phrases = Mapping[str, str]
"""Each reason, with the names of the signals behind it."""

CODE_MATCHES: _Phrases = {
    "It defines that name": "definition definition_kind named named_in_title named_with_owner",
    "It holds that exact text": "verbatim verbatim_in_code",
    "It has your words": "words all_words words_in_code report_words opening_words further_units",
    "It is close in meaning": "meaning",
    "Its name has your words": "name_words whole_name opening_names",
    "Your words stand together in it": "phrase words_on_a_line",
    "It abbreviates one of your words": "abbreviation",
    "Its file is about this": "file_words file_meaning report_file_words",
    "Its path has your words": "path file_name part_of_file_name report_path opening_path",
    "Its file defines a name that you gave": "file_defines report_file_defines",
    "It uses names that you gave": "identifiers",
    "You named its file": "file_named module_named",
    "The stack trace passes through it": "frame inner_frame",
    "You quoted from it": "quoted_lines quoted_message",
    "It is the kind of file that you asked for": "asked_for",
    "A leading result calls it": "called_by_leader",
}
CODE_MERITS: _Phrases = {
    "It has enough code to hold an answer": "length branches",
    "It is a function, where the work is done": "function private",
}
"""These hold whatever the query, so they come after the matches."""
CODE_DRAWBACKS: _Phrases = {
    "It is a test": "test",
    "It is documentation": "prose",
    "It is an example": "example",
    "It is configuration": "config",
    "It is vendored or generated": "secondary",
    "A newer version of its file exists": "older_version",
    "It is a constructor": "constructor",
    "It is a type or a declaration": "type declaration",
    "Its file is long, so words may match by chance": "file_size",
}
_MEMORY_MATCHES: _Phrases = {
    "It has your words": "keywords",
    "It is close in meaning": "meaning",
    "It is anchored to a symbol that you named": "symbol",
    "It is linked to a memory that matches": "linked",
    "The messages around it match": "neighbours",
}
_MEMORY_MERITS: _Phrases = {
    "It has a high priority": "priority",
    "It has helped before": "confidence",
    "Other memories are linked to it": "links",
    "It was given a boost": "boost",
    "It shares rare words with your search": "words",
    "It is from the time that you named": "date week_after",
    "It is recent": "recency",
    "Its conversation fits your search": "context",
}
_MEMORY_DRAWBACKS: _Phrases = {
    "It has a low priority": "priority",
    "It has misled before": "confidence",
    "It has not been used for a while": "freshness",
    "Its code has changed or is gone": "anchors",
    "It is old": "recency",
}
_LEAST_SHARE = 0.04
"""Of the strongest reason. Anything weaker hardly moves a result."""


class Reason(NamedTuple):
    """One reason for a rank."""

    text: str
    weight: float
    """From 0 to 1, beside the strongest."""
    against: bool


def reasons(explain: Reply) -> list[Reason]:
    """How a result matches, what else speaks for it, and what speaks against it; the strongest of each first."""
    if "factors" in explain:
        evidence = explain.get("evidence", {})
        total = sum(evidence.values()) or 1.0
        shares = {name: value / total for name, value in evidence.items()}
        factors = {name: math.log(max(value, 0.01)) for name, value in explain["factors"].items()}
        matches, merits = _summed(_MEMORY_MATCHES, shares), _summed(_MEMORY_MERITS, factors)
        drawbacks = _summed(_MEMORY_DRAWBACKS, factors, sign=-1)
    else:
        matches, merits = _summed(CODE_MATCHES, explain), _summed(CODE_MERITS, explain)
        drawbacks = _summed(CODE_DRAWBACKS, explain, sign=-1)
    found = [*matches, *merits, *drawbacks]
    strongest = max((each.weight for each in found), default=1.0)
    scaled = (each._replace(weight=round(each.weight / strongest, 2)) for each in found)
    return [each for each in scaled if each.weight >= _LEAST_SHARE]


def _summed(phrases: _Phrases, signals: Mapping[str, float], sign: int = 1) -> list[Reason]:
    weights = {text: sign * sum(signals.get(name, 0) for name in names.split()) for text, names in phrases.items()}
    found = [Reason(text, weight, against=sign < 0) for text, weight in weights.items() if weight > 0]
    return sorted(found, key=lambda each: -each.weight)
