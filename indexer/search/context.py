"""`context_search`: code and memories in one list, within a budget."""

from typing import Annotated, Any, Literal

from pydantic import Field

from indexer.arguments import Budget
from indexer.index import CodeIndex, no_project
from indexer.search.blend import Blend
from indexer.search.code import CodeHit, CodeRequest, search_code
from indexer.search.exact_reply import ExactRequest, exact_reply
from indexer.search.filters import SearchCoverage, coverage, relative_path
from indexer.search.snippets import Room
from moorings_core import limits
from moorings_core.repos.registry import Checkout
from moorings_core.repos.scope import Caller, Scope
from moorings_core.serving import budget
from moorings_core.serving.arguments import Arguments, Limit, SearchArguments
from moorings_core.serving.budget import Result
from moorings_core.serving.memory_source import CodeRange, MemorySource
from moorings_core.serving.tools import Reply
from moorings_core.text import tokens

_Count = Annotated[int, Field(ge=0, le=limits.RESULTS)]
_Names = Annotated[list[Annotated[str, Field(max_length=limits.NAME_CHARACTERS)]], Field(max_length=limits.RESULTS)]
_Globs = Annotated[list[Annotated[str, Field(max_length=300)]], Field(max_length=50)]


class _SourceLimits(Arguments):
    code: _Count | None = None
    memory: _Count | None = None


class ContextSearchArguments(SearchArguments):
    """The arguments of context_search."""

    match: Literal["auto", "literal", "regex"] = Field(
        "auto", description="literal and regex (RE2) give every matching line, as grep does, up to the budget."
    )
    limit: Limit = 10
    include_memories: bool = True
    include_commits: bool = Field(False, description="Also find commits, by their messages.")
    include_snippet: bool = True
    repo: str | None = Field(None, description='Name, id, remote URL or path; "*" for all. Default: the current one.')
    language: str | None = None
    under: str | None = Field(None, description="Only this folder.")
    path_glob: _Globs = Field([], description="Only paths that match, as in .gitignore.")
    not_glob: _Globs = Field([], description="No paths that match.")
    per_path: Limit | None = Field(None, description="Most hits from one file.")
    workspace: _Names = Field([], description="Of the memories.")
    memory_weight: float = Field(1.0, ge=0, le=10, description="Scales memories' scores.")
    per_source_limits: _SourceLimits | None = None
    budget_tokens: Budget = Field(4000, description="If given, weaker hits are shown in full too, as far as it goes.")
    explain: bool = Field(False, description="Show each signal's share.")

    @classmethod
    def _rearrange(cls, given: dict[str, Any]) -> dict[str, Any]:
        """The commas in `*.{js,ts}` do not make a list, and a pattern is taken exactly as it is given."""
        globs = {name: given.get(name) for name in ("path_glob", "not_glob")}
        whole = {
            name: [glob] for name, glob in globs.items() if isinstance(glob, str) and "{" in glob and '"' not in glob
        }
        if str(given.get("match")).strip().lower() in ("literal", "regex") and isinstance(given.get("query"), str):
            more = given.get("phrasings")
            is_one = isinstance(more, str) and more and not more.startswith('["')
            return given | whole | ({"phrasings": [more]} if is_one else {})
        return super()._rearrange(given | whole)


