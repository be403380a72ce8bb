"""The embedded shard of memories. Every change goes to its journal first, and either can rebuild the other."""

import logging
import math
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import qdrant_edge as edge

from moorings_core import clock
from moorings_core.errors import MooringsError
from moorings_core.store.base import Layout, Payload, Point, Vectors, scan
from moorings_core.store.checked import CheckedStore
from moorings_core.store.edge import EdgeStore, require_space
from moorings_core.store.filters import AllOf, Filter, HasId
from moorings_core.store.journal import Journal
from moorings_core.store.probe import Probe, Wanted, probe
from moorings_core.store.shard_files import Seal, copy_folder

log = logging.getLogger(__name__)

_PAGE = 1000
_REBUILT = "The store of memories was damaged, and was repaired from its journal. No memory was lost."
_REWRITTEN = "The journal of memories was damaged, and was repaired from the store. No memory was lost."
_SALVAGED = (
    "The store of memories was damaged and had no whole journal, so memories may be missing. What could be read was "
    "kept. `moorings restore` brings back the rest from a backup."
)


class JournaledStore(CheckedStore):
    """An embedded store that is rebuilt from a journal if it is damaged: for memories."""

    def __init__(self, folder: Path, layout: Layout, aside: Path, tell: Callable[[str], None]) -> None:
        """Damaged files go to a dated folder in `aside`, and `tell` gets a sentence for the user."""
        super().__init__(folder, layout)
        self._journal = Journal(folder.with_suffix(".journal"))
        self._seal = Seal(folder, self._journal.path)
        self._aside = aside
        self._tell = tell

    def exists(self) -> bool:
        return super().exists() or self._journal.path.exists()

    def add_dense_vector(self, name: str, size: int) -> None:
        with self._writing():
            self._journal.write(dense={name: size} | self._journal.dense)
            super().add_dense_vector(name, size)

    def drop_dense_vector(self, name: str) -> None:
        with self._writing():
            self._journal.write(dense={each: size for each, size in self._journal.dense.items() if each != name})
            super().drop_dense_vector(name)

    def upsert(self, points: Sequence[Point], *, only_if: Filter | None = None) -> None:
        with self._writing():
            if only_if is not None:
                matching = self._ids(AllOf(HasId([point.id for point in points]), only_if))
                points = [point for point in points if point.id in matching]
            if points:
                self._journal.write(points)
                super().upsert(points)

    def insert(self, points: Sequence[Point]) -> None:
        with self._writing():
            present = {point.id for point in self.get([point.id for point in points], fields=False)}
            self.upsert([point for point in points if point.id not in present])

    def set_vectors(self, vectors: Mapping[str, Vectors], *, only_if: Filter | None = None) -> None:
        with self._writing():
            points = self._journaled(AllOf(HasId(list(vectors)), only_if))
            self._journal.write(point._replace(vectors={**point.vectors, **vectors[point.id]}) for point in points)
            super().set_vectors(vectors, only_if=only_if)

    def set_fields(self, where: Filter, key: str, values: Payload) -> None:
        with self._writing():
            self._journal.write(
                point._replace(payload=point.payload | {key: point.payload.get(key, {}) | values})
                for point in self._journaled(where)
            )
            super().set_fields(where, key, values)

    def delete(self, where: Filter) -> None:
        with self._writing():
            self._journal.write(deleted=self._ids(where))
            super().delete(where)

    def flush(self) -> None:
        with self._shard():
            self._journal.flush()
            super().flush()

    def mend(self, *, thorough: bool) -> None:
        """Mend damage that was done while it was open. `thorough` also tries whether its files would load."""
        with self._lock:
            if not self._is_sound() or (thorough and not self._copy_is_sound()):
                self.reopen()

    @contextmanager
    def _shard(self) -> Iterator[edge.EdgeShard]:
        try:
            with super()._shard() as shard:
                yield shard
        except sqlite3.Error as error:
            self._failed = True
            raise MooringsError(f"{self._journal.path} failed: {error}. Run `moorings repair`.") from error

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._shard():
            require_space(self._folder.parent)
            yield

    def _unload(self) -> None:
        self._journal.close()
        super()._unload()

    def _ids(self, where: Filter) -> set[str]:
        return {point.id for point in scan(self, where, fields=False)}

    def _journaled(self, where: Filter) -> list[Point]:
        return [point for each in self._ids(where) if (point := self._journal.get(each))]

    def _is_sound(self) -> bool:
        try:
            with self._shard():
                return super()._is_sound() and self._journal.is_whole() and self._agrees(scan(self, AllOf()), set())
        except MooringsError as error:
            log.warning("%s", error)
            return False

    def _copy_is_sound(self) -> bool:
        with self._probed_copy("payloads") as found:
            return self._agrees(found.points, self._journal.last_written)

    def _agrees(self, points: Iterable[Point], exempt: set[str]) -> bool:
        """Whether these are the journal's points and no others."""
        seen = set()
        for point in points:
            seen.add(point.id)
            own = self._journal.get(point.id)
            if point.id not in exempt and not (own and _same(own.payload, point.payload)):
                return False
        return self._journal.ids() <= seen | exempt

    @contextmanager
    def _probed_copy(self, wanted: Wanted) -> Iterator[Probe]:
        copy = self._folder.with_suffix(".copy")
        shutil.rmtree(copy, ignore_errors=True)
        try:
            copy_folder(self._folder, copy)
            require_space(copy)
            with probe(copy, wanted) as found:
                yield found
        finally:
            shutil.rmtree(copy, ignore_errors=True)

    def _load_checked(self) -> edge.EdgeShard:
        shard = super()._load_checked()
        if shard.count(edge.CountRequest(True)) != len(self._journal.ids()):
            shard.close()
            raise MooringsError(f"{self._folder} does not hold what its journal does. Run `moorings repair`.")
        return shard

    def _recover(self, changed: set[Path] | None) -> None:
        journal, is_sealed = self._journal, changed is not None
        is_intact = changed is not None and changed <= {journal.path}
        if not self.exists():
            journal.replace([], {})
        elif not journal.is_whole() or (is_intact and changed):
            self._rewrite_journal(is_sealed=is_sealed, is_intact=is_intact)
        elif not is_intact:
            # After a kill nothing vouches for the shard's indexes, so it is rebuilt even if it reads well.
            is_damaged = is_sealed or not (self._copy_is_sound() if self._folder.is_dir() else not journal.ids())
            self._rebuild(self._new_folder_aside(_REBUILT) if is_damaged else None)

    def _rewrite_journal(self, *, is_sealed: bool, is_intact: bool) -> None:
        """From the shard. A store of format 1 gains its journal here."""
        journal, had_journal = self._journal, is_sealed or self._journal.path.exists()
        with self._probed_copy("points") as found:
            is_trusted = found.whole and (is_intact or not is_sealed)
            salvaged = list(journal.points()) if journal.path.exists() and not is_intact else []
            journal.close()
            aside = None
            if had_journal or not is_trusted:
                aside = self._new_folder_aside(_REWRITTEN if is_trusted else _SALVAGED)
                for file in journal.files:
                    shutil.copy(file, aside)
            journal.replace(chain(found.points, salvaged), found.dense)
        if salvaged or not is_trusted:
            self._rebuild(None if is_trusted else aside)

    def _rebuild(self, aside: Path | None) -> None:
        """From the journal. The old shard is moved aside, or else removed."""
        draft, dense = self._folder.with_suffix(".rebuilt"), self._journal.dense
        shutil.rmtree(draft, ignore_errors=True)
        names, points = {*dense, *self._layout.sparse_vectors}, self._journal.points()
        with closing(EdgeStore(draft, self._layout)) as store:
            store.prepare()
            for name, size in dense.items():
                store.add_dense_vector(name, size)
            while page := list(islice(points, _PAGE)):
                store.upsert([p._replace(vectors={n: v for n, v in p.vectors.items() if n in names}) for p in page])
        old = aside / self._folder.name if aside else self._folder.with_suffix(".old")
        shutil.rmtree(old, ignore_errors=True)
        if self._folder.exists():
            shutil.move(self._folder, old)
        draft.rename(self._folder)
        if aside is None:
            shutil.rmtree(old, ignore_errors=True)

    def _new_folder_aside(self, what_happened: str) -> Path:
        folder = self._aside / f"{self._folder.parent.name}-{clock.utc_now():%Y%m%dT%H%M%S.%fZ}"
        folder.mkdir(parents=True, mode=0o700)
        notice = f"{what_happened} The damaged files are kept in {folder}, which you may delete."
        (folder / "notice.txt").write_text(notice + "\n", encoding="utf-8", errors="replace")
        log.warning("%s", notice)
        self._tell(notice)
        return folder


def _same(own: Any, other: Any) -> bool:
    """Of two payloads. The engine reads a float back with another last digit now and then."""
    if own == other:
        return True
    if isinstance(own, dict) and isinstance(other, dict):
        return own.keys() == other.keys() and all(_same(value, other[key]) for key, value in own.items())
    if isinstance(own, list) and isinstance(other, list):
        return len(own) == len(other) and all(map(_same, own, other))
    return isinstance(own, float) and isinstance(other, float) and math.isclose(own, other, rel_tol=1e-12)
