"""Reads a query that is a whole report: an issue, a stack trace or a compiler's output."""

import math
import re
from collections import Counter
from typing import NamedTuple

from indexer.search.traces import Frame, read_frames
from moorings_core import lexical

_LONGEST_QUESTION = 400
_OPENING_CHARACTERS = 1200
_MOST_TERMS, _MOST_NAMES, _MOST_FRAMES = 300, 150, 60
_SHORTEST_QUOTE = 16
_NOISE = re.compile(
    r"<!--(?:(?!<!--|-->).){0,2000}+-->|\bhttps?://\S++"
    r"|^[ \t|*-]{0,9}+[\w .-]{1,40}?[ \t]{0,40}+(?:[:=|]{1,2}| )[ \t]{0,40}+(?:v?\d++\.\d[^\n]{0,80}|None|installed)$",
    re.DOTALL | re.MULTILINE,
)
"""A template's comments, links, and the list of installed versions."""
_FENCE = re.compile(r"^[ \t]*+```.*", re.MULTILINE)
_NOT_A_TITLE = re.compile(r"\W*+(?:Traceback \(most|File \"|at |stack backtrace|goroutine \d)|\W*+$|```|[ \t]")
_QUOTE_MARKS = re.compile(r"[\s>+|E-]{0,80}+(?:\d++[\s|]++)?")
"""What a diff, a traceback or a compiler puts before a line of code."""
_IN_CODE = re.compile(r"(?<=[.`])\w++|(?<=::)\w++|\b\w++(?=[(`]|\.\w|::)")
_CODE_LIKE = re.compile(r"_|[a-z][A-Z]")
_OWNED = re.compile(r"\b(?=(\w{1,80}+)(?:\.|::|#)(\w{1,80}+))")
_FILE = re.compile(r"(?<![\w./\\-])[\w./\\-]{3,300}+")


class IssueReport(NamedTuple):
    """What a report says beyond its title."""

    text: str
    title: str
    terms: dict[str, float]
    """The stems of all its words, weighted by the logarithm of their counts."""
    opening: dict[str, float]
    """The same for the start of its prose, which says what is wrong."""
    identifiers: frozenset[str]
    names: list[str]
    """Those identifiers that are written as code, then each `Owner.name`."""
    paths: frozenset[str]
    """Whatever could be a path or a dotted module name."""
    frames: list[Frame]
    quoted_lines: frozenset[str]


def read_report(text: str) -> IssueReport | None:
    """None for a question, a name or a string."""
    frames = read_frames(text)
    if "\n" not in text and len(text) <= _LONGEST_QUESTION and not frames:
        return None
    lines = text.splitlines()
    title = next((line for line in lines if not _NOT_A_TITLE.match(line)), lines[0])[:_LONGEST_QUESTION]
    clean = _NOISE.sub(" ", "\n".join(lines))
    prose = " ".join(_FENCE.split(clean)[::2])
    identifiers = lexical.identifiers(clean)
    names = [*_IN_CODE.findall(clean), *filter(_CODE_LIKE.search, identifiers)]
    named = [name for name, _ in Counter(names).most_common(_MOST_NAMES) if not name.isdigit()]
    owned = [".".join(pair) for pair, _ in Counter(_OWNED.findall(clean)).most_common(_MOST_NAMES)]
    quoted = (_QUOTE_MARKS.sub("", line, 1).strip() for line in lines)
    return IssueReport(
        text,
        title,
        _weighted_terms(clean),
        _weighted_terms(prose[:_OPENING_CHARACTERS]),
        frozenset(identifiers),
        [*named, *owned],
        frozenset(path.replace("\\", "/").rstrip(".") for path in _FILE.findall(text) if "." in path or "/" in path),
        list(dict.fromkeys(frames))[:_MOST_FRAMES],
        frozenset(line for line in (*quoted, *map(str.strip, lines)) if len(line) >= _SHORTEST_QUOTE),
    )


def _weighted_terms(text: str) -> dict[str, float]:
    counts = Counter(term for term in lexical.terms(text) if not term.isdigit())
    return {term: 1 + math.log(count) for term, count in counts.most_common(_MOST_TERMS)}
