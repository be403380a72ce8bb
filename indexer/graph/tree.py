"""One checkout's outlines, read only for the files that a name leads to."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import orjson

from indexer.stored_unit import FIELDS, TYPES, unit_of
from indexer.text_cache import TextCache
from moorings_core import lexical, schema
from moorings_core.catalog import Catalog, FileEntry
from moorings_core.code_points import IndexedFile, read_files
from moorings_core.languages import LANGUAGES
from moorings_core.outline import Import, Reference, Symbol, unpack_imports, unpack_references
from moorings_core.store.base import Point, Query, Store
from moorings_core.store.filters import AllOf, Eq

CALLABLES = ("function", "method", "macro")
_PAGE = 64
"""Files read at once. Other requests get the store in between."""
_HOLDERS = 5_000
"""The most files listed for one name. Listing reads no payload."""


_BY_STEM: WeakKeyDictionary[Catalog, tuple[int | None, dict[str, list[FileEntry]]]] = WeakKeyDictionary()


class SourcePath:
    """A file's place and language, which is all that an import needs in order to lead to it."""

    def __init__(self, path: str, language: str) -> None:
        self.path, self.language, self.folder = path, language, path.rpartition("/")[0]
        self.traits, self.import_rules = LANGUAGES[language].traits, LANGUAGES[language].imports


class OutlinedFile(SourcePath):
    """An indexed file with its symbols, references and imports."""

    def __init__(self, indexed: IndexedFile, references: str, imports: str, quiet: str) -> None:
        super().__init__(indexed.path, indexed.language)
        self.indexed, self.symbols = indexed, indexed.symbols
        self._packed = references, imports, quiet

    @cached_property
    def quiet(self) -> list[int]:
        return list(orjson.loads(self._packed[2]))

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

    def enclosing(self, line: int) -> list[Symbol]:
        """The functions that hold the line, outermost first."""
        return [each for each in self.symbols if each.start_line <= line <= each.end_line and each.kind in CALLABLES]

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
    def is_named_constructor(self) -> bool:
        """Whether it has its class's name in a language where that makes a constructor."""
        return self.symbol.name == self.owner and "explicit_self" not in self.file.traits

    def owners(self) -> list["Definition"]:
        """Its class, where the same file defines that."""
        return [Definition(self.file, each) for each in self.file.by_name.get(self.owner, ()) if each.kind in TYPES]

    @property
    def key(self) -> tuple[str, str]:
        """Overloads and clauses share it."""
        return self.file.path, self.symbol.qualified


def squash(name: str) -> str:
    """`UserStore`, `user_store` and `user-store` name the same module in one language or another."""
    return name.lower().replace("_", "").replace("-", "")


@lru_cache(maxsize=1 << 15)
def _stem(path: str, language: str) -> str:
    folder, _, name = path.rpartition("/")
    stem = name.removesuffix(".d.ts") if name.endswith(".d.ts") else name.rpartition(".")[0] or name
    is_folder = squash(stem) in LANGUAGES[language].folder_files.split()
    return squash((folder.rpartition("/")[2] if is_folder else stem).rpartition(".")[2])


def is_distinctive(name: str) -> bool:
    """Unlike `get` or `close`, which every library has."""
    return len(lexical.words(name)) > 1


def is_under(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


class OutlineReader:
    """Reads a checkout's outlines for one request, and keeps them that long."""

    def __init__(self, store: Store, catalog: Catalog, texts: TextCache) -> None:
        self.catalog = catalog
        self._store = store
        self._cache = texts
        self._texts: dict[str, bytes] = {}
        self._files: dict[str, OutlinedFile] = {}
        self._holders: dict[tuple[str, ...], list[FileEntry]] = {}

    @property
    def files_read(self) -> int:
        return len(self._files)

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
            points = self._store.get(page, fields=["state.references", "state.imports", "state.quiet"])
            states = {point.id: point.payload.get("state", {}) for point in points}
            for indexed in read_files(self._store, page):
                state = states.get(indexed.id, {})
                yield OutlinedFile(indexed, *(state.get(key, "[]") for key in ("references", "imports", "quiet")))

    def named(self, stem: str) -> list[FileEntry]:
        """The files with this name before their ending, or in a folder of that name that they stand for."""
        version, by_stem = _BY_STEM.get(self.catalog, (None, {}))
        if version != self.catalog.version:
            version, by_stem = self.catalog.version, {}
            for entry in self.catalog.entries():
                by_stem.setdefault(_stem(entry.path, entry.language), []).append(entry)
            _BY_STEM[self.catalog] = version, by_stem
        return by_stem.get(stem, [])

    def candidates(self, name: str) -> list[FileEntry]:
        """The files whose text may hold the name. None is read."""
        self._cache.update(self.catalog)
        return self._cache.candidates(self.catalog, [name.encode(errors="replace")])

    def mentioning(self, name: str, among: Sequence[FileEntry]) -> Iterator[FileEntry]:
        """Those that hold it as a word, read as they are asked for."""
        word = re.compile(rb"%b(?<!\w%b)(?!\w)" % ((re.escape(name.encode(errors="replace")),) * 2))
        for entry, text in self._cache.read(among):
            if word.search(text):
                self._texts[entry.path] = text
                yield entry

    def similar_tests(self, code: str, limit: int) -> list[tuple[OutlinedFile, int]]:
        """The units of tests that share most words with the code, each as its file and first line of code."""
        where = AllOf(Eq(schema.CHECKOUT, self.catalog.checkout), Eq(schema.ROLE, "test"))
        vector = lexical.query_vector(set(lexical.terms(code)))
        [hits] = self._store.search([Query(schema.CHUNK_TERMS, vector, where, limit, FIELDS)])
        entries = [
            (self.catalog.by_id.get(schema.file_of(hit.id)), unit_of(Point(hit.id, hit.payload))) for hit in hits
        ]
        return [(file, unit.code_line) for entry, unit in entries if entry for file in self.files([entry])]

    def text(self, path: str) -> bytes:
        """Empty for a file that is not indexed."""
        if path not in self._texts and (entry := self.catalog.by_path.get(path)):
            self._texts |= {each.path: text for each, text in self._cache.read([entry])}
        return self._texts.get(path, b"")

    def lines(self, file: OutlinedFile, first: int, last: int) -> list[str]:
        lines = self.text(file.path).split(b"\n", last)[first - 1 : last]
        return [line.decode(errors="replace") for line in lines] or [""]
