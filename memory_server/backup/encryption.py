"""An encrypted backup is a ZIP of two age files: a fresh key under the passphrase, and the JSON under that key.

pyrage streams only to a key, never to a passphrase. The `age` command takes such a protected key with `-i`.
"""

import io
import zipfile
from collections.abc import Iterator
from typing import IO, Any

import pyrage

from moorings_core.errors import MooringsError

_KEY, _CONTENT = "key.age", "memories.json.age"
_KEY_BYTES = 4096
"""Ours takes about 260."""


def encrypt(chunks: Iterator[bytes], target: IO[bytes], passphrase: str) -> None:
    identity, source = pyrage.x25519.Identity.generate(), _Chunks(chunks)
    with zipfile.ZipFile(target, "w") as archive:
        archive.writestr(_KEY, pyrage.passphrase.encrypt(f"{identity}\n".encode(), passphrase))
        with archive.open(_CONTENT, "w", force_zip64=True) as content:
            try:
                pyrage.encrypt_io(source, content, [identity.to_public()])
            except pyrage.EncryptError as error:
                raise source.failure or MooringsError(f"The backup could not be encrypted: {error}") from None


def decrypt(source: IO[bytes], target: IO[bytes], passphrase: str | None) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            if not {_KEY, _CONTENT} <= set(archive.namelist()):
                raise MooringsError("It is a ZIP archive, but no encrypted Moorings backup. Unpack it first.")
            with archive.open(_KEY) as key, archive.open(_CONTENT) as content:
                pyrage.decrypt_io(content, target, [_unlock(key.read(_KEY_BYTES), passphrase)])
    except (zipfile.BadZipFile, EOFError, pyrage.DecryptError, pyrage.IdentityError) as error:
        raise MooringsError(f"It is cut off or damaged ({error}).") from None


def _unlock(key: bytes, passphrase: str | None) -> Any:
    if not passphrase:
        raise MooringsError("It is encrypted. Set MOORINGS_BACKUP_PASSPHRASE, or run this in a terminal.")
    try:
        return pyrage.x25519.Identity.from_str(pyrage.passphrase.decrypt(key, passphrase).decode().strip())
    except pyrage.DecryptError as error:
        raise MooringsError(f"The passphrase does not open it ({error}).") from None


class _Chunks:
    """A file to read from. It keeps a failure of the store, which pyrage would pass on only as text."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.failure: MooringsError | None = None
        self._chunks = chunks
        self._current = io.BytesIO()

    def read(self, size: int) -> bytes:
        try:
            if not (data := self._current.read(size)):
                self._current = io.BytesIO(next(self._chunks, b""))
                data = self._current.read(size)
        except MooringsError as error:
            self.failure = error
            raise
        return data
