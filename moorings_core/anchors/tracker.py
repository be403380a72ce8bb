"""Where each anchor stands in one checkout, kept up step by step as the code changes.

Nothing is concluded for good: whatever is lost is looked for again when the index changes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from moorings_core.anchors import binding, following
from moorings_core.anchors.model import Anchor, Sighting, Spot, Standing, Status
from moorings_core.anchors.trails import Key, Trail, Trails, version_key
from moorings_core.anchors.view import CodeView
from moorings_core.collection import Collection
from moorings_core.errors import MooringsError
from moorings_core.repos.registry import Checkout

_FEW_FILES = 8
"""Up to this many changed files are searched for lost code directly. Beyond it, asking the index is cheaper."""


@dataclass(slots=True)
class _Followed:
    anchor: Anchor
    standing: Standing | None = None


class Tracker:
    """Not safe to share between threads."""

    def __init__(self, collection: Collection, checkout: Checkout) -> None:
        self.checkout = checkout
        self.view = CodeView(collection.code, checkout)
        self.generation = 0
        """Rises whenever a standing may have changed."""
        self.arrived: dict[Key, Anchor] = {}
        """Anchors whose code was seen for the first time. Their memories have yet to be told."""
        self.trails = Trails(collection, checkout.id)
        self._followed: dict[Key, _Followed] = {}
        self._by_path: dict[str, set[Key]] = {}
        self._unsure: set[Key] = set()
        self._due: dict[Key, set[str] | None] = {}
        """With the changed files, if the anchor is only to be looked for in those."""
        self._provisional: set[Key] = set()
        self._complete = True

    @property
    def behind(self) -> bool:
        return bool(self._due)

    def add(self, key: Key, anchor: Anchor, *, held: bool = False) -> None:
        """With `held`, it was bound here, so the checkout has had it even if it is gone again already."""
        known = self._followed.setdefault(key, _Followed(anchor))
        if held:
            self.trails.set(key, Trail.of(anchor, anchor))
        if held or known.standing is None or known.anchor != anchor:
            self._due[key] = None
        known.anchor = anchor if anchor.fingerprint else self.arrived.get(key, anchor)
        self.generation += 1

    def remove(self, key: Key) -> None:
        if known := self._followed.pop(key, None):
            self._unlist(key, known)
            self._due.pop(key, None)
            self.arrived.pop(key, None)
            self.trails.set(key, None)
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
            return self._resolve(key, _Followed(anchor))[0]
        if key in self._due:
            self._settle(key)
        standing = self._followed[key].standing
        assert standing is not None
        return standing

    def in_file(self, path: str) -> Iterator[tuple[Key, Spot, Status]]:
        for key in self._by_path.get(path, ()):
            standing = self._followed[key].standing
            if standing and standing.spot and standing.spot.path == path and key not in self._due:
                yield key, standing.spot, standing.status

    def due_in(self, path: str) -> list[Key]:
        return [key for key in self._by_path.get(path, ()) if key in self._due] if self._due else []

    def _settle(self, key: Key) -> None:
        known, only = self._followed[key], self._due[key]
        if only is None or self._may_have_come(known, only):
            anchor = known.anchor
            standing, trail = self._resolve(key, known)
            self.trails.set(key, trail)
            self._unlist(key, known)
            known.standing = standing
            for path in _paths(standing):
                self._by_path.setdefault(path, set()).add(key)
            if not standing.spot or (standing.status == "changed" and standing.place != standing.base.place):
                self._unsure.add(key)
            if known.anchor is not anchor:
                self.arrived[key] = known.anchor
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

    def _resolve(self, key: Key, known: _Followed) -> tuple[Standing, Trail | None]:
        """With the trail moved on. It also binds an anchor whose code has come."""
        trail, view = self.trails.get(key), self.view
        if not known.anchor.fingerprint and (waiting := self._bind(known)):
            return waiting, None
        anchor, before = known.anchor, known.standing
        base = next((each for each in anchor.versions if trail and version_key(each) == trail.base), anchor)
        last = (trail.seen or base) if trail else None
        if last and before and before.spot and following.has_left(view, last):
            last = following.with_bystanders(view, last)
            trail = Trail.of(base, last)
        spot, candidates = following.locate(view, anchor, last)
        if spot is None and last is None:
            # A new checkout has missed the small steps by which another followed the code to what it has itself.
            spot = next(filter(None, (following.unchanged_at(view, seen) for seen in self.trails.elsewhere(key))), None)
        if spot is None:
            sure = self._complete or (before is not None and before.status == "missing")
            return Standing("missing" if last and sure else "unverified", None, base, last or base, candidates), trail
        now, place = spot.symbol.fingerprint, spot.place
        base = max((base, *anchor.versions), key=lambda each: (each.fingerprint == now, each.place == place))
        seen = last or base
        if self._complete or place == seen.place:
            seen = self._sighting(spot, [seen, base])
            trail = Trail.of(base, seen)
        return Standing("current" if anchor.vouches_for(now) else "changed", spot, base, seen), trail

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

    def _unlist(self, key: Key, known: _Followed) -> None:
        self._unsure.discard(key)
        for path in _paths(known.standing) if known.standing else ():
            self._by_path[path].discard(key)


def _paths(standing: Standing) -> set[str]:
    """The files in which a change may alter it."""
    return {standing.place[0], standing.base.path, *(spot.path for spot in standing.candidates)}
