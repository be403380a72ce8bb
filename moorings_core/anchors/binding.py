"""From what a writer names to the one thing that is meant."""

import difflib
import posixpath
import re
from collections.abc import Sequence

from moorings_core import lexical, schema
from moorings_core.anchors.code import CodeView, FileSymbols
from moorings_core.anchors.following import snapshot_of
from moorings_core.anchors.likeness import parameters
from moorings_core.anchors.model import LINES, Anchor, SymbolLocation
from moorings_core.credentials import find_credential
from moorings_core.errors import MooringsError
from moorings_core.repos.registry import Checkout

_SEPARATOR = re.compile(r"::|->|(?<=\w)[#:\\](?=\w)")
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_LISTED = 10
_SAME_FILE_NAME = 0.8
"""Higher than for a symbol, since files share their extension."""


class AmbiguousAnchorError(MooringsError):
    """An anchor that fits several things. The message lists them."""


def path_from_top(checkout: Checkout | None, given: str) -> str:
    """A path as a client spells it: from the checkout's root, or absolute. Empty for the top itself."""
    path = posixpath.normpath(given.strip().replace("\\", "/"))
    if _ABSOLUTE.match(path):
        root = checkout.root.replace("\\", "/").rstrip("/") + "/" if checkout else None
        if root is None or not (path + "/").startswith(root):
            raise MooringsError(f"{given[:200]} is outside the project. Give a path from the project's root.")
        path = path[len(root) :]
    path = posixpath.normpath((checkout.prefix if checkout else "") + path)
    if path.partition("/")[0] == "..":
        raise MooringsError(f"{given[:200]} is outside the repo. Give a path from the project's root.")
    return "" if path == "." else path


def path_from_root(checkout: Checkout | None, path: str) -> str:
    prefix = checkout.prefix if checkout else ""
    return posixpath.relpath("/" + path, "/" + prefix) if prefix and path else path


def request(
    checkout: Checkout | None, path: str | None, symbol: str | None, line: int | None, end_line: int | None = None
) -> Anchor:
    """An anchor that is not yet bound."""
    path, symbol = path_from_top(checkout, path) if path else "", (symbol or "").strip()
    if not path and (line or not symbol):
        raise MooringsError("An anchor needs the path of a file, a symbol, or a path with a symbol or a line.")
    if find_credential(f"{path} {symbol}"):
        raise MooringsError("An anchor holds what looks like a credential. Name a file or a symbol.")
    if end_line and not (line and line <= end_line):
        raise MooringsError("An anchor's range needs a first line that is not after its last.")
    lines = "-".join(str(each) for each in (line, end_line) if each)
    return Anchor(id=_id(path, symbol, lines), path=path, symbol=symbol, line=line or 0, end_line=end_line or 0)


def bound(view: CodeView, location: SymbolLocation, *, auto: bool = False) -> Anchor | None:
    seen = snapshot_of(view, location)
    symbol = location.symbol
    among_namesakes = symbol.fingerprint if symbol.kind == LINES else parameters(symbol.signature, symbol.name)
    wanted = Anchor(id=_id(*location.place, among_namesakes), auto=auto)
    return wanted.confirmed(seen, view.checkout.repo) if seen else None


def find(view: CodeView, wanted: Anchor) -> SymbolLocation | None:
    """None if the checkout does not have it. Raises MooringsError if it has several, or cannot have it."""
    paths = paths_like(view, wanted.path) if wanted.path else []
    if wanted.path and not paths and any(each.startswith(wanted.path + "/") for each in view.hashes):
        raise MooringsError(f"{wanted.path} is a folder. Anchor to a file or a symbol in it.")
    if wanted.symbol:
        locations = named(view.files(paths), wanted.symbol) if wanted.path else defined(view, wanted.symbol)
        if wanted.line and len(locations) > 1:
            locations = [location for location in locations if _holds(location, wanted.line)] or locations
        if len({location.path for location in locations}) == 1:
            locations = [location for location in locations if location.symbol.qualified == wanted.symbol] or locations
    elif wanted.line and len(paths) == 1:
        locations = [_around(file, wanted.line, wanted.end_line) for file in view.files(paths)]
    else:
        locations = [file.whole for file in view.files(paths[: _LISTED + 1])]
    if len(locations) > 1:
        asked = ":".join(filter(None, (path_from_root(view.checkout, wanted.path), wanted.symbol)))
        listed = "; ".join(_label(view.checkout, location) for location in locations[:_LISTED])
        raise AmbiguousAnchorError(
            f"The anchor {asked} is ambiguous. Give the path and the full name or the line of one of these: "
            f"{listed}{' and more' if len(locations) > _LISTED else ''}."
        )
    return locations[0] if locations else None


