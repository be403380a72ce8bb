"""A shard's files as bytes: their checksums while it is closed, and copies. Most of each file is a hole."""

import errno
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

import orjson

_BLOCK = 1 << 16
_ZEROS = bytes(_BLOCK)


class Seal:
    """The checksums of a shard that was closed in good order, in a file beside it. An open shard has none."""

    def __init__(self, folder: Path, *companions: Path) -> None:
        """`companions` are further files beside the folder."""
        self._folder = folder
        self._companions = companions
        self._file = folder.with_suffix(".checksums")

    def write(self) -> None:
        listed = orjson.dumps(self._checksums())
        self._file.write_bytes(b"%d %b" % (zlib.crc32(listed), listed))

    def remove(self) -> None:
        self._file.unlink(missing_ok=True)

    def changed(self) -> set[Path] | None:
        """The files that are gone or differ. None if there is no whole seal, as after a kill."""
        own, _, listed = self._file.read_bytes().partition(b" ") if self._file.is_file() else (b"", b"", b"")
        if own != b"%d" % zlib.crc32(listed):
            return None
        now = self._checksums()
        return {self._folder.parent / name for name, value in orjson.loads(listed).items() if now.get(name) != value}

    def _checksums(self) -> dict[str, int]:
        files = (file for file in (*self._folder.rglob("*"), *self._companions) if file.is_file())
        return {file.relative_to(self._folder.parent).as_posix(): _checksum(file) for file in files}


def copy_folder(source: Path, target: Path) -> None:
    """Holes stay holes."""
    target.mkdir()
    for path in sorted(source.rglob("*")):
        copy = target / path.relative_to(source)
        if path.is_dir():
            copy.mkdir()
            continue
        with copy.open("wb") as file:
            for offset, block in _blocks(path):
                file.seek(offset)
                file.write(block)
            file.truncate(path.stat().st_size)


def _checksum(path: Path) -> int:
    value = zlib.crc32(b"%d" % path.stat().st_size)
    for offset, block in _blocks(path):
        value = zlib.crc32(block, zlib.crc32(b"%d" % offset, value))
    return value


def _blocks(path: Path) -> Iterator[tuple[int, bytes]]:
    """Those that are not all zeros, with their offsets, whether or not the zeros are stored."""
    with path.open("rb", buffering=0) as file:
        offset = 0
        while True:
            try:
                offset = file.seek(offset, getattr(os, "SEEK_DATA", os.SEEK_SET))
            except OSError as error:
                if error.errno != errno.ENXIO:  # which says that only a hole is left
                    raise
                return
            offset = file.seek(offset - offset % _BLOCK)
            if not (block := file.read(_BLOCK)):
                return
            if not _ZEROS.startswith(block):
                yield offset, block
            offset += _BLOCK
