"""Taking rows of the log into a store, by the rule of storage/merging.py. A row taken twice changes nothing."""

from collections.abc import Collection, Sequence

import orjson

from memory_server.memories import Memories
from memory_server.model.memory import ACTIVE_HOURS, TOMBSTONE, VERSION, Memory
from memory_server.storage.entries import MEMORY, REPO, read_memory, read_record, read_repo
from memory_server.storage.repository import version_record
from memory_server.sync.log import FORMAT, ChangeLog, Row
from moorings_core import schema
from moorings_core.errors import MooringsError
from moorings_core.records import StoredRecord
from moorings_core.repos.registry import Repo
from moorings_core.store.filters import In


class Receiver:
    """Merges other machines' rows into this store."""

    def __init__(self, memories: Memories, log: ChangeLog, types: Collection[str]) -> None:
        """Without `types`, everything is received."""
        self._memories = memories
        self._repository = memories.repository
        self._registry = memories.engine.registry
        self._log = log
        self._types = types

    def take(self, rows: Sequence[Row]) -> int:
        """How many memories were created, changed or deleted."""
        if newer := [row.format for row in rows if row.format > FORMAT]:
            raise MooringsError(f"Another machine writes format {newer[0]} to the log. Upgrade Moorings here.")
        ids = list({row.subject for row in rows if row.subject and row.kind != REPO})
        held = {memory.id: memory for memory in self._repository.get(ids)}
        copies, records, repos = self._read(self._wanted(rows, held) if self._types else rows)
        if self._types:
            repos = self._needed_repos(rows, copies)
        for repo in repos:
            self._registry.save(repo, even_if_known=bool(repo.merged))
        with self._repository.batch():
            report = self._repository.merge(copies, keep_private=True)
            # The revision that is current here goes to the history when it is replaced, with its private text.
            current = {version_record(memory).key for memory in self._repository.get(ids)}
            self._repository.merge_records(each for each in records if each.type != VERSION or each.key not in current)
            deleted = [each.key for each in records if each.type == TOMBSTONE and each.key in held]
            self._memories.graph.forget(deleted)
        return len({*report.created, *report.updated, *deleted})

    def _wanted(self, rows: Sequence[Row], held: Collection[str]) -> list[Row]:
        """A memory that is here already is followed whatever its type becomes, or this machine would keep it stale."""
        followed, wanted = set(held), []
        for row in rows:
            if row.kind == REPO or row.subject is None:
                wants = row.kind == ACTIVE_HOURS
            else:
                wants = row.memory_type in self._types or (row.kind != VERSION and row.subject in followed)
                if wants and row.kind == MEMORY:
                    followed.add(row.subject)
            if wants:
                wanted.append(row)
        return wanted

    def _needed_repos(self, rows: Sequence[Row], copies: Sequence[Memory]) -> list[Repo]:
        """Those that this machine knows or has memories of, under any of their ids. No other repo's name is kept."""
        unknown = {copy.repo for copy in copies if not self._registry.repo(copy.repo)} - {schema.EVERY_REPO}

        def needed(repo: Repo) -> bool:
            named = any(each in unknown or self._registry.repo(each) for each in repo.ids)
            return named or self._repository.count(In(schema.REPO, repo.ids)) > 0

        offered = self._log.repos() if unknown else [row for row in rows if row.kind == REPO]
        return list(filter(needed, self._read(offered)[2]))

    def _read(self, rows: Sequence[Row]) -> tuple[list[Memory], list[StoredRecord], list[Repo]]:
        copies, records, repos = [], [], []
        bodies = self._log.bodies(rows) if rows else {}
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
