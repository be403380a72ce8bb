"""The code that anchors are matched against: a file's symbols, and what can be asked of a checkout."""

import zlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property

from moorings_core import schema
from moorings_core.anchors.documentation import comment_above
from moorings_core.anchors.likeness import Features, features
from moorings_core.anchors.lines import find_lines, lines_fingerprint
from moorings_core.anchors.model import FILE, LINES, SymbolLocation, SymbolSnapshot
from moorings_core.code_points import IndexedFile
from moorings_core.outline import Symbol
from moorings_core.repos.registry import Checkout

_SOURCE_CHARACTERS = 12_000
"""Of a longer file or symbol, only the start is stored and compared. Its fingerprint covers all of it."""
_CROWDED_LINE = 8
"""Symbols are compared by their lines, which tell nothing of each where more than these share one."""
_MEMBERS = 500
HOLDERS = 40
"""The most files read for one name or fingerprint. What is commoner than that identifies nothing."""


class FileSymbols:
    """An indexed file's symbols, with their source read on demand."""

    def __init__(self, path: str, indexed: IndexedFile, lines: int, read: Callable[[], list[str]]) -> None:
        self.hash = indexed.hash
        self.whole = SymbolLocation(path, Symbol("", "", FILE, 1, lines, "", "", indexed.fingerprint))
        self.locations = [SymbolLocation(path, symbol) for symbol in indexed.symbols]
        self.by_name = {"": [self.whole]}
        for location in self.locations:
            self.by_name.setdefault(location.symbol.qualified, []).append(location)
        names = " ".join(sorted(symbol.qualified for symbol in indexed.symbols))
        self.neighbours = f"{zlib.crc32(names.encode()):08x}"
        self.snapshots: dict[SymbolLocation, SymbolSnapshot] = {}
        """With their lookalikes, so they last only until any file changes."""
        self._read = read
        self._indexed = indexed
        self._on_line = Counter(symbol.start_line for symbol in indexed.symbols)
        self._features: dict[Symbol, Features] = {}

    @cached_property
    def _lines(self) -> list[str]:
        return self._read()

    def span(self, start: int, end: int) -> SymbolLocation:
        """Some lines as a symbol of the kind LINES, without the blank ones at either end."""
        filled = [number for number, text in enumerate(self._lines[start - 1 : end], start) if text.strip()] or [start]
        fingerprint = lines_fingerprint(self._lines[start - 1 : end])
        return SymbolLocation(self.whole.path, Symbol(LINES, "", LINES, filled[0], filled[-1], "", "", fingerprint))

    def namesakes(self, seen: SymbolSnapshot) -> list[SymbolLocation]:
        """What has its name here. Lines have none, and are looked for by their text."""
        if seen.kind != LINES:
            return self.by_name.get(seen.symbol, [])
        found = find_lines(seen.source, seen.line, self._lines)
        return [self.span(*found)] if found else []

    def source(self, symbol: Symbol) -> tuple[str, bool]:
        """The text, and whether it was clipped."""
        lines: list[str] = []
        size = 0
        for at in range(symbol.start_line - 1, min(symbol.end_line, len(self._lines))):
            size += len(self._lines[at]) + 1
            if size > _SOURCE_CHARACTERS:
                return "\n".join(lines) or self._lines[at][:_SOURCE_CHARACTERS], True
            lines.append(self._lines[at])
        return "\n".join(lines).rstrip("\n"), False

    def as_written(self, seen: SymbolSnapshot, symbol: Symbol) -> SymbolSnapshot:
        """A snapshot of the same code, with the comments and layout that it has now."""
        source, clipped = self.source(symbol)
        comment = comment_above(self._lines, symbol.start_line, self.whole.path)
        return seen.model_copy(update={"source": source, "clipped": clipped, "comment": comment})

    def features(self, symbol: Symbol) -> Features:
        if self._on_line[symbol.start_line] > _CROWDED_LINE:
            return frozenset()
        if symbol not in self._features:
            self._features[symbol] = features(self.source(symbol)[0], symbol.name, self.whole.path)
        return self._features[symbol]

    def in_chunk(self, ordinal: int) -> list[SymbolLocation]:
        starts = [*self._indexed.starts, self.whole.symbol.end_line + 1][ordinal - 1 : ordinal + 1]
        first, after = starts if len(starts) == 2 else (0, 0)
        return [
            location
            for location in self.locations
            if location.symbol.start_line < max(after, first + 1) and location.symbol.end_line >= first
        ]

    def snapshot(self, location: SymbolLocation) -> SymbolSnapshot:
        """Without its lookalikes."""
        symbol = location.symbol
        source, clipped = self.source(symbol)
        inside = (
            [each.symbol for each in self.locations if each.symbol.container == symbol.qualified] if clipped else []
        )
        members: dict[str, str] = {}
        for member in inside[:_MEMBERS]:
            members[member.name] = members.get(member.name, "") + member.fingerprint[:4]
        return SymbolSnapshot(
            path=location.path,
            symbol=symbol.qualified,
            name=symbol.name,
            kind=symbol.kind,
            signature=symbol.signature,
            line=symbol.start_line,
            fingerprint=symbol.fingerprint,
            source=source,
            comment=comment_above(self._lines, symbol.start_line, location.path),
            clipped=clipped,
            members=members,
            neighbours=self.neighbours,
        )


