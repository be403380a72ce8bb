"""Where a checkout's files come from. Paths are relative to its root, with forward slashes."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Protocol


@dataclass
class Listing:
    """What a source has of some paths. The root itself is the empty path."""

    files: dict[str, str] = field(default_factory=dict)
    """Each with its stamp."""
    folders: set[str] = field(default_factory=set)
    skipped: dict[str, str] = field(default_factory=dict)
    """Each with the reason."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """Each with the error. What was indexed at or under these stays."""
    ignored: dict[str, str] = field(default_factory=dict)
    """Each with the reason, in a listing of everything. A folder ends in a slash, and stands for all that it holds."""


class FileSource(Protocol):
    """Lists a checkout's files, reads them, and tells of changes. A stamp starts with a size and a time in ns."""

    watch_problem: str | None
    """Why changes are not told, in which case the source is polled."""

    def is_available(self) -> bool: ...

    def everything(self) -> Listing: ...

    def named(self, folder: str, names: Collection[str]) -> Listing:
        """Only these names, in a folder that is known not to be ignored."""

    def file(self, path: str) -> Listing:
        """One file that is known not to be ignored."""

    def stamp(self, path: str) -> str | None:
        """None if there is no such file."""

    def read(self, path: str, most_bytes: int) -> bytes:
        """Raises OSError."""

    def watch(self, folders: set[str], hint: Callable[[str, bool], None]) -> bool:
        """Call `hint` with each path that changes, and whether it is a folder. True if earlier changes went untold."""

    def close(self) -> None: ...


def parent_of(path: str) -> str:
    return path.rpartition("/")[0]


def folders_above(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]
