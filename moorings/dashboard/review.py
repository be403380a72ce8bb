"""The review page: what waits for a decision."""

from contextlib import suppress

from starlette.responses import PlainTextResponse, Response

from moorings.dashboard.page_request import BUDGET_TOKENS, PageRequest
from moorings_core.errors import MooringsError
from moorings_core.serving.tools import Reply

_SHOWN = 20
_SECTIONS = {
    "anchors": ["anchors"],
    "candidates": ["candidates"],
    "pairs": ["contradictions", "duplicates"],
    "proposals": ["proposals", "accepted"],
    "quality": ["quality"],
}
"""Of `memory_review`, by tab."""
_QUICK = ("anchors", "candidates", "proposals")
"""The other tabs search or read many memories. Until one is opened, the page asks for its count afterwards."""


def review(visit: PageRequest) -> Response:
    tab = visit.query.get("tab", "")
    if "count" in visit.query and tab in _SECTIONS:
        return PlainTextResponse(_count(_listed(visit, _SECTIONS[tab]), tab))
    reply = _listed(visit, [*_QUICK, *_SECTIONS.get(tab, [])])
    if tab not in _SECTIONS:
        tab = next((name for name in _QUICK if name in reply), "anchors")
    counts = {name: _count(reply, name) for name in (*_QUICK, tab)}
    items = {name: [_whole(visit, each) for each in reply.get(name, [])[:_SHOWN]] for name in _SECTIONS[tab]}
    twins = _twins(visit, items.get("candidates", []))
    totals = {name: len(reply.get(name, [])) for name in items} | reply.get("totals", {})
    more = any(totals[name] > len(shown) for name, shown in items.items())
    return visit.page("review.html", reply=reply, tab=tab, counts=counts, items=items, twins=twins, more=more)


def _listed(visit: PageRequest, sections: list[str]) -> Reply:
    cursor = visit.query.get("cursor")
    return visit.scoped("memory_review", section=sections, limit=_SHOWN + 1, cursor=cursor, budget_tokens=BUDGET_TOKENS)


def _count(reply: Reply, tab: str) -> str:
    """How many wait on a tab. The search for weak memories stops once it has a page of them."""
    if tab == "quality":
        found = len(reply.get("quality", []))
        return f"{_SHOWN}+" if found > _SHOWN else str(found)
    return str(sum(reply.get("totals", {}).get(name, 0) for name in _SECTIONS[tab] if name != "accepted"))


def _whole(visit: PageRequest, item: Reply) -> Reply:
    """A memory, a pair or a proposal, with the whole of any text that the list clipped."""
    if "memories" in item:
        return item | {"memories": [_whole(visit, each) for each in item["memories"]]}
    if item.get("clipped"):
        with suppress(MooringsError):  # deleted since
            return item | {"information": visit.scoped("memory_get", id=item["id"])["information"]}
    return item


def _twins(visit: PageRequest, candidates: list[Reply]) -> dict[str, Reply]:
    """By candidate, the memory that capture found it to resemble."""
    twins = {}
    for candidate in candidates:
        if twin := candidate["metadata"].get("duplicate_of"):
            with suppress(MooringsError):  # deleted since
                twins[candidate["id"]] = visit.scoped("memory_get", id=twin)
    return twins
