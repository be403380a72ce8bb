"""`sync`."""

from cyclopts import App

from moorings.cli.common import Json, out, plain, print_json
from moorings.owner.address import Address, setting
from moorings.owner.client import attach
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
