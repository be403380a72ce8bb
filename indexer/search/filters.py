"""Which files a search covers. Every condition reaches the store, so no match is lost to a cut-off."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from indexer.catalog import Catalog, Entry
from indexer.indexing.discovery import parent_of
from indexer.parsing import canonical_language
from moorings_core import schema
from moorings_core.errors import MooringsError
from moorings_core.repos.registry import Checkout
from moorings_core.store.filters import AllOf, Eq, Filter, In, Not

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_MOST_PATTERNS = 200


@dataclass(frozen=True)
class Coverage:
    catalogs: list[Catalog]
    where: Filter
    files: Filter
    """The same, for file points alone."""

    def entry(self, file_id: str) -> Entry | None:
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
) -> Coverage:
    ids = [checkout.id for checkout in checkouts]
    conditions: list[Filter] = []
    if language:
        if (known := canonical_language(language)) is None:
            present = sorted({entry.language for catalog in catalogs for entry in catalog.entries()})
            raise MooringsError(f"'language': {language!r} is not known. The index has: {', '.join(present)}.")
        conditions.append(Eq(schema.LANGUAGE, known))
    if folder := relative_path(under or "", checkouts):
        conditions.append(_under(folder, catalogs))
    if path_glob:
        conditions.append(In(schema.FILE, _matching(path_glob, catalogs)))
    if not_glob:
        conditions.append(Not(In(schema.FILE, _matching(not_glob, catalogs))))
    where, files = (
        AllOf(Eq(key, ids[0]) if len(ids) == 1 else In(key, ids), *conditions)
        for key in (schema.CHECKOUT, schema.FILE_IN)
    )
    return Coverage(catalogs, where, files)


def relative_path(given: str, checkouts: Sequence[Checkout]) -> str:
    """`./src/`, `src\\` and the folder's absolute path all give `src`."""
    path = Path(given.replace("\\", "/"))
    for checkout in checkouts:
        if path.is_relative_to(checkout.root):
            path = path.relative_to(checkout.root)
    return "" if path == Path() else path.as_posix().strip("/")


def _under(path: str, catalogs: list[Catalog]) -> Filter:
    if files := [catalog.by_path[path].id for catalog in catalogs if path in catalog.by_path]:
        return In(schema.FILE, files)
    paths = (entry.path for catalog in catalogs for entry in catalog.entries())
    return In(schema.FOLDER, {parent_of(each) for each in paths if each.startswith(f"{path}/")})


def _matching(globs: Sequence[str], catalogs: list[Catalog]) -> list[str]:
    """Globs are read as in .gitignore, with `{a,b}` for alternatives."""
    patterns, pending = [], [glob.removeprefix("./") for glob in globs]
    while pending:
        glob = pending.pop(0)
        if braces := _BRACES.search(glob):
            pending += [glob[: braces.start()] + each + glob[braces.end() :] for each in braces[1].split(",")]
        else:
            patterns.append(glob)
        if len(patterns) + len(pending) > _MOST_PATTERNS:
            raise MooringsError(f"The globs stand for more than {_MOST_PATTERNS} patterns, which is the limit.")
    try:
        spec = GitIgnoreSpec.from_lines(patterns)
    except (ValueError, re.error) as error:
        raise MooringsError(f"A glob is not valid: {error}") from error
    return [entry.id for catalog in catalogs for entry in catalog.entries() if spec.match_file(entry.path)]
