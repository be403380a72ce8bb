"""The tools behind `moorings backup` and `moorings restore`, and the embedded store's daily backup."""

import threading
from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr

from memory_server.backup.coverage import BackupCoverage
from memory_server.backup.files import Series, own_folder
from memory_server.memories import Memories, StatusSection
from moorings_core import schema
from moorings_core.background import Job
from moorings_core.repos.scope import Caller, Scope
from moorings_core.serving.arguments import Arguments
from moorings_core.serving.tools import Reply, Service, Tool

_DAILY_CHECK_SECONDS = 300.0
"""Well within a background owner's idle time, so that the first memories of a new store are covered on their day."""


class _FileArguments(Arguments):
    path: Path
    passphrase: SecretStr | None = None
    key_file: Path | None = None

    @property
    def secret(self) -> str | None:
        return self.passphrase.get_secret_value() if self.passphrase else None


class _BackupArguments(_FileArguments):
    folder: bool = False
    keep: int | None = Field(None, ge=1)
    repos: list[str] = []
    workspaces: list[str] = []
    tags: list[str] = []


class _RestoreArguments(_FileArguments):
    strategy: Literal["merge", "replace", "isolate"] = "merge"
    workspace: str | None = None
    dry_run: bool = False


class BackupTools:
    """Backs up and restores on request, and once a day."""

    def __init__(self, memories: Memories) -> None:
        self._memories = memories
        self._engine = memories.engine
        self._daily = Series(own_folder(memories.engine.settings), "daily")
        self._restoring = threading.Lock()
        self._spared: list[str] = []
        self.job = Job("the daily backup", self.back_up_daily, _DAILY_CHECK_SECONDS)

    def backup_write(self, arguments: _BackupArguments, caller: Caller) -> Reply:
        """Write a backup to a file, or under a dated name into a folder."""
        from memory_server.backup.operations import back_up, back_up_into

        engine, memories, given = self._engine, self._memories.seen_by(caller), arguments
        engine.collection.mend(thorough=True)
        self._memories.save_usage()
        coverage = BackupCoverage.named(engine.registry, given.repos, given.workspaces, given.tags)
        with engine.activity.waiting():
            if given.folder:
                return back_up_into(memories, given.path, coverage, given.keep, given.secret, given.key_file)
            return back_up(memories, given.path, coverage, given.secret, given.key_file)

    def backup_restore(self, arguments: _RestoreArguments, caller: Caller) -> Reply:
        """Check a backup, then restore it."""
        from memory_server.backup.operations import restore
        from memory_server.backup.reading import open_backup

        activity, given = self._engine.activity, arguments
        self._engine.collection.mend(thorough=True)
        with (
            activity.waiting(),
            self._restoring,
            open_backup(given.path, given.secret, given.key_file, activity.give_way) as backup,
        ):
            return restore(
                self._memories.seen_by(caller),
                backup,
                given.strategy,
                workspace=given.workspace,
                dry_run=given.dry_run,
                passphrase=given.secret,
            )

    def back_up_daily(self) -> None:
        """An empty store is passed over, so that it never pushes out the backups that could refill it."""
        collection = self._engine.collection
        if self._daily.has_today() or not collection.exists():
            return
        collection.open()
        collection.mend()
        if self._memories.repository.any(schema.IS_MEMORY) and not self._restoring.locked():
            from memory_server.backup.operations import back_up, prune

            path, keep = self._daily.next(), self._engine.settings.moorings_daily_backups
            back_up(self._memories, path, BackupCoverage())
            self._spared = prune(self._memories, self._daily, keep, path).get("warnings", [])

    def back_up_before_migration(self) -> None:
        from memory_server.backup.operations import back_up

        back_up(self._memories, Series(own_folder(self._engine.settings), "before-migration").next(), BackupCoverage())

    def report(self, memories: Memories, scope: Scope) -> StatusSection:
        kept = self._daily.files()
        problems = [f"The daily backup failed: {self.job.error}"] if self.job.error else []
        return StatusSection(
            {"daily": len(kept), "latest": str(kept[-1]) if kept else None}, [*problems, *self._spared]
        )


def backup_service(memories: Memories) -> Service:
    backups, settings = BackupTools(memories), memories.engine.settings
    tools = [Tool(backups.backup_write, "local", "sets"), Tool(backups.backup_restore, "local", "destroys")]
    memories.engine.collection.before_migration = backups.back_up_before_migration
    if settings.qdrant_url or not settings.moorings_daily_backups:
        return Service(tools)
    memories.status_sections["backups"] = backups.report
    return Service(tools, [backups.job])