def near_misses(view: CodeView, wanted: Anchor) -> tuple[SymbolLocation, ...]:
    """What a writer may have meant by something that is not there."""
    files = view.files(
        (paths_like(view, wanted.path) or view.named_like(wanted.path) or _misspelt(view, wanted.path))[:_LISTED]
    )
    if not wanted.symbol:
        return tuple(file.whole for file in files)
    locations = [location for file in files for location in file.locations]
    close = difflib.get_close_matches(_parts(wanted.symbol)[0].rpartition(".")[2], {s.symbol.name for s in locations})
    return tuple([location for location in locations if location.symbol.name in close] or defined(view, wanted.symbol))[
        :_LISTED
    ]


def paths_like(view: CodeView, path: str) -> list[str]:
    """The file itself, or else those whose paths end so, in any letter case."""
    if path in view.hashes:
        return [path]
    ending = "/" + path.removeprefix(view.checkout.prefix).casefold()
    return [each for each in view.named_like(path) if f"/{each.casefold()}".endswith(ending)]


def defined(view: CodeView, symbol: str) -> list[SymbolLocation]:
    parts = _parts(symbol)[0].split(".")
    found = named(view.defining(".".join(parts[-2:]).lower()), symbol)
    if found or len(parts) < 2:
        return found
    # `auth.refresh` may be a function in the module `auth`.
    files = [file for file in view.defining(parts[-1]) if parts[-2] in re.split(r"[/.]", file.whole.path)[-3:-1]]
    return named(files, parts[-1])


def named(files: Sequence[FileSymbols], symbol: str) -> list[SymbolLocation]:
    """By the end of the qualified name. `add(int)` picks among overloads, and a definition beats a declaration."""
    name, listed = _parts(symbol)
    locations = [location for file in files for location in file.locations]
    found = (
        [location for location in locations if is_called(location.symbol.qualified, symbol)]
        or [location for location in locations if is_called(location.symbol.qualified, name)]
        or [location for location in locations if is_called(location.symbol.qualified.casefold(), name.casefold())]
    )
    if listed is not None and len(found) > 1:
        found = [location for location in found if _takes(location, listed)] or found
    found = [location for location in found if location.symbol.kind not in ("declaration", "section")] or found
    owners = {location.place for location in found}
    return [
        location
        for location in found
        if not location.symbol.container or (location.path, location.symbol.container) not in owners
    ]


def is_called(qualified: str, name: str) -> bool:
    return f".{qualified}".endswith(f".{name}")


def plain_name(symbol: str) -> str:
    """`Cart::add(int)` gives `Cart.add`."""
    return _parts(symbol)[0]


def _parts(symbol: str) -> tuple[str, str | None]:
    name, bracket, rest = symbol.partition("(")
    return _SEPARATOR.sub(".", name.strip()), rest.rpartition(")")[0] if bracket else None


def _takes(location: SymbolLocation, listed: str) -> bool:
    asked, actual = listed.split(","), parameters(location.symbol.signature, location.symbol.name).split(",")
    return (
        len(asked) == len(actual)
        and bool(listed.strip()) == bool(actual[0])
        and all(
            set(lexical.identifiers(one)) <= set(lexical.identifiers(other)) and one.count("[") == other.count("[")
            for one, other in zip(asked, actual, strict=True)
        )
    )


def _holds(location: SymbolLocation, line: int) -> bool:
    return location.symbol.start_line <= line <= location.symbol.end_line


def _misspelt(view: CodeView, path: str) -> list[str]:
    """The files of its folder that have nearly its name."""
    folder, name = posixpath.split(path)
    beside = [posixpath.basename(each) for each in view.hashes if each.rpartition("/")[0] == folder] if name else []
    return [posixpath.join(folder, each) for each in difflib.get_close_matches(name, beside, cutoff=_SAME_FILE_NAME)]


def _around(file: FileSymbols, line: int, end_line: int) -> SymbolLocation:
    """The innermost symbol around a line or a range. Failing that, a range is its own lines, and a line its file."""
    if not _holds(file.whole, line):
        raise MooringsError(f"{file.whole.path} has no line {line}.")
    around = [location for location in file.locations if _holds(location, line)]
    if end_line:
        span = file.span(line, end_line)
        first, last = span.symbol.start_line, span.symbol.end_line
        around = [location for location in file.locations if _holds(location, first) and _holds(location, last)]
        source, clipped = file.source(span.symbol)
        if not around and source.strip() and not clipped:
            return span
    return min(around, key=lambda location: location.symbol.end_line - location.symbol.start_line, default=file.whole)


def _label(checkout: Checkout, location: SymbolLocation) -> str:
    path, symbol = path_from_root(checkout, location.path), location.symbol
    return f"{path}:{symbol.qualified} (line {symbol.start_line}, {symbol.signature})" if symbol.name else path


def _id(*key: str) -> str:
    return schema.embed_key("\0".join(key))
