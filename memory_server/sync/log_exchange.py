"""Exchanging memories through the log in PostgreSQL."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain

import orjson

from memory_server.memories import Memories
from memory_server.model.memory import ACTIVE_HOURS, VERSION, Memory
from memory_server.storage.entries import (
    MEMORY,
    REPO,
    memory_entry,
    read_memory,
    read_record,
    read_repo,
    record_entry,
    repo_entry,
)
from memory_server.storage.repository import pages, version_record
from memory_server.storage.sync_cursor import SyncCursor, forget_cursor, read_cursor, save_cursor
from memory_server.sync.bundles import Bundle
from memory_server.sync.incoming import is_needed, take_in
from memory_server.sync.log import FORMAT, ChangeLog, Item, Row
from memory_server.sync.outgoing import Outbox
from memory_server.sync.replica import Progress
from moorings_core import clock, schema
from moorings_core.errors import MooringsError
from moorings_core.records import StoredRecord
from moorings_core.repos.registry import Repo

_ROWS = 256


class LogExchange:
    """Reads the rows after this store's cursor, and appends what the log lacks."""

    def __init__(self, memories: Memories, log: ChangeLog, types: Callable[[], Sequence[str]]) -> None:
        """Without `types`, everything is received."""
        self.log = log
        self._memories = memories
        self._outbox = Outbox(memories)
        self._types = types

    def run(self, changed: Collection[str] | None, progress: Progress) -> None:
        records = self._memories.repository.records
        self.log.prepare()
        progress.clock_ahead = (clock.utc_now() - self.log.now()).total_seconds()
        if not self.log.holds(cursor := read_cursor(records)):
            cursor, changed = SyncCursor(), None
            forget_cursor(records)
        try:
            self._pull(cursor, progress)
        finally:  # a row that we cannot read need not keep ours from the others
            own = self._outbox.everything() if changed is None else self._outbox.of(sorted(changed))
            for page in pages(_items(chain(self._outbox.others(), own))):
                self._memories.engine.activity.give_way()
                progress.sent += self.log.append(page)

    def close(self) -> None:
        self.log.close()

    def _pull(self, cursor: SyncCursor, progress: Progress) -> None:
        types = ",".join(self._types())
        position = cursor.position if cursor.types == types else 0
        while rows := self.log.after(position, _ROWS):
            self._memories.engine.activity.give_way()
            progress.received += self._take(rows)
            position = rows[-1].position
            save_cursor(self._memories.repository.records, SyncCursor(position, rows[-1].token, types))

    def _take(self, rows: Sequence[Row]) -> int:
        if newer := [row.format for row in rows if row.format > FORMAT]:
            raise MooringsError(f"Another machine writes format {newer[0]} to the log. Upgrade Moorings here.")
        if not self._types():
            return take_in(self._memories, *self._read(rows))
        held = self._memories.repository.get(list({row.subject for row in rows if row.subject and row.kind != REPO}))
        copies, records, _ = self._read(self._wanted(rows, [memory.id for memory in held]))
        return take_in(self._memories, copies, records, self._needed_repos(rows, copies))

    def _wanted(self, rows: Sequence[Row], held: Collection[str]) -> list[Row]:
        """A memory that is here already is followed whatever its type becomes, or this machine would keep it stale."""
        followed, wanted = set(held), []
        for row in rows:
            if row.kind == REPO or row.subject is None:
                wants = row.kind == ACTIVE_HOURS
            else:
                wants = row.memory_type in self._types() or (row.kind != VERSION and row.subject in followed)
                if wants and row.kind == MEMORY:
                    followed.add(row.subject)
            if wants:
                wanted.append(row)
        return wanted

    def _needed_repos(self, rows: Sequence[Row], copies: Sequence[Memory]) -> list[Repo]:
        """No other repo's name is kept."""
        registry = self._memories.engine.registry
        unknown = {copy.repo for copy in copies if not registry.repo(copy.repo)} - {schema.EVERY_REPO}
        offered = self.log.repos() if unknown else [row for row in rows if row.kind == REPO]
        return [repo for repo in self._read(offered)[2] if is_needed(self._memories, repo, unknown)]

    def _read(self, rows: Sequence[Row]) -> tuple[list[Memory], list[StoredRecord], list[Repo]]:
        copies, records, repos = [], [], []
        bodies = self.log.bodies(rows) if rows else {}
        for row in (each for each in rows if each.position in bodies):
            try:
                entry = orjson.loads(bodies[row.position])
                if row.kind == MEMORY:
                    copies.append(read_memory(entry))
                elif row.kind == REPO:
                    repos.append(read_repo(entry))
                else:
                    records.append(read_record(entry))
            except (MooringsError, orjson.JSONDecodeError) as error:
                remedy = f"UPDATE moorings_changes SET body = NULL WHERE position = {row.position}"
                raise MooringsError(f"A row of the log cannot be read ({error}). `{remedy}` passes over it.") from None
        return copies, records, repos


def _items(bundles: Iterable[Bundle]) -> Iterator[Item]:
    for _, memory, history, record, repo in bundles:
        if repo:
            yield Item.of(REPO, repo_entry(repo), repo.id)
        if record:
            yield Item.of(record.type, record_entry(record), record.of, record.value["type"] if record.of else None)
        if memory:
            yield Item.of(MEMORY, memory_entry(memory), memory.id, memory.type)
        yield from (Item.of(VERSION, record_entry(version_record(each)), each.id, each.type) for each in history)
