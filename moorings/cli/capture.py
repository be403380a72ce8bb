"""`capture run`, `capture status` and `capture notify`."""

import json as json_format
import sys
import time
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from moorings.cli.common import Flag, Json, Reply, Root, connect, err, out, plain, print_json, print_warnings
from moorings.owner.address import setting
from moorings.owner.client import running_owner
from moorings.owner.connection import Connection
from moorings_core.errors import MooringsError

_POLL_SECONDS = 0.3
_FAILING_SECONDS = 3.0
"""The job needs a moment to try again, so a failure from before the run is not taken for its own."""


def register(app: App) -> None:
    group = App(name="capture", help="Extract candidate memories from conversations with Claude Code and Codex.")
    for command in (run, status, notify):
        group.command(command)
    app.command(group)


def run(
    conversation: str | None = None,
    *,
    reset: Flag = False,
    wait: Annotated[bool, Parameter(show_default=False)] = True,
    repo: str | None = None,
    root: Root = None,
    json: Json = False,
) -> None:
    """Capture a conversation's new turns now, however few. Exits with 1 if some could not be captured.

    Args:
        conversation: Its id, or its transcript's path. Default: the project's latest.
        reset: Start again from its first turn. Nothing is stored twice.
        wait: Wait until the queue is empty.
        repo: The repo for its memories. Default: the one that it began in.
    """
    _require_own_store()
    named = {"session_id": conversation}
    if conversation and (conversation.endswith(".jsonl") or Path(conversation).name != conversation):
        named = {"transcript_path": str(Path(conversation).expanduser().absolute())}
    with connect(root) as owner:
        before = owner.call("capture_status")
        queued = owner.call("capture_notify", **named, repo=repo, force=True, reset=reset)
        if queued["status"] == "off":
            raise MooringsError(queued["warnings"][0])
        if not json:
            err.print(plain(f"Queued conversation {queued['session_id']}."))
        after = _settled(owner) if wait else owner.call("capture_status")
    if json:
        print_json(after)
    elif wait:
        new = {name: count - before["observations"][name] for name, count in after["observations"].items()}
        out.print(f"Windows read: {after['windows'] - before['windows']}. Observations: {_counts(new)}.")
        _print_review(after)
        print_warnings(after)
    failed = [each for each in after.get("failures", []) if each not in before.get("failures", [])]
    if wait and (failed or after["state"] == "failing"):
        sys.exit(1)


def status(*, root: Root = None, json: Json = False) -> None:
    """Show capture's queue, the tokens spent, forced runs, resets and failures."""
    _require_own_store()
    with connect(root, index=False) as owner:
        reply = owner.call("capture_status")
    if json:
        print_json(reply)
        return
    queue, tokens = reply["queue"], reply["tokens"]
    rows = {
        "state": reply["state"] + (", accepting without a review" if reply["auto_accept"] else ""),
        "model": reply["model"],
        "queue": "conversations: {conversations}, turns due: {turns}, not due yet: {turns_not_due}".format(**queue),
        "tokens": f"{_counts(tokens)}; requests: {reply['requests']:,}",
        "windows": f"{reply['windows']:,} read, {reply['failed_windows']:,} failed",
        "observations": _counts(reply["observations"]),
        "forced runs": f"{reply['forced_runs']:,}",
        "resets": f"{reply['resets']:,}",
    }
    for name, value in rows.items():
        out.print(plain(f"{name:<13}", "bold"), plain(value))
    for failure in reply.get("failures", []):
        turns = f", turns {failure['turns']}" if "turns" in failure else ""
        said = f"{failure['at'][:16]}, {failure['session_id']}{turns}: {failure['error']}"
        out.print(plain(f"{'failed':<13}", "bold"), plain(said, "yellow"))
    _print_review(reply)
    print_warnings(reply)


def notify(event: str) -> None:
    """Pass on an event from Codex's `notify` setting, if Moorings is running.

    Args:
        event: The JSON that Codex gives as the last argument.
    """
    _require_own_store()
    try:
        arguments = dict(json_format.loads(event))
    except (ValueError, TypeError):
        raise MooringsError("The event must be a JSON object.") from None
    if owner := running_owner():
        with owner:
            print_warnings(owner.call("capture_notify", **arguments))


def _require_own_store() -> None:
    if setting("MOORINGS_URL"):
        raise MooringsError("MOORINGS_URL names a team's services, which cannot read this machine's transcripts.")


def _settled(owner: Connection) -> Reply:
    patience = time.monotonic() + _FAILING_SECONDS
    while True:
        reply = owner.call("capture_status")
        if not reply["queue"]["conversations"] or (reply["state"] == "failing" and time.monotonic() > patience):
            return reply
        time.sleep(_POLL_SECONDS)


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "none"


def _print_review(reply: Reply) -> None:
    if waiting := reply["awaiting_review"]:
        out.print(f"Candidates to review: {waiting:,}. Run `moorings memory review candidates`.")
