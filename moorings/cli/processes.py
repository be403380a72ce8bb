"""`serve`, `mcp` and `stop`."""

import os
import sys
from pathlib import Path
from typing import Literal

from cyclopts import App

from moorings.cli.common import Root, out
from moorings.owner.address import project_root
from moorings.owner.bridge import run_bridge
from moorings.owner.client import stop_owner


def register(app: App) -> None:
    for command in (serve, mcp, stop):
        app.command(command)


def serve(*roots: Path, only: Literal["memory", "indexer"] | None = None) -> None:
    """Host the services in the foreground: memory on port 8000 and the indexer on 8001.

    Args:
        roots: Folders to index and watch. Default: the git repo around the working directory, if there is one.
        only: Run just this service.
    """
    from moorings.host.serve import serve as run
    from moorings_core.repos.scope import is_project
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
