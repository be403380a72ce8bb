"""A checkout that a laptop uploads. Its content is held only until it is indexed, and never touches the disk."""

import re
import secrets
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager

from indexer.indexing.disk import reason_to_withhold
from indexer.indexing.file_source import Listing, parent_of
from indexer.indexing.points import content_hash
from moorings_core import limits
from moorings_core.catalog import FileEntry

TOO_LARGE = (
    f"An uploaded checkout is limited to {limits.UPLOADED_FILES:,} files and {limits.UPLOADED_BYTES >> 30} GB. "
    "Leave some out in .mooringsignore."
)
_OUTSIDE = re.compile(r"^[a-z]:[/\\]|(?:^|[/\\])(?:\.{0,2}|\.git)(?:[/\\]|\Z)|[\x00-\x1f\ud800-\udfff]", re.IGNORECASE)


def reason_to_refuse(path: str, size: int = 0) -> str | None:
    """Why a file may not be uploaded, if it may not. Both sides ask."""
    if len(path) > limits.PATH_CHARACTERS:
        return f"its path has more than {limits.PATH_CHARACTERS:,} characters"
    if _OUTSIDE.search(path):
        return "its path is not a plain one inside the checkout"
    return reason_to_withhold(path, size)


class UploadSource:
    """The `FileSource` of an uploaded checkout. A stamp ends with the content's hash."""

    watch_problem: str | None = None

    def __init__(self, entries: Collection[FileEntry], recall: Callable[[str, str], bytes | None]) -> None:
        """It starts with the files that are indexed. `recall(path, hash)` reads one back, if it can."""
        self.revision = secrets.token_hex(8)
        """Changes when the laptop can no longer know what the server has, and must ask."""
        self.heard = time.monotonic()
        """When the laptop last called."""
        self.skipped: dict[str, str] = {}
        """What the laptop has left out, and why."""
        self.lacking: set[str] = set()
        """Files that have to be indexed again, and whose content only the laptop has."""
        self._recall = recall
        self._stamps = {entry.path: entry.stamp or "0 0 unknown" for entry in entries}
        self._arriving: Mapping[str, bytes] = {}
        self._folders = {"", *map(parent_of, self._stamps)}

    def paths(self) -> list[str]:
        return list(self._stamps)

    def size_with(self, sizes: Mapping[str, int]) -> tuple[int, int]:
        """How many files and bytes it would have with files of these sizes."""
        kept = [int(stamp.partition(" ")[0]) for path, stamp in self._stamps.items() if path not in sizes]
        return len(kept) + len(sizes), sum(kept) + sum(sizes.values())

    @contextmanager
    def receiving(self, files: Mapping[str, bytes], removed: Collection[str]) -> Iterator[None]:
        """Take a change, which must be indexed within the block."""
        self._arriving = files
        self._folders.update(map(parent_of, [*files, *removed]))
        self._stamps.update({path: f"{len(data)} 0 {content_hash(data)}" for path, data in files.items()})
        for path in removed:
            self._stamps.pop(path, None)
        self.lacking.difference_update(files, removed)
        try:
            yield
        finally:
            self._arriving = {}

    def is_available(self) -> bool:
        return True

    def everything(self) -> Listing:
        """The set of folders is the source's own, so that a file in a new folder needs no full check."""
        return Listing(dict(self._stamps), self._folders, dict(self.skipped))

    def named(self, folder: str, names: Collection[str]) -> Listing:
        paths = (f"{folder}/{name}".removeprefix("/") for name in names)
        return Listing({path: stamp for path in paths if (stamp := self.stamp(path))})

    def file(self, path: str) -> Listing:
        return self.named("", [path])

    def stamp(self, path: str) -> str | None:
        return self._stamps.get(path)

    def read(self, path: str, most_bytes: int) -> bytes:
        if (stamp := self.stamp(path)) is None:
            raise FileNotFoundError(path)
        data = self._arriving.get(path)
        if data is None and (data := self._recall(path, stamp.rpartition(" ")[2])) is None:
            self.lacking.add(path)
            self.revision = secrets.token_hex(8)
            raise OSError("it has to be uploaded again, which happens by itself")
        return data[:most_bytes]

    def watch(self, folders: set[str], hint: Callable[[str, bool], None]) -> bool:
        """Whoever brings a change also has it indexed, so there is nothing to tell."""
        return False

    def close(self) -> None:
        """It holds nothing open."""
