"""The index as a memory service in the same process sees it, with the edits that were just saved."""

from collections.abc import Collection
from pathlib import Path

from indexer.history.symbols import history_of
from indexer.index import CodeIndex
from indexer.indexing.file_source import parent_of
from indexer.indexing.live import LiveCheckout
from moorings_core.catalog import Catalog
from moorings_core.commits import Commit
from moorings_core.git import git
from moorings_core.index_changes import IndexedCheckouts
from moorings_core.outline import Symbol
from moorings_core.repos.registry import Checkout

_EDIT_SECONDS = 2.0
"""How long a reply waits for the watcher, which sees both ends of a move, before it reads the files itself."""
_SHORT_RUN_FILES = 100
"""A reply waits for a run this short to end."""


class FreshIndex(IndexedCheckouts):
    """The index in this process, which can wait for edits. Only an anchor that is bound or shown starts a watch."""

    def __init__(self, index: CodeIndex) -> None:
        super().__init__(index.engine.collection)
        self._index = index

    def catalog(self, checkout: Checkout) -> Catalog:
        return live.sync.catalog if (live := self._watched(checkout)) else self._index.stored.catalog(checkout)

    def is_complete(self, checkout: Checkout) -> bool:
        return (live := self._watched(checkout)) is None or live.complete

    def refresh(self, checkout: Checkout, paths: Collection[str]) -> None:
        if (live := self._settled(checkout)) is None:
            return
        inside = (path for path in paths if not path.startswith("/") and ".." not in path.split("/"))
        unknown = [path for path in inside if path not in live.sync.catalog.by_path and live.source.stamp(path)]
        if due := [*live.outdated(paths), *unknown]:
            self._index.refresh(checkout, due)
        if live.checks and any(parent_of(path) not in live.sync.listing.folders for path in unknown):
            live.check()  # only a full check can tell whether a new folder is ignored
            live.wait_for(lambda: live.ready, _EDIT_SECONDS)
        elif not paths or not all(path in live.sync.catalog.by_path for path in paths):
            self.await_edits(checkout, ())

    def await_edits(self, checkout: Checkout, paths: Collection[str]) -> None:
        live = self._settled(checkout)
        if live is None or live.job.error or not (live.complete or 0 < live.sync.total <= _SHORT_RUN_FILES):
            return

        def is_quiet() -> bool:
            return not live.lag and live.complete and not self._outdated(live, paths)

        if not is_quiet():
            live.wait_for(is_quiet, _EDIT_SECONDS - live.lag)
            self._index.refresh(checkout, self._outdated(live, paths))

    def last_change(self, checkout: Checkout, path: str, symbol: Symbol) -> Commit | None:
        if not self._index.has_git(checkout):
            return None
        found = history_of(checkout, path, symbol if symbol.name else None, 1)
        is_saved = symbol.name or git(Path(checkout.root), "hash-object", "--no-filters", "--", path) == git(
            Path(checkout.root), "rev-parse", f"HEAD:./{path}"
        )
        return next(iter(found.commits), None) if found and found.is_committed and is_saved else None

    def _watched(self, checkout: Checkout) -> LiveCheckout | None:
        return next((each for each in self._index.watched() if each.sync.checkout.id == checkout.id), None)

    def _settled(self, checkout: Checkout) -> LiveCheckout | None:
        live = self._index.live(checkout)
        if live and not live.checks:
            self._index.settle([checkout])
        return live

    @staticmethod
    def _outdated(live: LiveCheckout, paths: Collection[str]) -> list[str]:
        """What cannot be read will not be indexed, however long one waits."""
        unreadable = tuple(live.sync.listing.unreadable)
        return [path for path in live.outdated(paths) if not path.startswith(unreadable)]
