"""Waiting for the index, with a progress bar."""

import time
from contextlib import ExitStack
from typing import TYPE_CHECKING

from moorings.cli.common import Reply, err
from moorings.owner.connection import Connection
from moorings_core.errors import MooringsError

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.4
"""A shorter wait shows nothing."""
_FIRST_PAUSE, _LAST_PAUSE = 0.02, 0.5
_UPLOAD_PAUSE = 0.05


def wait_for_index(connection: Connection, *, vectors: bool) -> Reply:
    """Return the status once the keywords, or the vectors too, are complete, or the model has failed."""
    started, pause, bar = time.monotonic(), _FIRST_PAUSE, None
    with ExitStack() as stack:
        while True:
            status = connection.call("index_status")
            checkout: Reply = next(iter(status.get("checkouts", [])), {})
            state = checkout.get("state", "ready")
            if state == "failed":
                raise MooringsError(checkout["error"])
            if state == "ready" or (state == "embedding" and (not vectors or "embedding_error" in status)):
                return status
            if bar is None and err.is_terminal and time.monotonic() - started > _QUIET_SECONDS:
                bar = stack.enter_context(_bar())
            if bar:
                label, key = ("Indexing files", "progress") if state == "indexing" else ("Embedding", "vectors")
                counts = checkout[key]
                bar.update(bar.task_ids[0], description=label, completed=counts["done"], total=counts["total"] or None)
            time.sleep(pause)
            pause = min(max(pause, (time.monotonic() - started) / 30), _LAST_PAUSE)


def wait_for_upload(connection: Connection) -> None:
    """Return once the team's indexer has the checkout as it is now, or at once if it is not uploaded."""
    started, bar = time.monotonic(), None
    with ExitStack() as stack:
        while (upload := connection.call("index_upload")).get("state") == "uploading":
            if bar is None and err.is_terminal and time.monotonic() - started > _QUIET_SECONDS:
                bar = stack.enter_context(_bar())
            if bar:
                bar.update(bar.task_ids[0], description="Uploading", completed=upload["done"], total=upload["total"])
            time.sleep(_UPLOAD_PAUSE)
    if "error" in upload:
        raise MooringsError(f"{upload['error']} The upload goes on by itself when it can.")


def _bar() -> "Progress":
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    bar = Progress(
        "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), console=err, transient=True
    )
    bar.add_task("")
    return bar
