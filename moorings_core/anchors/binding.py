"""From what a writer names to the one thing that is meant."""

import difflib
import posixpath
import re
from collections.abc import Sequence

from moorings_core import lexical, schema
from moorings_core.anchors.following import sight
from moorings_core.anchors.likeness import parameters
from moorings_core.anchors.model import Anchor, Spot
from moorings_core.anchors.view import CodeView, File
from moorings_core.credentials import find_credential
from moorings_core.errors import MooringsError
from moorings_core.repos.registry import Checkout

_SEPARATOR = re.compile(r"::|->|(?<=\w)[#:\\](?=\w)")
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_LISTED = 10


class AmbiguousAnchorError(MooringsError):
    """The message lists the candidates."""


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


def request(checkout: Checkout | None, path: str | None, symbol: str | None, line: int | None) -> Anchor:
    """An anchor that is not yet bound."""
    path, symbol = path_from_top(checkout, path) if path else "", (symbol or "").strip()
    if not path and (line or not symbol):
        raise MooringsError("An anchor needs the path of a file, a symbol, or a path with a symbol or a line.")
    if find_credential(f"{path} {symbol}"):
        raise MooringsError("An anchor holds what looks like a credential. Name a file or a symbol.")
    return Anchor(id=_id(path, symbol, str(line or "")), path=path, symbol=symbol, line=line or 0)


def bound(view: CodeView, spot: Spot, *, auto: bool = False) -> Anchor | None:
    seen = sight(view, spot)
    wanted = Anchor(id=_id(*spot.place, parameters(spot.symbol.signature, spot.symbol.name)), auto=auto)
    return wanted.confirmed(seen, view.checkout.repo) if seen else None


def find(view: CodeView, wanted: Anchor) -> Spot | None:
    """None if the checkout does not have it. Raises MooringsError if it has several, or cannot have it."""
    paths = paths_like(view, wanted.path) if wanted.path else []
    if wanted.path and not paths and any(each.startswith(wanted.path + "/") for each in view.hashes):
        raise MooringsError(f"{wanted.path} is a folder. Anchor to a file or a symbol in it.")
    if wanted.symbol:
        spots = named(view.files(paths), wanted.symbol) if wanted.path else defined(view, wanted.symbol)
        if wanted.line and len(spots) > 1:
            spots = [spot for spot in spots if _holds(spot, wanted.line)] or spots
        if len({spot.path for spot in spots}) == 1:
            spots = [spot for spot in spots if spot.symbol.qualified == wanted.symbol] or spots
    elif wanted.line and len(paths) == 1:
        spots = [_around(file, wanted.line) for file in view.files(paths)]
    else:
        spots = [file.whole for file in view.files(paths[: _LISTED + 1])]
    if len(spots) > 1:
        asked = ":".join(filter(None, (path_from_root(view.checkout, wanted.path), wanted.symbol)))
        listed = "; ".join(_label(view.checkout, spot) for spot in spots[:_LISTED])
        raise AmbiguousAnchorError(
            f"The anchor {asked} is ambiguous. Give the path and the full name or the line of one of these: "
            f"{listed}{' and more' if len(spots) > _LISTED else ''}."
        )
    return spots[0] if spots else None


def near_misses(view: CodeView, wanted: Anchor) -> tuple[Spot, ...]:
    """What a writer may have meant by something that is not there."""
    files = view.files((paths_like(view, wanted.path) or view.named_like(wanted.path))[:_LISTED])
    if not wanted.symbol:
        return tuple(file.whole for file in files)
    spots = [spot for file in files for spot in file.spots]
    close = difflib.get_close_matches(_parts(wanted.symbol)[0].rpartition(".")[2], {s.symbol.name for s in spots})
    return tuple([spot for spot in spots if spot.symbol.name in close] or defined(view, wanted.symbol))[:_LISTED]


def paths_like(view: CodeView, path: str) -> list[str]:
    """The file itself, or else those whose paths end so, in any letter case."""
    if path in view.hashes:
        return [path]
    ending = "/" + path.removeprefix(view.checkout.prefix).casefold()
    return [each for each in view.named_like(path) if f"/{each.casefold()}".endswith(ending)]


def defined(view: CodeView, symbol: str) -> list[Spot]:
    parts = _parts(symbol)[0].split(".")
    found = named(view.defining(".".join(parts[-2:]).lower()), symbol)
    if found or len(parts) < 2:
        return found
    # `auth.refresh` may be a function in the module `auth`.
    files = [file for file in view.defining(parts[-1]) if parts[-2] in re.split(r"[/.]", file.whole.path)[-3:-1]]
    return named(files, parts[-1])


def named(files: Sequence[File], symbol: str) -> list[Spot]:
    """By the end of the qualified name. `add(int)` picks among overloads, and a definition beats a declaration."""
    name, listed = _parts(symbol)
    spots = [spot for file in files for spot in file.spots]
    found = (
        [spot for spot in spots if is_called(spot.symbol.qualified, symbol)]
        or [spot for spot in spots if is_called(spot.symbol.qualified, name)]
        or [spot for spot in spots if is_called(spot.symbol.qualified.casefold(), name.casefold())]
    )
    if listed is not None and len(found) > 1:
        found = [spot for spot in found if _takes(spot, listed)] or found
    found = [spot for spot in found if spot.symbol.kind not in ("declaration", "section")] or found
    owners = {spot.place for spot in found}
    return [spot for spot in found if not spot.symbol.container or (spot.path, spot.symbol.container) not in owners]


def is_called(qualified: str, name: str) -> bool:
    return f".{qualified}".endswith(f".{name}")


def plain_name(symbol: str) -> str:
    """`Cart::add(int)` gives `Cart.add`."""
    return _parts(symbol)[0]


def _parts(symbol: str) -> tuple[str, str | None]:
    name, bracket, rest = symbol.partition("(")
    return _SEPARATOR.sub(".", name.strip()), rest.rpartition(")")[0] if bracket else None


def _takes(spot: Spot, listed: str) -> bool:
    asked, actual = listed.split(","), parameters(spot.symbol.signature, spot.symbol.name).split(",")
    return (
        len(asked) == len(actual)
        and bool(listed.strip()) == bool(actual[0])
        and all(
            set(lexical.identifiers(one)) <= set(lexical.identifiers(other)) and one.count("[") == other.count("[")
            for one, other in zip(asked, actual, strict=True)
        )
    )


def _holds(spot: Spot, line: int) -> bool:
    return spot.symbol.start_line <= line <= spot.symbol.end_line


def _around(file: File, line: int) -> Spot:
    if not _holds(file.whole, line):
        raise MooringsError(f"{file.whole.path} has no line {line}.")
    around = [spot for spot in file.spots if _holds(spot, line)]
    return min(around, key=lambda spot: spot.symbol.end_line - spot.symbol.start_line, default=file.whole)


def _label(checkout: Checkout, spot: Spot) -> str:
    path, symbol = path_from_root(checkout, spot.path), spot.symbol
    return f"{path}:{symbol.qualified} (line {symbol.start_line}, {symbol.signature})" if symbol.name else path


def _id(*key: str) -> str:
    return schema.embed_key("\0".join(key))
