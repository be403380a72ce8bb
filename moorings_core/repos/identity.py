"""What identifies the repo that a folder belongs to. A folder's name alone never does."""

import contextlib
import secrets
import socket
import time
from functools import cached_property
from pathlib import Path

from moorings_core import git
from moorings_core.folders import top_of
from moorings_core.settings import Settings

REMOTE, ROOT, FOLDER, NAMED = "remote:", "root:", "path:", "name:"
"""The kinds of alias."""
_REIDENTIFY_SECONDS = 30.0
"""How soon a first commit is noticed, or a remote that was added to a worktree's repository."""
_LONGEST_CHAIN = 5
"""Clones of clones on one machine are followed this far, which also ends a cycle."""


def machine_name(settings: Settings) -> str:
    """Made once and kept, because a laptop's host name changes with its network, and two laptops may share one."""
    if settings.moorings_machine:
        return settings.moorings_machine
    file = settings.moorings_home / "machine"
    if not _name_in(file):
        file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        draft = file.with_name(f"machine.{secrets.token_hex(4)}")
        draft.write_text(f"{socket.gethostname().partition('.')[0]}-{secrets.token_hex(3)}", encoding="utf-8")
        if _name_in(file):
            draft.unlink()
        else:
            draft.replace(file)
    return _name_in(file)


def _name_in(file: Path) -> str:
    return file.read_text("utf-8", "replace").strip() if file.exists() else ""


class RepoIdentity:
    """The aliases that a folder's repo may be known by."""

    def __init__(self, folder: Path, machine: str) -> None:
        top = top_of(folder)
        self.top = top or folder
        self.folder_alias = f"{FOLDER}{machine}:{self.top}"
        self._in_git = top is not None
        self._source = self.top
        self.remote: str | None = None
        for _ in range(_LONGEST_CHAIN if top else 0):
            if not (url := git.remote_of(self._source)):
                break
            self.remote = git.normalise_remote(url)
            if self.remote or not (source := git.local_remote(url, self._source)).is_dir():
                break
            self._source = source  # a clone of a folder on this machine is that folder's repo

    @cached_property
    def root_aliases(self) -> list[str]:
        """Worked out only when needed, as it walks the whole history."""
        if not self._in_git:
            return []
        return [ROOT + commit for commit in git.root_commits(self._source) or git.root_commits(self.top)]

    @cached_property
    def user(self) -> str | None:
        """Who git takes the user to be in this folder."""
        return git.git(self.top, "config", "user.name") or git.git(self.top, "config", "user.email") or None

    @property
    def alias(self) -> str:
        """The most portable one."""
        return REMOTE + self.remote if self.remote else next(iter(self.root_aliases), self.folder_alias)

    @property
    def name(self) -> str:
        return (
            self.remote.rpartition("/")[2] if self.remote else self._source.name.removesuffix(".git") or self.top.name
        )


class RepoIdentities:
    """The identities of folders, each kept for a while, as working one out runs git."""

    def __init__(self, machine: str) -> None:
        self._machine = machine
        self._known: dict[Path, tuple[float, object, RepoIdentity]] = {}

    def of(self, folder: Path) -> RepoIdentity:
        cached, stamp = self._known.get(folder), _git_stamp(folder)
        if cached is None or cached[1] != stamp or time.monotonic() - cached[0] > _REIDENTIFY_SECONDS:
            cached = self._known[folder] = time.monotonic(), stamp, RepoIdentity(folder, self._machine)
        return cached[2]


def _git_stamp(folder: Path) -> object:
    """It changes when a remote is added, or another repository takes this one's place."""
    top = top_of(folder)
    for name in (".git/config", ".git") if top else ():  # in a worktree, .git is a file
        with contextlib.suppress(OSError):
            status = Path(top or folder, name).stat()
            return top, status.st_ino, status.st_ctime_ns
    return None
