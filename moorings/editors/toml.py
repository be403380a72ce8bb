"""Editing one table of a TOML file, with the same functions as `jsonc`.

A table with a header is added and removed as text, because tomlkit counts the comments above the next header as part
of the table, and would take them along. tomlkit does the rest: values, inline tables and dotted keys.
"""

import re
import tomllib
from collections.abc import Sequence
from typing import Any

import tomlkit

from moorings.editors.jsonc import get, line_end

_BARE_LINE_END = re.compile(r"(?<!\r)\n")
"""tomlkit ends a new line with this, whatever the file uses."""
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def load(text: str) -> dict[str, Any]:
    """Raises ValueError, with the line."""
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def put(text: str, keys: Sequence[str], value: object) -> str:
    """Add a table that is not there, or set a value in one that is."""
    if get(load(text), keys) == value:
        return text
    if isinstance(value, dict):
        ending = line_end(text)
        table = f"[{'.'.join(keys)}]\n{tomlkit.dumps(value)}".replace("\n", ending)
        appended = text + ("" if not text else ending if text.endswith("\n") else ending * 2) + table
        if _parsed(appended) is not None:  # else it belongs in an inline table
            return appended
        inline = tomlkit.inline_table()
        inline.update(value)
        value = inline
    document = tomlkit.parse(text)
    get(document, keys[:-1])[keys[-1]] = value
    written = tomlkit.dumps(document)
    return _BARE_LINE_END.sub("\r\n", written) if "\r\n" in text and not _BARE_LINE_END.search(text) else written


def remove(text: str, keys: Sequence[str]) -> str:
    """Take out a table that is there, with the tables within it."""
    wanted = load(text)
    del get(wanted, keys[:-1])[keys[-1]]
    cut = _without_table(text, keys)
    if _parsed(cut) in (wanted, {key: value for key, value in wanted.items() if value or key != keys[0]}):
        return cut
    document = tomlkit.parse(text)
    del get(document, keys[:-1])[keys[-1]]
    return tomlkit.dumps(document)


def _without_table(text: str, keys: Sequence[str]) -> str:
    kept: list[str] = []
    waiting: list[str] = []  # comments and blank lines, which stay unless more of the table follows them
    inside = False
    for line in _LINE.findall(text):
        if line.lstrip().startswith("[") and (header := _parsed(line)):
            kept += waiting
            waiting = []
            inside = isinstance(header.get(keys[0]), dict) and get(header, keys) is not None
            if inside and kept and not kept[-1].strip():
                kept.pop()
        if not inside:
            kept.append(line)
        else:
            waiting = [*waiting, line] if line.strip()[:1] in ("", "#") else []
    return "".join(kept + waiting)


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None
