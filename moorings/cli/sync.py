"""`share` and `sync`, and their part of `status`."""

from cyclopts import App

from memory_server.sync import OWNER_WITHOUT_SYNC, SYNC_IS_OFF
from moorings.cli.common import Flag, Json, Reply, Root, connect, out, plain, print_json, print_warnings
from moorings.owner.address import Address, setting
from moorings.owner.client import attach
from moorings.owner.connection import Connection
from moorings_core.errors import MooringsError

_OWN_STORE = "MOORINGS_URL names a team's services, so this machine has no store of its own to sync or share."


def register(app: App) -> None:
    app.command(share)
    app.command(sync)


def share(
    *, off: Flag = False, remote: str | None = None, dry_run: Flag = False, root: Root = None, json: Json = False
) -> None:
    """Share this repo's memories with the team through its git remote, now and from now on.

    Args:
        off: Stop sharing. What was sent stays on the remote, and what was received stays here.
        remote: The remote to use. Default: origin.
        dry_run: Only show what would be sent.
    """
    if setting("MOORINGS_URL"):
        raise MooringsError(_OWN_STORE)
    if off and (dry_run or remote):
        raise MooringsError("--off takes neither --dry-run nor --remote.")
    with connect(root, index=not (off or dry_run)) as owner:
        if off:
            reply = owner.call("share_stop")
            print_json(reply) if json else out.print("Sharing is off for this repo.")
            return
        reply = owner.call("share_preview", remote=remote)
        if not json:
            _print_preview(reply, "would go" if dry_run else "go")
        if not dry_run:
            reply |= owner.call("share_start", remote=remote)
    if json:
        print_json(reply)
    elif not dry_run:
        out.print(
            f"Sharing is on: {reply['sent']:,} sent, {reply['received']:,} received. `moorings share --off` ends it."
        )
        print_warnings(reply)
    if reply.get("state") == "failing":
        raise SystemExit(1)


def sync(*, json: Json = False) -> None:
    """Exchange memories now, and wait until that is done: for every shared repo, and with `MOORINGS_SYNC_URL`.

    This also happens by itself whenever Moorings runs.
    """
    if setting("MOORINGS_URL"):
        raise MooringsError(_OWN_STORE)
    if not setting("MOORINGS_SYNC_URL") and not Address().home.is_dir():
        raise MooringsError(SYNC_IS_OFF)
    with attach(index=False) as owner:
        reply = owner.call("sync_now")
    if json:
        print_json(reply)
    else:
        _print_synced(reply)
    if any(each["state"] == "failing" for each in reply.get("shared", [])):
        raise SystemExit(1)


def _print_preview(reply: Reply, verb: str) -> None:
    count, shown = reply["count"], reply["results"]
    out.print(plain(f"This repo's shared memories {verb} to {reply['ref']} on {reply['remote']} ({reply['url']})."))
    out.print(f"Whoever can read that repository can read them. There {'is' if count == 1 else 'are'} {count:,} here:")
    for memory in shown:
        out.print(plain(f"  {memory['id'][:8]}", "dim"), plain(memory["preview"]))
    if count > len(shown):
        out.print(plain(f"  and {count - len(shown):,} older ones", "dim"))
    staying = f" ({reply['staying']:,} of this repo's)" if reply["staying"] else ""
    out.print(f"Private text, personal scopes, transcripts, candidates and memories for every repo stay{staying}.")


def _print_synced(reply: Reply) -> None:
    for each in reply.get("shared", []):
        counts = f"{each['sent']:,} sent and {each['received']:,} received since the owner started"
        out.print(plain(f"{each['root']} with {each['remote']}: {each['state']}, {counts}."))
        print_warnings(each)
    if "sent" in reply:
        out.print(plain(f"The {reply['store']} is in step with MOORINGS_SYNC_URL. Memories: {reply['memories']:,}."))
        out.print(f"Changes since its owner started: {reply['sent']:,} sent, {reply['received']:,} received.")
    if "pull_types" in reply:
        out.print(plain(f"This machine receives only: {', '.join(reply['pull_types'])}."))
    print_warnings(reply)


def sharing_status(owner: Connection) -> Reply:
    """`{"sharing": state}` where the repo is shared, or its remote has memories to fetch. Otherwise nothing."""
    try:
        state = owner.call("share_status")
    except MooringsError:  # a team's services, or an owner that serves only the indexer
        return {}
    return {"sharing": state} if state["state"] != "off" or "available" in state else {}


def sync_status(owner: Connection) -> Reply:
    """`{"sync": state}` where this machine syncs or is meant to. Otherwise nothing."""
    wanted = bool(setting("MOORINGS_SYNC_URL")) and not setting("MOORINGS_URL")
    try:
        state = owner.call("sync_status")
    except MooringsError:  # an owner that serves only the indexer has no such tool
        state = {"state": "off"}
    if state["state"] != "off":
        return {"sync": state}
    return {"sync": state | {"warnings": [OWNER_WITHOUT_SYNC]}} if wanted else {}


def print_sync(reply: Reply) -> None:
    if state := reply.get("sync"):
        notes = [
            state["state"],
            f"last in step at {state['synced_at'][:19]}Z" if "synced_at" in state else "",
            f"memories to send: {state['pending']:,}" if state.get("pending") else "",
            f"receives only {', '.join(state['pull_types'])}" if "pull_types" in state else "",
        ]
        out.print(plain("sync " + "; ".join(filter(None, notes)), "dim" if state["state"] == "ok" else "yellow"))
        print_warnings(state)
    if state := reply.get("sharing"):
        if "available" in state:
            out.print(
                plain(f"{state['available']} has the team's memories. Run `moorings share` to fetch them.", "yellow")
            )
        else:
            at = f"; last in step at {state['synced_at'][:19]}Z" if "synced_at" in state else ""
            out.print(
                plain(
                    f"sharing through {state['remote']} {state['state']}{at}",
                    "yellow" if "warnings" in state else "dim",
                )
            )
        print_warnings(state)
