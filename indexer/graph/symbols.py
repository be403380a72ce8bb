"""`symbol_graph`: a lookup in each checkout, with anchored memories, within a budget."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic import Field

from indexer.arguments import Budget, CheckoutArguments
from indexer.graph.impact import DEPTH, Reached
from indexer.graph.lookup import CALLED_NAMES, Lookup, SymbolQuery
from indexer.graph.resolving import Certainty
from indexer.graph.tree import OutlinedFile, OutlineReader, is_under
from indexer.graph.uses import READ_FILES, GraphHit
from indexer.history.commits import NO_GIT
from indexer.history.symbols import history_of
from indexer.index import CodeIndex, no_project
from indexer.search.blend import Blend
from indexer.search.filters import relative_path
from moorings_core.commits import Commit
from moorings_core.languages import LANGUAGES
from moorings_core.outline import Symbol
from moorings_core.repos.registry import Checkout
from moorings_core.repos.scope import Caller
from moorings_core.serving import budget
from moorings_core.serving.arguments import Limit
from moorings_core.serving.budget import Result
from moorings_core.serving.memory_source import CodeRange, MemorySource
from moorings_core.serving.tools import Reply
from moorings_core.text import tokens

QueryType = Literal["definition", "callers", "callees", "importers", "references", "tests", "impact", "history"]

_SHOWN_LINES, _SHOWN_BODIES = 60, 3
"""Of more definitions than that, only the signatures are shown."""
_NAMED_DEFINITIONS, _NAMED_UNRESOLVED, _NAMED_LINES, _LINE_CHARACTERS = 5, 30, 20, 200
_PARTIAL = (
    f"A lookup reads the nearest {READ_FILES} files and follows {CALLED_NAMES} names, and there are more. "
    "Qualify the symbol, or give `path` or `under`."
)

_BY_NAME = "Types are not inferred: results that match by `name` may be another class's."
_UNFINISHED = f"Users are followed {DEPTH} steps deep, the nearest first, and there are more than were followed."
_NO_TEST = f"No test reaches it by name within {DEPTH} steps. Any that are listed only share its words."
_WHOLE_FILE = "The repository is not on this machine, so these are the commits of the whole file."
_SHOWN_TESTS, _SHOWN_COMPANIONS = 10, 5
_Hit = tuple[Checkout, Lookup, GraphHit]


class GraphArguments(CheckoutArguments):
    """The arguments of symbol_graph."""

    symbol: str = Field(min_length=1, max_length=400, description="name, Owner.name or, for most types, a file.")
    query_type: QueryType = "definition"
    path: str | None = Field(None, max_length=1000, description="Where it is defined, if ambiguous.")
    under: str | None = Field(None, max_length=1000, description="Only results in this folder.")
    limit: Limit = 20
    budget_tokens: Budget = 4000


@dataclass
class _Answer:
    """One checkout's part of a reply."""

    checkout: Checkout
    lookup: Lookup
    hits: list[GraphHit] = field(default_factory=list)
    tests: list[GraphHit] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def files(self) -> list[OutlinedFile]:
        """Those that were asked about."""
        return list(dict.fromkeys([each.file for each in self.lookup.definitions] or self.lookup.modules()))


