"""The collection: opening it safely, its format, and the settings that belong to it."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from moorings_core import schema
from moorings_core.errors import MooringsError
from moorings_core.memory_schema import MEMORY_LAYOUT, SERVER_INDEXES
from moorings_core.partitioning.partitions import Partitions
from moorings_core.partitioning.routed import RoutedStore
from moorings_core.records import Records
from moorings_core.settings import Settings
from moorings_core.store.base import Layout, Payload, Store
from moorings_core.store.filters import AllOf

_REREAD_SECONDS = 2.0
"""How soon a process notices that another has changed the collection's settings."""
_FORMAT = ("format", "collection")
_SPLIT = "split"
"""Set for good by the first process with MULTI_REPO_MODE, so that one without it still finds every point."""
_DAMAGED = "damaged"
_NOTICE_SECONDS = 600
SHARED_SETTINGS = ("embedding_model", "index_micro_chunks", "max_micro_chunks_per_file")


class CollectionSettings(NamedTuple):
    """The settings that every process on the collection follows, whatever its own environment says."""

    embedding_model: str
    index_micro_chunks: bool
    max_micro_chunks_per_file: int


def shared_choices(settings: Settings) -> Payload:
    """Those of the collection's settings that the user has set."""
    return {name: getattr(settings, name) for name in SHARED_SETTINGS if name in settings.model_fields_set}


class Collection:
    """The stores: `code` for file and code points, `memories` for memories and records. On a server they are one."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.shared = bool(settings.qdrant_url)
        """Whether other processes can write to it."""
        self.before_migration: Callable[[], None] | None = None
        """Writes a backup. A process without one leaves the format as it is."""
        self._told: list[tuple[float, str]] = []
        self._format = schema.SERVER_FORMAT_VERSION if settings.qdrant_url else schema.FORMAT_VERSION
        self.code, self.memories, self.description = _open_stores(settings, self._tell)
        self.records = Records(self.memories.partitions.main)
        self._lock = threading.RLock()
        self._shared: CollectionSettings | None = None
        self._read_at = 0.0

    def exists(self) -> bool:
        return self.memories.exists()

    def open(self) -> CollectionSettings:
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
                    first["format_version"] = self._format
                    record = self.records.modify(*_FORMAT, lambda found: None if found else first) or first
                    self.memories.flush()
                if self._settings.multi_repo_mode and _SPLIT not in record:
                    record = self._change({_SPLIT: True})
                self.code.prepare()
                record = self._migrated(record)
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

    def mend(self, *, thorough: bool = False) -> None:
        """Mend embedded memories that were damaged while they were open. Opening mends the rest."""
        if not self._settings.qdrant_url and self.exists():
            from moorings_core.store.journaled import JournaledStore

            def mend(store: Store) -> None:
                assert isinstance(store, JournaledStore)
                store.mend(thorough=thorough)

            mend(self.memories.partitions.main)  # first, as it lists the others
            for store in self.memories.partitions.matching(AllOf())[1:]:
                mend(store)

    def repair(self) -> None:
        """Read every embedded shard through, and mend it. No indexer may be running."""
        from moorings_core.store.checked import CheckedStore

        self.open()
        for store in (*self.memories.partitions.matching(AllOf()), *self.code.partitions.matching(AllOf())):
            assert isinstance(store, CheckedStore)
            store.reopen()

    def fresh_notices(self) -> list[str]:
        """What this process has lately mended, for the user to hear of."""
        return [notice for at, notice in self._told if time.monotonic() - at < _NOTICE_SECONDS]

    def kept_notices(self) -> list[str]:
        """What was mended at any time, for as long as its damaged files are kept."""
        files = sorted((self._settings.moorings_home / _DAMAGED).glob("*/notice.txt"))
        return [file.read_text("utf-8", "replace").strip() for file in files]

    def close(self) -> None:
        self.memories.close()
        self.code.close()

    def _migrated(self, record: Payload) -> Payload:
        """Format 2 needs only its number, as the journal is made when the shard is opened."""
        if record["format_version"] >= self._format or self.before_migration is None:
            return record
        self._remember(record)
        try:
            self.before_migration()
        finally:
            self._shared = None
        return self._change({"format_version": self._format})

    def _tell(self, notice: str) -> None:
        self._told.append((time.monotonic(), notice))

    def _change(self, changes: Payload) -> Payload:
        record = self.records.modify(*_FORMAT, lambda found: {**(found or {}), **changes})
        self.memories.flush()
        return record or {}

    def _remember(self, record: Payload) -> CollectionSettings:
        self.code.partitions.split = self.memories.partitions.split = _SPLIT in record
        self._shared, self._read_at = CollectionSettings(*(record[name] for name in SHARED_SETTINGS)), time.monotonic()
        return self._shared

    def _read_format(self) -> Payload | None:
        if not self.exists():
            return None
        # Counted first: a process that is creating the collection writes the record before anything else.
        occupied = self._shared is None and self.memories.partitions.main.scroll(AllOf(), 1)[0]
        record = self.records.get(*_FORMAT)
        if record is None and occupied and not _is_ours(occupied[0].payload):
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


def _is_ours(payload: Payload) -> bool:
    """A salvaged store may have lost its format record."""
    metadata = payload.get("metadata")
    return (
        "state" in payload
        and isinstance(metadata, dict)
        and metadata.get("kind") in (*schema.CODE_KINDS, *schema.MEMORY_KINDS)
    )


def _open_stores(settings: Settings, tell: Callable[[str], None]) -> tuple[RoutedStore, RoutedStore, str]:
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
            {**schema.CODE_LAYOUT.indexes, **MEMORY_LAYOUT.indexes, **SERVER_INDEXES},
        )
        shards, replicas = settings.qdrant_shard_number, settings.qdrant_replication_factor
        store = routed("all", lambda each: ServerStore(client, each, layout, shards=shards, replicas=replicas))
        return store, store, f"collection {name} on {settings.qdrant_url.rpartition('@')[2]}"

    from moorings_core.store.checked import CheckedStore
    from moorings_core.store.journaled import JournaledStore

    # Two shards: flushing a memory then never waits for the backlog of an indexing run.
    folder, aside = settings.moorings_home / "collections", settings.moorings_home / _DAMAGED
    memories = routed("memories", lambda each: JournaledStore(folder / each / "memories", MEMORY_LAYOUT, aside, tell))
    code = routed(
        "code", lambda each: CheckedStore(folder / each / "code", schema.CODE_LAYOUT), memories.partitions.main
    )
    return code, memories, f"embedded collection {name} in {folder / name}"
