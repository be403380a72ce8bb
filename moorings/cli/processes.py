"""`serve`, `mcp`, `stop` and `repair`."""

import os
import sys
from pathlib import Path
from typing import Literal

from cyclopts import App

from moorings.cli.common import Json, Root, out, plain, print_json, print_warnings
from moorings.owner.address import project_root
from moorings.owner.bridge import run_bridge
from moorings.owner.stopping import stop_owner


def register(app: App) -> None:
    for command in (serve, mcp, stop, repair):
        app.command(command)


def serve(*roots: Path, only: Literal["memory", "indexer"] | None = None) -> None:
    """Host the services in the foreground: memory on port 8000 and the indexer on 8001.

    Args:
        roots: Folders to index and watch. Default: the git repo around the working directory, if there is one.
        only: Run just this service.
    """
    from moorings.host.serve import serve as run
    from moorings_core.folders import is_project
    from moorings_core.settings import load_settings

    around = project_root(None)
    default = [around] if (around / ".git").exists() and is_project(around) else []
    run(load_settings(), [project_root(root) for root in roots] or default, only)
    sys.stderr.flush()
    os._exit(0)  # everything is closed, but a download or a model may still be busy in a thread


def mcp(*, root: Root = None) -> None:
    """Offer both services' tools to an editor, over standard input and output."""
    run_bridge(str(root) if root else None)


def stop() -> None:
    """End the process that owns the store. The next command starts another."""
    stopped = stop_owner()
    out.print(f"Stopped process {stopped.pid}." if stopped else "Nothing is running.")


def repair(*, json: Json = False) -> None:
    """Stop the owner, check the embedded store and rebuild what is damaged. Damaged files are kept aside."""
    from moorings.host.repair import repair_store
    from moorings_core.settings import load_settings

    reply = repair_store(load_settings())
    if json:
        print_json(reply)
        return
    for notice in reply["repaired"] or ["No damage was found to the memories."]:
        out.print(plain(notice))
    out.print(plain(f"The {reply['store']} holds {reply['memories']:,} memories."))
    print_warnings(reply)
