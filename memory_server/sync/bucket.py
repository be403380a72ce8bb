"""An S3 bucket as the place where machines meet. boto3 finds the credentials, the region and the endpoint.

Listing a large bucket takes many requests. So each process also keeps a short note of the names that it last wrote, and
the others read only the notes that have changed.
"""

import secrets
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote

import boto3
import orjson
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from memory_server.sync.files import Listing, compared
from memory_server.sync.sealing import HEADER, MOST_FILE_BYTES
from moorings_core.errors import UnavailableError

_NOTES = "recent/"
_NOTED = 200
"""Whoever has missed more than this many of a machine's writes lists the whole bucket."""
_THREADS = 10
_CONFIG = Config(connect_timeout=5, read_timeout=30, retries={"mode": "standard", "total_max_attempts": 2})


class Bucket:
    """The files of one collection, under a prefix."""

    def __init__(self, bucket: str, prefix: str, machine: str) -> None:
        with _reaching():
            self._client = boto3.Session().client("s3", config=_CONFIG)
        self._bucket, self._prefix = bucket, prefix
        self._own = _NOTES + quote(machine, safe="")
        self._note: dict[str, Any] = {"run": secrets.token_hex(8), "count": 0, "names": []}
        self._seen: dict[str, tuple[str, str, int]] = {}
        """Each note's ETag, run and count."""

    def header(self, make: Callable[[], bytes]) -> bytes:
        with _reaching():
            if (found := self._get(HEADER)) is None:
                try:
                    self._client.put_object(**self._at(HEADER), Body=make(), IfNoneMatch="*")
                except ClientError as error:  # another machine was first
                    if error.response["Error"]["Code"] not in ("PreconditionFailed", "ConditionalRequestConflict"):
                        raise
            return found or self._get(HEADER) or b""

    def changes(self, known: Collection[str]) -> Listing:
        with _reaching():
            notes, seen, touched = self._list(_NOTES), dict(self._seen), set[str]()
            whole = not known or not seen.keys() <= notes.keys()
            seen = {name: each for name, each in seen.items() if name in notes}
            for name, tag in notes.items():
                before = seen.get(name, ("", "", 0))
                if tag != before[0]:
                    run, count, names = self._read_note(name)
                    missed = count - before[2]
                    whole |= name != self._own and (run != before[1] or not 0 <= missed <= len(names))
                    touched.update(names[len(names) - missed :] if name != self._own else ())
                    seen[name] = tag, run, count
            if whole:
                listing = compared(known, self._list("memories/"))
            else:
                stems = {name.partition(".")[0] + "." for name in touched}
                now = [name for stem in stems for name in self._list(stem)]
                listing = compared(
                    [name for name in known if name.partition(".")[0] + "." in stems] if stems else (), now
                )
            self._seen = seen
            return listing

    def read(self, names: Collection[str]) -> Iterator[tuple[str, bytes]]:
        with _reaching(), ThreadPoolExecutor(_THREADS) as threads:
            found = zip(names, threads.map(self._get, names), strict=True)
            yield from ((name, data) for name, data in found if data is not None)

    def write(self, new: Mapping[str, bytes], replaced: Collection[str], *, erasing: bool) -> None:
        with _reaching(), ThreadPoolExecutor(_THREADS) as threads:
            list(threads.map(lambda name: self._client.put_object(**self._at(name), Body=new[name]), new))
            self._note |= {"count": self._note["count"] + len(new), "names": [*self._note["names"], *new][-_NOTED:]}
            self._client.put_object(**self._at(self._own), Body=orjson.dumps(self._note))
            list(threads.map(lambda name: self._client.delete_object(**self._at(name)), replaced))

    def _read_note(self, name: str) -> tuple[str, int, list[str]]:
        """A damaged one is of an unknown run, so that the bucket is listed."""
        with suppress(ValueError, TypeError, KeyError):
            note = orjson.loads(self._get(name) or b"")
            return (
                str(note["run"]),
                int(note["count"]),
                [f"memories/{each.removeprefix('memories/')}" for each in map(str, note["names"])],
            )
        return secrets.token_hex(8), 0, []

    def _list(self, under: str) -> dict[str, str]:
        """Each name with its ETag."""
        pages = self._client.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=self._prefix + under)
        return {
            each["Key"].removeprefix(self._prefix): each["ETag"] for page in pages for each in page.get("Contents", ())
        }

    def _get(self, name: str) -> bytes | None:
        try:
            with self._client.get_object(**self._at(name))["Body"] as body:
                return bytes(body.read(MOST_FILE_BYTES + 1))
        except self._client.exceptions.NoSuchKey:
            return None

    def _at(self, name: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + name}


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        raise UnavailableError(f"The bucket at MOORINGS_SYNC_URL cannot be used: {str(error).rstrip('.')}.") from error
