"""The index page, and the stream of events that keeps it current."""

import time
from collections.abc import AsyncIterator

import anyio
from sse_starlette import EventSourceResponse
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from moorings.dashboard.page_request import PageRequest
from moorings_core.errors import MooringsError

_PANELS = {"code": ("index_status", 0.5), "memories": ("memory_status", 10.0)}
"""The tool behind each, and the least seconds between two looks."""
_REST_FACTOR = 20
"""An open page takes at most a twentieth of the time for each panel, however large the store."""


def index(visit: PageRequest) -> Response:
    """Counting the memories takes longer the more there are, so their panel comes with the first events."""
    return visit.page("index.html", 200, **_look(visit, "code"))


def events(visit: PageRequest) -> Response:
    return EventSourceResponse(_changes(visit))


async def _changes(visit: PageRequest) -> AsyncIterator[dict[str, str]]:
    due = dict.fromkeys(_PANELS, 0.0)
    sent: dict[str, str] = {}
    while True:
        panel = min(due, key=due.__getitem__)
        await anyio.sleep(max(due[panel] - time.monotonic(), 0))
        started = time.monotonic()
        html = await run_in_threadpool(_panel, visit, panel)
        due[panel] = time.monotonic() + max(_PANELS[panel][1], _REST_FACTOR * (time.monotonic() - started))
        if html != sent.get(panel):
            sent[panel] = html
            yield {"event": panel, "data": html}


def _panel(visit: PageRequest, panel: str) -> str:
    return visit.html(f"index_{panel}.html", **_look(visit, panel))


def _look(visit: PageRequest, panel: str) -> dict[str, object]:
    try:
        return {"report": visit.scoped(_PANELS[panel][0])}
    except MooringsError as error:
        return {"failure": error}
