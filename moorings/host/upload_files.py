"""A laptop's checkout as it may leave the machine: the files that would be indexed, without their credentials."""

import threading
from collections.abc import Callable, Collection
from pathlib import Path

from indexer.indexing.disk import RULE_FILES, DiskSource
from indexer.indexing.file_source import Listing, folders_above, parent_of
from indexer.indexing.points import content_hash
from indexer.indexing.uploaded import TOO_LARGE, reason_to_refuse
from indexer.parsing.embedded import source_text
from moorings_core import limits
from moorings_core.errors import MooringsError
from moorings_core.languages import size_limit


class LocalFiles:
    """The hashes of a checkout's files, kept current by file events. One thread uses it."""

    def __init__(self, root: Path, home: Path, known: dict[str, list[str]], changed: Callable[[], None]) -> None:
        """`known` is an earlier `hashed`, which spares reading the files whose stamps are the same."""
        self.hashed = known
        """By path, the stamp and the hash."""
        self.source = DiskSource(root, home)
        self.must_list = True
        self._root = root
        self._changed = changed
        self._listing = Listing()
        self._unusable: dict[str, tuple[str, str]] = {}
        """The stamp and the reason, of files that were read and cannot be sent."""
        self._lock = threading.Lock()
        self._hints: set[str] = set()

    @property
    def is_behind(self) -> bool:
        return self.must_list or bool(self._hints)

    def update(self) -> set[str]:
        """Take in what has changed, and return the paths that events have named."""
        with self._lock:
            hints, self._hints = self._hints, set()
            full, self.must_list = self.must_list or len(hints) > limits.UPLOAD_BATCH_FILES, False
        try:
            if full:
                self._list()
            else:
                self._relist(hints)
        except MooringsError:
            self.must_list = True
            raise
        for path, stamp in self._listing.files.items() if full else [(p, self._listing.files.get(p)) for p in hints]:
            seen = self.hashed.get(path) or self._unusable.get(path) or [""]
            if stamp and (path in hints or seen[0] != stamp):
                self.read(path)
        for kept in (self.hashed, self._unusable):
            for path in kept.keys() - self._listing.files.keys():
                del kept[path]
        return hints

    def read(self, path: str) -> str | None:
        """The text to send of a listed file, whose hash is noted. None if there is none."""
        self.hashed.pop(path, None)
        self._unusable.pop(path, None)
        if (stamp := self.source.file(path).files.get(path)) is None:
            return None
        try:
            text = source_text(path, self.source.read(path, size_limit(path) + 1))
        except OSError as error:
            self._listing.unreadable[path] = error.strerror or str(error)
            return None
        data = (text or "").encode(errors="replace")
        if reason := "binary" if text is None else reason_to_refuse(path, len(data)):
            self._unusable[path] = stamp, reason
            return None
        self.hashed[path] = [stamp, content_hash(data)]
        return data.decode()

    def is_gone(self, path: str) -> bool:
        """A file that only cannot be read stays as it was uploaded."""
        return path not in self.hashed and self._listing.unreadable.keys().isdisjoint(["", path, *folders_above(path)])

    def skipped(self) -> dict[str, str]:
        """What is left out and why, as far as one call can say. Images and the like come last."""
        reasons = self._listing.skipped | self._listing.unreadable | {p: why for p, (_, why) in self._unusable.items()}
        paths = sorted(reasons, key=lambda path: (reasons[path] == "binary", path))[: limits.BATCH]
        return {path[: limits.PATH_CHARACTERS]: reasons[path][:200] for path in paths}

    def _list(self) -> None:
        listing = self.source.everything() if self.source.is_available() else Listing()
        self._require_root()
        sizes = [int(stamp.partition(" ")[0]) for stamp in listing.files.values()]
        if len(sizes) > limits.UPLOADED_FILES or sum(sizes) > limits.UPLOADED_BYTES:
            raise MooringsError(TOO_LARGE)
        self._listing = listing
        if self.source.watch(listing.folders, self._hint):
            self.must_list = True

    def _relist(self, paths: Collection[str]) -> None:
        listing = self._listing
        for path in (path for path in paths if parent_of(path) in listing.folders):
            folder, _, name = path.rpartition("/")
            found = self.source.file(path) if path in listing.files else self.source.named(folder, [name])
            for part in ("files", "skipped", "unreadable"):
                getattr(listing, part).pop(path, None)
                getattr(listing, part).update(getattr(found, part))
        self._require_root()

    def _require_root(self) -> None:
        if not self.source.is_available():
            raise MooringsError(f"{self._root} is gone or cannot be read.")

    def _hint(self, path: str, is_folder: bool) -> None:
        if path and parent_of(path) not in self._listing.folders:
            return  # in an ignored folder, or in a new one, which has sent its own event
        with self._lock:
            self._hints.add(path)
            self.must_list |= is_folder or path.rpartition("/")[2] in RULE_FILES
        self._changed()
