"""The options that the memory commands share, and the way that they call a tool and print its reply."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from moorings.cli.common import (
    Json,
    Many,
    Reply,
    Root,
    connect,
    err,
    out,
    plain,
    print_json,
    print_memory,
    print_warnings,
)
from moorings_core import limits
from moorings_core.errors import MooringsError

Text = Annotated[str, Parameter(allow_leading_hyphen=True)]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Common:
    """The options of every memory command, and the way to call its tool."""

    root: Root = None
    json: Json = False

    def call(self, tool: str, /, **arguments: Any) -> Reply:
        with connect(self.root) as owner:
            return owner.call(tool, **arguments)

    def run(self, tool: str, show: Callable[[Reply], object], /, **arguments: Any) -> None:
        self.print(self.call(tool, **arguments), show)

    def print(self, reply: Reply, show: Callable[[Reply], object]) -> None:
        if self.json:
            print_json(reply)
        else:
            show(reply)
            print_warnings(reply)


COMMON = Common()
Repo = Annotated[str | None, Parameter(help='Another repo, or "*" for all.')]


@Parameter(name="*", group="Filters")
@dataclass(frozen=True, kw_only=True)
class Filters:
    """The options that choose memories."""

    repo: Repo = None
    type: Many = None
    """Any of these types. Messages come only with `transcript`."""
    topic: str | None = None
    tag: Many = None
    """All of these tags."""
    workspace: Many = None
    scope: Literal["global", "user", "session", "agent"] | None = None
    scope_id: str | None = None
    session_id: str | None = None
    entity: str | None = None
    """A technology, identifier, person or ticket that it names."""
    filter: str | None = None
    """Conditions on metadata, strength, confidence, success_rate or recalls, as JSON: `{"priority": {"gte": 0.7}}`."""
    since: str | None = None
    """1h, 24h, 7d, 30d or an ISO 8601 time."""
    until: str | None = None
    state: Literal["active", "archived", "superseded", "candidate", "expired", "any"] | None = None
    path: str | None = None
    """Anchored to this file or folder."""
    symbol: str | None = None
    anchor_status: Literal["current", "changed", "missing", "unverified"] | None = None

    def arguments(self) -> dict[str, Any]:
        return {"tags" if name == "tag" else name: value for name, value in vars(self).items()}


NO_FILTERS = Filters()


@Parameter(name="*", group="Metadata")
@dataclass(frozen=True, kw_only=True)
class Metadata:
    """The options that set a memory's metadata."""

    type: str | None = None
    """note, decision, preference, todo, issue, bugfix, procedural, episodic, or your own."""
    topic: str | None = None
    tag: Many = None
    priority: float | None = None
    """From 0 to 1."""
    workspace: str | None = None
    repo: Repo = None
    meta: Many = None
    """Any other key, as KEY=VALUE. A value that is JSON is read as such."""

    def given(self) -> dict[str, Any]:
        named = {"tags" if name == "tag" else name: value for name, value in vars(self).items() if name != "meta"}
        return dict(map(_pair, self.meta or ())) | {key: value for key, value in named.items() if value is not None}


NO_METADATA = Metadata()


def _pair(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise MooringsError(f"--meta takes KEY=VALUE, not {text!r}.")
    try:
        read = json.loads(value)
    except ValueError:
        return key, value
    return key, value if isinstance(read, float) and str(read) != value else read  # version=3.10 is not 3.1


def read_text(path: Path) -> str:
    """A file, or standard input for `-`."""
    from moorings_core.text import decode_with_warning

    try:
        with open(sys.stdin.fileno() if str(path) == "-" else path, "rb", closefd=str(path) != "-") as file:
            data = file.read(limits.REQUEST_BYTES + 1)
    except OSError as error:
        raise MooringsError(f"Cannot read {path}: {error.strerror}.") from error
    name = "Standard input" if str(path) == "-" else str(path)
    text, warnings = decode_with_warning(data, name) if len(data) <= limits.REQUEST_BYTES else (None, [])
    if text is None:
        raise MooringsError(f"{path} is not text of at most {limits.REQUEST_BYTES >> 20} MB.")
    print_warnings({"warnings": warnings})
    return text


def read_items(path: Path) -> list[Any]:
    """A JSON array, or JSON Lines."""
    text = read_text(path).strip()
    try:
        items = (
            json.loads(text)
            if text.startswith("[")
            else [json.loads(line) for line in text.split("\n") if line.strip()]
        )
    except (ValueError, RecursionError) as error:
        raise MooringsError(f"{path} is neither a JSON array nor JSON Lines: {error}.") from None
    return list(items)


def place_of(anchor: Reply) -> str:
    """As `--at` spells it."""
    return ":".join(anchor[key] for key in ("path", "symbol") if key in anchor)


def show_memories(reply: Reply) -> None:
    if reply.get("suggestion"):
        err.print(plain(f"Also searched for: {reply['suggestion']}", "dim"))
    for memory in reply["results"]:
        show_memory(memory)
    if not reply["results"]:
        err.print("Nothing found.")
    if reply.get("next_cursor"):
        err.print(f"More with --cursor {reply['next_cursor']}")


def show_memory(memory: Reply) -> None:
    if "session_id" in memory:
        out.print(plain("conversation", "magenta"), plain(memory["session_id"]))
        show_fields({key: value for key, value in memory.items() if key != "session_id"}, "  ")
        return
    if "preview" in memory:
        when = str(memory.get("event_at", memory["updated_at"]))[:16].replace("T", " ")
        notes = ", ".join(memory[key] for key in ("type", "state", "action", "reason") if key in memory)
        notes += "".join(f", {key} {memory[key]}" for key in ("strength", "recalls") if key in memory)
        out.print(plain(f"{memory['id'][:8]}  {when}", "dim"), plain(notes, "magenta"), plain(memory["preview"]))
        return
    print_memory(memory)
    shown = ("id", "information", "metadata", "anchors", "score", "clipped")
    show_fields({key: value for key, value in memory.items() if key not in shown}, "  ", "dim")


def show_fields(fields: Reply, indent: str = "", style: str = "") -> None:
    for key, value in fields.items():
        if key not in ("warnings", "truncated"):
            out.print(plain(f"{indent}{key.replace('_', ' ')}: {_inline(value)}", style))


def show_rows(reply: Reply) -> None:
    for row in reply["results"]:
        out.print(plain(_inline(row)))
    if not reply["results"]:
        err.print("There are none.")


def _inline(value: Any, *, nested: bool = False) -> str:
    if isinstance(value, dict):
        text = ", ".join(f"{key} {_inline(item, nested=True)}" for key, item in value.items())
    elif isinstance(value, list):
        text = ", ".join(_inline(item, nested=True) for item in value)
    else:
        return str(value)
    return f"({text})" if nested else text
