"""One checkout's outlines, read only for the files that a name leads to."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from moorings_core import lexical, schema
from moorings_core.catalog import Catalog, FileEntry
from moorings_core.code_points import IndexedFile, read_files, read_lines
from moorings_core.languages import LANGUAGES
from moorings_core.outline import Import, Reference, Symbol, unpack_imports, unpack_references
from moorings_core.store.base import Query, Store
from moorings_core.store.filters import Eq

_PAGE = 64
"""Files read at once. Other requests get the store in between."""
_HOLDERS = 5_000
"""The most files listed for one name. Listing reads no payload."""


class OutlinedFile:
    """An indexed file with its symbols, references and imports."""

    def __init__(self, indexed: IndexedFile, references: str, imports: str) -> None:
        self.indexed = indexed
        self.path, self.language, self.symbols = indexed.path, indexed.language, indexed.symbols
        self.folder = self.path.rpartition("/")[0]
        self.traits, self.import_rules = LANGUAGES[self.language].traits, LANGUAGES[self.language].imports
        self._packed = references, imports

    @cached_property
    def references(self) -> list[Reference]:
        return unpack_references(self._packed[0])

    @cached_property
    def imports(self) -> list[Import]:
        return unpack_imports(self._packed[1])

    @cached_property
    def by_name(self) -> dict[str, list[Symbol]]:
        found: dict[str, list[Symbol]] = {}
        for symbol in self.symbols:
            found.setdefault(symbol.name, []).append(symbol)
        return found

    @cached_property
    def mentions(self) -> set[str]:
        """The words of its imports, its signatures' types, and what it calls or calls on, as `squash` spells them."""
        imported = lexical.identifiers(" ".join(f"{each.module} {each.name}" for each in self.imports))
        called = {name for each in self.references for name in (each.name, each.qualifier)}
        return set(map(squash, called.union(imported, self.types)))

    @cached_property
    def types(self) -> set[str]:
        """The capitalised names in its signatures."""
        words = lexical.identifiers(" ".join(symbol.signature for symbol in self.symbols))
        return {word for word in words if word[0].isupper()}

    def around(self, line: int) -> Symbol | None:
        """The innermost symbol that holds the line."""
        return self._by_line.get(line)

    @cached_property
    def _by_line(self) -> dict[int, Symbol]:
        return {line: each for each in self.symbols for line in range(each.start_line, each.end_line + 1)}


class Definition(NamedTuple):
    """A symbol and the file that defines it."""

    file: OutlinedFile
    symbol: Symbol

    @property
    def owner(self) -> str:
        return self.symbol.container.rpartition(".")[2]

    @property
    def key(self) -> tuple[str, str]:
        """Overloads and clauses share it."""
        return self.file.path, self.symbol.qualified


def squash(name: str) -> str:
    """`UserStore`, `user_store` and `user-store` name the same module in one language or another."""
    return name.lower().replace("_", "").replace("-", "")


def is_distinctive(name: str) -> bool:
    """Unlike `get` or `close`, which every library has."""
    return len(lexical.words(name)) > 1


def is_under(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


class OutlineReader:
    """Reads a checkout's outlines for one request, and keeps them that long."""

    def __init__(self, store: Store, catalog: Catalog) -> None:
        self.catalog = catalog
        self._store = store
        self._files: dict[str, OutlinedFile] = {}
        self._holders: dict[tuple[str, ...], list[FileEntry]] = {}

    def holders(self, field: str, *names: str) -> list[FileEntry]:
        """The files with any of these names in a field of their vector, the strongest first."""
        key = (field, *names)
        if key not in self._holders:
            where = Eq(schema.CHECKOUT, self.catalog.checkout)
            [hits] = self._store.search([Query(schema.FILE_TERMS, lexical.query_vector(names, field), where, _HOLDERS)])
            found = [(hit.score, entry) for hit in hits if (entry := self.catalog.by_id.get(hit.id))]
            self._holders[key] = [entry for _, entry in sorted(found, key=lambda each: (-each[0], each[1].path))]
        return self._holders[key]

    def files(self, entries: Iterable[FileEntry]) -> list[OutlinedFile]:
        ids = list(dict.fromkeys(entry.id for entry in entries))
        self._files |= {file.indexed.id: file for file in self.stream([i for i in ids if i not in self._files])}
        return [self._files[each] for each in ids if each in self._files]

    def stream(self, ids: Sequence[str]) -> Iterator[OutlinedFile]:
        """Without keeping them."""
        for at in range(0, len(ids), _PAGE):
            page = ids[at : at + _PAGE]
            points = self._store.get(page, fields=["state.references", "state.imports"])
            states = {point.id: point.payload.get("state", {}) for point in points}
            for indexed in read_files(self._store, page):
                state = states.get(indexed.id, {})
                yield OutlinedFile(indexed, state.get("references", "[]"), state.get("imports", "[]"))

    def lines(self, file: OutlinedFile, first: int, last: int) -> list[str]:
        return read_lines(self._store, file.indexed, first, last)
