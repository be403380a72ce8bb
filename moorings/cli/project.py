"""`scan` and `land`."""

from typing import Annotated

from cyclopts import App, Parameter

from moorings.cli.common import Flag, Json, Root, connect, err, out, plain, print_json, print_warnings


def register(app: App) -> None:
    app.command(scan)
    app.command(land)


def scan(*, root: Root = None, dry_run: Flag = False, json: Json = False) -> None:
    """Turn the project's instruction files and decision records into memories, by section.

    Args:
        dry_run: Show what would change, and change nothing.
    """
    with connect(root) as owner:
        reply = owner.call("project_scan", dry_run=dry_run)
    if json:
        print_json(reply)
        return
    for path in reply.get("files", []):
        out.print(plain(f"read     {path}", "dim"))
    for verb in ("kept", "skipped"):
        for each in reply.get(verb, []):
            place = ", ".join(filter(None, [each.get("path"), each.get("section")]))
            out.print(plain(f"{verb:<8} {place}: {each['reason']}", "yellow"))
    if "files" not in reply:
        err.print("No instruction file or decision record was found.")
    counts = "{created} created, {updated} updated, {unchanged} unchanged, {archived} archived".format(**reply)
    out.print(counts + (" (a dry run: nothing was changed)" if dry_run else ""))
    print_warnings(reply)


def land(
    summary: str,
    *,
    hints: Annotated[list[str] | None, Parameter(name="--next", negative="")] = None,
    workspace: str | None = None,
    session_id: str | None = None,
    root: Root = None,
    json: Json = False,
) -> None:
    """Store a checkpoint, and print a prompt that starts the next conversation.

    Args:
        summary: The goal, what is done, and what failed.
        hints: A next step. Give it once for each.
        workspace: Store it there, and take the open items from there.
        session_id: The conversation that it sums up.
    """
    with connect(root) as owner:
        reply = owner.call(
            "session_land", summary=summary, next_hints=hints, workspace=workspace, session_id=session_id
        )
    if json:
        print_json(reply)
    else:
        out.print(plain(reply["prompt"]))
        print_warnings(reply)
