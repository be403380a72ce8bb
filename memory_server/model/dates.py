"""Dates as terms, so that "in May 2023" finds what happened then."""

import re
from datetime import date, timedelta

from memory_server.model.periods import RELATIVE, read_age, read_period

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_NUMBERS = {name: at for at, month in enumerate(_MONTHS, 1) for name in (month, month[:3])} | {"sept": 9}
_DAY = r"(\d{1,2})(?:st|nd|rd|th)?"
_SPELLED = re.compile(rf"\b(?:{_DAY} (?:of )?)?({'|'.join(_NUMBERS)})\b\.?(?: {_DAY}\b)?(?:,? ?(\d{{4}})\b)?", re.I)
_ISO = re.compile(r"\b(\d{4})-(\d\d)(?:-(\d\d))?(?!\d)")
_SAID = re.compile(rf"\b(?:{RELATIVE}|\d{{1,4}}([./])\d\d?\1\d{{1,4}}|(?:\d{{1,3}}|a) (?:day|week)s? ago)\b", re.I)
_MOST_DAYS, _MONTH_DAYS = 7, 31
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")


def date_terms(moment: str) -> list[str]:
    day = date.fromisoformat(moment[:10])
    return _terms(day.year, day.month, day.day)


def named_dates(text: str) -> list[str]:
    """The terms of the dates that a query names."""
    found = [f"year:{year}" for year in _YEAR.findall(text)]
    for year, month, day in _ISO.findall(text):
        found += _terms(int(year), int(month), int(day or 0))
    for match in _SPELLED.finditer(text):
        before, month, after, year = match.groups()
        # "may" and "march" are also verbs, and "dec" and "mar" could be anything.
        if before or after or year or text[: match.start()].lower().endswith(("in ", "of ", "during ")):
            found += _terms(int(year or 0), _NUMBERS.get(month.lower(), 0), int(before or after or 0))
    for match in _SAID.finditer(text):
        if period := read_period(match[0]) or read_age(match[0]):
            first, after = (date.fromisoformat(each[:10]) for each in period)
            found += _period_terms(first, max((after - first).days, 1))
    return list(dict.fromkeys(found))


def _period_terms(first: date, days: int) -> list[str]:
    if days <= _MOST_DAYS:
        return [term for at in range(days) for term in date_terms((first + timedelta(at)).isoformat())]
    return _terms(first.year, first.month, 0) if days <= _MONTH_DAYS else [f"year:{first.year}"]


def _terms(year: int, month: int, day: int) -> list[str]:
    terms = [f"month:{month}"]
    return terms + [f"year:{year}"] * bool(year) + [f"day:{month}-{day}"] * bool(day)
