"""Changing a file that belongs to the user, in a way that can be taken back to the byte."""

import codecs
import contextlib
import difflib
import errno
import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from moorings.editors.parts import Part
from moorings.owner.address import Address
from moorings_core.credentials import redact
from moorings_core.errors import MooringsError

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_LONGEST_SHOWN_LINE = 400
"""A minified file is one line."""


class Receipt(NamedTuple):
    """What removing a part cannot work out: whether the file, or an empty object in it, was there before.

    It is the difference between the original and the text with the part removed, so it holds no copy of the file.
    """

    bare: str
    """The hash of that text. The difference applies only while the rest of the file is as it was."""
    start: int
    end: int
    original: str
    existed: bool
    folders: list[str]
    """Those above it that were made for it or for another of our files, innermost first."""


class Original:
    """A file as it was read. Links are followed, and bytes that are not UTF-8 come back as they were."""

    def __init__(self, path: Path) -> None:
        self.target = Path(os.path.realpath(path))
        self.data = self.read()
        data = self.data or b""
        self._mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
        self._encoding = _MARKS.get(self._mark, "utf-8")
        self.text = data.removeprefix(self._mark).decode(self._encoding, "surrogateescape")

    def read(self) -> bytes | None:
        if self.target.exists() and not self.target.is_file():
            raise ValueError("it is not a regular file")
        return self.target.read_bytes() if self.target.exists() else None

    def encoded(self, text: str) -> bytes:
        return self._mark + text.encode(self._encoding, "surrogateescape")


@dataclass(frozen=True)
class Change:
    """A planned edit of one configuration file."""

    path: Path
    file: Original
    text: str | None
    """None deletes the file."""
    receipt: Receipt | None
    receipt_path: Path
    installing: bool

    @property
    def needed(self) -> bool:
        return (self.text or "") != self.file.text

    def diff(self) -> list[str]:
        """The lines around a change may hold another server's key, so credentials are redacted."""
        before, after = (redact(text).splitlines() for text in (self.file.text, self.text or ""))
        lines = list(difflib.unified_diff(before, after, lineterm="", n=2))[2:]
        return [
            line if len(line) <= _LONGEST_SHOWN_LINE else f"{line[0]}…{line[-_LONGEST_SHOWN_LINE:]}" for line in lines
        ]

    def apply(self) -> None:
        target, kept = self.file.target, self.receipt_path
        with explained(self.path):
            if self.file.read() != self.file.data:
                raise ValueError("another program has just changed it; try again")
            if self.file.data is not None and not os.access(target, os.W_OK):
                raise PermissionError(errno.EACCES, "it is read-only")
        if self.installing and self.receipt:
            with explained(kept):
                Address().prepare()
                _write(kept, json.dumps(self.receipt._asdict()).encode(), mode=0o600)
        with explained(self.path):
            if self.text is None:
                target.unlink()
                for folder in self.receipt.folders if self.receipt else ():
                    with contextlib.suppress(OSError):  # something else is in it by now
                        Path(folder).rmdir()
            else:
                _write(target, self.file.encoded(self.text))
            if not self.installing:
                kept.unlink(missing_ok=True)


def installing(part: Part) -> Change:
    with explained(part.path):
        file = Original(part.path)
        text = part.added(file.text)
        bare = part.removed(text)
        earlier = _read_receipt(file, part) if part.commands(file.text) else None  # this updates our own entry
        return Change(
            part.path, file, text, earlier or _receipt(file, part, bare), _receipt_path(file, part), installing=True
        )


def uninstalling(part: Part) -> Change:
    with explained(part.path):
        file = Original(part.path)
        text, receipt = part.removed(file.text), _read_receipt(file, part)
        if text == file.text:
            return Change(part.path, file, text, None, _receipt_path(file, part), installing=False)
        if receipt and receipt.bare == _hash(text):
            text = text[: receipt.start] + receipt.original + text[receipt.end :]
        stays = receipt.existed if receipt else part.path.is_symlink()
        empty = text.strip() in ("", "{}")
        return Change(
            part.path, file, None if empty and not stays else text, receipt, _receipt_path(file, part), installing=False
        )


def installed_commands(part: Part) -> list[list[str]]:
    with explained(part.path):
        return part.commands(Original(part.path).text)


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MooringsError(f"{path}: {error.strerror}.") from error
    except ValueError as error:
        raise MooringsError(f"{path}: {error}.") from error


def _receipt(file: Original, part: Part, bare: str) -> Receipt:
    start = len(os.path.commonprefix([bare, file.text]))  # noqa: RUF071  (texts, not paths)
    tail = len(os.path.commonprefix([bare[start:][::-1], file.text[start:][::-1]]))  # noqa: RUF071
    others = _receipt_path(file, part).parent.glob("*.json")
    ours = {folder for other in others for folder in json.loads(other.read_bytes())["folders"]}
    folders = list(takewhile(lambda each: each in ours or not Path(each).exists(), map(str, file.target.parents)))
    original = file.text[start : len(file.text) - tail]
    return Receipt(_hash(bare), start, len(bare) - tail, original, file.data is not None, folders)


def _receipt_path(file: Original, part: Part) -> Path:
    return Address().home / "installed" / f"{_hash(str(file.target))}{part.label}.json"


def _read_receipt(file: Original, part: Part) -> Receipt | None:
    path = _receipt_path(file, part)
    return Receipt(**json.loads(path.read_bytes())) if path.exists() else None


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogateescape"), digest_size=12).hexdigest()


def _write(target: Path, data: bytes, mode: int = 0o666) -> None:
    """All or nothing, and with the owner and permissions that it had."""
    status = target.stat() if target.exists() else None
    if status and status.st_nlink > 1:  # a new file would part it from its other names
        with target.open("r+b") as file:
            file.write(data)
            file.truncate()
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
    try:
        draft.touch(0o600 if status else mode, exist_ok=False)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if status:
            if hasattr(os, "chown"):
                with contextlib.suppress(PermissionError):  # only root can give a file away
                    os.chown(draft, status.st_uid, status.st_gid)
            shutil.copystat(target, draft)
            draft.touch()  # editors watch the time of the last change
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
