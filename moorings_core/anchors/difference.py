"""How two versions of some code differ, in tokens, parameters and lines. Comments and layout do not count."""

import difflib
import re
import textwrap
from collections import Counter
from typing import NamedTuple

from moorings_core.anchors.documentation import split_docstring
from moorings_core.anchors.model import SymbolSnapshot
from moorings_core.languages import LANGUAGES, language_of

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_COMMENTS = {"#": r"#[^\n]*+", "--": r"--[^\n]*+", "//": r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)", "": "(?!)"}
_TOKEN = re.compile(r"\d++(?:\.\d++)++|\w++|[-=]>|[^\w\s]")
_DEPTH = dict.fromkeys("([{<", 1) | dict.fromkeys(")]}>", -1)


class Difference(NamedTuple):
    """What changed between two versions, apart from their own name."""

    before: Counter[str]
    after: Counter[str]
    """The tokens of each."""
    lines: list[str]
    """Those that only one of them has."""
    parameters: bool
    """Whether the names, order or defaults of the parameters differ."""
    only_types: bool
    """Whether nothing differs but the signature's type annotations."""

    @classmethod
    def between(cls, old: SymbolSnapshot, new: SymbolSnapshot) -> "Difference":
        one, other = _lines(old), _lines(new)
        before, after = ([token for line in side for token in line] for side in (one, other))
        (takes, rest), (takes_now, rest_now) = _untyped(before, old), _untyped(after, new)
        members = {name for name, _ in old.members.items() ^ new.members.items()} if old.members and new.members else ()
        lines = [" ".join(line) for line in sorted(set(one) ^ set(other))]
        return cls(
            Counter(before),
            Counter(after) + Counter(members),
            lines,
            takes != takes_now,
            before != after and (takes, rest) == (takes_now, rest_now) and not members,
        )

    @property
    def tokens(self) -> Counter[str]:
        """Those that were removed or added."""
        return (self.before - self.after) + (self.after - self.before)


def diff_lines(old: SymbolSnapshot, new: SymbolSnapshot) -> list[str]:
    """A unified diff, with the comments above them if both are known."""
    known = old.comment is not None and new.comment is not None
    before, after = (
        textwrap.dedent(f"{each.comment}\n{each.source}" if known and each.comment else each.source).split("\n")
        for each in (old, new)
    )
    return list(difflib.unified_diff(before, after, "confirmed", "now", n=2, lineterm=""))


def without_comments(seen: SymbolSnapshot) -> str:
    """Its source, without its docstring too."""
    comments = _COMMENTS[LANGUAGES[language_of(seen.path)].comments]
    return re.sub(f"{comments}|({_STRING})", lambda found: found[1] or " ", split_docstring(seen)[1])


def _lines(seen: SymbolSnapshot) -> list[tuple[str, ...]]:
    """The tokens of each line, with `@` for its own name."""
    code = without_comments(seen)
    return [tuple("@" if each == seen.name else each for each in _TOKEN.findall(line)) for line in code.split("\n")]


def _untyped(tokens: list[str], seen: SymbolSnapshot) -> tuple[list[str], list[str]]:
    """A function's parameters, and the rest of it, without the annotations that follow `:` or `->`."""
    start = next((at + 2 for at in range(len(tokens)) if tokens[at : at + 2] == ["@", "("]), None)
    if start is None and "(" in tokens:
        start = tokens.index("(") + 1
    if start is None or seen.kind not in ("function", "method"):
        return [], tokens
    takes: list[str] = []
    depth, typed, end = 0, False, start
    for end in range(start, len(tokens)):
        token = tokens[end]
        if not depth and token in (")", ":", "=", ","):
            typed = token == ":"
            if token == ")":
                break
        depth = max(0, depth + _DEPTH.get(token, 0))
        takes += [] if typed or token == "," else [token]
    rest = tokens[end + 1 :]
    if rest[:1] in (["->"], [":"]):
        opening = (":",) if language_of(seen.path) == "python" else ("{", "=>", "=")
        rest = rest[next((at for at, token in enumerate(rest) if token in opening), 0) :]
    return takes, tokens[:start] + rest
