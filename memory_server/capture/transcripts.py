"""Finding Claude Code's and Codex's transcripts, and reading what was said in them."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from memory_server.model.private import split_private
from memory_server.project.handoff import PROMPT_PATTERN
from moorings_core.credentials import redact
from moorings_core.errors import MooringsError
from moorings_core.excerpts import ends
from moorings_core.folders import claude_folder, codex_folder
from moorings_core.text import without_lone_surrogates

_LINE_BYTES = 16 * 1024 * 1024
"""A longer line is an image or a tool's output, and is passed over."""
_HEAD_LINES = 200
_TURN_CHARACTERS = 2_000
"""So that a window fits a small model's context. Half is from each end, around a pasted log or listing."""
_NOT_SPOKEN = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
_TEXT_BLOCKS = ("text", "input_text", "output_text")
_WRAPPERS = (
    "moorings-context|system-reminder|task-notification|user-prompt-submit-hook|ide_opened_file|ide_selection"
    "|command-(?:name|message|args)|local-command-(?:stdout|stderr|caveat)|bash-(?:input|stdout|stderr)"
    "|environment_context|user_instructions|user_shell_command|turn_aborted"
)
_OWN_BLOCKS = (
    "skill|heartbeat|collaboration_mode|model_switch|recommended_plugins|user_action|hook_prompt|multi_agent_[a-z]+"
    "|[a-z_]+_(?:instructions|context|notification|reminder|guidance|notice)"
)
"""Codex sends these as if the user had, each in a block of its own."""
_INJECTED = re.compile(
    rf"<({_WRAPPERS})>.*?(?:</\1>|\Z)|{PROMPT_PATTERN}"
    rf"|\A\s*+<({_OWN_BLOCKS})(?: [^<>]*+)?>.*</\2>\s*\Z"
    r"|\A# AGENTS\.md instructions for .*|\A\[Request interrupted by user[^\n]*",
    re.DOTALL,
)
"""What we or the client put into a message. A wrapper that is never closed takes the rest with it."""
_SESSION = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$")


class Turn(NamedTuple):
    """One message of the user's or the assistant's that has text of its own."""

    number: int
    """Counts from 1."""
    offset: int
    """Of its line in the file."""
    role: str
    text: str


def locate(given: str) -> Path:
    """The file, with links resolved. It may not be there yet: a client names it before its first write."""
    try:
        path = Path(os.path.realpath(Path(given).expanduser()))
    except (ValueError, RuntimeError):
        raise MooringsError("'transcript_path' is not a path.") from None
    if path.suffix.lower() != ".jsonl" or not any(map(path.is_relative_to, _folders())):
        raise MooringsError(
            "Only a .jsonl file in Claude Code's `projects` folder or in Codex's `sessions` folder is read. If you "
            "moved those, set CLAUDE_CONFIG_DIR or CODEX_HOME for Moorings too, and run `moorings stop`."
        )
    return path


def session_of(path: Path) -> str:
    """Both clients end the file's name with the conversation's id."""
    return found[0] if (found := _SESSION.search(path.stem)) else path.stem


def newest_first() -> list[Path]:
    """Every conversation on this machine, without those of subagents."""
    found = {}
    for folder in _folders():
        for path in folder.rglob("*.jsonl"):
            if not path.name.startswith("agent-"):
                with suppress(MooringsError, OSError):  # a link that leads elsewhere, or a file deleted just now
                    found[locate(str(path))] = path.stat().st_mtime
    return sorted(found, key=found.__getitem__, reverse=True)


def working_folder(path: Path) -> Path | None:
    """Where the conversation began."""
    for _, entry in islice(_entries(path, 0), _HEAD_LINES):
        folder = entry.get("cwd") or _object(entry.get("payload")).get("cwd")
        if isinstance(folder, str) and folder.isprintable() and Path(folder).is_absolute():
            return Path(folder)
    return None


def read_turns(path: Path, offset: int = 0, number: int = 1) -> Iterator[Turn]:
    """From the turn with this number, whose line begins at the offset. The text is as a model may see it."""
    for start, entry in _entries(path, offset):
        message = _message(entry)
        if message.get("role") in ("user", "assistant") and (text := _spoken(message.get("content"))):
            yield Turn(number, start, message["role"], text)
            number += 1


def _folders() -> list[Path]:
    named = [claude_folder() / "projects", codex_folder() / "sessions", codex_folder() / "archived_sessions"]
    return [Path(os.path.realpath(folder)) for folder in named]


def _entries(path: Path, offset: int) -> Iterator[tuple[int, dict[str, Any]]]:
    """A line that is half written is left out, and is read again next time, as the cursor stays on a turn."""
    try:
        if not locate(str(path)).is_file():
            raise MooringsError(f"The transcript {path.name} is not there, or is not a file.")
        with path.open("rb") as file:
            file.seek(offset)
            unreadable, any_entry = 0, offset > 0
            while line := file.readline(_LINE_BYTES):
                if entry := _parsed(line):
                    any_entry = True
                    yield offset, entry
                else:
                    unreadable += line.endswith((b"\n", b"\r")) and not line.isspace()
                offset += len(line)
            if unreadable and not any_entry:
                raise MooringsError(f"{path.name} is not a transcript: no line of it is a JSON object in UTF-8.")
    except OSError as error:
        raise MooringsError(f"The transcript {path.name} cannot be read: {error.strerror}.") from error


def _parsed(line: bytes) -> dict[str, Any]:
    """Not with orjson, which refuses the half of a surrogate pair that JavaScript writes where it cuts a text."""
    try:
        return _object(json.loads(without_lone_surrogates(line).decode("utf-8-sig", "replace")))
    except (ValueError, RecursionError):
        return {}


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _message(entry: dict[str, Any]) -> dict[str, Any]:
    if entry.get("type") == "response_item":
        payload = _object(entry.get("payload"))
        return payload if payload.get("type") == "message" else {}
    if any(map(entry.get, _NOT_SPOKEN)):
        return {}
    if entry.get("type") in ("user", "assistant"):
        return {"role": entry["type"]} | _object(entry.get("message"))
    return (
        {"role": "user", "content": queued.get("prompt")}
        if _was_typed(queued := _object(entry.get("attachment")))
        else {}
    )


def _was_typed(attachment: dict[str, Any]) -> bool:
    """Claude Code attaches what the user types during a turn, and in the same form what tasks and other agents send."""
    is_prompt = attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt"
    return (
        is_prompt and not attachment.get("isMeta") and _object(attachment.get("origin")).get("kind", "human") == "human"
    )


def _spoken(content: object) -> str:
    blocks = map(_object, content) if isinstance(content, list) else [{"type": "text", "text": content}]
    texts = [each.get("text") for each in blocks if each.get("type") in _TEXT_BLOCKS]
    text = "\n".join(_INJECTED.sub("", each) for each in texts if isinstance(each, str))
    # Redacted before it is cut, since half a key would not be recognised.
    text = redact(split_private(text.encode(errors="replace").decode())[0], thorough=True).strip()
    return ends(text, _TURN_CHARACTERS, "\n[…]\n")
