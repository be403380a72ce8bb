"""Editing JSON with comments and trailing commas, so that every other character stays where it was."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Keys = Sequence[str | int]

_STRING = r'"(?:[^"\\\r\n]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*(?s:.*?)\*/|(/\*(?s:.*))")
_TRAILING_COMMA = re.compile(rf"({_STRING}|[\[{{]\s*+,)|,(?=\s*+[\]}}])")
_VISIBLE = re.compile(r"[^\r\n]")
_SPACE = re.compile(r"\s*")
_INDENT = re.compile(r"[ \t]*")
_FIRST_INDENT = re.compile(r'[\r\n]([ \t]+)"')
_LINE_END = re.compile(r"\r\n?|\n")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    """Of an object or an array. Each number is a position in the text."""

    key: str | int
    start: int
    value: int
    end: int
    comma: int | None


def line_end(text: str) -> str:
    return found[0] if (found := _LINE_END.search(text)) else "\n"


def load(text: str) -> dict[str, Any]:
    """Raises ValueError, with the line. A file with nothing in it but comments is an empty object."""
    plain = _TRAILING_COMMA.sub(lambda found: found[1] or " ", _without_comments(text))
    try:
        data = json.loads(plain) if plain.strip() else {}
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}, column {error.colno}: {error.msg}") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(data, dict):
        raise ValueError("line 1: expected an object, in { and }")
    return data


def get(data: Any, keys: Keys) -> Any:
    """None if it is not there."""
    for depth, key in enumerate(keys):
        if data is None:
            break
        if not isinstance(data, dict if isinstance(key, str) else list):
            wanted = "an object" if isinstance(key, str) else "a list"
            raise ValueError(f"{'.'.join(map(str, keys[:depth]))} should be {wanted}")
        data = data.get(key) if isinstance(data, dict) else data[int(key)] if int(key) < len(data) else None
    return data


def put(text: str, keys: Keys, value: object) -> str:
    """Set a value, making the objects and lists on the way. An index past the end of a list appends."""
    if get(load(text), keys) == value:
        return text
    if not _without_comments(text).strip():
        ending = line_end(text)
        text += ("" if text[-1:] in "\r\n" else ending) + "{}" + ending
    layout = _Layout(text)
    opening = layout.skip(0)
    for depth, key in enumerate(keys):
        members, closing = layout.members(opening)
        member = next((each for each in reversed(members) if each.key == key), None)
        if member and depth + 1 < len(keys) and layout.plain[member.value] in "{[":
            opening = member.value
            continue
        for inner in reversed(keys[depth + 1 :]):
            value = {inner: value} if isinstance(inner, str) else [value]
        if member is None:
            return layout.appending(opening, members, closing, key, value)
        indent = layout.indent(member.start) if layout.starts_line(member.start) else None
        return text[: member.value] + layout.written(value, indent) + text[member.end :]
    raise AssertionError("there is always a last key")


def remove(text: str, keys: Keys) -> str:
    """Take out a member that is there, and each object or list around it that is left with nothing, comments too."""
    layout = _Layout(text)
    opening = layout.skip(0)
    for key in keys:
        members, closing = layout.members(opening)
        at = max(at for at, each in enumerate(members) if each.key == key)
        around, opening = opening, members[at].value
    member = members[at]
    start = len(text[: member.start].rstrip())
    before, between, after = text[:start], "", text[member.end :]
    if member.comma is not None:
        between, after = text[member.end : member.comma].strip(" "), text[member.comma + 1 :]
    elif at and (comma := members[at - 1].comma) is not None:
        before = text[:comma] + text[comma + 1 : start]
    if len(members) == 1 and not (text[around + 1 : start] + between + after[: closing - len(text)]).strip():
        return remove(text, keys[:-1]) if keys[1:] else text[: around + 1] + text[closing:]
    if layout.starts_line(member.start) and not _LINE_END.match((between + after).lstrip(" \t")):
        before += text[start : member.start]  # or the rest of the line could end up within a comment
    return before + between + after


def _without_comments(text: str) -> str:
    """Spaces take their place. One that is never closed stays, for the parser to refuse."""
    return _COMMENT.sub(lambda found: found[1] or found[2] or _VISIBLE.sub(" ", found[0]), text)


class _Layout:
    """Where things are in a text that `load` accepts, and how it is indented."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.plain = _without_comments(text)
        self._strict = _TRAILING_COMMA.sub(lambda found: found[1] or " ", self.plain)
        self._step = found[1] if (found := _FIRST_INDENT.search(self.plain)) else "  "
        self._line_end = line_end(text)

    def skip(self, at: int) -> int:
        return at + len(found[0]) if (found := _SPACE.match(self.plain, at)) else at

    def members(self, opening: int) -> tuple[list[_Member], int]:
        """And the position of the closing bracket."""
        members: list[_Member] = []
        start = self.skip(opening + 1)
        while self.plain[start] not in "]}":
            key, value = len(members), start
            if self.plain[opening] == "{":
                key, colon = _DECODER.raw_decode(self._strict, start)
                value = self.skip(self.skip(colon) + 1)
            end = _DECODER.raw_decode(self._strict, value)[1]
            following = self.skip(end)
            comma = following if self.plain[following] == "," else None
            members.append(_Member(key, start, value, end, comma))
            start = following if comma is None else self.skip(comma + 1)
        return members, start

    def indent(self, at: int) -> str:
        return found[0] if (found := _INDENT.match(self.text, self._line_start(at))) else ""

    def starts_line(self, at: int) -> bool:
        return not self.text[self._line_start(at) : at].strip()

    def written(self, value: object, indent: str | None) -> str:
        """Without an indent, on one line."""
        if indent is None:
            return json.dumps(value)
        return json.dumps(value, indent=self._step).replace("\n", self._line_end + indent)

    def appending(self, opening: int, members: list[_Member], closing: int, key: str | int, value: object) -> str:
        text, last = self.text, members[-1] if members else None
        at = len(text[:closing].rstrip())
        own_line = self.starts_line(closing)
        if own_line and (ending := _LINE_END.search(text, at)):
            at = ending.start()
        indent: str | None = None
        if own_line or last is None:
            indent = self.indent(last.start) if last and self.starts_line(last.start) else None
            indent = self.indent(opening) + self._step if indent is None else indent
        new = " " if indent is None else self._line_end + indent
        new += (f"{json.dumps(key)}: " if isinstance(key, str) else "") + self.written(value, indent)
        if last is None:
            return text[:at] + new + ("" if own_line else self._line_end + self.indent(opening)) + text[at:]
        if last.comma is None:
            return f"{text[: last.end]},{text[last.end : at]}{new}{text[at:]}"
        return f"{text[:at]}{new},{text[at:]}"

    def _line_start(self, at: int) -> int:
        return max(self.text.rfind("\n", 0, at), self.text.rfind("\r", 0, at)) + 1
