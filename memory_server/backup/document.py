"""The JSON of a backup, written from a store a page at a time. docs/backup.md describes it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict

import orjson

from memory_server.backup.coverage import BackupCoverage
from memory_server.memories import Memories
from memory_server.model.memory import BACKUP_RECORDS, POLICY, TOMBSTONE, VERSION
from memory_server.storage.entries import memory_entry, record_entry, repo_entry
from memory_server.storage.repository import pages
from moorings_core import __version__, clock, schema
from moorings_core.store.base import Payload
from moorings_core.store.filters import AllOf, HasId, In

FORMAT, FORMAT_VERSION = "moorings-backup", 1


class BackupDocument:
    """A backup's JSON. Writers need not pause: a memory that is edited meanwhile appears once, before or after."""

    def __init__(self, memories: Memories, coverage: BackupCoverage) -> None:
        self.coverage = coverage
        self.counts: Counter[str] = Counter()
        """Entries by section, once the chunks have been read."""
        self._engine = memories.engine
        self._repository = memories.repository
        self._repos_met: set[str] = set()

    def chunks(self) -> Iterator[bytes]:
        self._engine.collection.open()  # it refuses a foreign collection, and finds those of MULTI_REPO_MODE
        header = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "created_at": clock.now(),
            "moorings_version": __version__,
            "collection": self._engine.settings.collection_name,
            "covers": asdict(self.coverage),
        }
        yield orjson.dumps(header, option=orjson.OPT_INDENT_2).removesuffix(b"\n}")
        # Records follow memories, so one that is edited or deleted meanwhile has its history or tombstone in the file.
        yield from self._section("memories", self._memories())
        yield from self._section("records", self._records())
        yield from self._section("repos", self._repos())
        yield b"\n}\n"

    def _section(self, name: str, entries: Iterable[Payload]) -> Iterator[bytes]:
        yield f',\n  "{name}": ['.encode()
        for page in pages(entries):
            lines = b",".join(b"\n    " + orjson.dumps(entry) for entry in page)
            yield b"," + lines if self.counts[name] else lines
            self.counts[name] += len(page)
            self._engine.activity.give_way()
        yield b"\n  ]"

    def _memories(self) -> Iterator[Payload]:
        for memory in self._repository.scan(self.coverage.memories()):
            self._repos_met.add(memory.repo)
            yield memory_entry(memory)

    def _records(self) -> Iterator[Payload]:
        coverage = self.coverage
        for page in pages(self._repository.records.scan(In(schema.RECORD_TYPE, BACKUP_RECORDS))):
            if not coverage.whole:
                owners = AllOf(HasId({each.of for each in page if each.of}), coverage.memories())
                covered = {point.id for point in self._repository.select(owners)}
                page = [each for each in page if each.type != VERSION or each.of in covered]
                page = [each for each in page if each.type not in (TOMBSTONE, POLICY) or coverage.holds(each.value)]
            yield from map(record_entry, page)

    def _repos(self) -> Iterator[Payload]:
        self._engine.registry.reload()
        wanted = {*self._repos_met, *self.coverage.repos}
        for repo in self._engine.registry.repos():
            if self.coverage.whole or wanted.intersection(repo.ids):
                yield repo_entry(repo)
