"""Where each anchor stands in one checkout, kept up step by step as the code changes.

Nothing is concluded for good: whatever is lost is looked for again when the index changes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from memory_server.anchoring.indexed_code import IndexedCode
from memory_server.anchoring.last_seen import Key, LastSeen, LastSeenRecords, version_key
from moorings_core.anchors import binding, following
from moorings_core.anchors.attention import reworded
from moorings_core.anchors.documentation import same_documentation
from moorings_core.anchors.model import Anchor, AnchorResolution, AnchorStatus, SymbolLocation, SymbolSnapshot
from moorings_core.catalog import Catalog
from moorings_core.errors import MooringsError
from moorings_core.records import Records
from moorings_core.repos.registry import Checkout
from moorings_core.store.base import Store

_FEW_FILES = 8
"""Up to this many changed files are searched for lost code directly. Beyond it, asking the index is cheaper."""


@dataclass(slots=True)
class _Followed:
    anchor: Anchor
    text: str
    """What its memory says."""
    resolution: AnchorResolution | None = None


class AnchorTracker:
    """Follows the anchors of one checkout. Not safe to share between threads."""

    def __init__(self, code: Store, records: Records, checkout: Checkout) -> None:
        self.checkout = checkout
        self.view = IndexedCode(code, checkout)
        self.generation = 0
        """Rises whenever a resolution may have changed."""
        self.unsaved: dict[Key, Anchor] = {}
        """Anchors whose code was first seen or was pushed, or whose doubts changed. Their memories do not know yet."""
        self.last_seen = LastSeenRecords(records, checkout.id)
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

    def add(self, key: Key, anchor: Anchor, text: str, *, bound_here: bool = False) -> None:
        """If it was bound here, the checkout has had it even if it is gone again already."""
        known = self._followed.setdefault(key, _Followed(anchor, text))
        if bound_here:
            self.last_seen.set(key, LastSeen.of(anchor, anchor))
        if bound_here or known.resolution is None or (known.anchor, known.text) != (anchor, text):
            self._due[key] = None
        known.anchor = anchor.joined([known.anchor]) if anchor.fingerprint else self.unsaved.get(key, anchor)
        known.text = text
        self.generation += 1

    def remove(self, key: Key) -> None:
        if known := self._followed.pop(key, None):
            self._unlist(key, known)
            self._due.pop(key, None)
            self.unsaved.pop(key, None)
            self.last_seen.set(key, None)
            self.generation += 1

    def update(self, catalog: Catalog, *, complete: bool) -> None:
        """Take in the index's changes. What is found in an incomplete index is not recorded."""
        changed = self.view.update(catalog)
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

    def resolution(self, key: Key, anchor: Anchor | None = None, text: str = "") -> AnchorResolution:
        """Given an anchor that is not the followed one, as of an earlier revision, it is worked out and not kept."""
        known = self._followed.get(key)
        if anchor and (known is None or (anchor.fingerprint and not _same(anchor, known.anchor))):
            return self._resolve(key, _Followed(anchor, text))[0]
        if key in self._due:
            self._settle(key)
        resolution = self._followed[key].resolution
        assert resolution is not None
        return resolution

    def in_file(self, path: str) -> Iterator[tuple[Key, SymbolLocation, AnchorStatus]]:
        for key in self._by_path.get(path, ()):
            resolution = self._followed[key].resolution
            if resolution and resolution.location and resolution.location.path == path and key not in self._due:
                yield key, resolution.location, resolution.status

    def due_in(self, path: str) -> list[Key]:
        return [key for key in self._by_path.get(path, ()) if key in self._due] if self._due else []

    def _settle(self, key: Key) -> None:
        known, only = self._followed[key], self._due[key]
        if only is None or self._may_have_come(known, only):
            anchor = known.anchor
            resolution, held = self._resolve(key, known)
            self.last_seen.set(key, held)
            self._unlist(key, known)
            if self._complete:
                known.anchor = _with_doubts(known.anchor, known.resolution, resolution)
            if self._has_been_pushed(known.anchor, resolution.location):
                known.anchor = known.anchor.model_copy(update={"owner": ""})
            known.resolution = resolution
            for path in _paths(resolution):
                self._by_path.setdefault(path, set()).add(key)
            if not resolution.location or (
                resolution.status == "changed" and resolution.place != resolution.base.place
            ):
                self._unsure.add(key)
            if known.anchor is not anchor:
                self.unsaved[key] = known.anchor
            if not self._complete:
                self._provisional.add(key)
            self.generation += 1
        del self._due[key]

    def _has_been_pushed(self, anchor: Anchor, location: SymbolLocation | None) -> bool:
        """Whether code that was anchored in an upload is now in this checkout, which all may read."""
        if not anchor.owner or self.checkout.owner or location is None:
            return False
        return anchor.reads_as(following.snapshot_of(self.view, location))

    def _may_have_come(self, known: _Followed, paths: set[str]) -> bool:
        if known.resolution is None or not known.anchor.path:
            return True
        if not known.anchor.fingerprint:
            return not paths.isdisjoint(self.view.named_like(known.anchor.path))
        return following.may_hold(self.view, self.view.files(paths), [known.resolution.last, *known.anchor.versions])

    def _resolve(self, key: Key, known: _Followed) -> tuple[AnchorResolution, LastSeen | None]:
        """With what the checkout has now last seen. It also binds an anchor whose code has come."""
        held, view = self.last_seen.get(key), self.view
        if not known.anchor.fingerprint and (waiting := self._bind(known)):
            return waiting, None
        anchor, before = known.anchor, known.resolution
        base = next((each for each in anchor.versions if held and version_key(each) == held.base), anchor)
        last = (held.seen or base) if held else None
        if last and before and before.location and following.has_left(view, last):
            last = following.with_bystanders(view, last)
            held = LastSeen.of(base, last)
        location, candidates = following.locate(view, anchor, last)
        if location is None and last is None:
            # A new checkout has missed the small steps by which another followed the code to what it has itself.
            location = next(
                filter(None, (following.unchanged_at(view, seen) for seen in self.last_seen.elsewhere(key))), None
            )
        if location is None:
            sure = self._complete or (before is not None and before.status == "missing")
            return AnchorResolution(
                "missing" if (last or anchor.has_doubt("lost")) and sure else "unverified",
                None,
                base,
                last or base,
                candidates,
            ), held
        now, place = location.symbol.fingerprint, location.place
        base = max((base, *anchor.versions), key=lambda each: (each.fingerprint == now, each.place == place))
        seen = last or base
        if self._complete or place == seen.place:
            seen = self._snapshot(location, [seen, base])
            held = LastSeen.of(base, seen)
        if not anchor.vouches_for(now):
            return AnchorResolution("changed", location, base, seen), held
        same_code = [each for each in anchor.versions if each.fingerprint == now]
        differs = bool(same_code) and not any(same_documentation(each, seen) for each in same_code)
        doubted = differs and (anchor.has_doubt("reworded") or reworded(known.text, base, seen))
        return AnchorResolution("changed" if doubted else "current", location, base, seen), held

    def _bind(self, known: _Followed) -> AnchorResolution | None:
        """The resolution of an anchor that has to wait on."""
        wanted, view = known.anchor, self.view
        try:
            location = binding.find(view, wanted)
        except MooringsError:  # it has become ambiguous, and only its writer can say which was meant
            location = None
        sure = location and (self._complete or location.path == wanted.path)
        if location and sure and (seen := following.snapshot_of(view, location)):
            known.anchor = wanted.confirmed(seen, self.checkout.repo)
            return None
        return AnchorResolution("unverified", None, wanted, wanted, binding.near_misses(view, wanted))

    def _snapshot(self, location: SymbolLocation, known: list[SymbolSnapshot]) -> SymbolSnapshot:
        file = self.view.file(location.path)
        for seen in known:
            if file and (seen.place, seen.fingerprint) == (location.place, location.symbol.fingerprint):
                if seen.name and not same_documentation(seen, written := file.as_written(seen, location.symbol)):
                    seen = written
                same = seen.neighbours == file.neighbours or not seen.name
                return seen if same else following.with_new_neighbours(self.view, seen, location, file)
        return following.snapshot_of(self.view, location) or known[0]

    def _unlist(self, key: Key, known: _Followed) -> None:
        self._unsure.discard(key)
        for path in _paths(known.resolution) if known.resolution else ():
            self._by_path[path].discard(key)


def _same(one: Anchor, other: Anchor) -> bool:
    return one is other or one.without_doubts() == other.without_doubts()


def _with_doubts(anchor: Anchor, before: AnchorResolution | None, now: AnchorResolution) -> Anchor:
    """Only a checkout that had a doubt withdraws it, so that two branches do not take turns."""
    for doubt in now.doubts | (before.doubts if before and now.location else set()):
        anchor = anchor.with_doubt(doubt, doubt in now.doubts)
    return anchor


def _paths(resolution: AnchorResolution) -> set[str]:
    """The files in which a change may alter it."""
    return {resolution.place[0], resolution.base.path, *(location.path for location in resolution.candidates)}
