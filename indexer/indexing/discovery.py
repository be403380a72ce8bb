"""Which files of a checkout are indexed: those that git would list, less `.mooringsignore` and secrets."""

import codecs
import os
import stat
from dataclasses import dataclass, field
from pathlib import Path

import rignore

from moorings_core import git, limits
from moorings_core.credentials import is_secret_file

IGNORE_FILE = ".mooringsignore"
RULE_FILES = (".gitignore", IGNORE_FILE, ".gitmodules", ".git")
"""A change to one of these can change what is indexed anywhere below it."""

_NEVER_SOURCE = frozenset(["node_modules", "__pycache__", ".venv", ".tox", ".hg", ".svn"])
"""Left out where there is no git to say so."""
_BINARY = tuple(
    f".{ending}"
    for ending in """png jpg jpeg gif webp ico icns bmp tiff pdf zip gz tgz bz2 xz zst 7z jar whl class so dll dylib
    exe o a pyc wasm woff woff2 ttf otf eot mp3 mp4 mov wav ogg webm onnx npy parquet sqlite""".split()  # noqa: SIM905
)


@dataclass
class Listing:
    """Paths are relative to the root, with forward slashes. The root itself is the empty path."""

    files: dict[str, str] = field(default_factory=dict)
    """Each with its stamp."""
    folders: set[str] = field(default_factory=set)
    skipped: dict[str, str] = field(default_factory=dict)
    """Each with the reason."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """Each with the error. What was indexed at or under these stays."""


def stamp_of(status: os.stat_result) -> str:
    """The change time catches an edit that kept the size and restored the modification time."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def parent_of(path: str) -> str:
    return path.rpartition("/")[0]


def folders_above(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]


class Discovery:
    def __init__(self, root: Path, excluded: Path) -> None:
        """`excluded` is our own data folder, in case the user has put it inside the root."""
        self._root = root
        self._prefix = len(str(root).rstrip(os.sep)) + 1
        self._excluded = str(excluded)

    def everything(self) -> Listing:
        listing = self._walk("", None)
        for path in self._tracked_though_ignored():
            if path not in listing.files and self._is_plain(path):
                self._add(listing, path)
        return listing

    def folder(self, folder: str) -> Listing:
        """Only what lies directly in a folder that is known not to be ignored."""
        return self._walk(folder, 1)

    def file(self, path: str) -> Listing:
        """One file that is known not to be ignored."""
        listing = Listing()
        if self._is_plain(path):
            self._add(listing, path)
        return listing

    def _is_plain(self, path: str) -> bool:
        """No folder on the way has been replaced by a link, which could lead out of the root."""
        folder = (self._root / path).parent
        return os.path.realpath(folder) == str(folder)

    def _walk(self, folder: str, depth: int | None) -> Listing:
        listing = Listing()
        in_git = git.top_of(self._root) is not None

        def exclude(entry: Path) -> bool:
            if entry.name == ".git" or (not in_git and entry.name in _NEVER_SOURCE) or str(entry) == self._excluded:
                return True
            nested = in_git and os.path.lexists(f"{entry}/.git") and not entry.is_symlink()
            if nested and not self._is_submodule(entry):
                listing.skipped[self._relative(entry)] = "another repository or worktree"
                return True
            return False

        entries = rignore.walk(
            self._root / folder,
            ignore_hidden=False,
            read_ignore_files=False,
            require_git=in_git,
            additional_ignore_paths=[IGNORE_FILE],
            max_depth=depth,
            should_exclude_entry=exclude,
        )
        while True:
            try:
                self._add(listing, self._relative(next(entries)))
            except StopIteration:
                return listing
            except OSError:
                continue  # a folder that vanished or cannot be read; `_add` has noted the latter under its own path

    def _relative(self, entry: Path | None) -> str:
        return str(entry)[self._prefix :].replace(os.sep, "/")

    def _add(self, listing: Listing, path: str) -> None:
        full = f"{self._root}/{path}"
        try:
            status = os.lstat(full)
            if stat.S_ISDIR(status.st_mode):
                os.scandir(full).close()
                listing.folders.add(path)
            elif reason := _reason_to_skip(path, status):
                listing.skipped[path.encode(errors="replace").decode()] = reason
            else:
                listing.files[path] = stamp_of(status)
                if path.endswith(IGNORE_FILE) and Path(full).read_bytes()[:2] in (codecs.BOM_LE, codecs.BOM_BE):
                    listing.unreadable[path] = "its rules do not apply, as it is saved as UTF-16; save it as UTF-8"
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            listing.unreadable[path] = error.strerror or str(error)

    def _is_submodule(self, folder: Path) -> bool:
        return (git.git(folder.parent, "ls-files", "--stage", "--", f":(literal){folder.name}") or "")[:6] == "160000"

    def _tracked_though_ignored(self) -> set[str]:
        def matching(rules: str) -> set[str]:
            return set((git.git(self._root, "ls-files", "-z", "--cached", "--ignored", rules) or "").split("\0")) - {""}

        forced = matching("--exclude-standard") if git.top_of(self._root) else set()
        return forced and forced - matching(f"--exclude-per-directory={IGNORE_FILE}")


def _reason_to_skip(path: str, status: os.stat_result) -> str | None:
    if stat.S_ISLNK(status.st_mode):
        return "a link"
    if not stat.S_ISREG(status.st_mode):
        return "not a regular file"
    if path != path.encode(errors="replace").decode():
        return "its name is not UTF-8"
    if is_secret_file(path.rpartition("/")[2]):
        return "may hold secrets"
    if path.lower().endswith(_BINARY):
        return "binary"
    if status.st_size > limits.SOURCE_FILE_BYTES:
        return f"larger than {limits.SOURCE_FILE_BYTES >> 20} MB"
    return None
