"""Uploaded checkouts: registering them, indexing what arrives, and removing those that are idle."""

import hashlib
import logging
import threading
import time
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import PureWindowsPath
from typing import NamedTuple

from indexer.index import CodeIndex
from indexer.indexing.live import LiveCheckout
from indexer.indexing.uploaded import TOO_LARGE, UploadSource
from indexer.uploads.reuse import content_of
from moorings_core import clock, limits
from moorings_core.background import Job
from moorings_core.catalog import Catalog
from moorings_core.errors import MooringsError, UnavailableError
from moorings_core.repos.registry import Checkout, Repo

log = logging.getLogger(__name__)

_RECORD = "upload"
_AWAY_SECONDS = 30.0
"""A checkout whose laptop is silent for so long is let go, so that another process can receive it."""
_LISTING_SECONDS = 60.0
_NOTES_PER_EXPIRY = 100
"""That a laptop has called is written down only so often."""


class OpenUpload(NamedTuple):
    """An uploaded checkout that this process receives."""

    live: LiveCheckout
    source: UploadSource

    def hashes(self) -> dict[str, str]:
        """By path, the hash of what is indexed. It is `unknown` where the file has to be sent again."""
        version, indexed = self.live.sync.target.index_version, self.live.sync.catalog.by_path
        whole = {path: entry.hash for path, entry in dict(indexed).items() if entry.index_version == version}
        return {path: whole.get(path, "unknown") for path in self.source.paths()} | dict.fromkeys(
            self.source.lacking.copy(), "unknown"
        )


def upload_id(owner: str, machine: str, root: str) -> str:
    return hashlib.blake2b(f"{owner}\0{machine}\0{root}".encode(), digest_size=8).hexdigest()


class Receiver:
    """Takes laptops' checkouts into the index. All that it must remember is in the collection."""

    def __init__(self, index: CodeIndex) -> None:
        self._index = index
        self._engine = index.engine
        self._expiry = index.engine.settings.moorings_upload_expiry_days * 24 * 3600
        self._locks: dict[str, threading.Lock] = {}
        self._noted: dict[str, float] = {}
        self.job = Job("removing idle uploads", self._sweep, min(_AWAY_SECONDS, self._expiry))

    def open(self, owner: str, repo: Repo, machine: str, root: str, prefix: str) -> OpenUpload:
        """Its machine gets a prefix, so that no server takes the root for a folder of its own."""
        registry, key = self._engine.registry, upload_id(owner, machine, root)
        with self._lock(key):
            registry.reload()
            known = registry.checkout(key)
            if not known and sum(each.owner == owner for each in registry.checkouts()) >= limits.UPLOADS_PER_TOKEN:
                raise MooringsError(
                    f"A token is limited to {limits.UPLOADS_PER_TOKEN} uploaded checkouts. "
                    "Run `moorings index --no-upload` in one."
                )
            repo_id = known.repo if known and known.repo in repo.ids else registry.save(repo).id
            created = known.created_at if known else clock.now()
            checkout = Checkout(key, repo_id, f"upload:{machine}", root, prefix, created, owner=owner)
            self._note(key)
            if not known and all(each.owner for each in registry.checkouts(repo)):
                self._engine.collection.code.partitions.set_apart(key, PureWindowsPath(root).name)  # either slash
            if checkout != known:
                self._index.release(checkout)  # if the collection has lost it, what is remembered here is wrong too
                registry.save_checkout(checkout)
            if self._index.receive(checkout, partial(self._source, checkout)) and (upload := self.resume(key, owner)):
                return upload
        raise UnavailableError("Another indexer still holds this checkout. It passes to this one within a minute.")

    def resume(self, key: str, owner: str) -> OpenUpload | None:
        """The owner's upload of this id, if it is open here."""
        for live in self._index.watched():
            checkout = live.sync.checkout
            if (checkout.id, checkout.owner) == (key, owner) and isinstance(live.source, UploadSource):
                live.source.heard = time.monotonic()
                if time.time() - self._noted.get(key, 0) > self._expiry / _NOTES_PER_EXPIRY:
                    self._note(key)
                return OpenUpload(live, live.source) if self._engine.registry.checkout(key) else None
        return None

    def apply(self, upload: OpenUpload, files: Mapping[str, bytes], removed: Collection[str] = ()) -> None:
        """Index a change before returning, so that the laptop never runs ahead and nothing has to be queued."""
        live, source = upload
        with self._engine.activity.waiting(), self._lock(live.sync.checkout.id):
            count, size = source.size_with({path: len(data) for path, data in files.items()}) if files else (0, 0)
            if count - len(removed) > limits.UPLOADED_FILES or size > limits.UPLOADED_BYTES:
                raise MooringsError(TOO_LARGE)
            live.planned.wait(_LISTING_SECONDS)
            if live.job.error or live.job.stopping or not live.planned.is_set():
                raise UnavailableError(f"The indexer cannot take uploads now. {live.job.error or ''}".strip())
            self._engine.activity.give_way()
            with source.receiving(files, removed):
                live.refresh([*files, *removed])

    def remove(self, checkout: Checkout) -> None:
        with self._lock(checkout.id):
            self._index.forget(checkout)
            self._engine.collection.records.delete(_RECORD, checkout.id)
            self._noted.pop(checkout.id, None)

    def _lock(self, key: str) -> threading.Lock:
        return self._locks.setdefault(key, threading.Lock())

    def _note(self, key: str) -> None:
        self._engine.collection.records.put(_RECORD, key, {"heard": time.time()})
        self._noted[key] = time.time()

    def _source(self, checkout: Checkout) -> UploadSource:
        def recall(path: str, digest: str) -> bytes | None:
            entry = self._index.catalog(checkout).by_path.get(path)
            return content_of(self._index, checkout, entry, digest) if entry else None

        return UploadSource(Catalog(self._engine.collection.code, checkout.id).entries(), recall)

    def _sweep(self) -> None:
        for live in self._index.watched():
            is_away = isinstance(live.source, UploadSource) and time.monotonic() - live.source.heard > _AWAY_SECONDS
            if is_away and not self._lock(live.sync.checkout.id).locked():
                self._index.release(live.sync.checkout)
        for checkout in (each for each in self._engine.registry.checkouts() if each.owner):
            record = self._engine.collection.records.get(_RECORD, checkout.id) or {"heard": 0}
            if time.time() - record["heard"] > self._expiry:
                log.info("Removing the upload of %s, which is idle", checkout.root)
                self.remove(checkout)
