"""The `memory` commands that link, review and tidy."""

from pathlib import Path
from typing import Literal

from cyclopts import App

from moorings.cli.common import Flag, Many, Reply, err, out, plain, print_json, print_memory
from moorings.cli.memory_options import (
    COMMON,
    NO_FILTERS,
    Common,
    Filters,
    Repo,
    place_of,
    show_fields,
    show_memories,
    show_memory,
    show_rows,
)
from moorings_core import limits

_ACTIONS = {
    "archive": "Take memories out of search. `restore` brings them back.",
    "restore": "Bring archived or superseded memories back.",
    "accept": "Accept captured candidates or proposals.",
    "reject": "Reject captured candidates or proposals.",
    "undo": "Take back accepted proposals, which then wait again.",
    "keep_both": "Say that a pair from the review is neither a duplicate nor a contradiction.",
}


def register(group: App) -> None:
    for command in (
        link,
        unlink,
        related,
        graph,
        review,
        merge,
        undo_outcome,
        curate,
        status,
        workspaces,
        retention,
        identities,
        export,
    ):
        group.command(command)
    group.command(import_folder, name="import")
    for action, help_text in _ACTIONS.items():
        _register_action(group, action, help_text)


def _register_action(group: App, action: str, help_text: str) -> None:
    def act(*ids: str, common: Common = COMMON) -> None:
        common.run("memory_review", show_fields, action=action, ids=ids)

    group.command(act, name=action.replace("_", "-"), help=help_text)


def link(source: str, target: str, type: str = "related_to", *, weight: float = 0.5, common: Common = COMMON) -> None:
    """Link one memory to another.

    Args:
        type: related_to, supersedes, contradicts, depends_on, implements, extends, references, derived_from, blocks,
            follows_up, or your own.
    """
    common.run("memory_link", show_fields, source=source, target=target, type=type, weight=weight)


def unlink(source: str, target: str, type: str | None = None, *, common: Common = COMMON) -> None:
    """Remove the links between two memories."""
    common.run("memory_unlink", show_fields, source=source, target=target, type=type)


def related(
    id: str,
    *,
    to: str | None = None,
    depth: int | None = None,
    type: Many = None,
    direction: Literal["both", "out", "in"] = "both",
    weak: Flag = False,
    repo: Repo = None,
    common: Common = COMMON,
) -> None:
    """Walk the links from a memory.

    Args:
        to: Show the shortest path to this memory.
        weak: Also go to memories that share an anchor or a rare entity.
    """
    options = {"depth": depth, "type": type, "direction": direction, "limit": limits.RESULTS, "repo": repo}
    common.run("memory_related", show_memories, id=id, to=to, weak=weak, **options)


def graph(*, repo: Repo = None, common: Common = COMMON) -> None:
    """Print all memories and their links as JSON nodes and edges."""
    whole: Reply = {"nodes": [], "edges": []}
    page: Reply = {"next_cursor": ""}
    while "next_cursor" in page:
        page = common.call("memory_related", repo=repo, cursor=page["next_cursor"], limit=limits.RESULTS)
        for key, items in whole.items():
            items.extend(page.get(key, []))
    print_json(whole)


def review(
    *section: str,
    limit: int = 10,
    threshold: float | None = None,
    cursor: str | None = None,
    repo: Repo = None,
    common: Common = COMMON,
) -> None:
    """List near-duplicates, likely contradictions, and whatever else needs a decision.

    Args:
        section: Only these: duplicates, contradictions, candidates, anchors, proposals. On request: quality, accepted.
        threshold: The similarity of a duplicate. Default: 0.9.
    """

    def show(reply: Reply) -> None:
        for name, items in reply.items():
            if isinstance(items, list) and name != "warnings":
                out.print(plain(name.capitalize(), "bold"))
                for item in items:
                    _show_item(item)
        if not reply["count"]:
            err.print("Nothing needs a decision.")
        if "next_cursor" in reply:
            err.print(f"Compare older memories with --cursor {reply['next_cursor']}")

    common.run("memory_review", show, section=section, limit=limit, threshold=threshold, cursor=cursor, repo=repo)


def _show_item(item: Reply) -> None:
    """A proposal, a pair or a memory of the review."""
    if "kind" in item:
        out.print(plain(f"{item['kind']} proposal", "bold cyan"), plain(item["id"], "dim"))
    if "memories" in item:
        show_fields({key: item[key] for key in ("reason", "similarity", "text", "tags", "effect") if key in item})
    for memory in item.get("memories", [item]):
        print_memory(memory, "  ")
    for each in item.get("problems", ()):
        out.print(plain(f"    {each['problem'].replace('_', ' ')}: {each['advice']}", "yellow"))
    for anchor in item.get("suggested_anchors", ()):
        out.print(plain(f"    moorings memory update {item['id'][:8]} --at {place_of(anchor)}", "dim"))


