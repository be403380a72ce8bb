"""The indexed text of whole files, in a form that is quick to search. All of it can be read from the store again."""

import logging
import math
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import orjson
from numpy.typing import NDArray

from moorings_core import schema
from moorings_core.catalog import Catalog, FileEntry, entry_of
from moorings_core.code_points import lines_of
from moorings_core.engine import Engine
from moorings_core.store.base import Point

log = logging.getLogger(__name__)

_SIGNATURE_BITS = 13
"""8,192 bits a file, of which a typical file sets a fifth. The signatures of 10,000 files take 21 MB."""
_SIGNATURE_BYTES = 1 << _SIGNATURE_BITS - 3
_FILES_PER_READ = 32
_SCHEMA = """
    PRAGMA page_size = 16384; PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS texts (
        id TEXT PRIMARY KEY, checkout TEXT, version TEXT, signature_crc INT, text_crc INT, signature BLOB, text BLOB
    );
    CREATE INDEX IF NOT EXISTS texts_by_checkout ON texts (checkout);
"""


class _Summary(NamedTuple):
    version: str
    signature: bytes


class _Signed(NamedTuple):
    version: int | None
    entries: list[FileEntry]
    signatures: NDArray[np.uint8]


class TextCache:
    """Texts in an SQLite file, with their trigram signatures in memory. A missing or damaged text is read again."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._path = engine.settings.moorings_home / "cache" / f"{engine.settings.collection_name}.texts"
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._summaries: dict[str, dict[str, _Summary]] = {}
        """By checkout and file, from a checkout's first update on."""
        self._signed: WeakKeyDictionary[Catalog, _Signed] = WeakKeyDictionary()
        self._verified: set[str] = set()
        """Files whose checksum was right. Comparing it at every read would double the time of a search."""

    def update(self, catalog: Catalog, seconds: float = math.inf) -> bool:
        """Read from the store what the cache lacks of a checkout, for so long at most. Returns whether that was all."""
        version = catalog.version
        if self._signed.get(catalog, (None,))[0] == version:
            return True
        summaries, entries = self._summaries_of(catalog), catalog.entries()
        behind = [each.id for each in entries if summaries.get(each.id, ("",))[0] != _version(each)]
        deadline = time.monotonic() + seconds
        while behind and time.monotonic() < deadline:
            self._fetch(behind[-_FILES_PER_READ:])
            del behind[-_FILES_PER_READ:]
        signed = [(entry, summary.signature) for entry in entries if (summary := summaries.get(entry.id))]
        rows = np.frombuffer(b"".join(signature for _, signature in signed), np.uint8).reshape(-1, _SIGNATURE_BYTES)
        self._signed[catalog] = _Signed(None if behind else version, [entry for entry, _ in signed], rows)
        return not behind

    def candidates(self, catalog: Catalog, needles: Sequence[bytes]) -> list[FileEntry]:
        """As of the last update, the files that may hold one of these, whatever the case of its ASCII letters."""
        _, entries, rows = self._signed[catalog]
        found: dict[int, None] = {}
        for needle in needles:
            mask, left = np.frombuffer(_signature(needle), np.uint8), np.arange(len(entries))
            for at in np.flatnonzero(mask):
                left = left[rows[left, at] & mask[at] == mask[at]]
            found |= dict.fromkeys(left.tolist())
        return [entries[at] for at in found]

    def read(self, entries: Sequence[FileEntry]) -> Iterator[tuple[FileEntry, bytes]]:
        """Each file with its text in UTF-8, in order. One that has left the store is passed over."""
        for at in range(0, len(entries), _FILES_PER_READ):
            batch = {entry.id: entry for entry in entries[at : at + _FILES_PER_READ]}
            query = f"SELECT id, version, text_crc, text FROM texts WHERE id IN ({','.join('?' * len(batch))})"
            texts = {
                file: text
                for file, version, crc, text in self._execute(query, list(batch))
                if file in batch and version == _version(batch[file]) and isinstance(text, bytes)
                if file in self._verified or zlib.crc32(text) == crc
            }
            self._verified.update(texts)
            if len(texts) < len(batch):
                texts |= self._fetch([file for file in batch if file not in texts])
            yield from ((entry, texts[file]) for file, entry in batch.items() if file in texts)

    def put(self, file: Point, chunks: Sequence[Point]) -> bytes:
        """Keep the text that a file's chunks make up, and return it."""
        entry = entry_of(file)
        text = "\n".join(lines_of(chunks, 1, entry.lines)).encode(errors="replace")
        signature, version = _signature(text), _version(entry)
        row = entry.id, entry.checkout, version, zlib.crc32(signature), zlib.crc32(text), signature, text
        with self._lock:
            self._execute("REPLACE INTO texts VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            if (summaries := self._summaries.get(entry.checkout)) is not None:
                summaries[entry.id] = _Summary(version, signature)
        return text

    def remove(self, checkout: str, file: str) -> None:
        with self._lock:
            self._execute("DELETE FROM texts WHERE id = ?", [file])
            self._summaries.get(checkout, {}).pop(file, None)
            self._verified.discard(file)

    def forget(self, checkout: str) -> None:
        with self._lock:
            self._execute("DELETE FROM texts WHERE checkout = ?", [checkout])
            self._summaries.pop(checkout, None)

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _summaries_of(self, catalog: Catalog) -> dict[str, _Summary]:
        """What the cache has of a checkout, once the files that have left its catalog are dropped."""
        with self._lock:
            if catalog.checkout not in self._summaries:
                query = "SELECT id, version, signature_crc, signature FROM texts WHERE checkout = ?"
                self._summaries[catalog.checkout] = {
                    file: _Summary(version, signature)
                    for file, version, crc, signature in self._execute(query, [catalog.checkout])
                    if isinstance(signature, bytes) and zlib.crc32(signature) == crc
                }
            summaries = self._summaries[catalog.checkout]
            for file in summaries.keys() - catalog.by_id.keys():
                self.remove(catalog.checkout, file)
        return summaries

    def _fetch(self, ids: list[str]) -> dict[str, bytes]:
        store, texts = self._engine.collection.code, {}
        fields = ["metadata", "state.hash", "state.recipe", "state.lines", "state.starts"]
        files = [file for file in store.get(ids, fields=fields) if "starts" in file.payload.get("state", {})]
        wanted = [
            schema.chunk_id(file.id, ordinal + 1)
            for file in files
            for ordinal in range(len(orjson.loads(file.payload["state"]["starts"])))
        ]
        chunks: dict[str, list[Point]] = {file.id: [] for file in files}
        for chunk in store.get(wanted, fields=["information", "metadata.start_line"]):
            chunks[schema.file_of(chunk.id)].append(chunk)
        for file in files:
            texts[file.id] = self.put(file, chunks[file.id])
        return texts

    def _execute(self, statement: str, values: Sequence[object]) -> list[Any]:
        """A cache that fails is thrown away and gives no rows, so that the store answers in its place."""
        with self._lock:
            try:
                if self._connection is None:
                    self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                    self._connection = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
                    self._connection.executescript(_SCHEMA)
                return self._connection.execute(statement, values).fetchall()
            except (sqlite3.DatabaseError, OSError) as error:
                self._discard(error)
                return []

    def _discard(self, cause: Exception) -> None:
        self.close()
        try:
            for ending in ("", "-wal", "-shm"):
                Path(f"{self._path}{ending}").unlink(missing_ok=True)
        except OSError as error:
            cause = error
        log.debug("The text cache failed, so exact search reads the store: %s", cause)


def _version(entry: FileEntry) -> str:
    return f"{entry.hash} {entry.index_version}"


def _signature(text: bytes) -> bytes:
    """A bit for each trigram, so a text's signature has every bit of the signature of any part of it."""
    codes = np.frombuffer(text.lower(), np.uint8).astype(np.uint32)
    trigrams = codes[:-2] << 16 | codes[1:-1] << 8 | codes[2:]
    bits = np.zeros(1 << _SIGNATURE_BITS, np.bool_)
    bits[trigrams * np.uint32(0x9E3779B1) >> 32 - _SIGNATURE_BITS] = True  # Fibonacci hashing
    return np.packbits(bits).tobytes()
