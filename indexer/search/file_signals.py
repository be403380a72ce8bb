"""The signals that need only a file's path and size."""

import math
import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from indexer.search.query import CodeQuery
from moorings_core import lexical
from moorings_core.catalog import FileEntry

_LARGE_FILE_LINES = 2_000
_MAIN_FILES = ("__init__", "index", "mod", "init")
"""These go by their folder's name."""
_SHORTEST_STEM = 4
_VERSION = re.compile(r"(.*/)?v(\d{1,3})/(.+)")
"""A folder for one version of an API. A newer one beside it, or the same file outside it, supersedes it."""


class _Name(NamedTuple):
    whole: str
    """The stem of the name as one word."""
    parts: list[tuple[str, frozenset[str]]]
    """Each word's stem, with the query terms that would match it: itself and its beginnings."""


def about_the_files(entries: Collection[FileEntry], query: CodeQuery) -> dict[str, dict[str, float]]:
    """By file id."""
    signals = {entry.id: _about_the_file(entry, query) for entry in entries}
    versions = {entry: found for entry in entries if (found := _VERSION.fullmatch(entry.path))}
    paths = {entry.path for entry in entries}
    for entry, (before, number, after) in ((entry, found.groups("")) for entry, found in versions.items()):
        has_newer = any((other[1] or "") == before and int(other[2]) > int(number) for other in versions.values())
        if (has_newer or before + after in paths) and f"v{number}" not in query.text:
            signals[entry.id]["older_version"] = 1.0
    return signals


def _about_the_file(entry: FileEntry, query: CodeQuery) -> dict[str, float]:
    signals = {"file_size": min(math.log1p(entry.lines) / math.log(_LARGE_FILE_LINES), 1.0)}
    whole, parts = _name(entry.path)
    matched = sum([part in query.beginnings or not forms.isdisjoint(query.terms) for part, forms in parts])
    if whole in query.terms or whole in query.pairs or 0 < matched == len(parts):
        signals["file_name"] = 1.0
    elif matched:
        signals["part_of_file_name"] = matched / len(parts)
    return signals


@lru_cache(maxsize=1 << 14)
def _name(path: str) -> _Name:
    folder, _, name = path.rpartition("/")
    name = name.lstrip(".").rsplit(".", 1)[0]
    if name in _MAIN_FILES:
        name = folder.rpartition("/")[2]
    words = [word for identifier in lexical.identifiers(name) for word in lexical.words(identifier)]
    stems = map(lexical.stem, words)
    parts = [(stem, frozenset([stem, *(stem[:end] for end in range(_SHORTEST_STEM, len(stem)))])) for stem in stems]
    return _Name(lexical.stem("".join(words)), parts)
