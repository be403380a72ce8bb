"""Times as people write them. Most name a period, such as a day, and not a moment. Without a zone they are UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from moorings_core import clock
from moorings_core.errors import MooringsError

RELATIVE = r"today|yesterday|(?:this|last) (?:week|month|year)|(?:last )?(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_AGE = re.compile(r"(?:last |past )?(\d{1,4}|an?) ?(mo(?:nths?)?|m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?"
                  r"|w(?:eeks?)?|y(?:ears?)?)(?: ago)?")  # fmt: skip
_HOURS = {"m": 1 / 60, "h": 1, "d": 24, "w": 7 * 24, "mo": 30 * 24, "y": 365 * 24}
_SPELLINGS = {
    "day": ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d"),
    "month": ("%Y %m", "%b %Y", "%B %Y"),
    "year": ("%Y",),
}
_YEARS = range(1000, 9000)
_MILLISECONDS_FROM = 10**11
"""As seconds this is the year 5138, and as milliseconds 1973."""


class Period(NamedTuple):
    """A span of stored times, from `start` up to, and without, `end`. For a moment the two are the same."""

    start: str
    end: str


def checked_period(value: object, name: str, *, relative: bool = True) -> Period:
    if (period := read_period(value, relative=relative)) is None:
        raise MooringsError(f"{name} must be an ISO 8601 time such as 2030-01-31T12:00:00Z, not {str(value)[:60]!r}.")
    return period


def read_period(value: object, *, relative: bool = True) -> Period | None:
    """ISO 8601, Unix time, `now`, `yesterday` and its like, or a date that can be read in only one way."""
    text = str(value).strip().lower()
    try:
        if re.fullmatch(r"\d{9,13}(\.\d+)?", text) or type(value) in (int, float):
            number = float(text)
            return _period(datetime.fromtimestamp(number / 1000 if number >= _MILLISECONDS_FROM else number, UTC))
        if relative and text == "now":
            return _period(clock.utc_now())
        if relative and re.fullmatch(RELATIVE, text):
            return _relative(text)
        if spelled := _spelled(text):
            return spelled
        moment = datetime.fromisoformat(text.upper().replace("/", "-").removesuffix(" UTC"))
        return _period(moment, "day" if text.isdigit() else "")
    except (ValueError, OverflowError, OSError):
        return None


def read_age(text: str) -> Period | None:
    """The moment that `7d` or `3 weeks ago` names."""
    if (age := _AGE.fullmatch(text.strip().lower())) is None:
        return None
    hours = _HOURS["mo" if age[2].startswith("mo") else age[2][0]] * (int(age[1]) if age[1].isdigit() else 1)
    with suppress(OverflowError):
        return _period(clock.utc_now() - timedelta(hours=hours))
    return None


def _spelled(text: str) -> Period | None:
    """None for a date that can be read in two ways, such as 01/02/2030."""
    if ":" in text:
        return None
    words = " ".join(re.split(r"[\s,./-]+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|\bof |(?<=\bsep)t\b", "", text)))
    readings = set()
    for unit, spellings in _SPELLINGS.items():
        for spelling in spellings:
            with suppress(ValueError):
                readings.add(_period(datetime.strptime(words, spelling), unit))
    return readings.pop() if len(readings) == 1 else None


def _relative(text: str) -> Period | None:
    today = clock.utc_now().replace(hour=0, minute=0, second=0, microsecond=0)
    word, back = text.rpartition(" ")[2], text.startswith("last ")
    if word in _WEEKDAYS:
        return _period(today - timedelta((today.weekday() - _WEEKDAYS.index(word)) % 7 or 7 * back), "day")
    if word == "week":
        return _period(today - timedelta(today.weekday() + 7 * back), word)
    if word == "month":
        return _period((today.replace(day=1) - timedelta(back)).replace(day=1), word)
    if word == "year":
        return _period(today.replace(today.year - back, 1, 1), word)
    return _period(today - timedelta(word == "yesterday"), "day")


def _period(start: datetime, unit: str = "") -> Period | None:
    if start.year not in _YEARS:
        return None
    end = start + timedelta({"": 0, "day": 1, "week": 7, "month": 31, "year": 366}[unit])
    return Period(clock.iso(start), clock.iso(end.replace(day=1) if unit in ("month", "year") else end))
