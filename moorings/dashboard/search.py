"""The search page: what `context_search` gives an agent, and why."""

from starlette.responses import Response

from moorings.dashboard.operations import NO_CODE
from moorings.dashboard.page_request import PageRequest
from moorings_core.errors import MooringsError
from moorings_core.serving.tools import Reply

_FILTERS = ("language", "under", "path_glob", "not_glob")
_RESULTS = 10
_TOKENS_A_RESULT = 480
"""An agent's default budget of 400, and room for the explanation, which it does not ask for."""


def search(visit: PageRequest) -> Response:
    if not (query := visit.query.get("q", "").strip()):
        return visit.page("search.html")
    narrowed = any(visit.query.get(name) for name in (*_FILTERS, "limit"))
    try:
        return visit.page("search.html", narrowed=narrowed, reply=_results(visit, query))
    except MooringsError as error:
        return visit.page("search.html", 400, narrowed=narrowed, error=error)


def _results(visit: PageRequest, query: str) -> Reply:
    asked = visit.query.get("limit", "")
    limit = int(asked) if asked in ("25", "50") else _RESULTS
    common = {"query": query, "limit": limit, "budget_tokens": limit * _TOKENS_A_RESULT, "explain": True}
    if not visit.operations.has_code:
        reply = visit.scoped("memory_find", **common)
        return reply | {"warnings": [NO_CODE, *reply.get("warnings", [])]}
    return visit.scoped("context_search", **common, **{name: visit.query.get(name) for name in _FILTERS})
