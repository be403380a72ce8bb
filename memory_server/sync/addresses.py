"""The exchange that MOORINGS_SYNC_URL names."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from memory_server.memories import Memories
from memory_server.sync.coverage import WholeStore
from memory_server.sync.file_exchange import FileExchange
from memory_server.sync.folder import Folder
from memory_server.sync.replica import Exchange
from memory_server.sync.sealing import Seal
from moorings_core.errors import MooringsError
from moorings_core.settings import Settings

if TYPE_CHECKING:
    from memory_server.sync.bucket import Bucket
    from memory_server.sync.log import ChangeLog


def is_postgres(settings: Settings) -> bool:
    """libpq also takes a string that is no URL."""
    return not _url(settings).lower().startswith(("file:", "s3:"))


def open_exchange(memories: Memories, types: Callable[[], Sequence[str]]) -> Exchange:
    settings = memories.engine.settings
    passphrase = settings.moorings_sync_passphrase.get_secret_value() if settings.moorings_sync_passphrase else ""
    if not is_postgres(settings):
        place = _folder(settings) if _url(settings).lower().startswith("file:") else _bucket(memories)
        return FileExchange(memories, place, WholeStore(memories, types), Seal(place.header, passphrase))
    if passphrase:
        raise MooringsError("MOORINGS_SYNC_PASSPHRASE is for file:// and s3://. PostgreSQL would get plain text.")
    log = open_log(memories)
    from memory_server.sync.log_exchange import LogExchange

    return LogExchange(memories, log, types)


def open_log(memories: Memories) -> "ChangeLog":
    try:
        from memory_server.sync.log import ChangeLog
    except ImportError as error:
        raise MooringsError(f"Sync needs `pip install 'moorings[sync]'` ({error}).") from error
    settings = memories.engine.settings
    return ChangeLog(_url(settings), settings.collection_name, memories.repository.origin)


def _folder(settings: Settings) -> Folder:
    url = urlsplit(_url(settings), allow_fragments=False)
    path = Path(url2pathname(url.path if url.netloc in ("", "localhost") else url.netloc + url.path)).expanduser()
    if not path.is_absolute():
        raise MooringsError("MOORINGS_SYNC_URL must name a folder by its whole path, as in file:///mnt/team/moorings.")
    return Folder(path, settings.collection_name)


def _bucket(memories: Memories) -> "Bucket":
    try:
        from memory_server.sync.bucket import Bucket
    except ImportError as error:
        raise MooringsError(f"A bucket needs `pip install 'moorings[s3]'` ({error}).") from error
    settings = memories.engine.settings
    url = urlsplit(_url(settings))
    if not url.netloc or "@" in _url(settings) or url.query:
        raise MooringsError(
            "MOORINGS_SYNC_URL is not of the form s3://bucket/prefix. Credentials and the endpoint go in "
            "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL, or in ~/.aws."
        )
    prefix = f"{unquote(url.path).strip('/')}/{settings.collection_name}/".lstrip("/")
    return Bucket(url.netloc, prefix, memories.repository.origin)


def _url(settings: Settings) -> str:
    return settings.moorings_sync_url.get_secret_value() if settings.moorings_sync_url else ""
