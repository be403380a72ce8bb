"""Reading indexed code back from the collection, which any service can do without the files.

A file point has `metadata` (path, language, checkout, repo) and in `state`: `hash`, `stamp`, `lines`, `fingerprint`,
the packed `symbols`, `references`, `imports` and `quiet`, and `starts`, the first line of each of its chunks.
A code point has its text, and path, lines and symbol in `metadata`. Paths are relative to the checkout's root.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import orjson

from moorings_core import schema
from moorings_core.outline import Symbol, unpack_symbols
from moorings_core.store.base import Point, Store

_FIELDS = [schema.PATH, schema.LANGUAGE, "state.hash", "state.fingerprint", "state.symbols", "state.starts"]


class IndexedFile(NamedTuple):
    """An indexed file with its symbols and the starts of its chunks."""

    id: str
    path: str
    language: str
    hash: str
    fingerprint: str
    symbols: list[Symbol]
    starts: list[int]

    def chunk_ids(self, first_line: int, last_line: int) -> list[str]:
        """The chunks that hold these lines."""
        around = self.starts[max(bisect_right(self.starts, first_line) - 1, 0)] if self.starts else 0
        ordinals = range(bisect_left(self.starts, around), bisect_right(self.starts, last_line))
        return [schema.chunk_id(self.id, ordinal + 1) for ordinal in ordinals]


def read_files(store: Store, file_ids: Sequence[str]) -> list[IndexedFile]:
    """Those that are indexed, in the order asked for."""
    found = []
    for point in store.get(file_ids, fields=_FIELDS):
        metadata, state = point.payload["metadata"], point.payload.get("state", {})
        if "symbols" in state:  # else it is still being written for the first time
            symbols, starts = unpack_symbols(state["symbols"]), orjson.loads(state["starts"])
            found.append(
                IndexedFile(
                    point.id,
                    metadata["path"],
                    metadata["language"],
                    state["hash"],
                    state["fingerprint"],
                    symbols,
                    starts,
                )
            )
    return found


def read_lines(store: Store, file: IndexedFile, first_line: int, last_line: int) -> list[str]:
    """These lines as they were indexed, credentials redacted."""
    chunks = store.get(file.chunk_ids(first_line, last_line), fields=["information", "metadata.start_line"])
    return lines_of(chunks, first_line, last_line)


def lines_of(chunks: Sequence[Point], first_line: int, last_line: int) -> list[str]:
    """Chunks leave out the blank lines between them, and several may share one very long line."""
    lines = [""] * (last_line - first_line + 1)
    for chunk in chunks:
        offset = chunk.payload["metadata"]["start_line"] - first_line
        for at, line in enumerate(chunk.payload["information"].split("\n"), offset):
            if 0 <= at < len(lines):
                lines[at] += line
    return lines
