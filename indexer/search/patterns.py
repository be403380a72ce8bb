"""Finding the lines of a text that hold a literal or match a regular expression, in time linear in the text."""

import re
import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile

import re2

from moorings_core.errors import MooringsError

_SPECIAL = frozenset("\\.+*?()|[]{}^$")
_WORD = frozenset(b"0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
_MOST_INSTRUCTIONS = 10_000
_BLOCK_BYTES = 32 * 1024
"""The clock is read after about this much text, as RE2 cannot be interrupted."""
_MOST_STEPS = 500_000_000
"""Bytes times instructions in one call of RE2, which is a few seconds in its worst case."""


class TooSlowError(Exception):
    """A text could not be searched to its end in the time allowed."""


class Literal:
    """A string. One of several lines matches each of the lines that it covers."""

    def __init__(self, text: str, *, whole_word: bool = False) -> None:
        self.needle = text.replace("\r\n", "\n").encode(errors="replace")
        """What every matching text holds."""
        self._starts_word = whole_word and self.needle[0] in _WORD
        self._ends_word = whole_word and self.needle[-1] in _WORD

    def offsets(self, text: bytes) -> Iterator[int]:
        """Where the first match on each matching line starts."""
        at, size = text.find(self.needle), len(self.needle)
        while at >= 0:
            end = at + size
            if (self._starts_word and at and text[at - 1] in _WORD) or (
                self._ends_word and end < len(text) and text[end] in _WORD
            ):
                at = text.find(self.needle, at + 1)
                continue
            yield at
            while 0 < (at := text.find(b"\n", at) + 1) < end:
                yield at
            # A match of several lines may start on the line where the last one ended.
            at = text.find(self.needle, end if b"\n" in self.needle else at) if at else -1

    def count(self, text: bytes) -> int:
        if b"\n" in self.needle or self._starts_word or self._ends_word:
            return len(matching_lines([self], text))
        return len(self._to_line_end.findall(text, at)) if (at := text.find(self.needle)) >= 0 else 0

    def spans(self, line: bytes) -> list[tuple[int, int]]:
        """Where one line holds the string, or a whole line of it."""
        parts = filter(bytes.strip, self.needle.split(b"\n"))
        return [match.span() for part in parts if part in line for match in re.finditer(re.escape(part), line)]

    def in_any_case(self, text: bytes) -> bool:
        return self.needle.lower() in text.lower()

    @cached_property
    def _to_line_end(self) -> re.Pattern[bytes]:
        """Counts lines with no Python step for each. It has nothing to backtrack over."""
        return re.compile(re.escape(self.needle) + rb".*+()")


class Regex:
    """A regular expression in RE2's syntax, matched within each line until a deadline."""

    needle = b""

    def __init__(self, text: str, deadline: float) -> None:
        self._text = text
        self._deadline = deadline
        self._compiled = _compile(text, case_sensitive=True)

    def offsets(self, text: bytes) -> Iterator[int]:
        """Where the first match on each matching line starts."""
        return self._offsets(self._compiled, text)

    def count(self, text: bytes) -> int:
        return sum(1 for _ in self.offsets(text))

    def spans(self, line: bytes) -> list[tuple[int, int]]:
        """Where it matches in one short line, as far as there is time."""
        in_time = takewhile(lambda _: time.monotonic() < self._deadline, self._compiled.finditer(line))
        return [match.span() for match in in_time] if time.monotonic() < self._deadline else []

    def in_any_case(self, text: bytes) -> bool:
        return next(self._offsets(self._caseless, text), None) is not None

    @cached_property
    def _caseless(self) -> "re2._Regexp":
        return _compile(self._text, case_sensitive=False)

    def _offsets(self, compiled: "re2._Regexp", text: bytes) -> Iterator[int]:
        at, last = 0, len(text) - text.endswith(b"\n")  # no line follows the last line end
        while text and at <= last:
            end = found if (found := text.find(b"\n", at + _BLOCK_BYTES)) >= 0 else last
            if time.monotonic() > self._deadline or (end - at) * compiled.programsize > _MOST_STEPS:
                raise TooSlowError
            while at <= end and (match := compiled.search(text, at, end)):
                yield (start := match.start())
                at = text.find(b"\n", start) + 1 or end + 1
            at = end + 1


Pattern = Literal | Regex


def read_pattern(text: str, *, regex: bool, deadline: float) -> Pattern:
    return Regex(text, deadline) if regex and not _SPECIAL.isdisjoint(text) else Literal(text)


def matching_lines(patterns: Sequence[Pattern], text: bytes) -> dict[int, int]:
    """In order, the number of each line that any pattern matches, with the offset in the text of its first match."""
    lines: dict[int, int] = {}
    number, before = 1, 0
    for offset in sorted(offset for pattern in patterns for offset in pattern.offsets(text)):
        number += text.count(b"\n", before, offset)
        lines.setdefault(number, before := offset)
    return lines


def _compile(text: str, *, case_sensitive: bool) -> "re2._Regexp":
    options = re2.Options()
    options.log_errors, options.never_nl, options.never_capture = False, True, True
    options.case_sensitive = case_sensitive
    try:
        compiled = re2.compile(b"(?m)" + text.encode(errors="replace"), options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace").replace("(?m)", "", 1)[:200]
        raise MooringsError(
            f"The regular expression is not valid: {reason}. The syntax is RE2's, which has no lookahead, lookbehind "
            'or backreferences, and repeats at most 1,000 times. For plain text, use match="literal".'
        ) from None
    finally:
        re2.purge()  # its cache would keep 128 patterns of up to 8 MB each
    if compiled.programsize > _MOST_INSTRUCTIONS:
        raise MooringsError("The regular expression is too large. Shorten it, or lower its counts of repeats.")
    return compiled
