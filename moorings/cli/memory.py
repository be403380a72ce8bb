"""`remember`, `recall`, and the `memory` commands that read and write single memories."""

import time
from pathlib import Path
from typing import Literal

from cyclopts import App

from moorings.cli import memory_curation
from moorings.cli.common import Flag, Many, Reply, err, out, plain, print_memory
from moorings.cli.memory_options import (
    COMMON,
    NO_FILTERS,
    NO_METADATA,
    Common,
    Filters,
    Metadata,
    Repo,
    Text,
    place_of,
    read_items,
    read_text,
    show_fields,
    show_memories,
    show_memory,
    show_rows,
)
from moorings_core.errors import MooringsError

_MODEL_SECONDS, _RETRY_SECONDS = 10.0, 0.2
"""A model that is already downloaded loads well within this."""
_BUDGET_TOKENS = 100_000
"""A terminal has room for whatever was asked for."""


def register(app: App) -> None:
    app.command(remember)
    app.command(recall)
    group = App(name="memory", help="List, edit, link, review and tidy memories. An id's first eight digits will do.")
    group.command(list_memories, name="list")
    for command in (get, update, delete, history, outcome, context, batch, session):
        group.command(command)
    memory_curation.register(group)
    app.command(group)


def remember(
    text: Text,
    *,
    at: Many = None,
    supersedes: Many = None,
    key: str | None = None,
    ttl: float | None = None,
    dedup: Literal["allow", "reject", "skip", "merge"] = "allow",
    dedup_threshold: float | None = None,
    metadata: Metadata = NO_METADATA,
    common: Common = COMMON,
) -> None:
    """Store a memory for this project.

    Args:
        text: What to remember, or `-` to read it from standard input.
        at: The code that it is about: PATH, PATH:SYMBOL, PATH:LINE or PATH:START-END.
        supersedes: The id of a memory that it replaces.
        key: Replace the memory that has this key, keeping its history.
        ttl: Seconds until it expires.
        dedup: What to do if a near-duplicate exists.
        dedup_threshold: The similarity of a near-duplicate. Default: 0.9.
    """

    def show(reply: Reply) -> None:
        out.print(f"{reply['status']} {reply['id']}")
        for anchor in reply.get("anchors", []):
            doubtful = anchor["status"] != "current"
            out.print(plain(f"  at {place_of(anchor)} ({anchor['status']})", "yellow" if doubtful else "dim"))
            for candidate in anchor.get("candidates", []):
                out.print(plain(f"    did you mean {place_of(candidate)}?", "yellow"))
        if "similar" in reply:
            out.print("Similar:")
        for memory in reply.get("similar", []):
            print_memory(memory, "  ")

    common.run(
        "memory_store",
        show,
        information=read_text(Path("-")) if text == "-" else text,
        metadata={"source": "cli"} | metadata.given(),
        anchors=_places(at),
        supersedes=supersedes,
        key=key,
        ttl_seconds=ttl,
        dedup_mode=dedup,
        dedup_threshold=dedup_threshold,
    )


def recall(
    query: str,
    *,
    limit: int = 10,
    mode: Literal["hybrid", "keyword", "semantic"] = "hybrid",
    intent: Literal["focus", "explore", "recent"] = "focus",
    min_score: float | None = None,
    explain: Flag = False,
    private: Flag = False,
    filters: Filters = NO_FILTERS,
    common: Common = COMMON,
) -> None:
    """Search the memories.

    Args:
        intent: explore gives varied results and follows links; recent favours what is new.
        explain: Show the parts of each score.
        private: Search and show private text too.
    """
    options = {"limit": limit, "mode": mode, "intent": intent, "min_score": min_score, "explain": explain}
    options |= {"include_private": private, "budget_tokens": _BUDGET_TOKENS} | filters.arguments()
    deadline = time.monotonic() + _MODEL_SECONDS
    while _too_early(reply := common.call("memory_find", query=query, **options)) and time.monotonic() < deadline:
        time.sleep(_RETRY_SECONDS)
    common.print(reply, show_memories)


def _too_early(reply: Reply) -> bool:
    """Keywords found nothing, and the vectors are on their way. A person would rather wait than hear "nothing"."""
    return not reply["results"] and any(" still " in warning for warning in reply.get("warnings", []))


def list_memories(
    *,
    limit: int = 20,
    cursor: str | None = None,
    order: Literal["recent", "timeline", "strongest", "weakest", "most_recalled"] | None = None,
    timeline: Flag = False,
    group_by: Literal["session"] | None = None,
    key: str | None = None,
    compact: Flag = False,
    private: Flag = False,
    filters: Filters = NO_FILTERS,
    common: Common = COMMON,
) -> None:
    """List memories, the last written first.

    Args:
        order: Another order: by event, by strength, or by recalls.
        timeline: The earliest event first, as `--order timeline`.
        group_by: List conversations, with their summaries.
        key: Only what is stored under this key.
        compact: One line each.
        private: Show private text too.
    """
    if timeline and order not in (None, "timeline"):
        raise MooringsError("Give either --timeline or --order.")
    options = {"limit": limit, "cursor": cursor, "order": "timeline" if timeline else order, "compact": compact}
    common.run(
        "memory_list",
        show_memories,
        group_by=group_by,
        key=key,
        include_private=private,
        budget_tokens=_BUDGET_TOKENS,
        **options | filters.arguments(),
    )


