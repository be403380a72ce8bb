"""What the commands share: their usual options, the way to the owner, and the consoles."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter
from rich.console import Console
from rich.text import Text

from moorings.owner.address import existing_root
from moorings.owner.client import attach
from moorings.owner.connection import Connection

Reply = dict[str, Any]
Root = Annotated[Path | None, Parameter(help="The project's folder. Default: the repo around the working directory.")]
Json = Annotated[bool, Parameter(name="--json", negative="", help="Print the tool's reply.")]
Flag = Annotated[bool, Parameter(negative="")]
Many = Annotated[list[str] | None, Parameter(negative="")]

# Markup is off, so that what users wrote stays text. Style with `rich.text.Text`.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def connect(root: Path | None = None, *, index: bool = True) -> Connection:
    """Attach to the owner for a project. `connection.call(tool, **arguments)` takes None for an unset argument."""
    return attach(existing_root(root), index=index)


def plain(text: object, style: str = "") -> Text:
    """Text from a file or a memory, without the control characters that would command the terminal."""
    return Text(_CONTROL.sub("\ufffd", str(text)), style)


def print_json(reply: Reply) -> None:
    print(json.dumps(reply, indent=2))


def print_warnings(reply: Reply) -> None:
    for warning in reply.get("warnings", []):
        err.print(plain(f"warning: {warning}", "yellow"))


def print_memory(memory: Reply, indent: str = "") -> None:
    metadata = memory.get("metadata", {})
    labels = [metadata.get("type"), metadata.get("topic"), *(f"#{tag}" for tag in metadata.get("tags", []))]
    score = f"  {memory['score']:.2f}" if "score" in memory else ""
    head = " ".join(str(label) for label in labels if label)
    out.print(
        indent + "",
        plain("memory ", "bold magenta"),
        plain(head, "magenta"),
        plain(f"{score}  {memory['id']}", "dim"),
        sep="",
    )
    for line in (memory.get("information", "") + (" …" if memory.get("clipped") else "")).split("\n"):
        out.print(plain(f"{indent}  {line}"))
    for anchor in memory.get("anchors", []):
        place = ":".join(str(part) for part in (anchor.get("path"), anchor.get("symbol")) if part)
        out.print(
            plain(f"{indent}  at {place} ({anchor['status']})", "dim" if anchor["status"] == "current" else "yellow")
        )
