"""The review page: what waits for a decision."""

from contextlib import suppress

from starlette.responses import Response

from moorings.dashboard.page_request import BUDGET_TOKENS, PageRequest
from moorings_core.errors import MooringsError
from moorings_core.serving.tools import Reply

_SHOWN = 20


def review(visit: PageRequest) -> Response:
    """Pairs cost a search for each memory that is compared, so they are looked for only on their own tab."""
    tab = visit.query.get("tab")
    pairs = ["contradictions", "duplicates"] if tab == "pairs" else []
    reply = visit.scoped(
        "memory_review",
        section=["anchors", "candidates", *pairs],
        limit=_SHOWN + 1,
        cursor=visit.query.get("cursor"),
        budget_tokens=BUDGET_TOKENS,
    )
    if tab not in ("anchors", "candidates", "pairs"):
        tab = "candidates" if "candidates" in reply and "anchors" not in reply else "anchors"
    twins = _twins(visit, reply.get("candidates", [])) if tab == "candidates" else {}
    return visit.page("review.html", reply=reply, tab=tab, shown=_SHOWN, twins=twins)


def _twins(visit: PageRequest, candidates: list[Reply]) -> dict[str, Reply]:
    """By candidate, the memory that capture found it to resemble."""
    twins = {}
    for candidate in candidates:
        if twin := candidate["metadata"].get("duplicate_of"):
            with suppress(MooringsError):  # deleted since
                twins[candidate["id"]] = visit.scoped("memory_get", id=twin)
    return twins
