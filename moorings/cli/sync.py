"""`sync`, and its part of `status`."""

from cyclopts import App

from memory_server.sync import OWNER_WITHOUT_SYNC
from moorings.cli.common import Json, Reply, out, plain, print_json, print_warnings
from moorings.owner.address import Address, setting
from moorings.owner.client import attach
from moorings.owner.connection import Connection
from moorings_core.errors import MooringsError


def register(app: App) -> None:
    app.command(sync)


def sync(*, json: Json = False) -> None:
    """Exchange memories with the other machines now, and wait until that is done.

    With `MOORINGS_SYNC_URL` set, this also happens by itself whenever Moorings runs.
    """
    if setting("MOORINGS_URL"):
        raise MooringsError("MOORINGS_URL names a team's services, so this machine has no store of its own to sync.")
    if not setting("MOORINGS_SYNC_URL") and not Address().read():
        raise MooringsError("Sync is off. Set MOORINGS_SYNC_URL to a PostgreSQL database that your machines share.")
    with attach(index=False) as owner:
        reply = owner.call("sync_now")
    if json:
        print_json(reply)
        return
    out.print(plain(f"The {reply['store']} is in step with the log. Memories: {reply['memories']:,}."))
    out.print(f"Changes since its owner started: {reply['sent']:,} sent, {reply['received']:,} received.")
    if "pull_types" in reply:
        out.print(plain(f"This machine receives only: {', '.join(reply['pull_types'])}."))
    print_warnings(reply)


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
