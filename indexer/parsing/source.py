"""A file's bytes, in the forms that outlining needs. All forms have the same length, so one offset serves them all."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from functools import cache
from itertools import accumulate

from tree_sitter import Node

from moorings_core.languages import Language
from moorings_core.outline import position

# Setting the top bit hides a string's spaces, commas and words from all that follows, and keeps them distinct.
_MASK = bytes(byte | 0x80 for byte in range(256))
_SPACE = re.compile(rb"\s*")
_RAW_PART = re.compile(rb"""("(?:[^"\\\n]|\\.)*+"?|'\\?.')|//[^\n]*+|/\*.*?(?:\*/|$)""", re.MULTILINE)
# The ends of indented blocks are written as control characters, from this one up.
_BLOCK_END = 0x0E
_MAX_BLOCK_ENDS = 17

COMMENT, DOCSTRING = 1, 2


class Source:
    """A file's bytes as written, without comments, and with strings masked."""

    def __init__(self, original: bytes, language: Language, captures: dict[str, list[Node]]) -> None:
        self.language = language
        self._qualifier = qualifier_pattern(language.separators)
        self.original = original
        self.line_starts = [0, *accumulate([len(line) + 1 for line in original.split(b"\n")])]
        self.comments = sorted(node.byte_range for node in captures["comment"])
        self.docstrings = sorted(node.byte_range for node in captures["docstring"])
        strings = [node.byte_range for node in captures["string"]]
        blanks = self.comments + self.docstrings
        for node in captures["raw"]:
            for part in _RAW_PART.finditer(original, *node.byte_range):
                (strings if part[1] else blanks).append(part.span())

        self._quiet = strings + blanks
        code = bytearray(original + b"\n")
        for start, end in blanks:
            code[start:end] = b" " * (end - start)
        self.plain = bytes(code)
        """Without comments and docstrings."""
        self._reversed = self.plain[::-1]

        masked = self.plain.translate(_MASK)
        for start, end in strings:
            code[start:end] = masked[start:end]
        for start, end in blanks:  # A docstring holds a string too.
            code[start:end] = self.plain[start:end]
        for node in captures["wrapped"]:
            start, end = node.byte_range
            code[start] = code[end - 1] = ord(" ")
            if code[last := self.back(end - 1) - 1] == ord(","):
                code[last] = ord(" ")
        for node in captures["layout"]:
            code[node.start_byte] = ord(" ")
        for end, count in Counter(self.back(node.end_byte) for node in captures["block"]).items():
            code[end] = _BLOCK_END + min(count, _MAX_BLOCK_ENDS)
        self.masked = bytes(code).replace(b"\\\n", b"  ")
        """Like `plain`, and whatever white space is left is only layout."""

    def line(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def quiet(self) -> list[int]:
        """As `Outline.quiet`."""
        edges: list[int] = []
        for start, end in sorted(self._quiet):
            if edges and (start <= edges[-1] or self.original[edges[-1] : start].isspace()):
                edges[-1] = max(end, edges[-1])
            else:
                edges += start, end
        starts = self.line_starts
        return [position(line := bisect_right(starts, at), at - starts[line - 1]) for at in edges]

    def line_kinds(self) -> bytes:
        """For each line, counted from 0: COMMENT or DOCSTRING where it holds nothing else, and otherwise 0."""
        starts = self.line_starts
        kinds = bytearray(len(starts) - 1)
        for kind, ranges in ((COMMENT, self.comments), (DOCSTRING, self.docstrings)):
            for start, end in ranges:
                first, after = self.line(start) - 1, self.line(end - 1)
                first += self.back(start) > starts[first]
                after -= self.forward(end) < starts[after] - 1
                kinds[first:after] = bytes([kind]) * (after - first)
        return bytes(kinds)

    def text(self, start: int, end: int) -> str:
        return self.plain[start:end].decode(errors="ignore")

    def back(self, offset: int) -> int:
        """The end of the last code before the offset."""
        if not self.plain[offset - 1 : offset].isspace():
            return offset
        size = len(self.plain)
        space = _SPACE.match(self._reversed, size - offset)
        return size - space.end() if space else offset

    def forward(self, offset: int) -> int:
        """The start of the first code from the offset on."""
        space = _SPACE.match(self.plain, offset)
        return space.end() if space else offset

    def qualifier(self, offset: int) -> str:
        """For the name at the offset: `a` in `a.name`, `?` in `a().name`, and nothing if no separator comes before."""
        match = self._qualifier.match(self._reversed, len(self._reversed) - offset)
        return match[1][::-1].decode(errors="ignore") or "?" if match else ""

    def comment_above(self, offset: int) -> tuple[int, int] | None:
        """The run of comments, on lines of their own, that ends right above the offset."""
        index = bisect_left(self.comments, (offset, 0)) - 1
        code_end = self.back(offset)
        if index < 0 or self.comments[index][0] < code_end:
            return None
        # A comment that starts before this offset trails the code on its line.
        floor = self.line_starts[self.line(code_end - 1)] if code_end else 0
        start, last_end = offset, 0
        while index >= 0:
            first, end = self.comments[index]
            if first < floor or self.original.count(b"\n", end - 1, start) > 1:
                break
            start, last_end, index = first, last_end or end, index - 1
        return (start, last_end) if last_end else None

    def docstring(self, body: int, end: int) -> tuple[int, int] | None:
        """The docstring that opens the body."""
        index = bisect_left(self.docstrings, (body, 0))
        if index == len(self.docstrings) or self.docstrings[index][0] >= end:
            return None
        opening = body + 2 if self.plain.startswith((b"do\n", b"do "), body) else body
        return self.docstrings[index] if self.back(self.docstrings[index][0]) <= opening else None


@cache
def qualifier_pattern(separators: str) -> re.Pattern[bytes]:
    """What stands before a name, matched in the reversed source. The separator `[` means `[receiver name]`."""
    forms = [
        r"\.(?!\.)" if each == "." and "->" not in separators else re.escape(each[::-1]) for each in separators.split()
    ]
    separator = "|".join(forms).replace(r"\[", r"(?<=\s)(?=\w++\s*+\[|\])").encode() or b"(?!)"
    return re.compile(rb"\s*+(?:%b)[?!&]{0,2}+\s*+(?:\)\((?=repus))?([\w\x80-\xff]*+)" % separator)
