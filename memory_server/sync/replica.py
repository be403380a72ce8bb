"""Keeping one store in step with the place where machines meet.

Nothing is queued on disk. The store itself is the outbox: a sweep compares all of it with that place, at the start and
now and then, so a crash, a time offline or a write by another process cannot keep a change from being sent.
"""

import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Protocol

from memory_server.memories import Memories
from memory_server.model.memory import TOMBSTONE, VERSION
from memory_server.storage.repository import StoreChange
from moorings_core import clock

_SWEEP_SECONDS = 3600.0
_MOST_NOTED = 10_000
"""Past this many changed memories a sweep is no slower, and needs no list of them."""


@dataclass
class Progress:
    """What a replica has exchanged since this process started."""

    sent: int = 0
    received: int = 0
    synced_at: str | None = None
    clock_ahead: float = 0.0
    """Seconds by which this machine's clock is ahead of a server's. It decides nothing."""
    passed_over: dict[str, str] = field(default_factory=dict)
    """What could not be taken or sent, each with the reason."""

    def warnings(self) -> list[str]:
        found = list(self.passed_over.items())
        more = f" So were {len(found) - 1:,} more." if len(found) > 1 else ""
        return [f"{name} was passed over. {reason}{more}" for name, reason in found[:1]]


class Exchange(Protocol):
    """One way for memories to travel."""

    def run(self, changed: Collection[str] | None, progress: Progress) -> None:
        """Receive what is new, and send these memories. With None, send whatever the other side lacks."""

    def close(self) -> None: ...


class Replica:
    """Notes this store's changes, and hands them to an exchange."""

    def __init__(self, memories: Memories, open_exchange: Callable[[], Exchange]) -> None:
        self.progress = Progress()
        self.exchange: Exchange | None = None
        """Opened at the first round, so that a mistake in its settings stops nothing else."""
        self._memories = memories
        self._open_exchange = open_exchange
        self._round = threading.Lock()
        self._noting = threading.Lock()
        self._noted: set[str] = set()
        self._sweep_at = 0.0

    @property
    def pending(self) -> int:
        """Memories that this process has changed and not yet sent. It stops counting where a sweep takes over."""
        return len(self._noted)

    def sync(self, *, sweep: bool = False) -> None:
        with self._round:
            self._memories.engine.collection.open()
            self.exchange = self.exchange or self._open_exchange()
            with self._noting:
                noted, self._noted = self._noted, set()
                if sweep := sweep or time.monotonic() >= self._sweep_at:
                    self._sweep_at = time.monotonic() + _SWEEP_SECONDS
            try:
                self.exchange.run(None if sweep else noted, self.progress)
            except BaseException:
                self.note(StoreChange(written=list(noted)))
                if sweep:
                    self.sweep_next()
                raise
            self.progress.synced_at = clock.now()

    def sync_now(self) -> None:
        """For a user who waits. Only on a server can another process have written what was not noted here."""
        with self._memories.engine.activity.waiting():
            self._memories.coordinator.flush()
            self.sync(sweep=self._memories.engine.collection.shared)

    def note(self, change: StoreChange) -> None:
        owners = [key.partition(":")[0] for kind, key in change.records if kind in (VERSION, TOMBSTONE)]
        with self._noting:
            if len(self._noted) < _MOST_NOTED:
                self._noted.update(change.written, change.deleted, owners)
            else:
                self.sweep_next()

    def sweep_next(self) -> None:
        self._sweep_at = 0.0

    def close(self) -> None:
        if self.exchange:
            self.exchange.close()