class SymbolGraph:
    """Answers symbol_graph."""

    def __init__(self, index: CodeIndex, source: MemorySource | None) -> None:
        self._index = index
        self._source = source

    def answer(self, arguments: GraphArguments, caller: Caller) -> Reply:
        scope, checkouts = self._index.scope(caller, arguments.repo)
        if not checkouts:
            return {"results": [], "warnings": [no_project(caller)]}
        kind, warnings = arguments.query_type, self._index.settle(checkouts)
        answers = [self._look(checkout, arguments) for checkout in checkouts]
        found = [(each.checkout, each.lookup, hit) for each in answers for hit in each.hits]
        defined = [(each.checkout, each.lookup, GraphHit(*one)) for each in answers for one in each.lookup.definitions]
        meanings = len({(c.id, each.file.path, each.symbol and each.symbol.qualified) for c, _, each in defined})
        sections = {
            "definitions": [] if kind == "definition" else defined[:_NAMED_DEFINITIONS],
            "results": found[: arguments.limit],
            "tests": [(each.checkout, each.lookup, hit) for each in answers for hit in each.tests][:_SHOWN_TESTS],
        }
        bodies = kind == "definition" and len(found) <= _SHOWN_BODIES
        shown = {name: [(hit[0], _describe(hit, kind, body=bodies)) for hit in hits] for name, hits in sections.items()}
        shown["changed_with"] = (
            [each for answer in answers for each in self._companions(answer)] if kind == "impact" else []
        )
        blend = Blend(self._source, caller)
        results = self._finished(shown, blend, labelled=not scope.repo)
        total = len(found)
        if kind == "history":
            commits = [each for answer in answers for each in self._history(answer, arguments.limit + 1)]
            if len(defined) > 1:
                commits.sort(key=lambda each: datetime.fromisoformat(each["date"]), reverse=True)
            results["results"], total = (
                [Result(each, text_key="message") for each in commits[: arguments.limit]],
                len(commits),
            )
        is_file = (
            kind not in ("definition", "callers", "callees") and not meanings and any(each.files for each in answers)
        )
        warnings += _cautions(arguments, meanings, total, is_file=is_file)
        warnings += [*(each for answer in answers for each in answer.warnings), *blend.warnings]
        warnings += [_PARTIAL] * any(each.lookup.partial or each.lookup.uses.partial for each in answers)
        reply: Reply = {"total": total, "ambiguous": meanings > 1 or None, "warnings": list(dict.fromkeys(warnings))}
        room, cut = arguments.budget_tokens - tokens([reply, budget.CUT]) - 32, False
        for name, share in (("definitions", 3), ("changed_with", 6), ("tests", 3), ("results", 1)):
            reply[name], more = blend.fit(results[name], room // share)
            room, cut = room - tokens(reply[name]), cut or more
        unresolved = list(dict.fromkeys(name for each in answers for name in each.lookup.unresolved))
        reply["unresolved"] = [
            name for at, name in enumerate(unresolved[:_NAMED_UNRESOLVED]) if tokens(unresolved[: at + 1]) < room
        ]
        reply["warnings"] += [budget.CUT] * cut
        truncated = cut or total > arguments.limit or _PARTIAL in warnings
        return {"results": reply["results"], **reply, "truncated": truncated or None}

    def _finished(
        self, shown: dict[str, list[tuple[Checkout, Reply]]], blend: Blend, *, labelled: bool
    ) -> dict[str, list[Result]]:
        """With their memories, their repo, and a mark on what is out of date."""
        results = {name: [Result(fields) for _, fields in hits] for name, hits in shown.items()}
        every, ranges = [each for hits in shown.values() for each in hits], []
        for checkout, fields in every:
            ranges.append(
                CodeRange(checkout.id, fields["path"], fields.get("start_line", 1), fields.get("end_line", 1 << 30))
            )
            if labelled:
                fields["repo"] = self._index.engine.registry.label(checkout.repo)
            if (live := self._index.live(checkout)) and live.outdated([fields["path"]]):
                fields["stale"] = True
        blend.attach([each for hits in results.values() for each in hits], ranges)
        return results

    def _companions(self, answer: _Answer) -> list[tuple[Checkout, Reply]]:
        checkout, known = answer.checkout, answer.lookup.tree.catalog.by_path
        answer.warnings += self._index.settle_commits(checkout) if answer.files else []
        found = [each for file in answer.files[:1] for each in self._index.commits.companions(checkout, file.path)]
        return [(checkout, each._asdict()) for each in found if each.path in known][:_SHOWN_COMPANIONS]

    def _history(self, answer: _Answer, limit: int) -> list[Reply]:
        """From git where it is here. Else the commits of the whole file, as they were indexed."""
        checkout, commits = answer.checkout, dict[str, Commit]()
        subjects: list[tuple[OutlinedFile, Symbol | None]] = [
            (each.file, each.symbol) for each in answer.lookup.definitions
        ]
        for file, symbol in subjects[:_NAMED_DEFINITIONS] or [(file, None) for file in answer.files[:1]]:
            if not self._index.has_git(checkout):
                answer.warnings += [_WHOLE_FILE, *self._index.commits.gaps(checkout)]
                commits |= {each.commit: each for each in self._index.commits.touching(checkout, file.path)[:limit]}
            elif found := history_of(checkout, file.path, symbol if symbol and symbol.fingerprint else None, limit):
                answer.warnings += found.warnings
                commits |= {each.commit: each for each in found.commits}
            else:
                answer.warnings.append(NO_GIT)
        return [commit.shown(checkout.prefix) for commit in commits.values()]

    def _look(self, checkout: Checkout, arguments: GraphArguments) -> _Answer:
        """Files that have changed under the answer are indexed again, and it is worked out once more."""
        index, catalog = self._index, self._index.catalog(checkout)
        symbol, path = arguments.symbol.strip(), arguments.path or ""
        file, _, name = symbol.partition(":")
        if name.strip(":") and ("/" in file or file in catalog.by_path):  # as an anchor is written
            symbol, path = name.strip(":"), file
        if symbol.startswith(checkout.root):
            symbol = relative_path(symbol, [checkout])
        wanted = SymbolQuery(symbol, relative_path(path, [checkout]), relative_path(arguments.under or "", [checkout]))

        def look() -> _Answer:
            lookup = Lookup(OutlineReader(index.engine.collection.code, catalog, index.texts), wanted)
            return _answered(_Answer(checkout, lookup), arguments, wanted.under)

        index.catch_up([checkout])
        answer = look()
        paths = {hit.file.path for hit in answer.hits[: arguments.limit]} | {
            one.file.path for one in answer.lookup.definitions
        }
        if (live := index.live(checkout)) and (outdated := live.outdated(paths)):
            index.refresh(checkout, outdated)
            return look()
        return answer


def _answered(answer: _Answer, arguments: GraphArguments, under: str) -> _Answer:
    lookup, kind = answer.lookup, arguments.query_type
    if kind in ("tests", "impact") and (subjects := lookup.subjects()):
        reached = Reached(lookup.tree, lookup.uses, subjects).walk(arguments.limit if kind == "tests" else None)
        is_reached = bool(reached.tests())
        reached.add_similar_tests()
        tests, users = (
            [each for each in hits if is_under(each.file.path, under)] for hits in (reached.tests(), reached.users)
        )
        if not lookup.definitions:  # a file's own symbols are not its users
            users = [each for each in users if each.file not in answer.files]
        users.sort(key=lambda each: (each.match == Certainty.NAME, each.depth))
        answer.hits, answer.tests = (tests, []) if kind == "tests" else (users, tests)
        answer.warnings += [_UNFINISHED] * reached.unfinished + [_NO_TEST] * (not is_reached)
    elif kind == "history":
        lookup.subjects()
    elif kind not in ("tests", "impact"):
        answer.hits = lookup.importers() if kind == "references" and lookup.modules() else getattr(lookup, kind)()
    if kind in ("references", "callers", "impact"):
        doubtful = lookup.definitions and any(each.match == Certainty.NAME for each in answer.hits[: arguments.limit])
        answer.warnings += [_BY_NAME] * bool(doubtful) + _unseen(lookup, is_empty=not answer.hits)
    return answer


def _unseen(lookup: Lookup, *, is_empty: bool) -> list[str]:
    """Where the name is only text. Beside results, only unparsed files, such as templates, are worth a word."""
    catalog, uses = lookup.tree.catalog, lookup.uses
    places = [
        f"{path}:{line}"
        for path, line in dict.fromkeys(uses.unseen)
        if is_empty or (path in catalog.by_path and not LANGUAGES[catalog.by_path[path].language].grammar)
    ]
    sentences = []
    if is_empty and lookup.definitions:
        sentences.append("No use was found in code. One by reflection, a framework or another repo would not be seen.")
        sentences += [f"In {uses.ruled_out} places the name seems to mean something else."] * bool(uses.ruled_out)
    if places:
        examples = ", ".join(places[:3]) + (f" and {len(places) - 3} more" if len(places) > 3 else "")
        sentences.append(f'The name occurs as plain text at {examples}. context_search with match="literal" lists all.')
    return [" ".join(sentences)] if sentences else []


def _cautions(arguments: GraphArguments, meanings: int, total: int, *, is_file: bool) -> list[str]:
    cautions, name = [], repr(arguments.symbol[:80])
    if meanings > 1:
        cautions.append(f"{name} is ambiguous: this covers {meanings} definitions. Qualify it, or give `path`.")
    elif not meanings and not is_file and not (total and arguments.query_type == "importers"):
        place = f" in {arguments.path[:80]}" if arguments.path else ""
        advice = "These results match by name alone." if total else "context_search finds similar names."
        cautions.append(f"No definition of {name} is indexed{place}. {advice}")
    if total > arguments.limit and arguments.query_type == "history":
        cautions.append("There are older commits. Raise `limit`.")
    elif total > arguments.limit:
        cautions.append(f"These are {arguments.limit} of {total} results. Raise `limit`, or give `under`.")
    return cautions


def _describe(hit: _Hit, query_type: str, *, body: bool) -> Reply:
    _, lookup, found = hit
    file, symbol, lines = found.file, found.symbol, found.lines[: None if query_type == "references" else _NAMED_LINES]
    result: Reply = {"path": file.path}
    if symbol and (not lines or query_type == "callees"):
        result |= {"start_line": symbol.start_line, "end_line": symbol.end_line}
        result |= {"symbol": symbol.qualified, "kind": symbol.kind}
        if body:
            last = min(symbol.end_line, symbol.start_line + _SHOWN_LINES - 1)
            result["snippet"] = "\n".join(lookup.tree.lines(file, symbol.start_line, last))
            result |= {"clipped": True} if last < symbol.end_line else {}
        else:
            result["signature"] = symbol.signature
        result |= {"called_at": sorted(lines)} if lines else {}
    else:
        result |= {"start_line": lines[0], "end_line": lines[0]} | ({"symbol": symbol.qualified} if symbol else {})
        result["snippet"] = lookup.tree.lines(file, lines[0], lines[0])[0].strip()[:_LINE_CHARACTERS]
        result |= {"symbol": found.title} if found.title else {}
        result |= {"depth": found.depth} if found.depth else {}
        result |= {"also_at": sorted(lines[1:])} if lines[1:] else {}
    return result | {"match": found.match.name.lower()} if found.match else result
