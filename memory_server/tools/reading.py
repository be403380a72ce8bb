"""Tools that find and show."""

from pydantic import Field

from memory_server.memories import Memories
from memory_server.recall.presenting import BUDGET_TOKENS
from memory_server.recall.search import Intent, MemorySearch, Mode
from memory_server.source import LocalMemorySource
from memory_server.tools.arguments import Budget, Name, Names, RepoArguments, SelectionArguments, Share
from moorings_core.serving.arguments import Arguments, Limit, SearchArguments
from moorings_core.serving.budget import fitting
from moorings_core.serving.memory_source import MemoryQuery
from moorings_core.serving.tools import Reply

_MOST_RECALLED = 10_000
"""More than any reply has room for."""


class _FindArguments(SelectionArguments, SearchArguments):
    limit: Limit = 10
    mode: Mode = "hybrid"
    intent: Intent = Field("focus", description="explore: varied, follows links.")
    min_score: Share | None = None
    include_private: bool = False
    budget_tokens: Budget = BUDGET_TOKENS
    explain: bool = False


class _MatchingArguments(RepoArguments, SearchArguments):
    limit: Limit
    min_score: Share
    workspace: Names = []
    explain: bool = False


class _RecalledArguments(Arguments):
    ids: list[Name] = Field(max_length=_MOST_RECALLED)


class _GetArguments(RepoArguments):
    id: Name
    include_private: bool = False


def memory_find(arguments: _FindArguments, memories: Memories) -> Reply:
    """Search the team's memories by meaning and keywords. A score above 0.5 is probably related."""
    scope = memories.scope(arguments.repo)
    search = MemorySearch(
        arguments.queries,
        arguments.selection(),
        arguments.limit,
        arguments.mode,
        arguments.intent,
        arguments.min_score,
        arguments.include_private,
    )
    matches, suggestion, warnings = memories.find(scope, search)
    results = memories.present.scored(scope, matches, explain=arguments.explain, private=search.include_private)
    kept = fitting(results, arguments.budget_tokens)
    memories.recalled([each["id"] for each in kept])
    if cut := len(results) - len(kept):
        warnings = [*warnings, f"{cut} more did not fit. Raise budget_tokens or narrow the search."]
    return {"results": kept, "suggestion": suggestion, "warnings": list(warnings), "truncated": bool(cut) or None}


def memory_matching(arguments: _MatchingArguments, memories: Memories) -> Reply:
    """The memories for a remote indexer's search. They count as recalled only once it says that it has shown them."""
    query = MemoryQuery(
        memories.scope(arguments.repo),
        arguments.queries,
        arguments.limit,
        arguments.min_score,
        arguments.explain,
        arguments.workspace,
    )
    found, warnings = LocalMemorySource(memories).find(memories.caller, query)()
    return {"results": [each.fields for each in found], "warnings": warnings}


def memory_recalled(arguments: _RecalledArguments, memories: Memories) -> Reply:
    """Count these memories as handed to an agent, and list those that were counted."""
    ids = [each.id for each in memories.visible(memories.scope("*"), arguments.ids)]
    memories.recalled(ids)
    return {"results": [{"id": each} for each in ids]}


def memory_get(arguments: _GetArguments, memories: Memories) -> Reply:
    """One memory in full, with its links, its record in use, and what has changed in its code."""
    memory = memories.get(arguments.id)
    scope = memories.writer.scope_of(memory.repo, memories.scope(arguments.repo))
    return memories.present.detailed(scope, memory, private=arguments.include_private)
