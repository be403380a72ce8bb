"""The pages that list memories and show one."""

import re
import secrets
from contextlib import suppress

from starlette.responses import Response

from moorings.dashboard.actions import split_tags
from moorings.dashboard.link_picture import draw
from moorings.dashboard.page_request import BUDGET_TOKENS, PageRequest, own_page
from moorings_core.errors import MooringsError
from moorings_core.serving.tools import Reply

_FILTERS = ("q", "state", "type", "topic", "tags", "author", "workspace", "path", "anchor_status", "since")
_PAGE = 25
_NEIGHBOURS = 50
"""As many as `memory_get` lists links."""
_PICKED_FROM = 8
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f-]{27})?")


def listing(visit: PageRequest) -> Response:
    filters = {name: value for name in _FILTERS if (value := visit.query.get(name, "").strip())}
    arguments: Reply = {name: value for name, value in filters.items() if name not in ("q", "author")} | {
        "query": filters.get("q"),
        "tags": split_tags(filters.get("tags", "")),
        "filter": {"author": {"eq": filters["author"]}} if "author" in filters else None,
    }

    def page(cursor: str | None) -> Reply:
        return visit.scoped(
            "memory_list", cursor=cursor, count=True, limit=_PAGE, budget_tokens=BUDGET_TOKENS, **arguments
        )

    try:
        reply = page(visit.query.get("cursor"))
        if not reply.get("results") and "previous_cursor" in reply:  # an action has emptied the last page
            reply = page(reply["previous_cursor"])
    except MooringsError as error:
        return visit.page("memories.html", 400, filters=filters, error=error)
    return visit.page("memories.html", filters=filters, reply=reply, page_size=_PAGE)


def detail(visit: PageRequest) -> Response:
    private = "private" in visit.query
    memory = visit.scoped("memory_get", id=visit.id, include_private=private)
    common = {"id": memory["id"], "budget_tokens": BUDGET_TOKENS}
    history = visit.scoped("memory_history", before=visit.query.get("before"), include_private=private, **common)
    related = visit.scoped("memory_related", limit=_NEIGHBOURS, **common)["results"] if "links" in memory else []
    neighbours = {each["id"]: each for each in related}
    return visit.page(
        "memory.html",
        memory=memory,
        history=history,
        neighbours=neighbours,
        picture=draw(memory, neighbours) if "links" in memory else None,
        linkable=_linkable(visit, memory) if "find" in visit.query else None,
        came_from=own_page(visit.query["back"]) if "back" in visit.query else None,
        report_id=secrets.token_hex(8),
    )


def _linkable(visit: PageRequest, memory: Reply) -> list[Reply]:
    """What the picker offers: the memory with this id, the best for these words, or else the latest."""
    words, found = visit.query["find"].strip(), []
    if _ID.fullmatch(words):
        with suppress(MooringsError):  # then it is a word like any other
            found = [visit.scoped("memory_get", id=words)]
    found = found or visit.scoped("memory_list", query=words, limit=_PICKED_FROM + 1).get("results", [])
    return [each for each in found if each["id"] != memory["id"]][:_PICKED_FROM]
