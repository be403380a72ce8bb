"""What lies in a project and is not ignored. No link is followed.

Git itself says what git ignores, because the walker reads the same rules differently: it expands `{a,b}`, stops at a
line that is not UTF-8, and knows neither `core.ignorecase` nor which files are tracked. Its reading is used only where
git has no answer.
"""

import os
import unicodedata
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import rignore

from moorings_core import git
from moorings_core.folders import top_of

IGNORE_FILE = ".mooringsignore"


class Walk(NamedTuple):
    """The paths that a walk found."""

    paths: list[str]
    """Files and folders, from the root, with forward slashes. The root itself is the empty path."""
    complete: bool
    """False if a folder vanished or could not be read."""


class Walker:
    """Lists a folder's files as git would, less `.mooringsignore`."""

    def __init__(self, root: Path, exclude: Callable[[Path], bool]) -> None:
        """`exclude` leaves out more. It is asked only about what is not ignored."""
        self._root = root
        self._prefix = len(str(root).rstrip(os.sep)) + 1
        self._exclude = exclude
        self.asks_git = False
        """Whether git had an answer for the last walk of everything."""
        self._git_ignores: set[str] = set()

    def everything(self) -> Walk:
        answer = self._ignored(self._root)
        self.asks_git = answer is not None
        ignored, repositories = answer or set(), [self._root]
        self._git_ignores = ignored

        def exclude(entry: Path) -> bool:
            if _comparable(self.relative(entry)) in ignored or self._exclude(entry):
                return True
            if self.asks_git and os.path.lexists(f"{entry}/.git") and not entry.is_symlink():
                repositories.append(entry)
                ignored.update(self._ignored(entry) or ())
            return False

        walk = self._walk(exclude)
        if not self.asks_git:
            return walk
        made_meanwhile = {path for each in repositories for path in self._ignored(each) or ()} - ignored
        folders = tuple(f"{path}/" for path in made_meanwhile)
        return walk._replace(paths=[path for path in walk.paths if not f"{_comparable(path)}/".startswith(folders)])

    def named(self, folder: str, names: Collection[str]) -> list[str]:
        """Those of these names, in a folder that is known not to be ignored, that are there and not ignored either."""
        wanted = {self._root / folder / name for name in names}
        way = {self._root / folder, *(self._root / folder).parents}  # whose rules apply
        found = self._walk(lambda entry: entry not in way and (entry not in wanted or self._exclude(entry)))
        paths = [path for path in found.paths if self._root / path in wanted]
        ignored = self._ignored(self._root / folder, names) if paths and self.asks_git else None
        return [path for path in paths if _comparable(path) not in (ignored or ())]

    def rules_against(self, path: str) -> str:
        """Whose rules kept a path out of the last walk of everything."""
        if not self.asks_git:
            return f".gitignore or {IGNORE_FILE}"
        return "git" if _comparable(path) in self._git_ignores else IGNORE_FILE

    def relative(self, entry: Path | None) -> str:
        return str(entry)[self._prefix :].replace(os.sep, "/")

    def _walk(self, exclude: Callable[[Path], bool]) -> Walk:
        in_git = top_of(self._root) is not None
        entries = rignore.walk(
            self._root,
            read_parents_ignores=in_git,
            ignore_hidden=False,
            read_ignore_files=False,
            read_git_ignore=not self.asks_git,
            read_global_git_ignore=not self.asks_git,
            read_git_exclude=not self.asks_git,
            require_git=in_git,
            additional_ignore_paths=[IGNORE_FILE],
            should_exclude_entry=lambda entry: entry.name == ".git" or exclude(entry),
        )
        paths, complete = [], True
        while True:
            try:
                paths.append(self.relative(next(entries)))
            except StopIteration:
                return Walk(paths, complete)
            except OSError:
                complete = False

    def _ignored(self, folder: Path, names: Collection[str] = ()) -> set[str] | None:
        """None outside git, without git, or where the user has named a folder that is itself ignored."""
        if (top := top_of(folder)) is None:
            return None
        options = [
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            *(f"--exclude={each}" for each in _rescues(top)),
        ]
        chosen = ["--", *(f":(literal){name}" for name in names)] if names else ["--directory"]
        if (listed := git.git(folder, "ls-files", *options, *chosen)) is None:
            return None
        paths = {path.removesuffix("/") for path in listed.split("\0") if path}
        # A folder that is listed along with its contents is not ignored: it only holds nothing else yet.
        paths -= {path.rpartition("/")[0] or "." for path in paths - {"."}}
        return None if "." in paths else {_comparable(self.relative(folder / path)) for path in paths}


def _rescues(top: Path) -> list[str]:
    """The `!` rules at the top of a repository can bring back what git ignores."""
    with suppress(OSError):
        if (top / IGNORE_FILE).is_file():
            lines = (top / IGNORE_FILE).read_text("utf-8-sig", "replace").splitlines()
            return [line.rstrip() for line in lines if line.startswith("!") and "\0" not in line]
    return []


def _comparable(path: str) -> str:
    """On macOS git composes accents, which the disk may hold apart."""
    return unicodedata.normalize("NFC", path)
