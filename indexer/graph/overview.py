"""`repo_map`: the most central files and their signatures, within a budget."""

from itertools import zip_longest

from pydantic import Field

from indexer.arguments import Budget, CheckoutArguments
from indexer.graph.centrality import SAMPLED_FILES, Centrality
from indexer.graph.tree import OutlinedFile, OutlineReader
from indexer.index import CodeIndex, no_project
from indexer.search.filters import relative_path
from moorings_core.outline import DEFINITION_WEIGHTS, Symbol
from moorings_core.repos.scope import Caller
from moorings_core.serving.tools import Reply
from moorings_core.text import tokens

_LEAST_SYMBOLS, _TOKENS_A_SYMBOL, _SYMBOL_SHARE = 5, 16, 12
"""One file takes at most about a twelfth of the budget, unless there are too few files to fill it."""
_SIGNATURE_CHARACTERS = 120
_CUT = "These are the most central of {:,} files. Raise budget_tokens, or give `under`, to see more."
_SAMPLED = f"The ranking is estimated from {SAMPLED_FILES:,} files and the definitions that they use most."


class MapArguments(CheckoutArguments):
    """The arguments of repo_map."""

    under: str | None = Field(None, max_length=1000, description="Only this folder.")
    budget_tokens: Budget = 2000


class RepoMap:
    """Answers repo_map."""

    def __init__(self, index: CodeIndex) -> None:
        self._index = index
        self._centrality = Centrality()

    def answer(self, arguments: MapArguments, caller: Caller) -> Reply:
        """Several repos take turns."""
        index = self._index
        scope, checkouts = index.scope(caller, arguments.repo)
        if not checkouts:
            return {"results": [], "warnings": [no_project(caller)]}
        warnings, rankings = index.settle(checkouts), []
        under = relative_path(arguments.under or "", checkouts)
        for checkout in checkouts:
            tree = OutlineReader(index.engine.collection.code, index.catalog(checkout), index.texts)
            ranked, sampled = self._centrality.rank(tree, under)
            label = {} if scope.repo else {"repo": index.engine.registry.label(checkout.repo)}
            rankings.append([(tree, label, each) for each in ranked])
            warnings += [_SAMPLED] * (sampled and _SAMPLED not in warnings)
        files = [each for turn in zip_longest(*rankings) for each in turn if each]
        if not files:
            warnings.append(f"No indexed file{f' under {under[:80]}' if under else ''} defines a symbol.")
        left = arguments.budget_tokens - tokens([*warnings, _CUT]) - 16
        most = max(_LEAST_SYMBOLS, left // _TOKENS_A_SYMBOL // min(_SYMBOL_SHARE, len(files) or 1))
        results: list[Reply] = []
        for tree, label, (entry, uses) in files:
            result = next(
                (label | _outline(file, uses, most, left - tokens(label)) for file in tree.files([entry])), {}
            )
            if result and not result["symbols"]:
                break
            results += [result] if result else []
            left -= tokens(result) + 1
        cut = len(results) < len(files)
        return {"results": results, "warnings": warnings + [_CUT.format(len(files))] * cut, "truncated": cut or None}


def _outline(file: OutlinedFile, uses: dict[str, float], most: int, room: int) -> Reply:
    """Its most used symbols, each with the classes around it, in the file's order."""

    def importance(symbol: Symbol) -> tuple[float, bool, float, int]:
        weight, size = DEFINITION_WEIGHTS[symbol.kind], symbol.end_line - symbol.start_line
        extends = symbol.kind == "declaration" and "headers" not in file.traits
        return 0 if extends else uses.get(symbol.name, 0) * weight, not symbol.name.startswith("_"), weight, size

    by_name = {each.qualified: each for each in sorted(file.symbols, key=importance)}
    chosen: set[Symbol] = set()
    left = room - tokens({"path": file.path, "symbols": [], "more": len(by_name)})
    for symbol in sorted(by_name.values(), key=importance, reverse=True):
        parts = symbol.qualified.split(".")
        around = (by_name.get(".".join(parts[:depth])) for depth in range(1, len(parts)))
        added = {symbol, *filter(None, around)} - chosen
        left -= tokens([_line(each) for each in added])
        if len(chosen) >= most or left < 0:
            break
        chosen |= added
    lines = [_line(each) for each in sorted(chosen, key=lambda each: (each.start_line, len(each.qualified)))]
    return {"path": file.path, "symbols": lines, "more": len(by_name) - len(chosen) or None}


def _line(symbol: Symbol) -> str:
    signature = symbol.signature or symbol.name
    clipped = signature if len(signature) <= _SIGNATURE_CHARACTERS else signature[:_SIGNATURE_CHARACTERS] + "…"
    return f"{symbol.start_line}: {'  ' * symbol.qualified.count('.')}{clipped}"