def merge(*ids: str, text: str | None = None, common: Common = COMMON) -> None:
    """Join memories into the first, which supersedes the others.

    Args:
        text: The joint text. Default: that of the first.
    """
    common.run("memory_merge", show_memory, ids=ids, information=text)


def undo_outcome(*ids: str, report_id: str, common: Common = COMMON) -> None:
    """Take back an outcome.

    Args:
        report_id: The one that it was reported under.
    """
    common.run("memory_review", show_fields, action="undo_outcome", ids=ids, report_id=report_id)


def curate(*, dry_run: Flag = False, propose: Flag = False, repo: Repo = None, common: Common = COMMON) -> None:
    """Archive what has expired or decayed, apply retention policies, and prune weak links.

    Args:
        propose: In place of that, have the language model propose merges, summaries, contradictions and tags.
    """

    def show_proposals(reply: Reply) -> None:
        for proposal in reply.get("proposals", ()):
            _show_item(proposal)
        out.print(f"{reply['proposed']} proposed, {reply['discarded']} discarded as untrue to their sources.")
        if reply["proposed"]:
            err.print(
                "Dry run: none is kept." if dry_run else "Settle each with `moorings memory accept ID` or `reject`."
            )

    def show(reply: Reply) -> None:
        for memory in reply["results"]:
            show_memory(memory)
        done = f"{reply['archived']} archived, {reply['deleted']} deleted, {reply['links_pruned']} links pruned"
        out.print(f"Dry run. It would be: {done}." if dry_run else f"{done}.")

    common.run(
        "memory_curate", show_proposals if propose else show, dry_run=dry_run, propose=propose or None, repo=repo
    )


def status(*, repo: Repo = None, common: Common = COMMON) -> None:
    """Show counts, health and a next step."""
    common.run("memory_status", show_fields, repo=repo)


def workspaces(
    action: Literal["list", "stats", "move", "delete"] = "list",
    workspace: str | None = None,
    *,
    to: str | None = None,
    id: Many = None,
    confirm: Flag = False,
    repo: Repo = None,
    common: Common = COMMON,
) -> None:
    """List workspaces, show one's statistics, move its memories, or delete it.

    Args:
        to: The workspace to move into.
        id: Move only this memory.
        confirm: Needed to delete.
    """
    show = show_rows if action == "list" else show_fields
    common.run("memory_workspaces", show, action=action, workspace=workspace, to=to, ids=id, confirm=confirm, repo=repo)


def retention(
    action: Literal["list", "set", "remove"] = "list",
    *,
    workspace: str | None = None,
    type: str | None = None,
    max_age_days: float | None = None,
    max_count: int | None = None,
    min_strength: float | None = None,
    compress_after_days: float | None = None,
    then: Literal["archive", "delete"] = "archive",
    repo: Repo = None,
    common: Common = COMMON,
) -> None:
    """List, set or remove the retention policy for a workspace and type.

    Args:
        compress_after_days: Have the language model propose summaries of memories that are this old.
    """
    rule = {"max_age_days": max_age_days, "max_count": max_count, "min_strength": min_strength, "then": then}
    rule["compress_after_days"] = compress_after_days
    common.run("memory_retention", show_rows, action=action, workspace=workspace, type=type, repo=repo, **rule)


def identities(
    action: Literal["list", "add", "remove"] = "list",
    name: str | None = None,
    /,
    *aliases: str,
    common: Common = COMMON,
) -> None:
    """List, add or remove the aliases of a name, so that a search for one finds the others."""
    common.run("memory_identities", show_rows, action=action, name=name, aliases=aliases)


def export(folder: Path, *, filters: Filters = NO_FILTERS, common: Common = COMMON) -> None:
    """Write a Markdown file for each memory, and an index. Private text is left out."""
    common.run("memory_export", show_fields, folder=folder.resolve(), **filters.arguments())


def import_folder(folder: Path, *, force: Flag = False, repo: Repo = None, common: Common = COMMON) -> None:
    """Read Markdown files back, matched by id. A file without an id becomes a new memory.

    Args:
        folder: A folder, or one file.
        force: Also replace a memory that was edited after the export.
    """
    common.run("memory_import", show_fields, folder=folder.resolve(), force=force, repo=repo)
