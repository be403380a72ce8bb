"""The collection: opening it safely, its format, and the settings that belong to it."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from moorings_core import schema
from moorings_core.errors import MooringsError
from moorings_core.memory_schema import MEMORY_LAYOUT
from moorings_core.records import Records
from moorings_core.settings import Settings
from moorings_core.store.base import Layout, Payload, Store
from moorings_core.store.filters import AllOf
from moorings_core.store.partitions import Partitions
from moorings_core.store.routed import RoutedStore

_REREAD_SECONDS = 2.0
"""How soon a process notices that another has changed the collection's settings."""
_FORMAT = ("format", "collection")
_SPLIT = "split"
"""Set for good by the first process with MULTI_REPO_MODE, so that one without it still finds every point."""
SHARED_SETTINGS = ("embedding_model", "index_micro_chunks", "max_micro_chunks_per_file")


class Shared(NamedTuple):
    """The settings that every process on the collection follows, whatever its own environment says."""

    embedding_model: str
    index_micro_chunks: bool
    max_micro_chunks_per_file: int


def shared_choices(settings: Settings) -> Payload:
    """Those of the collection's settings that the user has set."""
    return {name: getattr(settings, name) for name in SHARED_SETTINGS if name in settings.model_fields_set}


class Collection:
    """`code` holds file and code points, `memories` memories and records. On a server they are one and the same."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.code, self.memories, self.description = _open_stores(settings)
        self.records = Records(self.memories.partitions.main)
        self._lock = threading.RLock()
        self._shared: Shared | None = None
        self._read_at = 0.0

    def exists(self) -> bool:
        return self.memories.exists()

    def open(self) -> Shared:
        """Create the collection or check that it is ours, once, and return its settings."""
        if (known := self._shared) is not None:
            if time.monotonic() - self._read_at < _REREAD_SECONDS:
                return known
            if record := self._read_format():  # unlocked, so that callers do not queue behind a Qdrant that hangs
                with self._lock:
                    return self._remember(record) if self._shared is known else self._shared or known
        with self._lock:
            record = self._read_format()
            if self._shared is None or record is None:
                self.memories.prepare()
                if record is None:
                    first = {name: getattr(self._settings, name) for name in SHARED_SETTINGS}
                    first["format_version"] = schema.FORMAT_VERSION
                    record = self.records.modify(*_FORMAT, lambda found: None if found else first) or first
                    self.memories.flush()
                if self._settings.multi_repo_mode and _SPLIT not in record:
                    record = self._change({_SPLIT: True})
                self.code.prepare()
            return self._remember(record)

    def configure(self, choices: Payload) -> None:
        """Change the collection's settings for every process."""
        with self._lock:
            if choices.items() - self.open()._asdict().items():
                self._remember(self._change(choices))

    def differences(self, choices: Payload) -> list[str]:
        """A warning for each of a client's choices that the collection does not follow."""
        shared = self.open()._asdict()
        return [
            f"{name.upper()} is {value} here but {shared[name]} in the collection, which is what counts. "
            "`moorings index` or `moorings serve` changes it."
            for name, value in choices.items()
            if shared[name] != value
        ]

    def close(self) -> None:
        self.code.close()
        self.memories.close()

    def _change(self, changes: Payload) -> Payload:
        record = self.records.modify(*_FORMAT, lambda found: {**(found or {}), **changes})
        self.memories.flush()
        return record or {}

    def _remember(self, record: Payload) -> Shared:
        self.code.partitions.split = self.memories.partitions.split = _SPLIT in record
        self._shared, self._read_at = Shared(*(record[name] for name in SHARED_SETTINGS)), time.monotonic()
        return self._shared

    def _read_format(self) -> Payload | None:
        if not self.exists():
            return None
        # Counted first: a process that is creating the collection writes the record before anything else.
        occupied = self._shared is None and self.memories.partitions.main.scroll(AllOf(), 1, fields=False)[0]
        record = self.records.get(*_FORMAT)
        if record is None and occupied:
            raise MooringsError(
                f"{self.description} holds data that is not from Moorings, so it was left untouched. "
                "Set COLLECTION_NAME to another name."
            )
        if record and record["format_version"] > schema.FORMAT_VERSION:
            raise MooringsError(
                f"{self.description} has format {record['format_version']}, and this version of Moorings reads up to "
                f"{schema.FORMAT_VERSION}, so it was left untouched. Upgrade Moorings."
            )
        return record


def _open_stores(settings: Settings) -> tuple[RoutedStore, RoutedStore, str]:
    name = settings.collection_name

    def routed(key: str, open_store: Callable[[str], Store], records: Store | None = None) -> RoutedStore:
        main = open_store(name)
        return RoutedStore(Partitions(main, records or main, key, open_store, name, apart=settings.multi_repo_mode))

    if settings.qdrant_url:
        from moorings_core.store.server import ServerStore, connect

        key = settings.qdrant_api_key
        client = connect(settings.qdrant_url, key.get_secret_value() if key else None)
        layout = Layout(
            [*schema.CODE_LAYOUT.sparse_vectors, *MEMORY_LAYOUT.sparse_vectors],
            {**schema.CODE_LAYOUT.indexes, **MEMORY_LAYOUT.indexes},
        )
        shards, replicas = settings.qdrant_shard_number, settings.qdrant_replication_factor
        store = routed("all", lambda each: ServerStore(client, each, layout, shards=shards, replicas=replicas))
        return store, store, f"collection {name} on {settings.qdrant_url.rpartition('@')[2]}"

    from moorings_core.store.edge import EdgeStore

    # Two shards: flushing a memory then never waits for the backlog of an indexing run.
    folder = settings.moorings_home / "collections"
    memories = routed("memories", lambda each: EdgeStore(folder / each / "memories", MEMORY_LAYOUT))
    code = routed("code", lambda each: EdgeStore(folder / each / "code", schema.CODE_LAYOUT), memories.partitions.main)
    return code, memories, f"embedded collection {name} in {folder / name}"