class CodeView(ABC):
    """One checkout's indexed code. Paths are from the repo's top."""

    checkout: Checkout
    hashes: dict[str, str]
    changed_at: dict[str, float]
    """By the monotonic clock, when each path was first met or last seen to change."""

    @abstractmethod
    def file(self, path: str) -> FileSymbols | None: ...

    @abstractmethod
    def named_like(self, path: str) -> list[str]:
        """The paths with the same file name, in any letter case."""

    @abstractmethod
    def holding(self, field: str, term: str) -> list[FileSymbols]:
        """Up to HOLDERS files with this term in a field of their vector."""

    @abstractmethod
    def similar_chunks(self, source: str) -> list[tuple[FileSymbols, int]]:
        """The chunks that share its rarer words, each as its file and its ordinal."""

    def files(self, paths: Iterable[str]) -> list[FileSymbols]:
        return [file for path in paths if (file := self.file(path))]

    def features(self, location: SymbolLocation) -> Features:
        file = self.file(location.path)
        return file.features(location.symbol) if file else frozenset()

    def defining(self, name: str) -> list[FileSymbols]:
        """The name is bare or `Owner.name`, as written or in lower case."""
        return self.holding(schema.DEFINES_FIELD, name)

    def with_fingerprint(self, fingerprint: str) -> list[SymbolLocation]:
        files = self.holding(schema.FINGERPRINT_FIELD, fingerprint)
        return [
            location
            for file in files
            for location in (file.whole, *file.locations)
            if location.symbol.fingerprint == fingerprint
        ]

    def related(self, seen: SymbolSnapshot) -> list[SymbolLocation]:
        """Whatever shares its file, fingerprint, name or rarer words. Files for a file, and symbols for a symbol."""
        if seen.kind == LINES:  # nothing but their text identifies them in another file
            files = [*self.files([seen.path]), *(file for file, _ in self.similar_chunks(seen.source))]
            spans = [span for file in dict.fromkeys(files) for span in file.namesakes(seen)]
            return [span for span in spans if span.symbol.fingerprint == seen.fingerprint]
        found = self.with_fingerprint(seen.fingerprint)
        for file, ordinal in self.similar_chunks(seen.source):
            found += file.in_chunk(ordinal) if seen.name else [file.whole]
        if seen.name:
            owner = seen.container.rpartition(".")[2]
            files = self.defining(seen.name)
            if owner and len(files) >= HOLDERS // 2:
                files += self.defining(f"{owner}.{seen.name}")
            found += [location for file in files for location in file.locations if location.symbol.name == seen.name]
            found += [location for file in self.files([seen.path]) for location in file.locations]
        else:
            found += [file.whole for file in self.files(self.named_like(seen.path)[:HOLDERS])]
        return [location for location in dict.fromkeys(found) if bool(location.symbol.name) == bool(seen.name)]
