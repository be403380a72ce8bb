"""A shared folder as the place where machines meet: a network drive, or one that a service copies between them."""

import os
import secrets
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from memory_server.sync.files import Listing, compared
from memory_server.sync.sealing import HEADER, MOST_FILE_BYTES
from moorings_core.errors import UnavailableError


class Folder:
    """The files of one collection, in a subfolder of the shared one."""

    def __init__(self, shared: Path, collection: str) -> None:
        self._root = shared / collection

    def header(self, make: Callable[[], bytes]) -> bytes:
        """The shared folder itself is never made, since a missing one is usually a drive that is not mounted."""
        file = self._root / HEADER
        with self._reaching():
            if not file.exists():
                self._root.mkdir(exist_ok=True)
                data = make()
                with suppress(FileExistsError), file.open("xb") as first:
                    first.write(data)
            return file.read_bytes()

    def changes(self, known: Collection[str]) -> Listing:
        with self._reaching():
            parts = [each for each in (self._root / "memories").glob("??") if each.is_dir() and not each.is_symlink()]
            return compared(known, [f"memories/{part.name}/{name}" for part in parts for name in os.listdir(part)])  # noqa: PTH208  (paths are slow)

    def read(self, names: Collection[str]) -> Iterator[tuple[str, bytes]]:
        for name in names:
            path = self._root / name
            with self._reaching(), suppress(FileNotFoundError):
                if path.is_file() and not path.is_symlink():
                    with path.open("rb") as file:
                        yield name, file.read(MOST_FILE_BYTES + 1)

    def write(self, new: Mapping[str, bytes], replaced: Collection[str], *, erasing: bool) -> None:
        with self._reaching():
            for name, data in new.items():
                path = self._root / name
                for folder in (path.parent.parent, path.parent):
                    folder.mkdir(exist_ok=True)
                (draft := path.with_name(f".{secrets.token_hex(8)}.tmp")).write_bytes(data)
                draft.replace(path)
            for name in replaced:
                (self._root / name).unlink(missing_ok=True)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            where = self._root.parent
            raise UnavailableError(
                f"The folder at MOORINGS_SYNC_URL ({where}) cannot be used: {error.strerror}."
            ) from error
