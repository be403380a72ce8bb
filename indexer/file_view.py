"""`code_file`: a file's lines and symbols as they are indexed. No path that a caller gives is opened."""

from pydantic import Field

from indexer.arguments import CheckoutArguments
from indexer.index import CodeIndex, no_project
from indexer.search.filters import relative_path
from indexer.status import reason_left_out
from moorings_core import limits
from moorings_core.catalog import FileEntry
from moorings_core.code_points import read_files, read_lines
from moorings_core.errors import MooringsError
from moorings_core.outline import Symbol
from moorings_core.repos.registry import Checkout
from moorings_core.repos.scope import Caller
from moorings_core.serving.tools import Reply

_MOST_LINES = 2_000
_LINE_CHARACTERS = 1_000
"""A longer line, as in a minified file, is cut."""


class FileArguments(CheckoutArguments):
    """The arguments of code_file."""

    path: str = Field(min_length=1, max_length=limits.PATH_CHARACTERS)
    line: int | None = Field(None, ge=1, description="The line of interest.")
    symbol: str | None = Field(None, max_length=1000, description="Or its name, where no line is given.")
    start_line: int | None = Field(None, ge=1, description="Default: so that the line of interest is among them.")
    end_line: int | None = Field(None, ge=1)


def file_view(index: CodeIndex, arguments: FileArguments, caller: Caller) -> Reply:
    _, checkouts = index.scope(caller, arguments.repo)
    if not checkouts:
        raise MooringsError(no_project(caller))
    warnings = index.settle(checkouts)
    (checkout, entry), *others = _indexed(index, checkouts, arguments.path)
    store = index.engine.collection.code
    if not (files := read_files(store, [entry.id])):
        raise MooringsError(f"{entry.path} is being indexed. Try again in a moment.")
    symbols, total = files[0].symbols, max(entry.lines, 1)
    if total > 1 and read_lines(store, files[0], total, total) == [""]:  # no line follows the last line end
        total -= 1
    line, symbol = _subject(symbols, arguments)
    if line and line > total:
        warnings.append(f"There is no line {line:,}: the file ends at line {total:,}.")
        line = total
    elif arguments.symbol and not line:
        warnings.append(f"This file does not define {arguments.symbol[:80]}.")
    first = min(arguments.start_line or max(min((line or 1) - _MOST_LINES // 2, total - _MOST_LINES + 1), 1), total)
    last = max(min(arguments.end_line or total, first + _MOST_LINES - 1, total), first)
    lines = read_lines(store, files[0], first, last)
    if any(len(each) > _LINE_CHARACTERS for each in lines):
        warnings.append(f"Lines are cut after {_LINE_CHARACTERS:,} characters.")
    return {
        "path": entry.path,
        "checkout": checkout.id,
        "also_in": [other.id for other, _ in others],
        "language": entry.language,
        "lines": total,
        "start_line": first,
        "end_line": last,
        "snippet": "\n".join(each[:_LINE_CHARACTERS] for each in lines),
        "line": line,
        "symbol": symbol and _describe(symbol),
        "symbols": list(map(_describe, symbols)),
        "stale": bool(index.outdated([checkout], [entry])) or None,
        "warnings": warnings,
    }


def _indexed(index: CodeIndex, checkouts: list[Checkout], given: str) -> list[tuple[Checkout, FileEntry]]:
    """The checkouts that have the file, which is indexed again first if it has changed. Raises if none has it."""
    index.catch_up(checkouts)
    found = []
    for checkout in checkouts:
        known = index.catalog(checkout).by_path
        path = given if given in known else relative_path(given, [checkout])
        if (entry := known.get(path)) and index.outdated([checkout], [entry]):
            index.refresh(checkout, [path])
        if entry := index.catalog(checkout).by_path.get(path):
            found.append((checkout, entry))
    if found:
        return found
    reasons = (reason_left_out(index, each, relative_path(given, [each])) for each in checkouts)
    if reason := next(filter(None, reasons), None):
        raise MooringsError(f"{given[:200]} is not indexed: {reason}.")
    raise MooringsError(f"No indexed file has the path {given[:200]}. It may have been moved or deleted.")


def _subject(symbols: list[Symbol], arguments: FileArguments) -> tuple[int | None, Symbol | None]:
    """The line of interest, and the symbol there: the one that is named if it is near, and else the innermost."""
    named = [each for each in symbols if arguments.symbol in (each.qualified, each.name)]
    if (line := arguments.line) is None:
        exact = min(named, key=lambda each: each.qualified != arguments.symbol, default=None)
        return (exact.start_line, exact) if exact else (None, None)
    around = [each for each in symbols if each.start_line <= line <= each.end_line]
    ahead = [each for each in named if line <= each.end_line]  # a hit starts at the comment above its symbol
    return line, next(iter(ahead or around[::-1]), None)


def _describe(symbol: Symbol) -> Reply:
    return {
        "symbol": symbol.qualified,
        "name": symbol.name,
        "kind": symbol.kind,
        "start_line": symbol.start_line,
        "end_line": symbol.end_line,
    }
