"""The search page: what `context_search` gives an agent, and why."""

from starlette.responses import Response

from moorings.dashboard import status
from moorings.dashboard.marking import EXACT_MODES, Marker
from moorings.dashboard.operations import NO_CODE
from moorings.dashboard.page_request import PageRequest
from moorings.dashboard.reasons import reasons
from moorings_core.errors import MooringsError
from moorings_core.serving.tools import Reply

_FILTERS = ("language", "under", "path_glob", "not_glob")
_LIMITS = ("25", "50", "100")
_RESULTS, _EXACT_RESULTS = 10, 50
_TOKENS_A_RESULT = 800
"""Enough that the number of results ends the list, and not their size."""


def search(visit: PageRequest) -> Response:
    mode = asked if (asked := visit.query.get("match", "")) in EXACT_MODES and visit.operations.has_code else ""
    query = visit.query.get("q", "")
    if not (query := query if mode else query.strip()):  # a pattern's spaces count
        return visit.page(
            "search.html", mode=mode, **(status.look(visit, "progress") if visit.operations.has_code else {})
        )
    narrowed = any(visit.query.get(name) for name in (*_FILTERS, "limit"))
    try:
        reply = _results(visit, query, mode)
    except MooringsError as error:
        return visit.page("search.html", 400, mode=mode, narrowed=narrowed, error=error)
    marker = Marker(query, mode)
    return visit.page("search.html", mode=mode, narrowed=narrowed, reply=reply, marker=marker, reasons=reasons)


def _results(visit: PageRequest, query: str, mode: str) -> Reply:
    asked = visit.query.get("limit", "")
    limit = int(asked) if asked in _LIMITS else _EXACT_RESULTS if mode else _RESULTS
    common = {"query": query, "limit": limit, "budget_tokens": limit * _TOKENS_A_RESULT, "explain": True}
    if not visit.operations.has_code:
        reply = visit.scoped("memory_find", **common)
        return reply | {"warnings": [NO_CODE, *reply.get("warnings", [])]}
    filters = {name: visit.query.get(name) for name in _FILTERS}
    commits = not mode and bool(visit.query.get("commits"))
    return visit.scoped("context_search", match=mode or "auto", include_commits=commits, **common, **filters)
