"""The tool memory_list."""

from dataclasses import replace
from datetime import datetime
from typing import Literal

from pydantic import Field

from memory_server.memories import Memories
from memory_server.model.memory import TRANSCRIPT, Memory
from memory_server.recall.conversations import SUMMARY_TYPES, conversations, summaries
from memory_server.recall.presenting import BUDGET_TOKENS
from memory_server.recall.search import MemorySearch
from memory_server.recall.selection import Selection
from memory_server.storage.listing import BAD_CURSOR, Rank, cursor_at, page_before, ranked_page
from memory_server.tools.arguments import Budget, Label, Name, SelectionArguments
from moorings_core import limits
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Scope
from moorings_core.serving.arguments import Limit, QueryText
from moorings_core.serving.budget import fitting
from moorings_core.serving.tools import Reply
from moorings_core.store.filters import AnyOf

_MEASURED_ORDERS = {"strongest": ("strength", -1), "weakest": ("strength", 1), "most_recalled": ("recalls", -1)}
"""The measure that each goes by, and -1 where the highest comes first."""
_Rows = tuple[list[Reply], list[str]]
"""A page's results, and the cursor at each of them and at the next, if there is one."""


class _ListArguments(SelectionArguments):
    key: Label | None = Field(None, description="Stored under this key.")
    query: QueryText | None = Field(None, description="Page through its best matches. None counts as recalled.")
    count: bool = Field(False, description="Add total, offset and previous_cursor. For a query, recent or timeline.")
    limit: Limit = 20
    cursor: Name | None = Field(None, description="The next_cursor of the page before.")
    order: Literal["recent", "timeline", "strongest", "weakest", "most_recalled"] = Field(
        "recent", description="recent: last written first. timeline: earliest event first."
    )
    group_by: Literal["session"] | None = Field(None, description="List conversations, with their summaries.")
    compact: bool = Field(False, description="One-line previews.")
    include_private: bool = False
    budget_tokens: Budget = BUDGET_TOKENS

    def selection(self) -> Selection:
        return replace(super().selection(), key=self.key and self.key.strip())


def memory_list(arguments: _ListArguments, memories: Memories) -> Reply:
    """List memories a page at a time: recent activity, a timeline, conversations, or whatever matches the filters."""
    scope = memories.scope(arguments.repo)
    if arguments.query and (arguments.group_by or arguments.order != "recent"):
        raise MooringsError("memory_list: a query lists the best first. Leave out 'order' and 'group_by'.")
    if arguments.query:
        (shown, cursors), about = _matches(arguments, memories, scope, arguments.query)
    else:
        about = _position(arguments, memories, scope) if arguments.count else {}
        shown, cursors = (_conversations if arguments.group_by else _memories)(arguments, memories, scope)
    kept = fitting(shown, arguments.budget_tokens)
    reply = {"results": kept, "next_cursor": cursors[len(kept)] if len(cursors) > len(kept) else None} | about
    if len(kept) == len(shown):
        return reply
    advice = "The page was cut to fit budget_tokens. Pass next_cursor as 'cursor' to continue."
    return reply | {"truncated": True, "warnings": [*about.get("warnings", ()), advice]}


def _position(arguments: _ListArguments, memories: Memories, scope: Scope) -> Reply:
    """Where the page lies in the whole list."""
    order, repository = arguments.order, memories.repository
    if arguments.group_by or (order != "recent" and order != "timeline"):
        raise MooringsError("memory_list: 'count' goes with a query, or with memories in the order recent or timeline.")
    where, cursor = memories.where(scope, arguments.selection(), order), arguments.cursor
    offset, previous = page_before(repository, where, arguments.limit, cursor, order) if cursor else (0, None)
    return {"total": repository.count(where), "offset": offset, "previous_cursor": previous}


