"""`symbol_graph`: a lookup in each checkout, with anchored memories, within a budget."""

from typing import Literal

from pydantic import Field

from indexer.arguments import Budget, CheckoutArguments
from indexer.graph.lookup import CALLED_NAMES, READ_FILES, GraphHit, Lookup, SymbolQuery
from indexer.graph.tree import OutlineReader
from indexer.index import CodeIndex, no_project
from indexer.search.blend import Blend
from indexer.search.filters import relative_path
from moorings_core.repos.registry import Checkout
from moorings_core.repos.scope import Caller
from moorings_core.serving import budget
from moorings_core.serving.arguments import Limit
from moorings_core.serving.budget import Result
from moorings_core.serving.memory_source import CodeRange, MemorySource
from moorings_core.serving.tools import Reply
from moorings_core.text import tokens

_SHOWN_LINES, _SHOWN_BODIES = 60, 3
"""Of more definitions than that, only the signatures are shown."""
_NAMED_DEFINITIONS, _NAMED_UNRESOLVED, _NAMED_LINES, _LINE_CHARACTERS = 5, 30, 20, 200
_PARTIAL = (
    f"A lookup reads the nearest {READ_FILES} files and follows {CALLED_NAMES} names, and there are more. "
    "Qualify the symbol, or give `path` or `under`."
)

_Hit = tuple[Checkout, Lookup, GraphHit]


class GraphArguments(CheckoutArguments):
    """The arguments of symbol_graph."""

    symbol: str = Field(min_length=1, max_length=400, description="name or Owner.name; for importers, also a file.")
    query_type: Literal["definition", "callers", "callees", "importers"] = "definition"
    path: str | None = Field(None, max_length=1000, description="Where it is defined, if ambiguous.")
    under: str | None = Field(None, max_length=1000, description="Only results in this folder.")
    limit: Limit = 20
    budget_tokens: Budget = 4000


class SymbolGraph:
    """Answers symbol_graph."""

    def __init__(self, index: CodeIndex, source: MemorySource | None) -> None:
        self._index = index
        self._source = source

    def answer(self, arguments: GraphArguments, caller: Caller) -> Reply:
        scope, checkouts = self._index.scope(caller, arguments.repo)
        if not checkouts:
            return {"results": [], "warnings": [no_project(caller)]}
        warnings = self._index.settle(checkouts)
        looked = [(checkout, *self._look(checkout, arguments)) for checkout in checkouts]
        found = [(checkout, lookup, each) for checkout, lookup, results in looked for each in results]
        defined = [(checkout, lookup, GraphHit(*each)) for checkout, lookup, _ in looked for each in lookup.definitions]
        is_definition = arguments.query_type == "definition"
        meanings = len({(c.id, each.file.path, each.symbol and each.symbol.qualified) for c, _, each in defined})
        warnings += _cautions(arguments, meanings, len(found))
        warnings += [_PARTIAL] * any(lookup.partial for _, lookup, _ in looked)

        subjects = [] if is_definition else defined[:_NAMED_DEFINITIONS]
        hits = [*subjects, *found[: arguments.limit]]
        bodies = is_definition and len(found) <= _SHOWN_BODIES
        shown = [_describe(hit, arguments.query_type, body=bodies) for hit in hits]
        blend, fitted = Blend(self._source, caller), list(map(Result, shown))
        ranges = [
            CodeRange(h[0].id, r["path"], r["start_line"], r["end_line"]) for h, r in zip(hits, shown, strict=True)
        ]
        blend.attach(fitted, ranges)
        for (checkout, _, each), result in zip(hits, shown, strict=True):
            if not scope.repo:
                result["repo"] = self._index.engine.registry.label(checkout.repo)
            if (live := self._index.live(checkout)) and live.outdated([each.file.path]):
                result["stale"] = True

        unresolved = list(dict.fromkeys(name for _, lookup, _ in looked for name in lookup.unresolved))
        reply: Reply = {"total": len(found), "ambiguous": meanings > 1 or None, "warnings": warnings + blend.warnings}
        room = arguments.budget_tokens - tokens([reply, budget.CUT]) - 24
        definitions, cut = budget.fit(fitted[: len(subjects)], room // 3)
        results, more = budget.fit(fitted[len(subjects) :], room - tokens(definitions))
        room -= tokens([definitions, results])
        reply["unresolved"] = [
            name for at, name in enumerate(unresolved[:_NAMED_UNRESOLVED]) if tokens(unresolved[: at + 1]) < room
        ]
        reply["warnings"] += [budget.CUT] * (cut or more)
        truncated = cut or more or len(found) > arguments.limit or _PARTIAL in warnings
        return {"results": results, "definitions": definitions, **reply, "truncated": truncated or None}

    def _look(self, checkout: Checkout, arguments: GraphArguments) -> tuple[Lookup, list[GraphHit]]:
        """Files that have changed under the answer are indexed again, and it is worked out once more."""
        index, catalog = self._index, self._index.catalog(checkout)
        symbol, path = arguments.symbol.strip(), arguments.path or ""
        file, _, name = symbol.partition(":")
        if name.strip(":") and ("/" in file or file in catalog.by_path):  # as an anchor is written
            symbol, path = name.strip(":"), file
        if symbol.startswith(checkout.root):
            symbol = relative_path(symbol, [checkout])
        wanted = SymbolQuery(symbol, relative_path(path, [checkout]), relative_path(arguments.under or "", [checkout]))

        def look() -> tuple[Lookup, list[GraphHit]]:
            lookup = Lookup(OutlineReader(index.engine.collection.code, catalog), wanted)
            return lookup, getattr(lookup, arguments.query_type)()

        lookup, found = look()
        paths = {each.file.path for each in found[: arguments.limit]} | {each.file.path for each in lookup.definitions}
        if (live := index.live(checkout)) and (outdated := live.outdated(paths)):
            index.refresh(checkout, outdated)
            return look()
        return lookup, found


def _cautions(arguments: GraphArguments, meanings: int, total: int) -> list[str]:
    cautions, name = [], repr(arguments.symbol[:80])
    if meanings > 1:
        cautions.append(f"{name} is ambiguous: this covers {meanings} definitions. Qualify it, or give `path`.")
    elif not meanings and not (total and arguments.query_type == "importers"):
        place = f" in {arguments.path[:80]}" if arguments.path else ""
        advice = "These results match by name alone." if total else "context_search finds similar names."
        cautions.append(f"No definition of {name} is indexed{place}. {advice}")
    if total > arguments.limit:
        cautions.append(f"These are {arguments.limit} of {total} results. Raise `limit`, or give `under`.")
    return cautions


def _describe(hit: _Hit, query_type: str, *, body: bool) -> Reply:
    _, lookup, found = hit
    file, symbol, lines = found.file, found.symbol, found.lines[:_NAMED_LINES]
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
        result |= {"also_at": sorted(lines[1:])} if lines[1:] else {}
    return result | {"match": found.match.name.lower()} if found.match else result
