"""Tools that find, list and show."""

from pydantic import Field

from memory_server.recall.listing import Ordering, cursor_at
from memory_server.recall.presenting import BUDGET_TOKENS, fitting
from memory_server.recall.search import Intent, Match, Mode, Search
from memory_server.tools.arguments import Budget, Name, RepoArguments, SelectionArguments, Share, Tools
from moorings_core.repos.scope import Caller
from moorings_core.serving.arguments import Limit, SearchArguments
from moorings_core.serving.tools import Reply


class FindArguments(SelectionArguments, SearchArguments):
    limit: Limit = 10
    mode: Mode = "hybrid"
    intent: Intent = Field("focus", description="explore: varied, follows links.")
    min_score: Share | None = None
    include_private: bool = False
    budget_tokens: Budget = BUDGET_TOKENS
    explain: bool = False


class GetArguments(RepoArguments):
    id: Name
    include_private: bool = False


class ListArguments(SelectionArguments):
    limit: Limit = 20
    cursor: Name | None = Field(None, description="The next_cursor of the page before.")
    order: Ordering = Field("recent", description="recent: last written first. timeline: earliest event first.")
    compact: bool = Field(False, description="One-line previews.")
    include_private: bool = False
    budget_tokens: Budget = BUDGET_TOKENS


class ReadingTools(Tools):
    def memory_find(self, arguments: FindArguments, caller: Caller) -> Reply:
        """Search the team's memories by meaning and keywords. A score above 0.5 is probably related."""
        scope = self.memories.scope(caller, arguments.repo)
        search = Search(
            arguments.queries,
            arguments.selection(),
            arguments.limit,
            arguments.mode,
            arguments.intent,
            arguments.min_score,
            arguments.include_private,
        )
        matches, suggestion, warnings = self.memories.find(scope, search)
        shown = self.memories.present.listed(scope, [each.memory for each in matches], private=search.include_private)
        results = [
            {"score": round(match.score, 3)} | memory | ({"explain": _explained(match)} if arguments.explain else {})
            for match, memory in zip(matches, shown, strict=True)
        ]
        kept = fitting(results, arguments.budget_tokens)
        self.memories.recalled([each["id"] for each in kept])
        if cut := len(results) - len(kept):
            warnings = [*warnings, f"{cut} more did not fit. Raise budget_tokens or narrow the search."]
        return {"results": kept, "suggestion": suggestion, "warnings": list(warnings), "truncated": bool(cut) or None}

    def memory_get(self, arguments: GetArguments, caller: Caller) -> Reply:
        """One memory in full, with its links, its record in use, and what has changed in its code."""
        memory = self.memories.get(arguments.id)
        scope = self.memories.writer.scope_of(memory.repo, self.memories.scope(caller, arguments.repo))
        return self.memories.present.detailed(scope, memory, private=arguments.include_private)

    def memory_list(self, arguments: ListArguments, caller: Caller) -> Reply:
        """List memories without a query: recent activity, a timeline, or whatever matches the filters."""
        scope, present = self.memories.scope(caller, arguments.repo), self.memories.present
        memories, cursor = self.memories.page(
            scope, arguments.selection(), arguments.limit, arguments.cursor, arguments.order
        )
        if arguments.compact:
            shown = present.previews(memories)
        else:
            shown = present.listed(scope, memories, private=arguments.include_private)
        kept = fitting(shown, arguments.budget_tokens)
        if len(kept) == len(shown):
            return {"results": kept, "next_cursor": cursor}
        return {
            "results": kept,
            "next_cursor": cursor_at(memories[len(kept)], arguments.order),
            "truncated": True,
            "warnings": ["The page was cut to fit budget_tokens. Pass next_cursor as 'cursor' to continue."],
        }


def _explained(match: Match) -> Reply:
    return {
        "evidence": {name: round(value, 3) for name, value in match.evidence.items()},
        "factors": {name: round(value, 3) for name, value in match.factors.items()},
    }
