"""The file page: a file's code beside its memories, symbols, uses and history."""

from starlette.responses import RedirectResponse, Response

from moorings.dashboard.marking import Marker
from moorings.dashboard.page_request import BUDGET_TOKENS, PageRequest
from moorings_core import limits
from moorings_core.errors import MooringsError
from moorings_core.serving.tools import Reply

_QUERY_TYPES = {"uses": "references", "history": "history"}
"""By tab. Each is looked up only when it is opened, since git may take seconds."""


def file(visit: PageRequest) -> Response:
    found = _read(visit, "line", "symbol")
    visit.repo = visit.choice(found["checkout"])
    memories = _attempt(visit, "memory_list", path=found["path"])
    tab = asked if (asked := visit.query.get("show", "")) in _QUERY_TYPES else "symbols"
    graph = None
    if tab in _QUERY_TYPES:
        path, symbol = found["path"], found.get("symbol")
        subject = {"symbol": symbol["symbol"], "path": path} if symbol else {"symbol": path}
        graph = _attempt(visit, "symbol_graph", query_type=_QUERY_TYPES[tab], **subject)
    return visit.page("file.html", file=found, memories=memories, tab=tab, graph=graph, marker=Marker())


def lines(visit: PageRequest) -> Response:
    """A search's snippet with more lines, which a script puts in the shorter one's place."""
    found = _read(visit, "start_line", "end_line")
    marker = Marker(visit.query.get("q", ""), visit.query.get("match", ""))
    return visit.page("snippet.html", result=found, repo=visit.repo.value, marker=marker)


def remember(visit: PageRequest) -> Response:
    """Start a memory on a hit's symbol. A hit's own lines may begin outside it, at the comment above."""
    found = _read(visit, "line", "symbol", "start_line", "end_line")
    place = found.get("symbol", found)
    at = f"{found['path']}:{place['start_line']}-{place['end_line']}"
    return RedirectResponse(visit.url("/memories/new", at=at), 303)


def _read(visit: PageRequest, *names: str) -> Reply:
    if not (path := visit.query.get("path")):
        raise MooringsError("This address names no file. Search for one, and follow its path.")
    return visit.scoped("code_file", path=path, **{name: visit.query.get(name) or None for name in names})


def _attempt(visit: PageRequest, tool: str, **arguments: object) -> Reply:
    """The code is still worth showing when what belongs beside it cannot be had."""
    try:
        return visit.scoped(tool, limit=limits.RESULTS, budget_tokens=BUDGET_TOKENS, **arguments)
    except MooringsError as error:
        return {"results": [], "warnings": [str(error)], "failed": True}
