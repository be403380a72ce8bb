"""Reading a backup. All of it is checked and set aside before anything is done with it."""

import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Any

import orjson

from memory_server.backup.coverage import BackupCoverage
from memory_server.backup.document import FORMAT, FORMAT_VERSION
from memory_server.backup.files import signature_of
from memory_server.backup.parsing import FOREIGN, SECTIONS, Parser
from memory_server.model.memory import Memory
from memory_server.storage import entries
from memory_server.storage.entries import MEMORY, REPO
from moorings_core.errors import MooringsError
from moorings_core.records import StoredRecord
from moorings_core.repos.registry import Repo
from moorings_core.store.base import Payload

_ZIP, _AGE = b"PK\x03\x04", (b"age-encryption.org/", b"-----BEGIN AGE")


@dataclass(frozen=True)
class Header:
    """What a backup says about itself."""

    format_version: int
    created_at: entries.Time
    collection: str
    covers: BackupCoverage


def is_encrypted(path: Path) -> bool:
    with _failing_as(path), path.open("rb") as file:
        return file.read(len(_ZIP)) == _ZIP


@contextmanager
def open_backup(
    path: Path, passphrase: str | None = None, key_file: Path | None = None, pause: Callable[[], None] = lambda: None
) -> Iterator["Backup"]:
    """With `key_file`, the signature beside the file must be that key's. `pause` is called between entries."""
    with closing(sqlite3.connect("")) as spool:  # a temporary file without a name, once it outgrows a small cache
        with _failing_as(path), ExitStack() as stack:
            file: IO[bytes] = stack.enter_context(path.open("rb"))
            start = file.read(32)
            if not start:
                raise MooringsError("It is empty.")
            if start.startswith(_AGE):
                raise MooringsError("It was encrypted by `age` itself. Use `age -d FILE | moorings restore -`.")
            if key_file:
                from memory_server.backup.signature import verify

                verify(file, signature_of(path), key_file)
            if start.startswith(_ZIP):
                from memory_server.backup.encryption import decrypt

                encrypted, file = file, stack.enter_context(tempfile.TemporaryFile())
                decrypt(encrypted, file, passphrase)
            file.seek(0)
            backup = Backup(Parser(file), spool, pause)
        yield backup


@contextmanager
def _failing_as(path: Path) -> Iterator[None]:
    try:
        yield
    except MooringsError as error:
        raise MooringsError(f"{path} cannot be used. {error}") from None
    except OSError as error:
        raise MooringsError(f"{path} cannot be read: {error.strerror or error}.") from error
    except sqlite3.OperationalError as error:
        raise MooringsError(f"Checking {path} needs as much room in the temporary folder: {error}.") from error


class Backup:
    """A backup's checked entries. They are kept on disk, so that its size does not matter."""

    def __init__(self, parser: Parser, spool: sqlite3.Connection, pause: Callable[[], None]) -> None:
        self.counts: Counter[str] = Counter()
        """By kind of entry."""
        self._spool = spool
        self._by: dict[str, Counter[str]] = {name: Counter() for name in ("repo", "workspace", "type")}
        spool.execute("CREATE TABLE entries (kind TEXT, key TEXT, body BLOB, UNIQUE (kind, key))")
        fields: Payload = {}
        places: Counter[str] = Counter()
        for key, value in parser.values():
            if key not in parser.sections:
                fields[key] = value
                _check_format({"format": FORMAT} | fields)
                continue
            places[key] += 1
            try:
                self._add(key, value)
            except (MooringsError, orjson.JSONEncodeError) as error:
                _check_format(fields)
                raise MooringsError(f'Entry {places[key]} of "{key}": {error}') from None
            pause()
        _check_format(fields)
        if missing := [name for name in SECTIONS if name not in parser.sections]:
            raise MooringsError(f'It has no list "{missing[0]}".')
        self.header = entries.checked(Header, fields)

    def memories(self) -> Iterator[Memory]:
        return (Memory.from_payload(entry["id"], entry) for entry in self._entries(MEMORY))

    def records(self, *types: str) -> Iterator[StoredRecord]:
        return (StoredRecord(**entry) for each in types for entry in self._entries(each))

    def repos(self) -> list[Repo]:
        return [Repo(**entry) for entry in self._entries(REPO)]

    def has(self, kind: str, key: str) -> bool:
        return bool(self._spool.execute("SELECT 1 FROM entries WHERE kind = ? AND key = ?", (kind, key)).fetchone())

    def summary(self) -> Payload:
        return {
            **asdict(self.header),
            "memories": self.counts[MEMORY],
            "records": {kind: count for kind, count in sorted(self.counts.items()) if kind != MEMORY},
            **{f"by_{name}": dict(sorted(counts.items())) for name, counts in self._by.items()},
        }

    def _entries(self, kind: str) -> Iterator[Any]:
        rows: Iterator[Sequence[bytes]] = self._spool.execute(
            "SELECT body FROM entries WHERE kind = ? ORDER BY key", (kind,)
        )
        return (orjson.loads(row[0]) for row in rows)

    def _add(self, section: str, given: object) -> None:
        if section == "memories":
            memory = entries.read_memory(given)
            kind, key, entry = MEMORY, memory.id, entries.memory_entry(memory)
            for name, counts in self._by.items():
                counts[memory.metadata[name]] += 1
        elif section == "records":
            record = entries.read_record(given)
            kind, key, entry = record.type, record.key, entries.record_entry(record)
        else:
            repo = entries.read_repo(given)
            kind, key, entry = REPO, repo.id, entries.repo_entry(repo)
        try:
            self._spool.execute("INSERT INTO entries VALUES (?, ?, ?)", (kind, key, orjson.dumps(entry)))
        except sqlite3.IntegrityError:
            raise MooringsError(f"The {kind} {key[:100]} is there twice.") from None
        self.counts[kind] += 1


def _check_format(fields: Payload) -> None:
    if fields.get("format") != FORMAT:
        raise MooringsError(FOREIGN)
    if (version := entries.checked(int, fields.get("format_version", FORMAT_VERSION))) > FORMAT_VERSION:
        raise MooringsError(
            f"It has format {version}, and this version of Moorings reads up to {FORMAT_VERSION}. Upgrade Moorings."
        )
