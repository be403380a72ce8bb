"""Backing up and restoring, for the owner's tools and for a command that reaches a Qdrant server itself."""

from dataclasses import asdict
from pathlib import Path
from typing import Literal

from memory_server.backup import files
from memory_server.backup.coverage import BackupCoverage
from memory_server.backup.document import BackupDocument
from memory_server.backup.folders import find_folders
from memory_server.backup.reading import Backup, is_encrypted, open_backup
from memory_server.backup.restoring import OUTCOMES, Restore
from memory_server.memories import Memories
from memory_server.model.checks import checked_workspace
from memory_server.model.memory import SHARE
from memory_server.storage.entries import MEMORY
from memory_server.storage.repository import Repository, pages
from memory_server.storage.sync_cursor import forget_cursor
from moorings_core import clock, schema
from moorings_core.engine import Engine
from moorings_core.errors import MooringsError
from moorings_core.serving.tools import Reply

Strategy = Literal["merge", "replace", "isolate"]


def back_up_into(
    memories: Memories,
    folder: Path,
    coverage: BackupCoverage,
    keep: int | None,
    passphrase: str | None,
    key_file: Path | None,
) -> Reply:
    """Each choice of filters has a series of its own, so that a partial backup never pushes out a whole one."""
    name = memories.engine.settings.collection_name
    if not coverage.whole:
        name += f"-part-{schema.embed_key(repr(asdict(coverage)))[:6]}"
    series = files.Series(folder, name)
    path = series.next(encrypted=bool(passphrase))
    reply = back_up(memories, path, coverage, passphrase, key_file)
    if keep and reply["memories"]:  # an emptied store must not push out the backups that could refill it
        reply |= prune(memories, series, keep, path, passphrase)
    return reply


def prune(memories: Memories, series: files.Series, keep: int, fresh: Path, passphrase: str | None = None) -> Reply:
    """Remove the oldest backups, but not the latest one to hold a memory that the store has lost."""
    repository, removed, warnings = memories.repository, [], []
    surplus, accounted = series.surplus(keep, fresh), set[str]()
    for path in reversed(surplus):
        try:
            with open_backup(path, passphrase if is_encrypted(path) else None) as backup:
                lost = {each for page in pages(m.id for m in backup.memories()) for each in _lost(repository, page)}
        except MooringsError as error:
            warnings.append(f"{path} was kept, as it could not be checked: {error}")
            continue
        if lost <= accounted:
            removed.append(path)
        else:
            accounted |= lost
            warnings.append(
                f"{path} was kept: the store lacks {len(lost)} of its memories, which nobody deleted. "
                "Restore it, or delete the file."
            )
    series.remove(removed)
    return {"removed": sorted(map(str, removed)), "warnings": warnings}


def _lost(repository: Repository, ids: list[str]) -> set[str]:
    return set(ids) - {memory.id for memory in repository.get(ids)} - repository.tombstoned(ids)


def back_up(
    memories: Memories,
    path: Path,
    coverage: BackupCoverage,
    passphrase: str | None = None,
    key_file: Path | None = None,
) -> Reply:
    memories.anchors.coordinator.flush()
    document = BackupDocument(memories, coverage)
    files.save(path, document, passphrase, key_file)
    signature = str(files.signature_of(path)) if key_file else None
    return written(memories.engine, document) | {"path": str(path), "signature": signature}


def written(engine: Engine, document: BackupDocument) -> Reply:
    count = document.counts["memories"]
    none = "The store has no memories." if document.coverage.whole else "No memory matches the filters."
    return {"store": engine.collection.description, "memories": count, "warnings": [] if count else [none]}


def restore(
    memories: Memories,
    backup: Backup,
    strategy: Strategy = "merge",
    *,
    workspace: str | None = None,
    dry_run: bool = False,
    passphrase: str | None = None,
) -> Reply:
    """A dry run creates nothing, not even the collection. The passphrase is for the safety backup."""
    engine, run = memories.engine, Restore(memories, backup, dry_run=dry_run)
    reply: Reply = {"store": engine.collection.description, "strategy": strategy, "dry_run": dry_run}
    if strategy == "isolate":
        reply["workspace"] = checked_workspace(workspace or f"restored-{clock.utc_now():%Y%m%d-%H%M%S}")
    if strategy == "replace" and engine.settings.moorings_sync_url:
        raise MooringsError(
            "This store syncs with other machines, which would undo a replace. Use the strategy merge or isolate."
        )
    if strategy == "replace" and _is_shared(memories):
        raise MooringsError(
            "A repo is shared through git, which would undo a replace. Use the strategy merge or isolate, "
            "or run `moorings share --off` in it."
        )
    if dry_run and not engine.collection.exists():
        run.counts["created"] = backup.counts[MEMORY]
    else:
        engine.collection.open()
        if strategy == "merge":
            run.merge()
        elif strategy == "isolate":
            run.isolate(reply["workspace"])
        else:
            if not dry_run:
                safety = files.Series(files.own_folder(engine.settings), "before-replace")
                path = safety.next(encrypted=bool(passphrase))
                reply["safety_backup"] = back_up(memories, path, BackupCoverage(), passphrase)["path"]
                forget_cursor(memories.repository.records)
            run.replace()
        reply["warnings"] = [] if dry_run else find_folders(engine.registry, backup.repos())
    return reply | {"memories": backup.counts[MEMORY]} | {name: run.counts[name] for name in OUTCOMES}


def _is_shared(memories: Memories) -> bool:
    if not memories.engine.collection.exists():
        return False
    memories.engine.collection.open()
    return any(share["on"] for share in memories.repository.records.all(SHARE))
