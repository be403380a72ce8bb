"""The log of changes in PostgreSQL: one table, in which each row holds a whole state of a memory, record or repo."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, NamedTuple

import orjson
import psycopg
from psycopg.conninfo import conninfo_to_dict

from memory_server.model.memory import TOMBSTONE
from memory_server.storage.entries import REPO
from memory_server.storage.sync_cursor import SyncCursor
from moorings_core.errors import MooringsError, UnavailableError
from moorings_core.store.base import Payload

FORMAT = 1
_CHANNEL = "moorings_changes"
_WRITER_LOCK = int.from_bytes(b"moorings")
_CONNECTION: dict[str, Any] = {
    "connect_timeout": 5,
    # A laptop that wakes on another network notices within half a minute that its connection is dead.
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
    "application_name": "moorings",
}
_TABLE = """
CREATE TABLE IF NOT EXISTS moorings_changes (
    collection  text NOT NULL,
    position    bigint GENERATED ALWAYS AS IDENTITY,
    token       uuid NOT NULL DEFAULT gen_random_uuid(),
    logged_at   timestamptz NOT NULL DEFAULT now(),
    machine     text NOT NULL,
    format      integer NOT NULL,
    kind        text NOT NULL,
    subject     text,
    memory_type text,
    digest      text NOT NULL,
    body        text,
    PRIMARY KEY (collection, position),
    UNIQUE (collection, digest)
);
CREATE INDEX IF NOT EXISTS moorings_changes_subject ON moorings_changes (collection, subject);
CREATE INDEX IF NOT EXISTS moorings_changes_repos ON moorings_changes (collection) WHERE kind = 'repo'
"""
_ROWS = "SELECT position, token::text, format, kind, subject, memory_type FROM moorings_changes WHERE collection = %s"
_APPEND = """
INSERT INTO moorings_changes (collection, machine, format, kind, subject, memory_type, digest, body)
SELECT %s, %s, %s, * FROM unnest(%s::text[], %s::text[], %s::text[], %s::text[], %s::text[])
ON CONFLICT DO NOTHING
"""
_ERASE = """
UPDATE moorings_changes SET body = NULL
WHERE collection = %(collection)s AND kind <> %(tombstone)s AND body IS NOT NULL AND subject IN (
    SELECT subject FROM moorings_changes
    WHERE collection = %(collection)s AND kind = %(tombstone)s AND subject = ANY(%(subjects)s)
)
"""


class Item(NamedTuple):
    """A state to be logged. The same state has the same digest on every machine, so it is logged once."""

    kind: str
    subject: str | None
    """The id of the memory or repo that it is about."""
    memory_type: str | None
    digest: str
    body: str

    @classmethod
    def of(cls, kind: str, entry: Payload, subject: str | None = None, memory_type: str | None = None) -> "Item":
        body = orjson.dumps(entry, option=orjson.OPT_SORT_KEYS)
        label = memory_type and memory_type.replace("\0", "\ufffd")  # PostgreSQL's text cannot hold a NUL
        return cls(kind, subject, label, hashlib.blake2b(body, digest_size=16).hexdigest(), body.decode())


class Row(NamedTuple):
    """What a machine learns of a row before it decides whether to receive it."""

    position: int
    token: str
    format: int
    kind: str
    subject: str | None
    memory_type: str | None


class ChangeLog:
    """One collection's rows, over one connection that is made when needed. For one thread at a time."""

    def __init__(self, url: str, collection: str, machine: str) -> None:
        self._parameters: dict[str, Any] = _CONNECTION | _parsed(url) | {"client_encoding": "UTF8"}
        self._collection = collection
        self._machine = machine
        self._connection: psycopg.Connection | None = None
        self._listening = False

    def prepare(self) -> None:
        """A role that may not create tables will do, once the table is there."""
        if self._connection is not None:
            try:
                self._connection.execute("SELECT 1")
            except psycopg.Error:  # the server has restarted since the last round
                self.close()
        if self._query("SELECT to_regclass('moorings_changes')") == [(None,)]:
            with self.writing() as connection:
                connection.execute(_TABLE)

    def now(self) -> datetime:
        moment: datetime = self._query("SELECT now()")[0][0]
        return moment

    @contextmanager
    def writing(self) -> Iterator[psycopg.Connection]:
        """Writers take turns, so positions become visible in order and no cursor can pass a row still to be committed.

        The server ends the turn of a machine that vanishes halfway.
        """
        with self._connected() as connection, connection.transaction():
            connection.execute("SET LOCAL lock_timeout = '20s'; SET LOCAL idle_in_transaction_session_timeout = '15s'")
            connection.execute("SELECT pg_advisory_xact_lock(%s)", [_WRITER_LOCK])
            yield connection

    def append(self, items: Sequence[Item]) -> int:
        """Log those that are not logged yet, and return how many. A deleted memory's rows lose their bodies."""
        known = "SELECT digest FROM moorings_changes WHERE collection = %s AND digest = ANY(%s)"
        logged = {row[0] for row in self._query(known, self._collection, [item.digest for item in items])}
        if not (new := [item for item in items if item.digest not in logged]):
            return 0
        with self.writing() as connection:
            columns = map(list, zip(*new, strict=True))
            added = connection.execute(_APPEND, [self._collection, self._machine, FORMAT, *columns]).rowcount
            subjects = [item.subject for item in new if item.subject]
            connection.execute(_ERASE, {"collection": self._collection, "tombstone": TOMBSTONE, "subjects": subjects})
            connection.execute("SELECT pg_notify(%s, %s)", [_CHANNEL, self._collection])
        return added

    def holds(self, cursor: SyncCursor) -> bool:
        query = "SELECT token::text FROM moorings_changes WHERE collection = %s AND position = %s"
        return not cursor.position or self._query(query, self._collection, cursor.position) == [(cursor.token,)]

    def after(self, position: int, limit: int) -> list[Row]:
        query = f"{_ROWS} AND position > %s ORDER BY position LIMIT %s"
        return [Row(*row) for row in self._query(query, self._collection, position, limit)]

    def repos(self) -> list[Row]:
        return [Row(*row) for row in self._query(f"{_ROWS} AND kind = %s ORDER BY position", self._collection, REPO)]

    def bodies(self, rows: Sequence[Row]) -> dict[int, str]:
        """By position, but for those that were erased."""
        query = """SELECT position, body FROM moorings_changes
                   WHERE collection = %s AND position = ANY(%s::bigint[]) AND body IS NOT NULL"""
        return dict(self._query(query, self._collection, [row.position for row in rows]))

    def wait(self, seconds: float) -> bool:
        """Whether there may be new rows, as there may after any time without a connection."""
        with self._connected() as connection:
            if not self._listening:
                connection.execute(f"LISTEN {_CHANNEL}")
                self._listening = True
                return True
            return self._collection in [each.payload for each in connection.notifies(timeout=seconds, stop_after=1)]

    def close(self) -> None:
        connection, self._connection, self._listening = self._connection, None, False
        if connection is not None:
            connection.close()

    def _query(self, query: str, *values: object) -> list[Any]:
        with self._connected() as connection:
            return connection.execute(query, values).fetchall()

    @contextmanager
    def _connected(self) -> Iterator[psycopg.Connection]:
        try:
            if self._connection is None:
                # Statements are not prepared: a pooler may hand each to another session.
                self._connection = psycopg.connect(autocommit=True, prepare_threshold=None, **self._parameters)
                # Whatever the server's default, a writer must see what was committed while it waited for its turn.
                self._connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
            yield self._connection
        except psycopg.Error as error:
            self.close()
            said = str(error).partition("\n")[0].rstrip(".")
            if isinstance(error, psycopg.OperationalError):
                raise UnavailableError(f"PostgreSQL at MOORINGS_SYNC_URL cannot be used: {said}.") from error
            raise MooringsError(f"PostgreSQL at MOORINGS_SYNC_URL refused a request: {said}.") from error


def _parsed(url: str) -> dict[str, Any]:
    """A raw `@` or `/` in a password moves part of it into the host or the port, which libpq's errors quote."""
    with suppress(psycopg.Error):
        parts = conninfo_to_dict(url)
        if "@" not in f"{parts.get('host', '')}{parts.get('dbname', '')}":
            return parts
    raise MooringsError(
        "MOORINGS_SYNC_URL is not of the form postgresql://user:password@host/name. "
        "In a password, write @ as %40, / as %2F and % as %25."
    )
