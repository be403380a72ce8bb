"""One checkout's indexed code, as anchors need it."""

import time
import zlib
from collections import Counter, OrderedDict
from collections.abc import Iterable, Mapping

from moorings_core import lexical, schema
from moorings_core.anchors.likeness import Features, features
from moorings_core.anchors.model import FILE, Sighting, Spot
from moorings_core.code_points import IndexedFile, read_files, read_lines
from moorings_core.outline import Symbol
from moorings_core.repos.registry import Checkout
from moorings_core.store.base import Query, Store, scan
from moorings_core.store.filters import AllOf, Eq

_SOURCE_CHARACTERS = 12_000
"""Of a longer file or symbol, only the start is stored and compared. Its fingerprint covers all of it."""
_CROWDED_LINE = 8
"""Symbols are compared by their lines, which tell nothing of each where more than these share one."""
_MEMBERS = 500
_CACHED_FILES = 256
_HOLDERS = 40
"""The most files read for one name or fingerprint. What is commoner than that identifies nothing."""
_SIMILAR_CHUNKS, _QUERY_TERMS = 12, 48


class File:
    def __init__(self, store: Store, path: str, indexed: IndexedFile, lines: int) -> None:
        self.hash = indexed.hash
        self.whole = Spot(path, Symbol("", "", FILE, 1, lines, "", "", indexed.fingerprint))
        self.spots = [Spot(path, symbol) for symbol in indexed.symbols]
        self.by_name = {"": [self.whole]}
        for spot in self.spots:
            self.by_name.setdefault(spot.symbol.qualified, []).append(spot)
        names = " ".join(sorted(symbol.qualified for symbol in indexed.symbols))
        self.neighbours = f"{zlib.crc32(names.encode()):08x}"
        self.sightings: dict[Spot, Sighting] = {}
        """With their lookalikes, so they last only until any file changes."""
        self._store = store
        self._indexed = indexed
        self._lines: list[str] | None = None
        self._on_line = Counter(symbol.start_line for symbol in indexed.symbols)
        self._features: dict[Symbol, Features] = {}

    def source(self, symbol: Symbol) -> tuple[str, bool]:
        """The text, and whether it was clipped."""
        if self._lines is None:
            self._lines = read_lines(self._store, self._indexed, 1, self.whole.symbol.end_line)
        lines: list[str] = []
        size = 0
        for at in range(symbol.start_line - 1, min(symbol.end_line, len(self._lines))):
            size += len(self._lines[at]) + 1
            if size > _SOURCE_CHARACTERS:
                return "\n".join(lines) or self._lines[at][:_SOURCE_CHARACTERS], True
            lines.append(self._lines[at])
        return "\n".join(lines).rstrip("\n"), False

    def features(self, symbol: Symbol) -> Features:
        if self._on_line[symbol.start_line] > _CROWDED_LINE:
            return frozenset()
        if symbol not in self._features:
            self._features[symbol] = features(self.source(symbol)[0], symbol.name, self.whole.path)
        return self._features[symbol]

    def in_chunk(self, ordinal: int) -> list[Spot]:
        starts = [*self._indexed.starts, self.whole.symbol.end_line + 1][ordinal - 1 : ordinal + 1]
        first, after = starts if len(starts) == 2 else (0, 0)
        return [
            spot
            for spot in self.spots
            if spot.symbol.start_line < max(after, first + 1) and spot.symbol.end_line >= first
        ]

    def sighting(self, spot: Spot) -> Sighting:
        """Without its lookalikes."""
        symbol = spot.symbol
        source, clipped = self.source(symbol)
        inside = [each.symbol for each in self.spots if each.symbol.container == symbol.qualified] if clipped else []
        members: dict[str, str] = {}
        for member in inside[:_MEMBERS]:
            members[member.name] = members.get(member.name, "") + member.fingerprint[:4]
        return Sighting(
            path=spot.path,
            symbol=symbol.qualified,
            name=symbol.name,
            kind=symbol.kind,
            signature=symbol.signature,
            line=symbol.start_line,
            fingerprint=symbol.fingerprint,
            source=source,
            clipped=clipped,
            members=members,
            neighbours=self.neighbours,
        )


def read_hashes(store: Store, checkout: Checkout, paths: Iterable[str] | None = None) -> dict[str, str]:
    """By path from the checkout's root: of all its files, or of these."""
    fields = [schema.PATH, "state.hash"]
    if paths is None:
        points = scan(store, AllOf(schema.IS_FILE, Eq(schema.CHECKOUT, checkout.id)), fields=fields)
    else:
        points = iter(store.get([schema.file_id(checkout.id, path) for path in paths], fields=fields))
    return {point.payload["metadata"]["path"]: point.payload.get("state", {}).get("hash", "") for point in points}


