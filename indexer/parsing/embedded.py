"""Code inside other formats, on the lines where the file has it: a component's scripts, and a notebook's cells."""

import re
from typing import Any

import orjson

from moorings_core.credentials import redact
from moorings_core.languages import LANGUAGES, language_of
from moorings_core.text import decode

_SCRIPT = re.compile(
    rb"""<!--.*?(?:-->|\Z)|<script\b(?P<tag>(?:[^>"']|"[^"]*+"|'[^']*+')*+)>(?P<code>.*?)(?:</script\s*>|\Z)"""
    rb"|\A\s*---[ \t]*+(?P<front>\n.*?)\n---",
    re.DOTALL | re.IGNORECASE,
)
_BLANK = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]')
_CELL_DEPTH = 3


def source_text(path: str, data: bytes) -> str | None:
    """The text that is indexed of a file, without credentials. None if it is not text."""
    if (text := decode(data)) is None:
        return None
    return redact(_cells(text) if LANGUAGES[language_of(path)].embedded == "cells" else text)


def scripts_alone(source: bytes) -> bytes:
    """With all but the scripts and Astro's front matter blanked. Every byte keeps its offset."""
    code = bytearray(source.translate(_BLANK))
    for found in _SCRIPT.finditer(source):
        if found["front"] or (found["code"] and b"json" not in found["tag"] and not found["tag"].endswith(b"/")):
            start, end = found.span("front" if found["front"] else "code")
            code[start:end] = source[start:end]
    return bytes(code)


def _cells(text: str) -> str:
    """Prose and IPython's commands become comments. Where a file has several lines in one, they follow each other."""
    try:
        cells = [(cell["cell_type"], cell["source"]) for cell in orjson.loads(text)["cells"]]
    except (orjson.JSONDecodeError, KeyError, TypeError):
        return text
    lines: list[str] = []
    for (kind, source), first in zip(cells, _source_lines(text), strict=False):
        written = "".join(map(str, source)) if isinstance(source, list) else str(source)
        lines += [""] * max(first - 1 - len(lines), bool(lines))
        lines += [_as_python(kind, line) for line in written.removesuffix("\n").replace("\r", "").split("\n")]
    return "\n".join(lines) + "\n"


def _as_python(kind: Any, line: str) -> str:
    return line if kind == "code" and not line.lstrip().startswith(("%", "!")) else f"# {line}".rstrip()


def _source_lines(text: str) -> list[int]:
    """The line on which each cell's source starts."""
    found, depth, line, counted, due = [], 0, 1, 0, False
    for token in _JSON_TOKEN.finditer(text):
        mark = text[token.start()]
        depth += (mark in "[{") - (mark in "]}")
        if due and mark != "[":
            line, counted, due = line + text.count("\n", counted, token.start()), token.start(), False
            found.append(line)
        elif depth == _CELL_DEPTH and text.startswith('"source"', token.start()):
            due = True
    return found
