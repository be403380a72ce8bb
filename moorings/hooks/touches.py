"""Which lines of which files a tool call read or edited."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from moorings.hooks.events import Event, Json
from moorings_core import limits

_READING = {"read", "readfile", "readmanyfiles", "view"}
_EDITING = {
    *("edit", "multiedit", "notebookedit", "write", "delete", "strreplace", "replace", "writefile", "createfile"),
    *("replacestringinfile", "replacestring", "multireplacestringinfile", "multireplacestring", "inserteditintofile"),
    *("editfiles", "editnotebookfile"),
}
_SHELLS = {"bash", "shell", "shellcommand", "execcommand", "powershell", "runshellcommand", "runinterminal"}
_PATHS = ("file_path", "filePath", "notebook_path", "absolute_path", "path", "target_file")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$", re.MULTILINE)
_PLACES = 20
"""Of one text in one file. With more, the whole file counts."""


class Touch(NamedTuple):
    """Lines of a file that an agent has just read or edited. They count from 1."""

    path: Path
    edited: bool = False
    start_line: int = 1
    end_line: int | None = None
    """None is the file's end."""


def touches(event: Event) -> Iterator[Touch]:
    """Tools that take no file, and commands that are not understood, give none."""
    tool = re.sub(r"^copilot|[^a-z]", "", str(event.fields.get("tool_name")).lower())
    given = event.fields.get("tool_input")
    if isinstance(given, str):
        given = json.loads(given) if given.startswith("{") else {"command": given}
    if not isinstance(given, dict):
        return
    folder = event.folder / (_first(given, "workdir", "dir_path", "cwd") or "")
    command = _first(given, "command", "cmd", "input", "patch") or ""
    script = str(command[-1] if isinstance(command, list) and command[-2:-1] in (["-c"], ["-lc"]) else command)
    if (tool == "applypatch" or tool in _SHELLS) and _PATCHED.search(script):
        yield from (Touch(folder / path, edited=True) for path in _PATCHED.findall(script))
    elif tool in _SHELLS:
        from moorings.hooks.shell import shell_touches

        yield from (Touch(*each) for each in shell_touches(script, folder))
    elif tool in _READING:
        yield from (Touch(folder / path, False, *_lines_read(given)) for path in _paths(given))
    elif tool in _EDITING:
        for edit in _first(given, "edits", "replacements") or [given]:
            for path in _paths(given | edit):
                yield from _written(folder / path, _first(edit, "new_string", "newString"))


def _first(given: Json, *names: str) -> Any:
    return next((given[name] for name in names if given.get(name) is not None), None)


def _paths(given: Json) -> list[str]:
    named = _first(given, *_PATHS, "include", "paths", "files")
    return [each for each in (named if isinstance(named, list) else [named]) if isinstance(each, str)]


def _lines_read(given: Json) -> tuple[int, int | None]:
    start = max(1, int(_first(given, "start_line", "startLine", "offset") or 1))
    end = start + int(count) - 1 if (count := given.get("limit")) else _first(given, "end_line", "endLine")
    return start, max(start, int(end)) if end else None


def _written(path: Path, text: str | None) -> list[Touch]:
    """The lines that now hold the text. A deletion leaves none, so it counts for the whole file."""
    if not text or not path.is_file() or path.stat().st_size > limits.SOURCE_FILE_BYTES:
        return [Touch(path, edited=True)]
    sought = text.encode(errors="replace").replace(b"\r\n", b"\n")
    *befores, _ = path.read_bytes().replace(b"\r\n", b"\n").split(sought, _PLACES + 1)
    found, line, height = [], 1, sought.count(b"\n")
    for before in befores:
        line += before.count(b"\n")
        found.append(Touch(path, True, line, line + height))
        line += height
    return found if 0 < len(found) <= _PLACES else [Touch(path, edited=True)]
