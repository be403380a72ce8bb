"""One checkout's indexed code, as anchors need it."""

import time
from collections import OrderedDict
from functools import partial

from moorings_core import lexical, schema
from moorings_core.anchors.code import HOLDERS, CodeView, FileSymbols
from moorings_core.catalog import Catalog
from moorings_core.code_points import read_files, read_lines
from moorings_core.repos.registry import Checkout
from moorings_core.store.base import Query, Store
from moorings_core.store.filters import Eq

_CACHED_FILES = 256
_SIMILAR_CHUNKS, _QUERY_TERMS = 12, 48


class IndexedCode(CodeView):
    """The code in the store, for the files that `update` told of. Not safe to share between threads."""

    def __init__(self, store: Store, checkout: Checkout) -> None:
        self.checkout = checkout
        self.hashes: dict[str, str] = {}
        self.changed_at: dict[str, float] = {}
        self._store = store
        self._own = Eq(schema.CHECKOUT, checkout.id)
        self._paths_by_id: dict[str, str] = {}
        self._paths_by_name: dict[str, set[str]] = {}
        self._files: OrderedDict[str, FileSymbols] = OrderedDict()
        self._seen: tuple[Catalog | None, int] = None, 0
        self._strayed: set[str] = set()
        """Files that were read in another state than `hashes` says."""

    def update(self, catalog: Catalog) -> set[str]:
        """Take in what has changed in the catalog, and return the paths whose content differs from before."""
        prefix, (known, version) = self.checkout.prefix, self._seen
        self._seen = catalog, catalog.version
        paths = {prefix + path for path, _ in catalog.changes(version if catalog is known else 0)}
        entries = {
            path: catalog.by_path.get(path[len(prefix) :])
            for path in (paths if catalog is known else paths | self.hashes.keys())
        }
        now = {path: entry.hash for path, entry in entries.items() if entry and entry.hash}
        changed = {path for path in entries if now.get(path) != self.hashes.get(path)}
        if entries:
            changed, self._strayed = changed | self._strayed, set()
        for gone in entries.keys() - now.keys():
            self.hashes.pop(gone, None)
        self.hashes |= now
        self.changed_at |= dict.fromkeys(changed, time.monotonic())
        for file in self._files.values() if changed else ():
            file.snapshots.clear()
        for path in changed:
            self._files.pop(path, None)
            named = self._paths_by_name.setdefault(_file_name(path), set())
            if path in self.hashes:
                named.add(path)
                self._paths_by_id[self._id(path)] = path
            else:
                named.discard(path)
                self._paths_by_id.pop(self._id(path), None)
        return changed

    def file(self, path: str) -> FileSymbols | None:
        if path not in self._files:
            if path not in self.hashes:
                return None
            found = read_files(self._store, [self._id(path)])
            sizes = self._store.get([self._id(path)], fields=["state.lines"])
            if not found or found[0].hash != self.hashes[path]:
                self._strayed.add(path)
            if not found or not sizes:
                return None
            lines = sizes[0].payload.get("state", {}).get("lines", 1)
            self._files[path] = FileSymbols(path, found[0], lines, partial(read_lines, self._store, found[0], 1, lines))
            if len(self._files) > _CACHED_FILES:
                self._files.popitem(last=False)
        self._files.move_to_end(path)
        return self._files[path]

    def named_like(self, path: str) -> list[str]:
        return sorted(self._paths_by_name.get(_file_name(path), ()))

    def similar_chunks(self, source: str) -> list[tuple[FileSymbols, int]]:
        terms = sorted(set(lexical.terms(source)), key=lambda term: (-len(term), term))[:_QUERY_TERMS]
        query = Query(schema.CHUNK_TERMS, lexical.query_vector(terms), self._own, _SIMILAR_CHUNKS)
        return [
            (file, schema.ordinal_of(hit.id))
            for hit in (self._store.search([query])[0] if terms else ())
            if (file := self.file(self._paths_by_id.get(schema.file_of(hit.id), "")))
        ]

    def holding(self, field: str, term: str) -> list[FileSymbols]:
        query = Query(schema.FILE_TERMS, lexical.query_vector([term], field), self._own, HOLDERS)
        return self.files(sorted(self._paths_by_id.get(hit.id, "") for hit in self._store.search([query])[0]))

    def _id(self, path: str) -> str:
        return schema.file_id(self.checkout.id, path.removeprefix(self.checkout.prefix))


def _file_name(path: str) -> str:
    return path.rpartition("/")[2].casefold()