def get(id: str, *, private: Flag = False, common: Common = COMMON) -> None:
    """Show one memory in full."""

    def show(reply: Reply) -> None:
        show_memory(reply)
        show_fields({key: value for key, value in reply["metadata"].items() if key != "kind"}, "  ", "dim")
        for anchor in reply.get("anchors", []):
            if "diff" in anchor:
                out.print(plain(anchor["diff"]))

    common.run("memory_get", show, id=id, include_private=private)


def update(
    id: str,
    text: str | None = None,
    *,
    at: Many = None,
    add_at: Many = None,
    drop_anchor: Many = None,
    clear: Many = None,
    confirm: Flag = False,
    seen: Many = None,
    ttl: float | None = None,
    permanent: Flag = False,
    boost_hours: float | None = None,
    metadata: Metadata = NO_METADATA,
    common: Common = COMMON,
) -> None:
    """Edit a memory. The earlier version stays in its history.

    Args:
        text: Its new text.
        at: Its new anchors: PATH, PATH:SYMBOL, PATH:LINE or PATH:START-END.
        add_at: An anchor to add to those that it has.
        drop_anchor: The id of an anchor to remove, from `memory get --json`.
        clear: A metadata key to remove, or `anchors`.
        confirm: It still holds for the changed code.
        seen: Confirm only if its code has no change but this one, a `change` from `memory get --json`.
        ttl: Seconds until it expires.
        permanent: It never expires or fades.
        boost_hours: Rank it higher for so long. 0 ends a boost.
    """
    options = {
        "clear": clear,
        "confirm": confirm,
        "seen": seen,
        "add_anchors": _places(add_at),
        "drop_anchors": drop_anchor,
        "ttl_seconds": ttl,
        "permanent": permanent,
        "boost_hours": boost_hours,
    }
    common.run(
        "memory_update", show_memory, id=id, information=text, metadata=metadata.given(), anchors=_places(at), **options
    )


def delete(*ids: str, common: Common = COMMON) -> None:
    """Delete memories and their history for good. `archive` can be undone."""

    def show(reply: Reply) -> None:
        show_fields(reply)
        if "not_found" in reply:
            raise SystemExit(1)

    common.run("memory_delete", show, ids=ids)


def history(id: str, *, before: int | None = None, private: Flag = False, common: Common = COMMON) -> None:
    """Show a memory's revisions, what it superseded, and what superseded it."""

    def show(reply: Reply) -> None:
        show_memories(reply)
        for key in ("supersedes", "superseded_by"):
            for memory in reply.get(key, []):
                out.print(f"{key.replace('_', ' ').capitalize()}:")
                print_memory(memory, "  ")

    common.run("memory_history", show, id=id, before=before, include_private=private, budget_tokens=_BUDGET_TOKENS)


def outcome(
    *ids: str,
    signal: float,
    weight: float = 1,
    source: str = "cli",
    report_id: str | None = None,
    common: Common = COMMON,
) -> None:
    """Report whether memories helped.

    Args:
        signal: From 0 (it misled) to 1 (it helped).
        report_id: A name for this report, which then counts once however often it is sent, and can be undone.
    """
    common.run("memory_outcome", show_rows, ids=ids, signal=signal, weight=weight, source=source, report_id=report_id)


def context(
    query: str | None = None,
    *,
    frame: Literal["self", "attention", "task"] | None = None,
    budget: int | None = None,
    workspace: Many = None,
    since: str | None = None,
    type: Many = None,
    depth: int | None = None,
    repo: Repo = None,
    common: Common = COMMON,
) -> None:
    """Print memories as Markdown for a prompt.

    Args:
        frame: self is preferences and conventions, attention what suits the query, task the open items.
        budget: In tokens. Default: 1,000.
        since: Only what was written since: 24h, 7d or an ISO 8601 time.
        type: These types, in place of the frame's.
        depth: Add the memories within so many links, up to 3.
    """

    def show(reply: Reply) -> None:
        out.print(plain(reply["context"])) if "context" in reply else err.print("Nothing found.")

    options = {"workspace": workspace, "since": since, "type": type, "depth": depth, "repo": repo}
    common.run("memory_context", show, query=query, frame=frame, budget_tokens=budget, **options)


def batch(file: Text, *, repo: Repo = None, common: Common = COMMON) -> None:
    """Store up to 1,000 memories at once.

    Args:
        file: A JSON array or JSON Lines of `{"information": ..., "metadata": ...}`. `-` is standard input.
    """
    common.run("memory_store_batch", show_rows, memories=read_items(Path(file)), repo=repo)


def session(session_id: str, file: Text, *, metadata: Metadata = NO_METADATA, common: Common = COMMON) -> None:
    """Store a conversation's messages. `recall --type transcript` finds them.

    Args:
        file: A JSON array or JSON Lines of `{"role", "content", "id", "timestamp"}`. `-` is standard input.
    """
    messages = read_items(Path(file))
    common.run("session_index", show_fields, session_id=session_id, messages=messages, metadata=metadata.given())


def _places(at: list[str] | None) -> list[str] | None:
    """A path that exists from the working directory means that file. Any other is read from the project's root."""

    def place(text: str) -> str:
        path, colon, rest = text.partition(":")
        return f"{Path(path).resolve()}{colon}{rest}" if path and Path(path).is_file() else text

    return at and list(map(place, at))
