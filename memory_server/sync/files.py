"""A place that holds files for several machines: a folder, a bucket or a git ref."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple, Protocol

from moorings_core.errors import UnavailableError


class Listing(NamedTuple):
    """The names that have come and gone since the last look."""

    added: Collection[str]
    removed: Collection[str] = ()


class OvertakenError(UnavailableError):
    """Another machine wrote first, and nothing of ours was written."""


class Files(Protocol):
    """Files that never change: a new state has a new name. Each method raises MooringsError if the place is away."""

    def changes(self, known: Collection[str]) -> Listing:
        """Against the names that the caller has seen or written. With none known, every name."""

    def read(self, names: Collection[str]) -> Iterator[tuple[str, bytes]]:
        """Those that are still there. One over the size limit is cut, or comes empty."""

    def write(self, new: Mapping[str, bytes], replaced: Collection[str], *, erasing: bool) -> None:
        """Add, then remove. With `erasing`, no earlier state is to be kept anywhere."""


def compared(known: Collection[str], now: Collection[str]) -> Listing:
    return Listing(set(now).difference(known), set(known).difference(now))
