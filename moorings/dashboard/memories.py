"""The pages that list memories and show one."""

from starlette.responses import Response

from moorings.dashboard.link_picture import draw
from moorings.dashboard.page_request import BUDGET_TOKENS, PageRequest
from moorings_core.errors import MooringsError

_FILTERS = ("state", "type", "topic", "tags", "workspace", "path", "anchor_status", "since")
_PAGE = 25
_NEIGHBOURS = 50
"""As many as `memory_get` lists links."""


def listing(visit: PageRequest) -> Response:
    filters = {name: value for name in _FILTERS if (value := visit.query.get(name, "").strip())}
    common = {**filters, "limit": _PAGE, "budget_tokens": BUDGET_TOKENS}
    try:
        if query := visit.query.get("q", "").strip():
            reply = visit.scoped("memory_find", query=query, **common)
        else:
            reply = visit.scoped("memory_list", cursor=visit.query.get("cursor"), **common)
    except MooringsError as error:
        return visit.page("memories.html", 400, filters=filters, error=error)
    return visit.page("memories.html", filters=filters, reply=reply)


def detail(visit: PageRequest) -> Response:
    private = "private" in visit.query
    memory = visit.scoped("memory_get", id=visit.id, include_private=private)
    common = {"id": memory["id"], "budget_tokens": BUDGET_TOKENS}
    history = visit.scoped("memory_history", before=visit.query.get("before"), include_private=private, **common)
    related = visit.scoped("memory_related", limit=_NEIGHBOURS, **common)["results"] if "links" in memory else []
    neighbours = {each["id"]: each for each in related}
    picture = draw(memory, neighbours) if "links" in memory else None
    return visit.page("memory.html", memory=memory, history=history, neighbours=neighbours, picture=picture)
