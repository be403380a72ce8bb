"""Keeping one store in step with the log.

Nothing is queued on disk. The store itself is the outbox: a sweep compares all of it with the log, at the start and
now and then, so a crash, a time offline or a write by another process cannot keep a change from being sent.
"""

import threading
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from memory_server.memories import Memories
from memory_server.model.memory import TOMBSTONE, VERSION
from memory_server.storage.repository import StoreChange, pages
from memory_server.storage.sync_cursor import SyncCursor, forget_cursor, read_cursor, save_cursor
from moorings_core import clock
from moorings_core.errors import MooringsError

if TYPE_CHECKING:
    from memory_server.sync.log import ChangeLog, Item

_SWEEP_SECONDS = 3600.0
_MOST_NOTED = 10_000
"""Past this many changed memories a sweep is no slower, and needs no list of them."""
_ROWS = 256


def open_log(memories: Memories) -> "ChangeLog":
    try:
        from memory_server.sync.log import ChangeLog
    except ImportError as error:
        raise MooringsError(f"Sync needs `pip install 'moorings[sync]'` ({error}).") from error
    settings = memories.engine.settings
    url = settings.moorings_sync_url.get_secret_value() if settings.moorings_sync_url else ""
    return ChangeLog(url, settings.collection_name, memories.repository.origin)


class Replica:
    """Exchanges this store's changes with the log."""

    def __init__(self, memories: Memories, log: Callable[[], "ChangeLog"]) -> None:
        listed = memories.engine.settings.moorings_sync_pull_types.lower().split(",")
        self.types = sorted({each.strip() for each in listed} - {""})
        self.sent = self.received = 0
        """Rows logged, and memories changed by others' rows, since this process started."""
        self.synced_at: str | None = None
        self.clock_ahead = 0.0
        """Seconds by which this machine's clock is ahead of the server's. It decides nothing."""
        self._memories = memories
        self._log = log
        self._round = threading.Lock()
        self._noting = threading.Lock()
        self._noted: set[str] = set()
        self._sweep_at = 0.0
        memories.repository.listeners.append(self._note)

    @property
    def pending(self) -> int:
        """Memories that this process has changed and not yet sent. It stops counting where a sweep takes over."""
        return len(self._noted)

    def sync(self, *, sweep: bool = False) -> None:
        with self._round:
            self._memories.engine.collection.open()
            log = self._log()
            log.prepare()
            self.clock_ahead = (clock.utc_now() - log.now()).total_seconds()
            cursor = read_cursor(self._memories.repository.records)
            if not log.holds(cursor):
                cursor, self._sweep_at = SyncCursor(), 0.0
                forget_cursor(self._memories.repository.records)
            try:
                self._pull(log, cursor)
            finally:  # a row that we cannot read need not keep ours from the others
                self._push(log, sweep)
            self.synced_at = clock.now()

    def _pull(self, log: "ChangeLog", cursor: SyncCursor) -> None:
        from memory_server.sync.incoming import Receiver

        engine, types = self._memories.engine, ",".join(self.types)
        receiver = Receiver(self._memories, log, self.types)
        position = cursor.position if cursor.types == types else 0
        while rows := log.after(position, _ROWS):
            engine.activity.give_way()
            self.received += receiver.take(rows)
            position = rows[-1].position
            save_cursor(self._memories.repository.records, SyncCursor(position, rows[-1].token, types))

    def _push(self, log: "ChangeLog", sweep: bool) -> None:
        from memory_server.sync.outgoing import every_item, items_of, shared_items

        with self._noting:
            noted, self._noted = self._noted, set()
            sweep_at = self._sweep_at
            if sweep := sweep or time.monotonic() >= sweep_at:
                self._sweep_at = time.monotonic() + _SWEEP_SECONDS
        try:
            self._append(log, shared_items(self._memories))
            self._append(log, every_item(self._memories) if sweep else items_of(self._memories, sorted(noted)))
        except BaseException:
            self._note(StoreChange(written=list(noted)))
            if sweep:
                self._sweep_at = 0.0
            raise

    def _append(self, log: "ChangeLog", items: Iterable["Item"]) -> None:
        for page in pages(items):
            self._memories.engine.activity.give_way()
            self.sent += log.append(page)

    def _note(self, change: StoreChange) -> None:
        owners = [key.partition(":")[0] for kind, key in change.records if kind in (VERSION, TOMBSTONE)]
        with self._noting:
            if len(self._noted) < _MOST_NOTED:
                self._noted.update(change.written, change.deleted, owners)
            else:
                self._sweep_at = 0.0
