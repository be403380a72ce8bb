"""Which files a search covers. Every condition reaches the store, so no match is lost to a cut-off."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from indexer.indexing.file_source import parent_of
from moorings_core import schema
from moorings_core.catalog import Catalog, FileEntry
from moorings_core.errors import MooringsError
from moorings_core.languages import canonical_language
from moorings_core.repos.registry import Checkout
from moorings_core.store.filters import AllOf, Eq, Filter, In, Not

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_BRACKETS = re.compile(r"(?<![\\\[])\[+[^\[\]/]+\]+")
_MOST_PATTERNS = 200
_SHOWN = 120
"""Characters of a filter, in a warning."""


@dataclass(frozen=True)
class SearchCoverage:
    """The files that a search covers, as conditions for the store and as ids."""

    catalogs: list[Catalog]
    where: Filter
    files: Filter
    """The same, for file points alone."""
    only: set[str] | None = None
    """The ids of the files that pass the filters. None if no filter was given."""
    warnings: tuple[str, ...] = ()

    def entry(self, file_id: str) -> FileEntry | None:
        for catalog in self.catalogs:
            if entry := catalog.by_id.get(file_id):
                return entry
        return None


def coverage(
    checkouts: Sequence[Checkout],
    catalogs: list[Catalog],
    *,
    language: str | None = None,
    under: str | None = None,
    path_glob: Sequence[str] = (),
    not_glob: Sequence[str] = (),
) -> SearchCoverage:
    pairs = list(zip(checkouts, catalogs, strict=True))
    conditions: list[Filter] = []
    passing: dict[str, set[str]] = {}
    """The files that each filter lets through, by its description."""
    if language:
        entries = [entry for catalog in catalogs for entry in catalog.entries()]
        if (known := canonical_language(language)) is None:
            present = sorted({entry.language for entry in entries})
            raise MooringsError(f"'language': {language!r} is not known. The index has: {', '.join(present)}.")
        conditions.append(Eq(schema.LANGUAGE, known))
        passing[f"language={language!r}"] = {entry.id for entry in entries if entry.language == known}
    if under and any(relative_path(under, [checkout]) for checkout in checkouts):
        inside = [entry for checkout, catalog in pairs for entry in _under(relative_path(under, [checkout]), catalog)]
        passing[f"under={under[:_SHOWN]!r}"] = files_inside = {entry.id for entry in inside}
        # Folders are fewer than files, but several checkouts may have a folder of one name.
        by_folder = len(pairs) == 1 and len(inside) > 1
        folders = {parent_of(entry.path) for entry in inside}
        conditions.append(In(schema.FOLDER, folders) if by_folder else In(schema.FILE, files_inside))
    if path_glob:
        wanted = {file for pair in pairs for file in _matching(path_glob, *pair)}
        conditions.append(In(schema.FILE, wanted))
        passing[f"path_glob={', '.join(path_glob)[:_SHOWN]!r}"] = wanted
    if not_glob:
        unwanted = {file for pair in pairs for file in _matching(not_glob, *pair)}
        conditions.append(Not(In(schema.FILE, unwanted)))
        every = {entry.id for catalog in catalogs for entry in catalog.entries()}
        passing[f"not_glob={', '.join(not_glob)[:_SHOWN]!r}"] = every - unwanted
    ids = [checkout.id for checkout in checkouts]
    where, files = (
        AllOf(Eq(key, ids[0]) if len(ids) == 1 else In(key, ids), *conditions)
        for key in (schema.CHECKOUT, schema.FILE_IN)
    )
    only = set.intersection(*passing.values()) if passing else None
    if only or not passing or not checkouts:
        return SearchCoverage(catalogs, where, files, only)
    culprits = [name for name, passed in passing.items() if not passed][:1] or list(passing)
    warning = f"No indexed file matches {' together with '.join(culprits)}, so no code was searched."
    return SearchCoverage(catalogs, where, files, only, (warning,))


def relative_path(given: str, checkouts: Sequence[Checkout]) -> str:
    """`./src/`, `src\\` and the folder's absolute path all give `src`."""
    path = Path(given.replace("\\", "/"))
    for checkout in checkouts:
        if (inside := _within(path, checkout)) is not None:
            path = inside
    return "" if path == Path() else path.as_posix().strip("/")


def _within(path: Path, checkout: Checkout) -> Path | None:
    """An absolute path from the checkout's root on, also where a symbolic link leads to that root."""
    if not path.is_absolute() or "\0" in str(path):
        return None
    if not path.is_relative_to(checkout.root):
        path = Path(os.path.realpath(path))
    return path.relative_to(checkout.root) if path.is_relative_to(checkout.root) else None


def _under(path: str, catalog: Catalog) -> list[FileEntry]:
    if file := catalog.by_path.get(path):
        return [file]
    prefix = f"{path}/" if path else ""
    return [entry for entry in catalog.entries() if entry.path.startswith(prefix)]


def _matching(globs: Sequence[str], checkout: Checkout, catalog: Catalog) -> list[str]:
    """Globs are read as in .gitignore, with `{a,b}` for alternatives."""
    entries = catalog.entries()
    patterns, pending = [], [_from_root(glob, checkout) for glob in globs]
    while pending:
        glob = pending.pop(0)
        if braces := _BRACES.search(glob):
            pending += [glob[: braces.start()] + each + glob[braces.end() :] for each in braces[1].split(",")]
        else:
            patterns.append(glob)
        if len(patterns) + len(pending) > _MOST_PATTERNS:
            raise MooringsError(f"The globs stand for more than {_MOST_PATTERNS} patterns, which is the limit.")
    names = {name for entry in entries if "[" in entry.path for name in _BRACKETS.findall(entry.path)}

    def escaped(brackets: re.Match[str]) -> str:
        """`[id]` is a set of letters, unless a path has it as it stands."""
        return brackets[0].replace("[", "\\[").replace("]", "\\]") if brackets[0] in names else brackets[0]

    try:
        spec = GitIgnoreSpec.from_lines(_BRACKETS.sub(escaped, pattern) for pattern in patterns)
    except (ValueError, re.error) as error:
        raise MooringsError(f"A glob is not valid: {error}") from error
    return [entry.id for entry in entries if spec.match_file(entry.path)]


def _from_root(glob: str, checkout: Checkout) -> str:
    sign, path = ("!", glob[1:]) if glob.startswith("!") else ("", glob)
    if (inside := _within(Path(path), checkout)) is None:
        return sign + path.removeprefix("./")
    return sign + ("**" if inside == Path() else f"/{inside.as_posix()}")
