"""How an indexer tells other processes which files have changed: one record for each checkout."""

import threading
import time
from collections.abc import Collection
from dataclasses import dataclass, field

import orjson

from moorings_core.catalog import Catalog
from moorings_core.collection import Collection as StoredCollection
from moorings_core.commits import Commit
from moorings_core.outline import Symbol
from moorings_core.records import Records
from moorings_core.repos.registry import Checkout

CHANGES = "index-changes"
_PUBLISHED_PATHS = 256
_REREAD_SECONDS, _REST_FACTOR = 5.0, 20
"""Where the record does not reach back far enough, the whole catalog is read, for a twentieth of the time at most."""


def publish(records: Records, catalog: Catalog, writer: str) -> None:
    """Versions count only among those of one `writer`."""
    recent = orjson.dumps(catalog.changes(most=_PUBLISHED_PATHS)).decode()
    records.put(CHANGES, catalog.checkout, {"writer": writer, "recent": recent})


@dataclass
class _Copy:
    lock: threading.Lock = field(default_factory=threading.Lock)
    catalog: Catalog | None = None
    writer: str = ""
    version: int = 0
    read_again_at: float = 0.0


class IndexedCheckouts:
    """The catalogs of checkouts that another process indexes, kept up by reading only the files that changed.

    Where the indexer is in this process, its subclass can also index on request. Paths are from the checkout's root.
    """

    def __init__(self, collection: StoredCollection) -> None:
        self._collection = collection
        self._copies: dict[str, _Copy] = {}

    def catalog(self, checkout: Checkout) -> Catalog:
        copy = self._copies.setdefault(checkout.id, _Copy())
        with copy.lock:
            if copy.catalog and not self._collection.shared:
                return copy.catalog
            record = self._collection.records.get(CHANGES, checkout.id) or {}  # an earlier release publishes none
            recent, started = orjson.loads(record.get("recent", "[]")), time.monotonic()
            changed = [path for path, version in recent if version > copy.version]
            if copy.catalog and record.get("writer") == copy.writer and len(changed) < _PUBLISHED_PATHS:
                if changed:
                    copy.catalog.reread(changed)
            elif copy.catalog is None:
                copy.catalog = Catalog(self._collection.code, checkout.id)
            elif started >= copy.read_again_at:
                copy.catalog.reread()
                copy.read_again_at = started + max(_REREAD_SECONDS, _REST_FACTOR * (time.monotonic() - started))
            else:
                return copy.catalog
            copy.writer, copy.version = record.get("writer", ""), recent[0][1] if recent else 0
            return copy.catalog

    def is_complete(self, checkout: Checkout) -> bool:
        """False while a first or a long check is known to be under way."""
        return True

    def refresh(self, checkout: Checkout, paths: Collection[str]) -> None:
        """Index these files now, if this process can."""

    def await_edits(self, checkout: Checkout, paths: Collection[str]) -> None:
        """Wait, briefly, for a first check and for edits to these files, with whatever was saved along with them."""

    def last_change(self, checkout: Checkout, path: str, symbol: Symbol) -> Commit | None:
        """The commit that gave a symbol or a file its present code, if this process can ask git and there is one."""
        return None

    def forget(self, checkout: Checkout) -> None:
        self._copies.pop(checkout.id, None)
