"""How central each file is: PageRank over which files use the names that which others define."""

import sys
import threading
from collections import Counter, OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

from indexer.graph.modules import module_of, split
from indexer.graph.tree import OutlinedFile, OutlineReader, is_distinctive, is_under
from indexer.roles import roles_of
from moorings_core import schema
from moorings_core.catalog import FileEntry
from moorings_core.languages import CONFIG, LANGUAGES, PROSE, family

SAMPLED_FILES = 1_500
"""Of a larger tree, so many are read, and then those that define the names that they use most."""
_FOLLOWED_NAMES = 300
_MOST_DEFINERS = 8
"""A name that more files define says nothing about any of them."""
_BY_NAME_ALONE = 0.05
"""The weight of a use that no import or folder backs, such as `x.get()`."""
_ASIDE = 0.1
"""The weight of tests, examples, and vendored or generated files, both as users and in the result."""
_DAMPING, _ROUNDS = 0.7, 20
"""Below the usual 0.85, which lets rank pool in small helpers at the end of every chain."""
_KEPT_FILES = 3 * SAMPLED_FILES


class _Names(NamedTuple):
    defined: tuple[str, ...]
    used: tuple[str, ...]
    bare: frozenset[str]
    """Those of `used` that are imported or, where no import is needed, named without a receiver."""
    modules: frozenset[str]
    """The parts of what it imports."""


class Ranked(NamedTuple):
    """A file in its place among the most central."""

    entry: FileEntry
    uses: dict[str, float]
    """How much other files use each of its names."""


class Centrality:
    """Ranks files by centrality. It keeps the names that it has read, so a later call reads only what changed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._names: OrderedDict[tuple[str, str], _Names] = OrderedDict()

    def rank(self, tree: OutlineReader, under: str) -> tuple[list[Ranked], bool]:
        """The files in the folder that define anything, the most central first, and whether that is from a sample."""
        source = [entry for entry in tree.catalog.entries() if entry.language not in PROSE | CONFIG]
        source.sort(key=lambda entry: (not is_under(entry.path, under), _is_aside(entry), schema.embed_key(entry.path)))
        names = self._read(tree, source[:SAMPLED_FILES])
        if sampled := sum(is_under(entry.path, under) for entry in source) > SAMPLED_FILES:
            popular = Counter(name for each in names.values() for name in each.used if name in each.bare)
            holders = (tree.holders(schema.DEFINES_FIELD, name) for name, _ in popular.most_common(_FOLLOWED_NAMES))
            names |= self._read(tree, [e for each in holders if len(each) <= _MOST_DEFINERS for e in each])
        entries = list(names)
        uses: list[dict[str, float]] = [{} for _ in entries]
        edges = _edges(entries, list(names.values()), uses)
        scores = _page_rank(edges, [(_ASIDE if _is_aside(entry) else 1.0) * entry.lines**0.5 for entry in entries])
        order = sorted(range(len(entries)), key=lambda at: (_is_aside(entries[at]), -scores[at], entries[at].path))
        ranked = [Ranked(entries[at], uses[at]) for at in order if names[entries[at]].defined]
        return [each for each in ranked if is_under(each.entry.path, under)], sampled

    def _read(self, tree: OutlineReader, entries: Sequence[FileEntry]) -> dict[FileEntry, _Names]:
        with self._lock:
            known = {entry: self._names.get((entry.id, entry.hash)) for entry in entries}
            unknown = {entry.id: entry for entry, names in known.items() if names is None}
            for file in tree.stream(list(unknown)):
                known[unknown[file.indexed.id]] = self._names[file.indexed.id, file.indexed.hash] = _names_of(file)
            while len(self._names) > _KEPT_FILES:
                self._names.popitem(last=False)
        return {entry: names for entry, names in known.items() if names}


def _is_aside(entry: FileEntry) -> bool:
    return entry.generated or bool(roles_of(entry.path, entry.language))


def _names_of(file: OutlinedFile) -> _Names:
    defined = {symbol.name for symbol in file.symbols if symbol.kind != "declaration" or "headers" in file.traits}
    bare = {each.name or each.alias for each in file.imports}
    if "imports_top_names" not in file.traits:
        bare |= {each.name for each in file.references if not each.qualifier} | file.types
        bare |= {each.qualifier for each in file.references if each.qualifier[:1].isupper()}
    used = bare.union(each.name for each in file.references) - defined
    modules = frozenset(part for each in file.imports for part in split(f"{each.module}.{each.name}")[-3:])
    return _Names(
        tuple(map(sys.intern, defined)), tuple(map(sys.intern, sorted(used))), frozenset(map(sys.intern, bare)), modules
    )


def _edges(entries: list[FileEntry], names: list[_Names], uses: list[dict[str, float]]) -> list[dict[int, float]]:
    definers: dict[tuple[str, str], list[int]] = {}
    for at, (entry, own) in enumerate(zip(entries, names, strict=True)):
        for name in own.defined:
            definers.setdefault((family(entry.language), name), []).append(at)
    by_folder = {name for name, each in LANGUAGES.items() if each.imports == "go"}  # elsewhere an import names the file
    handles = [(split(e.path)[:-2] if e.language in by_folder else module_of(e.path, e.language))[-1:] for e in entries]
    edges = []
    for entry, own in zip(entries, names, strict=True):
        weights: dict[int, float] = {}
        kind, share = family(entry.language), _ASIDE if _is_aside(entry) else 1.0
        for name in own.used:
            others = definers.get((kind, name), [])
            is_bare = name in own.bare
            distinctive = (is_bare and name[:1].isupper()) or (is_distinctive(name) and (is_bare or len(others) == 1))
            for other in others if len(others) <= _MOST_DEFINERS else ():
                imported = not own.modules.isdisjoint(handles[other])
                weight = 1.0 if imported else (1.0 if distinctive else _BY_NAME_ALONE) / len(others)
                weights[other] = weights.get(other, 0) + weight
                uses[other][name] = uses[other].get(name, 0) + weight * share
        edges.append({other: min(weight, weight**0.5) for other, weight in weights.items()})
    return edges


def _page_rank(edges: list[dict[int, float]], starts: list[float]) -> list[float]:
    """One is added to each file's outgoing weight, so that a few doubtful uses do not pass on all its rank."""
    import numpy as np

    sources = np.array([at for at, each in enumerate(edges) for _ in each], dtype=int)
    targets = np.array([other for each in edges for other in each], dtype=int)
    weights = np.array([weight for each in edges for weight in each.values()])
    weights /= 1 + np.bincount(sources, weights, len(edges))[sources]
    scores = start = np.array(starts)
    for _ in range(_ROUNDS):
        scores = (1 - _DAMPING) * start + _DAMPING * np.bincount(targets, weights * scores[sources], len(edges))
    return list(map(float, scores))
