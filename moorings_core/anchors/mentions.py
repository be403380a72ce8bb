"""The files and symbols that a text names."""

import re
from collections.abc import Iterator
from itertools import islice

from moorings_core.anchors.binding import defined, is_called, named, paths_like, plain_name
from moorings_core.anchors.code import CodeView
from moorings_core.anchors.model import SymbolLocation

_WORD = re.compile(r"(?P<tick>`)?(?P<word>[\w./\\@$:#-]++)(?P<call>\((?!s\)))?")
_IDENTIFIER = re.compile(r"[^\W\d][\w$]*+(?:\.[^\W\d][\w$]*+)*+")
_LOOKS_LIKE_CODE = re.compile(r"_|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|\w\w\.\w\w")
"""An ordinary word is not taken for a symbol, even if one has that name, unless it is in backticks or called."""
_LONGEST = 300
_LOOKUPS, _FOUND = 40, 8
"""A text that names more than this is a list, and is not about each thing in it."""


def mentioned_paths(text: str) -> list[str]:
    """What may be paths, as written."""
    words = (word.partition(":")[0].removeprefix("./") for word, _ in _words(text))
    return list(islice(dict.fromkeys(word for word in words if "." in word or "/" in word), _LOOKUPS))


def mentioned(view: CodeView, text: str) -> list[SymbolLocation]:
    """Those that match exactly one thing in the checkout."""
    found: list[SymbolLocation] = []
    lookups = 0
    for word, marked in dict.fromkeys(_words(text)):
        path, _, rest = word.partition(":")
        is_path = marked or "." in path or "/" in path
        if paths := paths_like(view, view.checkout.prefix + path.removeprefix("./")) if is_path else []:
            for file in view.files(paths if len(paths) == 1 else []):
                inside = named([file], rest.lstrip(":")) if rest else []
                found.append(inside[0] if len(inside) == 1 else file.whole)
        elif _IDENTIFIER.fullmatch(name := plain_name(word)) and (marked or _LOOKS_LIKE_CODE.search(name)):
            lookups += 1
            locations = [location for location in defined(view, name) if _is_exactly(location, name)]
            found += locations if len(locations) == 1 else []
        if lookups >= _LOOKUPS:
            break
    return list(dict.fromkeys(found))[:_FOUND]


def _is_exactly(location: SymbolLocation, name: str) -> bool:
    return location.symbol.kind != "section" and is_called(name, location.symbol.name)


def _words(text: str) -> Iterator[tuple[str, bool]]:
    for found in _WORD.finditer(text):
        if 0 < len(word := found["word"].replace("\\", "/").rstrip(".:#-")) <= _LONGEST:
            yield word, bool(found["tick"] or found["call"])
