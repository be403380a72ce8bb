"""Where a name stands in a file's code, and in what role. It reads the text, so it needs no rule for each grammar."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from indexer.graph.tree import CALLABLES, OutlinedFile
from indexer.parsing.source import qualifier_pattern
from moorings_core.languages import LANGUAGES
from moorings_core.outline import Reference, Symbol, position

Role = Literal["use", "import", "key", "binding", "text", "quoted type"]
"""A key is a field's name in a literal or a call. Text is in a comment or a string."""

_CONTEXT_BYTES = 160
_WORD_BYTES = frozenset(b"_$0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" + bytes(range(128, 256)))
_LISTED = re.compile(rb"\s*+(?:(?:type\s++)?[\w$]++(?:\s++as\s++[\w$]++)?\s*+,?\s*+)++[)}]?\s*+(?:#.*|//.*)?")
"""A line within an import's list of names."""
_KEY = re.compile(rb"\??:(?![:=])")
_ASSIGNED = re.compile(rb"(?:\s*+,\s*+[\w$]++)*+\s*+(?::=|=(?![=>~])|\bin\b|\bof\b|:\s[^=\n]*+=(?![=>]))")
_OPENS_BINDING = re.compile(rb"(?:^\s*+|\b(?:let|const|var|val|mut|local|for|if)[ (]++)(?:[\w$]++,\s*+)*+$")
_ARROW = re.compile(rb"[^()=]*+\)\s*+=>|\s*+=>")
_IN_PARAMETERS = re.compile(rb"\bfunc(?:tion)? ?\([^()]*+$")
_TYPED = re.compile(rb" [\w*\[.]")
_IN_TYPE = re.compile(rb"""(?:->|\w:|\w\[|cast\(|\w,)\s*+["'][\w.\[\], |]*+$""")


class Occurrence(NamedTuple):
    """One place where a name is written."""

    reference: Reference
    role: Role


def occurrences(file: OutlinedFile, text: bytes, name: str) -> Iterator[Occurrence]:
    """In order, without those that define it."""
    before_name = qualifier_pattern(LANGUAGES[file.language].separators)
    defining = list(file.by_name.get(name, ()))
    line, counted = 1, 0
    for found in _word(name).finditer(text):
        start, end = found.span()
        if start and text[start - 1] in _WORD_BYTES:
            continue
        line, counted = line + text.count(b"\n", counted, start), start
        first = text.rfind(b"\n", 0, start) + 1
        left, right = (
            text[max(first, start - _CONTEXT_BYTES) : start],
            text[end : end + _CONTEXT_BYTES].partition(b"\n")[0],
        )
        is_decorator = left.lstrip().startswith(b"@") and b" " not in left.lstrip()
        if own := next((each for each in defining if each.start_line <= line <= each.end_line), None):
            if is_decorator and own.container:  # `@name.setter`
                yield Occurrence(Reference(name, "self", line), "use")
                continue
            if not _is_quiet(file, line, start - first) or line == own.start_line:
                defining.remove(own)
                continue
        if _is_quiet(file, line, start - first):
            is_type = file.import_rules == "python" and _IN_TYPE.search(left)
            yield Occurrence(Reference(name, "", line), "quoted type" if is_type else "text")
            continue
        above = text[max(start - _CONTEXT_BYTES, 0) : start]
        last = start - len(above) + len(above.rstrip()) - 1
        if last < first and _is_quiet(
            file, line - text.count(b"\n", last, start), last - text.rfind(b"\n", 0, last) - 1
        ):
            above = b""  # a comment's full stop is no separator
        separated = before_name.match(above[::-1])
        qualifier = (separated[1][::-1].decode(errors="ignore") or "?") if separated else ""
        role = _role(file, name, line, left, right, above.rstrip()[-1:])
        yield Occurrence(Reference(name, qualifier, line), "use" if qualifier and role != "import" else role)


def is_parameter(name: str, function: Symbol) -> bool:
    rest = function.signature.partition(function.name)[2]
    return name in rest and bool(re.search(rf"[(,{{]\s*[*.]*{re.escape(name)}(?:\s*[:,)=?}}]|\s+[\w*\[.])", rest))


def _role(file: OutlinedFile, name: str, line: int, left: bytes, right: bytes, previous: bytes) -> Role:
    around = file.around(line)
    for each in file.imports:
        if name in (each.name, each.alias) and (
            each.line == line or (around is None and _LISTED.fullmatch(left + name.encode() + right))
        ):
            return "import"
    if file.import_rules == "python":
        if previous in (b"(", b",") and re.match(rb"=(?!=)", right):
            return "key"
    elif _KEY.match(right) and (previous in (b"{", b",", b";", b"") or not left.strip()) and previous != b"?":
        is_case = left.lstrip().startswith(b"case ")
        return "use" if is_case else "binding" if _ARROW.match(right) and b"(" in left else "key"
    if previous in (b"(", b",") and (
        (file.import_rules == "node" and _ARROW.match(right)) or (_IN_PARAMETERS.search(left) and _TYPED.match(right))
    ):
        return "binding"
    assigned = (_ASSIGNED.match(right) and _OPENS_BINDING.search(left)) or left.endswith(b" as ") * (
        file.import_rules == "python"
    )
    declares = "no_field_symbols" in file.traits or b":=" in right or bool(left.strip())
    return "binding" if assigned and declares and around and around.kind in CALLABLES else "use"


def _is_quiet(file: OutlinedFile, line: int, column: int) -> bool:
    return bool(bisect_right(file.quiet, position(line, column)) % 2)


@lru_cache(maxsize=256)
def _word(name: str) -> re.Pattern[bytes]:
    """It starts with the literal, which the engine scans for many times faster than a boundary."""
    return re.compile(re.escape(name.encode(errors="replace")) + rb"(?![\w$\x80-\xff])")