class ContextSearch:
    """Answers context_search."""

    def __init__(self, index: CodeIndex, source: MemorySource | None) -> None:
        self.blend_failures = 0
        self._index = index
        self._source = source

    def search(self, arguments: ContextSearchArguments, caller: Caller) -> Reply:
        index, caps = self._index, arguments.per_source_limits or _SourceLimits()
        scope, checkouts = index.scope(caller, arguments.repo)
        if arguments.match != "auto":
            return self._exact(arguments, caller, scope, checkouts)
        code_limit = min(arguments.limit, arguments.limit if caps.code is None else caps.code)
        memory_limit = min(arguments.limit, arguments.limit if caps.memory is None else caps.memory)
        remembering = arguments.include_memories and memory_limit > 0 and arguments.memory_weight > 0
        blend = Blend(self._source, caller, arguments.workspace)
        matching = (
            blend.start(scope, arguments.queries, memory_limit, explain=arguments.explain) if remembering else list
        )

        hits, warnings = self._code(arguments, checkouts, code_limit) if code_limit and checkouts else ([], [])
        warnings += [no_project(caller)] if code_limit and not checkouts else []
        repos = {} if scope.repo else {each.id: index.engine.registry.label(each.repo) for each in checkouts}
        code = [Result(_describe(hit, arguments, repos)) for hit in hits]

        memories = [
            Result(
                {"source": "memory", **each.fields, "score": round(each.score * arguments.memory_weight, 3)}, each.id
            )
            for each in matching()
        ]
        if caps.memory is None and arguments.memory_weight <= 1:  # by default, code keeps half of the list
            del memories[max((arguments.limit + 1) // 2, arguments.limit - len(code)) :]
        if remembering:
            lines = [CodeRange(h.entry.checkout, h.entry.path, h.snippet.start_line, h.snippet.end_line) for h in hits]
            blend.attach(code, lines)
        self.blend_failures += blend.failed

        commits = self._commits(arguments, checkouts, repos, warnings) if arguments.include_commits else []
        ordered = _merged(code, memories, arguments.limit - len(commits)) + commits
        ordered.sort(key=lambda result: -result.fields["score"])
        warnings = list(
            dict.fromkeys([*warnings, *blend.warnings, *index.engine.collection.differences(caller.choices)])
        )
        results, cut = blend.fit(ordered, arguments.budget_tokens - tokens([*warnings, budget.CUT]) - 12)
        return {"results": results, "warnings": [*warnings, budget.CUT] if cut else warnings, "truncated": cut or None}

    def _exact(
        self, arguments: ContextSearchArguments, caller: Caller, scope: Scope, checkouts: list[Checkout]
    ) -> Reply:
        index, caps = self._index, arguments.per_source_limits or _SourceLimits()
        given = [arguments.limit if "limit" in arguments.model_fields_set else None, caps.code]
        request = ExactRequest(
            patterns=[text for text in dict.fromkeys([arguments.query, *arguments.phrasings]) if text],
            regex=arguments.match == "regex",
            limit=min((limit for limit in given if limit is not None), default=None),
            per_path=arguments.per_path,
            budget_tokens=arguments.budget_tokens,
            snippets=arguments.include_snippet,
            repos={} if scope.repo else {each.id: index.engine.registry.label(each.repo) for each in checkouts},
        )
        warnings = index.settle(checkouts) if checkouts else [no_project(caller)]
        index.catch_up(checkouts)
        covered, blend = self._coverage(arguments, checkouts), Blend(self._source, caller, arguments.workspace)
        warnings += ['Commits are searched only with match="auto".'] * arguments.include_commits
        warnings += [*covered.warnings, *index.engine.collection.differences(caller.choices)]
        remembering = arguments.include_memories and caps.memory != 0 and arguments.memory_weight > 0
        reply = exact_reply(index, checkouts, covered, request, blend if remembering else None, warnings)
        self.blend_failures += blend.failed
        return reply

    def _code(
        self, arguments: ContextSearchArguments, checkouts: list[Checkout], limit: int
    ) -> tuple[list[CodeHit], list[str]]:
        warnings = self._index.settle(checkouts)
        covered = self._coverage(arguments, checkouts)
        if covered.warnings:
            return [], [*warnings, *covered.warnings]
        given = arguments.model_fields_set
        room = Room(arguments.budget_tokens, spend_all="budget_tokens" in given)
        request = CodeRequest(arguments.queries, limit, arguments.per_path, room)
        hits, more = search_code(self._index, checkouts, covered, request)
        return hits, warnings + more

    def _commits(
        self, arguments: ContextSearchArguments, checkouts: list[Checkout], repos: dict[str, str], warnings: list[str]
    ) -> list[Result]:
        """They take up to half of the list, since they were asked for, or all of it where code is limited to none."""
        found: dict[str, Reply] = {}
        for checkout in checkouts:
            warnings += self._index.settle_commits(checkout)
            label, under = (
                {"repo": repos[checkout.id]} if repos else {},
                checkout.prefix + relative_path(arguments.under or "", [checkout]),
            )
            matches = (each for query in arguments.queries for each in self._index.commits.search(checkout, query))
            for score, commit in sorted(matches, key=lambda each: each[0]):
                if not under or any(f"{path}/".startswith(under.rstrip("/") + "/") for path in commit.paths):
                    found[commit.commit] = commit.shown(checkout.prefix) | label | {"score": round(score, 3)}
        alone = arguments.per_source_limits and arguments.per_source_limits.code == 0
        best = sorted(found.values(), key=lambda each: -each["score"])[
            : arguments.limit if alone else (arguments.limit + 1) // 2
        ]
        return [Result(each, text_key="message") for each in best]

    def _coverage(self, arguments: ContextSearchArguments, checkouts: list[Checkout]) -> SearchCoverage:
        return coverage(
            checkouts,
            [self._index.catalog(checkout) for checkout in checkouts],
            language=arguments.language,
            under=arguments.under,
            path_glob=arguments.path_glob,
            not_glob=arguments.not_glob,
        )


def _merged(code: list[Result], memories: list[Result], limit: int) -> list[Result]:
    """The best of both. A memory that is attached to one of them is not repeated, and leaves its place to the next."""
    ordered = sorted([*code, *memories], key=lambda result: -result.fields["score"])
    while True:
        attached = {memory.id for result in ordered[:limit] for memory in result.attached}
        if not any(result.memory_id in attached for result in ordered[:limit]):
            return ordered[:limit]
        ordered = [result for result in ordered if result.memory_id not in attached]


def _describe(hit: CodeHit, arguments: ContextSearchArguments, repos: dict[str, str]) -> Reply:
    snippet, entry = hit.snippet, hit.entry
    result: Reply = {"source": "code", "path": entry.path}
    result |= {"start_line": snippet.start_line, "end_line": snippet.end_line}
    if repos:
        result["repo"] = repos[entry.checkout]
    if snippet.symbol:
        result["symbol"] = snippet.symbol
    result["score"] = round(hit.score, 3)
    if arguments.include_snippet:
        result |= {"signature": snippet.signature} if snippet.signature else {}
        result["snippet"] = "\n".join(snippet.lines)
        result |= {"clipped": True} if snippet.clipped else {}
    if hit.stale:
        result["stale"] = True
    if arguments.explain:
        result["explain"] = hit.shares()
    return result
