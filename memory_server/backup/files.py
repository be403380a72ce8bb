"""Backup files: writing one whole or not at all, and the dated ones in a folder."""

import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import IO

from memory_server.backup.document import BackupDocument
from moorings_core import clock
from moorings_core.errors import MooringsError
from moorings_core.settings import Settings

_DRAFT = ".moorings-draft"
_ABANDONED_SECONDS = 3600
"""A draft that has not grown for this long was left by a process that was killed."""


def own_folder(settings: Settings) -> Path:
    return settings.moorings_home / "backups" / settings.collection_name


def signature_of(path: Path) -> Path:
    return path.with_name(path.name + ".sig")


def write_to(file: IO[bytes], document: BackupDocument, passphrase: str | None = None) -> None:
    if passphrase:
        from memory_server.backup.encryption import encrypt

        encrypt(document.chunks(), file, passphrase)
    else:
        file.writelines(document.chunks())


def save(path: Path, document: BackupDocument, passphrase: str | None = None, key_file: Path | None = None) -> None:
    if key_file is None:
        with _replacing(path) as file:
            write_to(file, document, passphrase)
        return
    from memory_server.backup.signature import sign, signing_key

    key = signing_key(key_file)
    with _replacing(signature_of(path)) as signature, _replacing(path) as file:
        write_to(file, document, passphrase)
        signature.write(sign(file, key))


class Series:
    """The files `<name>-<UTC time>.json` in one folder, or `.zip` where they are encrypted."""

    def __init__(self, folder: Path, name: str) -> None:
        self._folder = folder
        self._name = name

    def files(self) -> list[Path]:
        """Oldest first."""
        ours = re.compile(rf"{re.escape(self._name)}-\d{{8}}T\d{{6}}Z\.(json|zip)")
        return sorted(each for each in self._folder.glob("*") if ours.fullmatch(each.name))

    def has_today(self) -> bool:
        return any(each.name.startswith(f"{self._name}-{clock.utc_now():%Y%m%d}T") for each in self.files())

    def next(self, *, encrypted: bool = False) -> Path:
        moment, taken = clock.utc_now(), {each.stem for each in self.files()}
        while (stem := f"{self._name}-{moment:%Y%m%dT%H%M%SZ}") in taken:
            moment += timedelta(seconds=1)
        return self._folder / (stem + (".zip" if encrypted else ".json"))

    def surplus(self, keep: int, fresh: Path) -> list[Path]:
        """Oldest first. The fresh one stays, even if a wrong clock has dated it before the others."""
        return [*(each for each in self.files() if each != fresh), fresh][:-keep]

    def remove(self, backups: list[Path]) -> None:
        """Abandoned drafts go too."""
        try:
            for each in backups:
                each.unlink(missing_ok=True)
                signature_of(each).unlink(missing_ok=True)
            for draft in self._folder.glob(f"*{_DRAFT}"):
                with suppress(FileNotFoundError):
                    if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                        draft.unlink()
        except OSError as error:
            raise MooringsError(f"The backup was written, but {error.filename} stays: {error.strerror}.") from error


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """A draft that only the user can read, which takes the path's place once it is complete and on disk."""
    try:
        if path.exists() and not path.is_file():
            raise MooringsError(f"{path} is not a regular file. For standard output, use `--output -`.")
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        descriptor, draft = tempfile.mkstemp(_DRAFT, ".", path.parent)
        try:
            with os.fdopen(descriptor, "w+b") as file:
                yield file
                file.flush()
                os.fsync(descriptor)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise MooringsError(f"{path} cannot be written: {error.strerror}.") from error