def _matches(arguments: _ListArguments, memories: Memories, scope: Scope, query: str) -> tuple[_Rows, Reply]:
    """Every page runs the same search, so a cursor is a place in its results."""
    cursor, limit = arguments.cursor or "0", arguments.limit
    if not cursor.isdecimal():
        raise MooringsError(BAD_CURSOR)
    search = MemorySearch([query], arguments.selection(), limits.RESULTS, include_private=arguments.include_private)
    matches, suggestion, warnings = memories.find(scope, search)
    if len(matches) == limits.RESULTS:
        warnings = [
            *warnings,
            f"Only the best {limits.RESULTS} matches are listed. Add words or filters to see others.",
        ]
    start = min(int(cursor), len(matches))
    about: Reply = {"suggestion": suggestion, "warnings": list(warnings)}
    if arguments.count:
        previous = str(max(start - limit, 0)) if start else None
        about |= {"total": len(matches), "offset": start, "previous_cursor": previous}
    shown = _shown(arguments, memories, scope, [each.memory for each in matches[start : start + limit]])
    return (shown, list(map(str, range(start, len(matches))))), about


def _memories(arguments: _ListArguments, memories: Memories, scope: Scope) -> _Rows:
    order, selection = arguments.order, arguments.selection()
    if order == "recent" or order == "timeline":
        page, following = memories.page(scope, selection, arguments.limit, arguments.cursor, order)
        cursors = [cursor_at(each, order) for each in page] + ([following] if following else [])
        return _shown(arguments, memories, scope, page), cursors
    name, sign = _MEASURED_ORDERS[order]

    def measure(memory: Memory) -> float:
        value: float = getattr(memories.measurer.of(memory), name)
        return value

    def rank(memory: Memory) -> Rank:
        return sign * measure(memory), sign * datetime.fromisoformat(memory.updated_at).timestamp(), memory.id

    every = memories.repository.scan(memories.where(scope, selection))
    page, cursors = ranked_page(((rank(each), each) for each in every), arguments.limit, arguments.cursor)
    shown = _shown(arguments, memories, scope, page)
    return [row | {name: measure(each)} for row, each in zip(shown, page, strict=True)], cursors


def _conversations(arguments: _ListArguments, memories: Memories, scope: Scope) -> _Rows:
    order, selection, repository = arguments.order, arguments.selection(), memories.repository
    if order != "recent" and order != "timeline":
        raise MooringsError("memory_list: conversations come in the order recent or timeline.")
    where = memories.where(scope, selection, order)
    if not selection.types:
        where = AnyOf(where, memories.where(scope, replace(selection, types=[TRANSCRIPT]), order))
    every = ((each.rank(order), each) for each in conversations(repository, where))
    page, cursors = ranked_page(every, arguments.limit, arguments.cursor)
    summarising = Selection(types=SUMMARY_TYPES, workspaces=selection.workspaces, lifecycle=selection.lifecycle)
    theirs = summaries(repository, memories.where(scope, summarising), page)
    shown = {each["id"]: each for each in _shown(arguments, memories, scope, list(filter(None, theirs)))}
    first = {each["id"]: each for each in memories.present.previews(repository.get([each.first_id for each in page]))}
    rows = []
    for each, summary in zip(page, theirs, strict=True):
        about = shown[summary.id] if summary else {}
        rows.append(
            {
                "session_id": each.session_id,
                "repo": memories.engine.registry.label(each.repo),
                "started_at": each.started_at,
                "ended_at": each.ended_at,
                "messages": each.messages,
                "memories": each.memories,
                "opening": first.get(each.first_id, {}).get("preview"),
                "summary": about.get("information") or about.get("preview"),
                "summary_id": about.get("id"),
                "clipped": about.get("clipped"),
            }
        )
    return rows, cursors


def _shown(arguments: _ListArguments, memories: Memories, scope: Scope, page: list[Memory]) -> list[Reply]:
    if arguments.compact:
        return memories.present.previews(page)
    return memories.present.listed(scope, page, private=arguments.include_private)