class CodeView:
    """It knows the files that `update` told it of. Not safe to share between threads."""

    def __init__(self, store: Store, checkout: Checkout) -> None:
        self.checkout = checkout
        self.hashes: dict[str, str] = {}
        self.changed_at: dict[str, float] = {}
        """By the monotonic clock, when each path was first met or last seen to change."""
        self._store = store
        self._own = Eq(schema.CHECKOUT, checkout.id)
        self._paths_by_id: dict[str, str] = {}
        self._paths_by_name: dict[str, set[str]] = {}
        self._files: OrderedDict[str, File] = OrderedDict()
        self._strayed: set[str] = set()
        """Files that were read in another state than `hashes` says."""

    def update(self, hashes: Mapping[str, str]) -> set[str]:
        """Take in what `read_hashes` gives, and return the paths that differ from before."""
        prefix = self.checkout.prefix
        now = {prefix + path: digest for path, digest in hashes.items() if digest}
        changed = {path for path, _ in now.items() ^ self.hashes.items()} | self._strayed
        self.hashes, self._strayed = now, set()
        self.changed_at |= dict.fromkeys(changed, time.monotonic())
        for file in self._files.values() if changed else ():
            file.sightings.clear()
        for path in changed:
            self._files.pop(path, None)
            named = self._paths_by_name.setdefault(_file_name(path), set())
            if path in now:
                named.add(path)
                self._paths_by_id[self._id(path)] = path
            else:
                named.discard(path)
                self._paths_by_id.pop(self._id(path), None)
        return changed

    def file(self, path: str) -> File | None:
        if path not in self._files:
            if path not in self.hashes:
                return None
            found = read_files(self._store, [self._id(path)])
            sizes = self._store.get([self._id(path)], fields=["state.lines"])
            if not found or found[0].hash != self.hashes[path]:
                self._strayed.add(path)
            if not found or not sizes:
                return None
            self._files[path] = File(self._store, path, found[0], sizes[0].payload.get("state", {}).get("lines", 1))
            if len(self._files) > _CACHED_FILES:
                self._files.popitem(last=False)
        self._files.move_to_end(path)
        return self._files[path]

    def files(self, paths: Iterable[str]) -> list[File]:
        return [file for path in paths if (file := self.file(path))]

    def features(self, spot: Spot) -> Features:
        file = self.file(spot.path)
        return file.features(spot.symbol) if file else frozenset()

    def named_like(self, path: str) -> list[str]:
        """The paths with the same file name, in any letter case."""
        return sorted(self._paths_by_name.get(_file_name(path), ()))

    def defining(self, name: str) -> list[File]:
        """The name is bare or `Owner.name`, as written or in lower case."""
        return self._holding(schema.DEFINES_FIELD, name)

    def with_fingerprint(self, fingerprint: str) -> list[Spot]:
        files = self._holding(schema.FINGERPRINT_FIELD, fingerprint)
        return [spot for file in files for spot in (file.whole, *file.spots) if spot.symbol.fingerprint == fingerprint]

    def related(self, seen: Sighting) -> list[Spot]:
        """Whatever shares its file, fingerprint, name or rarer words. Files for a file, and symbols for a symbol."""
        found = self.with_fingerprint(seen.fingerprint)
        terms = sorted(set(lexical.terms(seen.source)), key=lambda term: (-len(term), term))[:_QUERY_TERMS]
        query = Query(schema.CHUNK_TERMS, lexical.query_vector(terms), self._own, _SIMILAR_CHUNKS)
        for hit in self._store.search([query])[0] if terms else ():
            if file := self.file(self._paths_by_id.get(schema.file_of(hit.id), "")):
                found += file.in_chunk(schema.ordinal_of(hit.id)) if seen.name else [file.whole]
        if seen.name:
            owner = seen.container.rpartition(".")[2]
            files = self.defining(seen.name)
            if owner and len(files) >= _HOLDERS // 2:
                files += self.defining(f"{owner}.{seen.name}")
            found += [spot for file in files for spot in file.spots if spot.symbol.name == seen.name]
            found += [spot for file in self.files([seen.path]) for spot in file.spots]
        else:
            found += [file.whole for file in self.files(self.named_like(seen.path)[:_HOLDERS])]
        return [spot for spot in dict.fromkeys(found) if bool(spot.symbol.name) == bool(seen.name)]

    def _holding(self, field: str, term: str) -> list[File]:
        query = Query(schema.FILE_TERMS, lexical.query_vector([term], field), self._own, _HOLDERS)
        return self.files(sorted(self._paths_by_id.get(hit.id, "") for hit in self._store.search([query])[0]))

    def _id(self, path: str) -> str:
        return schema.file_id(self.checkout.id, path.removeprefix(self.checkout.prefix))


def _file_name(path: str) -> str:
    return path.rpartition("/")[2].casefold()
