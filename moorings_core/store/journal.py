"""The second record of an embedded store's memories: a SQLite file with each point as checksummed JSON."""

import base64
import sqlite3
import struct
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import orjson

from moorings_core.store.base import Dense, Point, Sparse

_HEADER = ""
"""The id of the row that holds the dense vectors' widths, and the ids of the last write."""
_TABLES = """
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
CREATE TABLE points (id TEXT PRIMARY KEY, checksum INTEGER, point BLOB);
CREATE TABLE total (checksums INTEGER);
INSERT INTO total VALUES (0);
"""
_UNREADABLE = (sqlite3.DatabaseError, UnicodeDecodeError, MemoryError)
"""What a damaged file can raise: its schema's text and its rows' lengths may be anything."""


def encode_point(point: Point) -> bytes:
    """A dense vector becomes Base64 of half floats, which is all that the store keeps of it."""
    vectors = {
        name: list(v) if isinstance(v, Sparse) else base64.b64encode(struct.pack(f"<{len(v)}e", *v)).decode()
        for name, v in point.vectors.items()
    }
    return orjson.dumps({"id": point.id, "payload": point.payload, "vectors": vectors})


def decode_point(encoded: bytes) -> Point:
    def vector(value: Any) -> Sparse | Dense:
        if isinstance(value, list):
            return Sparse(*value)
        halves = base64.b64decode(value)
        return list(struct.unpack(f"<{len(halves) // 2}e", halves))

    fields = orjson.loads(encoded)
    return Point(fields["id"], fields["payload"], {name: vector(v) for name, v in fields["vectors"].items()})


class Journal:
    """Each point's latest state. What is replaced or deleted is overwritten, and its room is given back."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connection: sqlite3.Connection | None = None

    @property
    def files(self) -> list[Path]:
        return [file for ending in ("", "-wal", "-shm") if (file := Path(f"{self.path}{ending}")).exists()]

    @property
    def dense(self) -> dict[str, int]:
        """The dense vectors' widths, by name."""
        header = self.get(_HEADER)
        return dict(header.payload["dense"]) if header else {}

    @property
    def last_written(self) -> set[str]:
        """A kill may have kept these changes from the shard, which is written second."""
        header = self.get(_HEADER)
        return set(header.payload["last"]) if header else set()

    def replace(self, points: Iterable[Point], dense: Mapping[str, int]) -> None:
        """Begin again with these points. The new file is built aside."""
        with closing(Journal(self.path.with_suffix(".draft"))) as draft:
            for file in draft.files:
                file.unlink()
            draft._database.executescript(_TABLES)
            draft.write(points)
            draft.write(dense=dense)
        self.close()
        for file in set(self.files) - {self.path}:
            file.unlink()
        draft.path.replace(self.path)

    def write(
        self, points: Iterable[Point] = (), deleted: Iterable[str] = (), dense: Mapping[str, int] | None = None
    ) -> None:
        """All or nothing. It survives the process at once, and a power cut after `flush`."""
        with self._database as database:
            changes = [(each, self._set(each, None)) for each in deleted]
            changes += [(point.id, self._set(point.id, point)) for point in points]
            header = {"dense": self.dense if dense is None else dense, "last": [each for each, _ in changes]}
            added = self._set(_HEADER, Point(_HEADER, header)) + sum(added for _, added in changes)
            database.execute("UPDATE total SET checksums = checksums + ?", [added])

    def flush(self) -> None:
        """Afterwards the main file alone holds everything."""
        self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def get(self, point_id: str) -> Point | None:
        row = self._database.execute("SELECT point FROM points WHERE id = ?", [point_id]).fetchone()
        return decode_point(row[0]) if row else None

    def ids(self) -> set[str]:
        return {each for (each,) in self._database.execute("SELECT id FROM points")} - {_HEADER}

    def points(self) -> Iterator[Point]:
        """Of a damaged file, those that can still be read and are right."""
        return (decode_point(encoded) for point_id, _, encoded in self._right_rows() if point_id != _HEADER)

    def is_whole(self) -> bool:
        """Whether the file on disk has every row as it was written."""
        self.close()
        try:
            if not self.path.exists() or self._database.execute("PRAGMA integrity_check").fetchall() != [("ok",)]:
                return False
            total = self._database.execute("SELECT checksums FROM total").fetchall()
        except _UNREADABLE as error:
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")):
                raise
            return False
        return total == [(sum(checksum for _, checksum, _ in self._right_rows()),)]

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    @property
    def _database(self) -> sqlite3.Connection:
        if self._connection is None:
            self._connection = sqlite3.connect(self.path, check_same_thread=False)
            self._connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
        return self._connection

    def _set(self, point_id: str, point: Point | None) -> int:
        """Returns what this adds to the total of the checksums."""
        old = self._database.execute("SELECT checksum FROM points WHERE id = ?", [point_id]).fetchone()
        checksum = 0
        if point:
            checksum = _checksum(point_id, encoded := encode_point(point))
            self._database.execute("REPLACE INTO points VALUES (?, ?, ?)", [point_id, checksum, encoded])
        else:
            self._database.execute("DELETE FROM points WHERE id = ?", [point_id])
        return checksum - (int(old[0]) if old else 0)

    def _right_rows(self) -> Iterator[tuple[str, int, bytes]]:
        with suppress(*_UNREADABLE):  # the rows before the damage are still good
            for point_id, checksum, encoded in self._database.execute("SELECT id, checksum, point FROM points"):
                if isinstance(encoded, bytes) and checksum == _checksum(str(point_id), encoded):
                    yield point_id, checksum, encoded


def _checksum(point_id: str, encoded: bytes) -> int:
    return zlib.crc32(encoded, zlib.crc32(point_id.encode()))
