"""Which collection a point is in, where each repo has its own.

A point stays where it was first written, so no write spans two collections and none can be left half done. One record
in the main collection lists the others, each with the repos and checkouts that it has points of.
"""

import hashlib
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

from moorings_core import schema
from moorings_core.memory_schema import KEYS
from moorings_core.records import Records
from moorings_core.store.base import Fields, Payload, Point, Store
from moorings_core.store.filters import AllOf, AnyOf, Eq, Filter, HasId, In

_RECORD = "partitions"
_LIFECYCLE_KEY = re.compile(r"shelf:[^:]+:(.+)")
"""The key by which a search for memories names its repo."""

Directory = dict[str, list[str]]


def collection_of(repo_id: str, main_name: str) -> str:
    """The main collection's name is part of the digest, so that two teams on one server never share a repo's."""
    return f"{_slug(re.sub(r'-[0-9a-f]{8}$', '', repo_id.lower()))}-{_digest(repo_id, main_name)}"


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9_.-]+", "-", name.lower()).strip("-._")[:40] or "repo"


def _digest(label: str, main_name: str) -> str:
    return hashlib.blake2b(f"{main_name}/{label}".encode(), digest_size=4).hexdigest()


class Partitions:
    """The collections of a split store, and which of them may hold a point."""

    def __init__(
        self, main: Store, records: Store, key: str, open_store: Callable[[str], Store], main_name: str, *, apart: bool
    ) -> None:
        """With `apart`, new points go to their repo's collection. `key` names the list among the `records`."""
        self.main = main
        self.split = False
        """Whether any process has ever been told to keep repos apart, so that there may be other collections."""
        self.lock = threading.RLock()
        self._records_store, self._records, self._key = records, Records(records), key
        self._open_store = open_store
        self._main_name = main_name
        self._apart = apart
        self._opened: dict[str, Store] = {}
        self._recent = ""

    def matching(self, where: Filter) -> list[Store]:
        """The main store, then those of the others that may have such points."""
        if not self.split:
            return [self.main]
        directory = self._directory()
        return [self.main, *map(self._store, sorted(self._narrow(where, directory)))]

    def holding(self, ids: Sequence[str]) -> list[Store]:
        return self.matching(HasId(ids))

    def locate(
        self,
        ids: Iterable[str],
        among: Collection[str] | None = None,
        *,
        fields: Fields = False,
        vectors: Sequence[str] = (),
    ) -> dict[str, tuple[str, Point]]:
        """By id, each point that exists, with the name of its collection. That of the main one is empty."""
        found: dict[str, tuple[str, Point]] = {}
        wanted = list(dict.fromkeys(ids))

        def names() -> Iterable[str]:
            yield ""
            yield from sorted(self._directory() if among is None else among, key=lambda name: name != self._recent)

        for name in names() if wanted else ():
            points = self._store(name).get(wanted, fields=fields, vectors=vectors)
            found.update((point.id, (name, point)) for point in points)
            self._recent = name if name and points else self._recent
            if not (wanted := [each for each in wanted if each not in found]):
                break
        return found

    def place(self, points: Sequence[Point]) -> dict[Store, Sequence[Point]]:
        """Where to write each. The list of collections is brought up to date first."""
        if not self.split or not any(map(_labels, points)):
            return {self.main: points}
        directory = self._directory()
        checkouts = {_checkout(point) for point in points}
        among = directory if None in checkouts else [name for name in directory if checkouts & {*directory[name]}]
        found = self.locate(map(_leader, points), among)
        shares: dict[str, list[Point]] = defaultdict(list)
        for point in points:
            existing = found.get(_leader(point))
            shares[existing[0] if existing else self._first_home(point, directory)].append(point)
        for name, share in shares.items():
            labels = {label for point in share for label in _labels(point)}
            if name and not labels.issubset(directory.get(name, ())):
                self._announce(name, labels)
        return {self._store(name): share for name, share in shares.items()}

    def set_apart(self, checkout: str, folder: str) -> None:
        """Where repos are kept apart, give a checkout's code a collection of its own, named after its folder."""
        if self._apart:
            self._announce(f"{_slug(folder)}-{checkout}-{_digest(checkout, self._main_name)}", {checkout})

    def close(self) -> None:
        for store in (*self._opened.values(), self.main):
            store.close()

    def _first_home(self, point: Point, directory: Directory) -> str:
        if (checkout := _checkout(point)) and (own := [name for name in directory if f"-{checkout}-" in name]):
            return own[0]
        repo = next(iter(_labels(point)), schema.EVERY_REPO)
        return collection_of(repo, self._main_name) if self._apart and repo != schema.EVERY_REPO else ""

    def _directory(self) -> Directory:
        """Read each time: what one replica has acknowledged, the next request to another must find."""
        return self._records.get(_RECORD, self._key) or {}

    def _announce(self, name: str, labels: set[str]) -> None:
        def add(directory: Payload | None) -> Payload:
            known = directory or {}
            return known | {name: sorted({*known.get(name, ()), *labels})}

        self._copy_dense_vectors(name)  # so that no search meets it without them
        self._records.modify(_RECORD, self._key, add)
        self._records_store.flush()
        self._copy_dense_vectors(name)  # one that was added meanwhile, by a process that could not yet see it

    def _copy_dense_vectors(self, name: str) -> None:
        for vector, size in self.main.dense_vectors().items():
            self._store(name).add_dense_vector(vector, size)

    def _store(self, name: str) -> Store:
        if name and name not in self._opened:
            with self.lock:
                if name not in self._opened:
                    store = self._open_store(name)
                    store.prepare()
                    self._opened[name] = store
        return self._opened[name] if name else self.main

    def _narrow(self, where: Filter, directory: Directory) -> set[str]:
        """The collections that the filter does not rule out."""
        match where:
            case AllOf():
                names = set(directory)
                for condition in where.conditions:
                    names = self._narrow(condition, {name: directory[name] for name in names})
                return names
            case AnyOf():
                return {name for condition in where.conditions for name in self._narrow(condition, directory)}
            case Eq(schema.KIND, "record"):
                return set()
            case Eq(key, str(value)):
                return self._narrow(In(key, [value]), directory)
            case HasId(ids) | In(schema.FILE, ids) if len(directory) > 1:
                return {name for name, _ in self.locate(map(str, ids), directory).values() if name}
            case In(schema.REPO | schema.CHECKOUT | schema.FILE_IN, labels):
                return {name for name, held in directory.items() if not set(map(str, labels)).isdisjoint(held)}
            case In(key, values) if key == KEYS and all(states := [_LIFECYCLE_KEY.fullmatch(str(v)) for v in values]):
                return self._narrow(In(schema.REPO, [state[1] for state in states if state]), directory)
        return set(directory)


def _checkout(point: Point) -> str | None:
    metadata = point.payload.get("metadata", {})
    return metadata.get("checkout") if metadata.get("kind") in schema.CODE_KINDS else None


def _labels(point: Point) -> list[str]:
    """Its repo, and for code its checkout. A record has neither."""
    return [label for label in (point.payload.get("metadata", {}).get("repo"), _checkout(point)) if label]


def _leader(point: Point) -> str:
    """A chunk goes where its file is."""
    return schema.file_of(point.id) if _checkout(point) else point.id
