"""An embedded shard that is checked before the engine sees it. One that is damaged begins again, empty."""

import logging
import shutil
from contextlib import suppress
from pathlib import Path

import qdrant_edge as edge
from filelock import FileLock, Timeout

from moorings_core.errors import MooringsError, UnavailableError
from moorings_core.store.base import Layout
from moorings_core.store.edge import EdgeStore
from moorings_core.store.probe import probe
from moorings_core.store.shard_files import Seal

log = logging.getLogger(__name__)


class CheckedStore(EdgeStore):
    """An embedded store that is emptied if it is damaged: for code, which can be indexed again."""

    def __init__(self, folder: Path, layout: Layout) -> None:
        super().__init__(folder, layout)
        self._seal = Seal(folder)
        self._ownership = FileLock(folder.with_suffix(".lock"), timeout=0, thread_local=False)

    def reopen(self) -> None:
        """Check it as after a kill, and mend what is wrong."""
        with self._lock:
            self._unload()
            self.prepare()

    def close(self) -> None:
        with self._lock:
            try:
                is_sound = self._open is not None and not self._failed and self._is_sound()
                super().close()
                if is_sound:
                    with suppress(OSError):  # the next start then checks it in the slow way
                        self._seal.write()
            finally:
                self._ownership.release(force=True)

    def _load(self) -> edge.EdgeShard:
        try:
            self._ownership.acquire()
            changed = self._seal.changed()
            self._recover(changed)
            self._seal.remove()
            try:
                return self._load_checked()
            except MooringsError:
                if changed != set():
                    raise
            self._recover(None)  # it was damaged while it was open, and then sealed
            return self._load_checked()
        except Timeout:
            raise UnavailableError(f"Another process has the store in {self._folder.parent} open.") from None
        except OSError as error:
            raise UnavailableError(f"The store in {self._folder.parent} cannot be opened: {error}") from error

    def _load_checked(self) -> edge.EdgeShard:
        return super()._load()

    def _is_sound(self) -> bool:
        return self._folder.is_dir()

    def _recover(self, changed: set[Path] | None) -> None:
        """`changed` is what the seal says."""
        if changed == set() or not self._folder.is_dir():
            return
        if changed is None:
            with probe(self._folder, "nothing") as found:
                if found.whole:
                    return
        log.warning("The code index in %s was damaged. It is made again from the files.", self._folder)
        self._discard()

    def _discard(self) -> None:
        """Renamed first, so that a kill leaves no half of it in place."""
        discarded = self._folder.with_suffix(".old")
        shutil.rmtree(discarded, ignore_errors=True)
        self._folder.rename(discarded)
        shutil.rmtree(discarded, ignore_errors=True)
