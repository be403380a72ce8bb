"""The files that a shell command prints or writes. Nothing is run or expanded."""

import os
import re
import shlex
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path

from moorings_core import limits

Lines = tuple[int, int | None]

_WHOLE: Lines = 1, None
_PRINTING = {"cat", "nl", "bat", "less", "more", "head", "tail", "sed", "type", "gc", "get-content"}
_COMMAND_CHARACTERS = 4_000
"""What follows is a script's or a file's text."""
_HERE_DOCUMENT = re.compile(r"<<-?\s*+['\"]?(\w++)['\"]?([^\n]*+)\n(?:.*?^\s*+\1$|.*)", re.DOTALL | re.MULTILINE)
_COMMENT_OR_CONTINUATION = re.compile(r"""('[^']*+'|"[^"]*+")|(?<!\S)#[^\n]*+|\\\n""")
"""The group is quoted text, which stays. shlex would take a # within a word for a comment."""
_PRINTED = re.compile(r"(?:^|;)\s*(\d+)(?:,(\+?\d+|\$))?p")
_DEFAULT_COUNT = 10


def shell_touches(script: str, folder: Path) -> Iterator[tuple[Path, bool, int, int | None]]:
    """Each file with whether it was written, and its first and last line."""
    for pipeline in _split(_words(script), {";", "&&", "||", "&", "\n", "(", ")"}):
        first, *rest = _split(pipeline, {"|"}) or [[""]]
        if _program(first) == "cd":
            folder /= first[-1]
        written = [path for sign, path in pairwise(pipeline) if sign in (">", ">>")]
        written += [word for command in (first, *rest) if _writes(command) for word in command[1:]]
        yield from ((path, True, *_WHOLE) for path in _files(folder, written))
        if all(_program(each) in _PRINTING for each in (first, *rest)) and not set(written) - {"/dev/null"}:
            narrowing = next((each for each in (first, *rest) if _program(each) in ("sed", "head", "tail")), None)
            for path in _files(folder, first[1:]):
                yield from ((path, False, *lines) for lines in (_printed(narrowing, path) if narrowing else [_WHOLE]))


def _words(script: str) -> list[str]:
    commands = _COMMENT_OR_CONTINUATION.sub(r"\1", _HERE_DOCUMENT.sub(r"\2", script[:_COMMAND_CHARACTERS]))
    lexer = shlex.shlex(commands, posix=True, punctuation_chars=";&|<>()\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        return [word.strip("\n") or word[:1] for word in lexer]
    except ValueError:  # a quote that is never closed
        return []


def _split(words: list[str], separators: set[str]) -> list[list[str]]:
    return [list(part) for is_separator, part in groupby(words, separators.__contains__) if not is_separator]


def _program(command: list[str]) -> str:
    return command[0].rpartition("/")[2].lower()


def _writes(command: list[str]) -> bool:
    in_place = any(re.fullmatch(r"-[a-zA-Z]{0,3}i.*|--in-place.*", word) for word in command[1:])
    return _program(command) == "tee" or (_program(command) in ("sed", "perl") and in_place)


def _files(folder: Path, words: list[str]) -> list[Path]:
    return [folder / word for word in words if os.path.isfile(folder / word)]  # noqa: PTH113  (no error on a long name)


def _printed(command: list[str], path: Path) -> list[Lines]:
    """The lines that sed, head or tail lets through."""
    if _program(command) == "sed":
        ranges = [(int(start), end or start) for word in command[1:] for start, end in _PRINTED.findall(word)]
        return [(at, None if end == "$" else int(end) + at * end.startswith("+")) for at, end in ranges] or [_WHOLE]
    given = re.search(r"(?:^| )(?:-n ?|--lines[= ]|-)(\+?\d+)(?: |$)", " ".join(command[1:]))
    count = int(given[1]) if given else _DEFAULT_COUNT
    if _program(command) == "head":
        return [(1, count)]
    if given and given[1].startswith("+"):
        return [(count, None)]
    is_small = path.stat().st_size <= limits.SOURCE_FILE_BYTES
    return [(path.read_bytes().count(b"\n") - count + 1, None)] if is_small else []
