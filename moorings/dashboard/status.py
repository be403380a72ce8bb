"""The index pages, and the stream of events that keeps their panels current."""

import time
from collections.abc import AsyncIterator
from typing import Any

import anyio
from sse_starlette import EventSourceResponse
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from moorings.dashboard.page_request import PageRequest
from moorings_core.errors import MooringsError

_PANELS = {"code": ("index_status", 0.5), "memories": ("memory_status", 10.0), "progress": ("index_status", 0.5)}
"""The tool behind each, and the least seconds between two looks."""
_REST_FACTOR = 20
"""An open page takes at most a twentieth of the time for each panel, however large the store."""
_PATHS_A_PAGE = 500


def index(visit: PageRequest) -> Response:
    """Counting the memories takes longer the more there are, so their panel comes with the first events."""
    return visit.page("index.html", 200, **look(visit, "code"))


def skipped(visit: PageRequest) -> Response:
    reply = visit.scoped("index_skipped", offset=visit.query.get("offset") or 0, limit=_PATHS_A_PAGE)
    return visit.page("index_skipped.html", reply=reply, size=_PATHS_A_PAGE)


def events(visit: PageRequest) -> Response:
    """The Index page's two panels, or the one that the address names."""
    return EventSourceResponse(_changes(visit))


async def _changes(visit: PageRequest) -> AsyncIterator[dict[str, str]]:
    asked = visit.query.get("panel", "")
    due = dict.fromkeys([asked] if asked in _PANELS else ["code", "memories"], 0.0)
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
    return visit.html(f"index_{panel}.html", **look(visit, panel))


def look(visit: PageRequest, panel: str) -> dict[str, Any]:
    """What a panel's template needs: a tool's report, or its failure."""
    try:
        return {"report": visit.scoped(_PANELS[panel][0])}
    except MooringsError as error:
        return {"failure": error}
