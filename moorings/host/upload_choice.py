"""The user's choice to upload a folder to a server: a file in the home, which also keeps the last hashes."""

import hashlib
import os
from pathlib import Path
from typing import Any

import orjson

from moorings_core import __version__
from moorings_core.errors import MooringsError
from moorings_core.settings import Settings


class UploadChoice:
    """Whether one folder is uploaded to MOORINGS_URL. Another URL needs a choice of its own."""

    def __init__(self, settings: Settings, root: Path) -> None:
        key = os.fsencode(f"{str(settings.moorings_url).rstrip('/')}\0{root}")
        self._file = settings.moorings_home / "uploads" / f"{hashlib.blake2b(key, digest_size=12).hexdigest()}.json"

    def is_made(self) -> bool:
        return self._file.exists()

    def load(self) -> tuple[str | None, dict[str, list[str]]]:
        """The checkout's id, once it has been uploaded whole, and the hashes, if this release's rules made them."""
        try:
            saved: dict[str, Any] = orjson.loads(self._file.read_bytes())
            return saved["checkout"], saved["hashed"] if saved["version"] == __version__ else {}
        except (OSError, ValueError, KeyError, TypeError):  # all of it can be worked out again
            return None, {}

    def save(self, checkout: str | None, hashed: dict[str, list[str]]) -> None:
        draft = self._file.with_suffix(f".{os.getpid()}")
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            draft.write_bytes(orjson.dumps({"version": __version__, "checkout": checkout, "hashed": hashed}))
            draft.replace(self._file)
        except OSError as error:
            raise MooringsError(f"{self._file} cannot be written: {error.strerror}.") from error

    def withdraw(self) -> None:
        self._file.unlink(missing_ok=True)
