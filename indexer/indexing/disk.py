"""A checkout on this machine's disk: the files that git would list, less `.mooringsignore` and secrets."""

import os
import stat
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from indexer.indexing.file_source import Listing, parent_of
from indexer.indexing.watcher import Watcher
from moorings_core import git
from moorings_core.credentials import is_secret_file
from moorings_core.folders import top_of
from moorings_core.languages import size_limit
from moorings_core.walking import IGNORE_FILE, Walker

RULE_FILES = (".gitignore", IGNORE_FILE, ".gitmodules", ".git")
"""A change to one of these can change what is indexed anywhere below it."""

_NEVER_SOURCE = frozenset(["node_modules", "__pycache__", ".venv", ".tox", ".hg", ".svn"])
"""Left out where there is no git to say so."""
_BINARY = tuple(
    f".{ending}"
    for ending in """png jpg jpeg gif webp ico icns bmp tiff pdf zip gz tgz bz2 xz zst 7z jar whl class so dll dylib
    exe o a pyc wasm woff woff2 ttf otf eot mp3 mp4 mov wav ogg webm onnx npy parquet sqlite""".split()  # noqa: SIM905
)


def _stamp(status: os.stat_result) -> str:
    """The change time catches an edit that kept the size and restored the modification time."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


class DiskSource:
    """The `FileSource` of a folder on this machine."""

    def __init__(self, root: Path, excluded: Path) -> None:
        """`excluded` is our own data folder, in case the user has put it inside the root."""
        self._root = root
        self._excluded = str(excluded)
        self._walker = Walker(root, self._exclude)
        self._in_git = False
        self._nested: set[str] = set()
        self._watcher: Watcher | None = None
        self.watch_problem: str | None = None

    def is_available(self) -> bool:
        return self._root.is_dir()

    def stamp(self, path: str) -> str | None:
        try:
            status = os.lstat(f"{self._root}/{path}")
        except (OSError, ValueError):
            return None
        return _stamp(status) if stat.S_ISREG(status.st_mode) else None

    def read(self, path: str, most_bytes: int) -> bytes:
        with open(f"{self._root}/{path}", "rb", opener=_without_following) as file:
            return file.read(most_bytes)

    def watch(self, folders: set[str], hint: Callable[[str, bool], None]) -> bool:
        self._watcher = self._watcher or Watcher(self._root, hint)
        added = self._watcher.cover(folders)
        self.watch_problem = self._watcher.problem
        return added

    def close(self) -> None:
        if self._watcher:
            self._watcher.stop()

    def everything(self) -> Listing:
        self._in_git, self._nested = top_of(self._root) is not None, set()
        paths = self._walker.everything().paths
        listing = self._listing(paths)
        listing.skipped |= dict.fromkeys(self._nested, "another repository or worktree")
        listing.ignored = self._ignored(listing.folders, {*paths, *self._nested})
        return listing

    def named(self, folder: str, names: Collection[str]) -> Listing:
        return self._listing(self._walker.named(folder, names) if self._is_plain(folder) else [])

    def file(self, path: str) -> Listing:
        return self._listing([path] if self._is_plain(parent_of(path)) else [])

    def _ignored(self, folders: set[str], walked: set[str]) -> dict[str, str]:
        """What these folders hold that the walk passed over, and why."""
        ignored = {}
        for folder in folders:
            with suppress(OSError), os.scandir(self._root / folder) as entries:  # the listing names what is unreadable
                for entry in entries:
                    path = f"{folder}/{entry.name}".removeprefix("/")
                    if path not in walked and entry.name != ".git" and _as_text(entry.name) == entry.name:
                        ignored[path + "/" * entry.is_dir(follow_symlinks=False)] = self._reason_to_ignore(path)
        return ignored

    def _reason_to_ignore(self, path: str) -> str:
        if str(self._root / path) == self._excluded:
            return "Moorings' own data"
        if not self._in_git and path.rpartition("/")[2] in _NEVER_SOURCE:
            return "ignored by its name"
        return f"ignored by {self._walker.rules_against(path)}"

    def _is_plain(self, folder: str) -> bool:
        """No folder on the way has been replaced by a link, which could lead out of the root."""
        return os.path.realpath(self._root / folder) == str(self._root / folder)

    def _exclude(self, entry: Path) -> bool:
        if (not self._in_git and entry.name in _NEVER_SOURCE) or str(entry) == self._excluded:
            return True
        nested = self._in_git and os.path.lexists(f"{entry}/.git") and not entry.is_symlink()
        if nested and not self._is_submodule(entry):
            self._nested.add(self._walker.relative(entry))
            return True
        return False

    def _listing(self, paths: list[str]) -> Listing:
        listing = Listing()
        for path in paths:
            self._add(listing, path)
        return listing

    def _add(self, listing: Listing, path: str) -> None:
        full = f"{self._root}/{path}"
        try:
            status = os.lstat(full)
            if stat.S_ISDIR(status.st_mode):
                for name in os.listdir(full):  # noqa: PTH208  (the walker drops such names)
                    if (shown := _as_text(name)) != name:
                        listing.skipped[f"{path}/{shown}".removeprefix("/")] = "its name is not UTF-8"
                listing.folders.add(path)
            elif reason := _reason_to_skip(path, status):
                listing.skipped[path] = reason
            else:
                listing.files[path] = _stamp(status)
                if path.endswith(IGNORE_FILE if self._walker.asks_git else (IGNORE_FILE, ".gitignore")):
                    Path(full).read_text("utf-8")
        except UnicodeDecodeError:
            listing.unreadable[path] = "not all of its rules apply, as it is not saved as UTF-8"
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            listing.unreadable[path] = error.strerror or str(error)

    def _is_submodule(self, folder: Path) -> bool:
        return (git.git(folder.parent, "ls-files", "--stage", "--", f":(literal){folder.name}") or "")[:6] == "160000"


def _as_text(name: str) -> str:
    return name if name.isascii() else os.fsencode(name).decode(errors="replace")


def _reason_to_skip(path: str, status: os.stat_result) -> str | None:
    if stat.S_ISLNK(status.st_mode):
        return "a link"
    if not stat.S_ISREG(status.st_mode):
        return "not a regular file"
    return reason_to_withhold(path, status.st_size)


def reason_to_withhold(path: str, size: int) -> str | None:
    """Why a file of this name and size is not indexed, if it is not."""
    if is_secret_file(path.rpartition("/")[2]):
        return "may hold secrets"
    if path.lower().endswith(_BINARY):
        return "binary"
    if size > size_limit(path):
        return f"larger than {size_limit(path) >> 20} MB"
    return None


def _without_following(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0))
