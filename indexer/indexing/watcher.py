"""File events, as hints of what to check. Ignored folders cost no watches."""

import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from indexer.indexing.file_source import folders_above, parent_of

_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
]
_MOST_WATCHES = 2_000
"""Each costs a thread."""
_WATCH_PER_FOLDER = sys.platform == "linux"
"""Elsewhere one watch covers a whole tree, whatever is in it."""


class Watcher(events.FileSystemEventHandler):
    """Turns a folder's file events into hints."""

    def __init__(self, root: Path, hint: Callable[[str, bool], None]) -> None:
        """`hint` is given a path, and whether it is a folder."""
        self.problem: str | None = None
        """Why events cannot be had, in which case the checkout is polled."""
        self._root = root
        self._hint = hint
        self._observer = Observer()
        self._watches: dict[tuple[str, bool, int], ObservedWatch] = {}
        self._lock = threading.Lock()
        self._stopped = False
        self._lost: set[str] = set()

    def cover(self, folders: set[str]) -> bool:
        """Watch these folders. True if a watch was added, since what changed before then sent no event."""
        with self._lock:
            if self._stopped:
                return False
            try:
                return self._cover(folders)
            except (FileNotFoundError, NotADirectoryError):
                return True
            except OSError as error:
                self.problem = error.strerror or str(error)
                self._observer.unschedule_all()  # other programs need the watches more than half a tree does
                self._watches.clear()
                return False

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            if self._observer.is_alive():
                self._observer.stop()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        for path in filter(None, (event.src_path, event.dest_path)):
            relative = os.fsdecode(path)[len(str(self._root)) + 1 :].replace(os.sep, "/")
            if event.is_directory:
                self._lost.add(relative)
            self._hint(relative, event.is_directory)

    def _cover(self, folders: set[str]) -> bool:
        plan = _plan(self._root, folders) if _WATCH_PER_FOLDER else {("", True, 0)}
        if len(plan) > _MOST_WATCHES:
            raise OSError(f"more than {_MOST_WATCHES} watches would be needed")
        if not self._observer.is_alive():
            self._observer.start()
        lost, self._lost = self._lost, set()  # a folder that is made again can get its old inode, but not its watch
        for key in [key for key in self._watches if key not in plan or key[0] in lost]:
            self._observer.unschedule(self._watches.pop(key))
        added = plan - self._watches.keys()
        for key in added:
            folder = str(self._root / key[0])
            self._watches[key] = self._observer.schedule(self, folder, recursive=key[1], event_filter=_CHANGES)
        self.problem = None
        return bool(added)


def _plan(root: Path, folders: set[str]) -> set[tuple[str, bool, int]]:
    """Folder, whether with all below it, and inode: a whole subtree where nothing in it is ignored, else one level."""
    mixed: set[str] = set()
    for folder in folders:
        with os.scandir(root / folder) as entries:
            inside = [f"{folder}/{each.name}".lstrip("/") for each in entries if each.is_dir(follow_symlinks=False)]
        if not folders.issuperset(inside):
            mixed.update(["", folder, *folders_above(folder)])
    watched = (folder for folder in folders if folder in mixed or not folder or parent_of(folder) in mixed)
    return {(folder, folder not in mixed, (root / folder).stat().st_ino) for folder in watched}
