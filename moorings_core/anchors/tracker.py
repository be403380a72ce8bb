"""Where each anchor stands in one checkout, kept up step by step as the code changes.

How the checkout last had an anchor's code is a TRAIL record. Having one is what makes lost code `missing` rather than
`unverified`. Nothing is concluded for good: whatever is lost is looked for again when the index changes.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from moorings_core import schema
from moorings_core.anchors import binding, following
from moorings_core.anchors.model import Anchor, Sighting, Spot, Standing, Status
from moorings_core.anchors.view import CodeView
from moorings_core.collection import Collection
from moorings_core.errors import MooringsError
from moorings_core.records import record_id, record_point, record_value, records_where
from moorings_core.repos.registry import Checkout
from moorings_core.store.base import Payload, scan
from moorings_core.store.filters import AllOf, Eq, HasId, In

TRAIL = "anchor-trail"
Key = tuple[str, str]
"""The ids of the memory and of its anchor."""

_CHECKOUT = "state.value.checkout"
_FEW_FILES = 8
"""Up to this many changed files are searched for lost code directly. Beyond it, asking the index is cheaper."""
_PAGE = 256


@dataclass(slots=True)
class _Followed:
    anchor: Anchor
    trail: Payload | None
    """checkout, memory, anchor; base, the confirmed fingerprint that it last had; seen, if it differs from that."""
    standing: Standing | None = None


def forget_memories(collection: Collection, ids: Iterable[str]) -> None:
    collection.memories.delete(AllOf(records_where(TRAIL), In(schema.RECORD_OF, list(ids))))


def forget_checkout(collection: Collection, checkout_id: str) -> None:
    collection.memories.delete(AllOf(records_where(TRAIL), Eq(_CHECKOUT, checkout_id)))


class Tracker:
    """Not safe to share between threads."""

    def __init__(self, collection: Collection, checkout: Checkout) -> None:
        self.checkout = checkout
        self.view = CodeView(collection.code, checkout)
        self.generation = 0
        """Rises whenever a standing may have changed."""
        self.arrived: dict[Key, Anchor] = {}
        """Anchors whose code was seen for the first time. Their memories have yet to be told."""
        self._collection = collection
        self._store = collection.memories
        self._followed: dict[Key, _Followed] = {}
        self._by_path: dict[str, set[Key]] = {}
        self._unsure: set[Key] = set()
        self._due: dict[Key, set[str] | None] = {}
        """With the changed files, if the anchor is only to be looked for in those."""
        self._unsaved: set[Key] = set()
        self._provisional: set[Key] = set()
        self._complete = True
        trails = map(record_value, scan(self._store, AllOf(records_where(TRAIL), Eq(_CHECKOUT, checkout.id))))
        self._stored = {(trail["memory"], trail["anchor"]): trail for trail in trails}

    @property
    def behind(self) -> bool:
        return bool(self._due)

    def add(self, key: Key, anchor: Anchor, *, held: bool = False) -> None:
        """With `held`, it was bound here, so the checkout has had it even if it is gone again already."""
        known = self._followed.get(key)
        if known is None:
            known = self._followed[key] = _Followed(anchor, self._stored.pop(key, None))
        if held:
            known.trail = self._trail(key, anchor, anchor)
            self._unsaved.add(key)
        if held or known.standing is None or known.anchor != anchor:
            self._due[key] = None
        known.anchor = anchor if anchor.fingerprint else self.arrived.get(key, anchor)
        self.generation += 1

    def remove(self, key: Key) -> None:
        if known := self._followed.pop(key, None):
            self._unlist(key, known)
            self._due.pop(key, None)
            self.arrived.pop(key, None)
            self._unsaved.add(key)
            self.generation += 1

    def update(self, hashes: dict[str, str] | None, *, complete: bool) -> None:
        """Take in the index's state, if it is new. What is found in an incomplete index leaves no trail."""
        changed = self.view.update(hashes) if hashes is not None else set()
        for key in self._unsure if changed else ():
            if (earlier := self._due.get(key, set())) is not None:
                few = len(changed) + len(earlier) <= _FEW_FILES
                self._due[key] = earlier | changed if few else None
        for path in changed:
            self._due |= dict.fromkeys(self._by_path.get(path, ()))
        self._complete = complete
        if complete and self._provisional:
            self._due |= dict.fromkeys(self._provisional & self._followed.keys())
            self._provisional = set()

    def work(self, steps: int) -> None:
        for key in list(islice(self._due, steps)):
            self._settle(key)

    def standing(self, key: Key, anchor: Anchor | None = None) -> Standing:
        """Given an anchor that is not the followed one, as of an earlier revision, it is worked out and not kept."""
        known = self._followed.get(key)
        if anchor and (known is None or (anchor is not known.anchor and anchor.fingerprint and anchor != known.anchor)):
            return self._resolve(key, _Followed(anchor, known.trail if known else None))
        if key in self._due:
            self._settle(key)
        standing = self._followed[key].standing
        assert standing is not None
        return standing

    def keys(self) -> list[Key]:
        return list(self._followed)

    def in_file(self, path: str) -> Iterator[tuple[Key, Spot, Status]]:
        for key in self._by_path.get(path, ()):
            standing = self._followed[key].standing
            if standing and standing.spot and standing.spot.path == path and key not in self._due:
                yield key, standing.spot, standing.status

    def due_in(self, path: str) -> list[Key]:
        return [key for key in self._by_path.get(path, ()) if key in self._due] if self._due else []

    def save(self) -> bool:
        """Write a page of trails. True if there are more."""
        page = list(islice(self._unsaved, _PAGE))
        trails = {key: known.trail if (known := self._followed.get(key)) else None for key in page}
        if kept := [record_point(TRAIL, self._name(key), trail, of=key[0]) for key, trail in trails.items() if trail]:
            self._store.upsert(kept)
        if gone := [record_id(TRAIL, self._name(key)) for key, trail in trails.items() if not trail]:
            self._store.delete(HasId(gone))
        self._unsaved.difference_update(page)
        return bool(self._unsaved)

    def _settle(self, key: Key) -> None:
        known, only = self._followed[key], self._due[key]
        if only is None or self._may_have_come(known, only):
            anchor, trail = known.anchor, known.trail
            standing = self._resolve(key, known)
            self._unlist(key, known)
            known.standing = standing
            for path in _paths(standing):
                self._by_path.setdefault(path, set()).add(key)
            if not standing.spot or (standing.status == "changed" and standing.place != standing.base.place):
                self._unsure.add(key)
            if known.anchor is not anchor:
                self.arrived[key] = known.anchor
            if known.trail != trail:
                self._unsaved.add(key)
            if not self._complete:
                self._provisional.add(key)
            self.generation += 1
        del self._due[key]

    def _may_have_come(self, known: _Followed, paths: set[str]) -> bool:
        if known.standing is None or not known.anchor.path:
            return True
        if not known.anchor.fingerprint:
            return not paths.isdisjoint(self.view.named_like(known.anchor.path))
        return following.may_hold(self.view, self.view.files(paths), [known.standing.last, *known.anchor.versions])

    def _resolve(self, key: Key, known: _Followed) -> Standing:
        """It moves the trail on, and binds an anchor whose code has come."""
        if not known.anchor.fingerprint and (waiting := self._bind(known)):
            return waiting
        anchor, trail = known.anchor, known.trail or {}
        based_on = (each for each in anchor.versions if [each.fingerprint, *each.place] == trail.get("base"))
        base = next(based_on, anchor)
        last = (Sighting.model_validate(trail["seen"]) if "seen" in trail else base) if trail else None
        if last and known.standing and known.standing.spot and following.has_left(self.view, last):
            last = following.with_bystanders(self.view, last)
            known.trail = self._trail(key, base, last)
        spot, candidates = following.locate(self.view, anchor, last)
        if spot is None and last is None:
            spot = self._as_elsewhere(key)
        if spot is None:
            was_lost = known.standing is not None and known.standing.status == "missing"
            status: Status = "missing" if last and (self._complete or was_lost) else "unverified"
            return Standing(status, None, base, last or base, candidates)
        fingerprint = spot.symbol.fingerprint
        base = max(
            (base, *anchor.versions), key=lambda each: (each.fingerprint == fingerprint, each.place == spot.place)
        )
        seen = last or base
        if self._complete or spot.place == seen.place:
            seen = self._sighting(spot, [seen, base])
            known.trail = self._trail(key, base, seen)
        return Standing("current" if anchor.vouches_for(fingerprint) else "changed", spot, base, seen)

    def _bind(self, known: _Followed) -> Standing | None:
        """The standing of an anchor that has to wait on."""
        wanted, view = known.anchor, self.view
        try:
            spot = binding.find(view, wanted)
        except MooringsError:  # it has become ambiguous, and only its writer can say which was meant
            spot = None
        sure = spot and (self._complete or spot.path == wanted.path)
        if spot and sure and (seen := following.sight(view, spot)):
            known.anchor = wanted.confirmed(seen, self.checkout.repo)
            return None
        return Standing("unverified", None, wanted, wanted, binding.near_misses(view, wanted))

    def _sighting(self, spot: Spot, known: list[Sighting]) -> Sighting:
        file = self.view.file(spot.path)
        for seen in known:
            if file and (seen.place, seen.fingerprint) == (spot.place, spot.symbol.fingerprint):
                same = seen.neighbours == file.neighbours or not seen.name
                return seen if same else following.with_new_neighbours(self.view, seen, spot, file)
        return following.sight(self.view, spot) or known[0]

    def _as_elsewhere(self, key: Key) -> Spot | None:
        """A new checkout has missed the small steps by which another followed the code to just what it has itself."""
        for trail in self._collection.records.all(TRAIL, of=key[0]):
            seen = Sighting.model_validate(trail["seen"]) if trail["anchor"] == key[1] and "seen" in trail else None
            if seen and (spot := following.unchanged_at(self.view, seen)):
                return spot
        return None

    def _trail(self, key: Key, base: Sighting, seen: Sighting) -> Payload:
        trail = {"checkout": self.checkout.id, "memory": key[0], "anchor": key[1]}
        own = {} if seen is base else {"seen": seen.model_dump(include={*Sighting.model_fields}, exclude_defaults=True)}
        return {**trail, "base": [base.fingerprint, *base.place], **own}

    def _unlist(self, key: Key, known: _Followed) -> None:
        self._unsure.discard(key)
        for path in _paths(known.standing) if known.standing else ():
            self._by_path[path].discard(key)

    def _name(self, key: Key) -> str:
        return ":".join((self.checkout.id, *key))


def _paths(standing: Standing) -> set[str]:
    """The files in which a change may alter it."""
    return {standing.place[0], standing.base.path, *(spot.path for spot in standing.candidates)}
