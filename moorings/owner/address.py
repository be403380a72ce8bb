"""Where a store's owner announces itself: files in a folder that only the user can read."""

import errno
import json
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from moorings_core import defaults
from moorings_core.errors import MooringsError
from moorings_core.folders import top_of

_SELECTING = {"QDRANT_URL": "QDRANT_API_KEY", "MOORINGS_URL": "MOORINGS_TOKEN"}
"""With the collection's name, these choose the owner. A client with a wrong key gets its own, and breaks no other."""
_SECRETS = ("EMBEDDING_API_KEY", "MOORINGS_CAPTURE_API_KEY", "MOORINGS_SYNC_URL", "MOORINGS_SYNC_PASSPHRASE")
"""Some editors keep these from the programs that they start."""


class Announcement(NamedTuple):
    """What an owner writes down so that clients can reach it."""

    pid: int
    port: int
    client_secret: str
    owner_secret: str
    """The owner answers with this, so that a stranger who has taken a dead owner's port learns nothing more."""
    version: str
    background: bool
    secrets: Sequence[str] = ()
    """The names of those that it was started with."""


class Address:
    """The files by which the owner of one store is found and locked."""

    def __init__(self) -> None:
        given = setting("MOORINGS_HOME")
        self.home = (Path(given).expanduser() if given else defaults.home()).resolve()
        name = setting("COLLECTION_NAME") or defaults.COLLECTION_NAME
        selection = [setting(variable) or "" for variable in _SELECTING]
        key = "".join(each if each.isalnum() or each in "._-" else "_" for each in name[:128])
        if any(selection):
            selection += [secret for url, name in _SELECTING.items() if setting(url) and (secret := setting(name))]
            key += f"-{zlib.crc32(' '.join(selection).encode()):08x}"
        self._folder = self.home / "run"
        self.lock = self._folder / f"{key}.lock"
        self.takeover_lock = self._folder / f"{key}.serve.lock"
        """Held by `serve`, so that no background owner starts while it takes over."""
        self.log = self.home / "logs" / f"{key}.log"
        self._file = self._folder / f"{key}.json"

    def prepare(self) -> None:
        for folder in (self.home, self._folder, self.log.parent):
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)

    def read(self) -> Announcement | None:
        try:
            fields = json.loads(self._file.read_bytes())
            return Announcement(*(fields[name] for name in Announcement._fields if name in fields))
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):  # a power cut can leave it damaged
            return None

    def announce(self, announcement: Announcement) -> None:
        draft = self._file.with_suffix(".new")
        try:
            draft.touch(mode=0o600)
            draft.write_text(json.dumps(announcement._asdict()), encoding="utf-8")
            draft.replace(self._file)
        except OSError as error:
            raise self.unusable(error) from error

    def unusable(self, error: OSError) -> MooringsError:
        cause = "its disk is full" if error.errno == errno.ENOSPC else error.strerror
        return MooringsError(f"MOORINGS_HOME ({self.home}) cannot be used: {cause}.")

    def withdraw(self) -> None:
        self._file.unlink(missing_ok=True)


def setting(name: str) -> str | None:
    """As the settings read it: in any letter case, trimmed, and unset if empty."""
    value = os.environ.get(name) or next((v for key, v in os.environ.items() if key.upper() == name), "")
    return value.strip() or None


def secrets_set() -> list[str]:
    return [name for name in _SECRETS if setting(name)]


def existing_root(given: str | Path | None) -> Path:
    folder = project_root(given)
    if not folder.is_dir():
        raise MooringsError(f"{folder} is not a folder.")
    return folder


def project_root(given: str | Path | None, around: Path | None = None) -> Path:
    """A given folder as it is; else the repo around the working directory; else that directory."""
    if given:
        return Path(given).expanduser().resolve()
    folder = (around or Path.cwd()).resolve()
    return top_of(folder) or folder
