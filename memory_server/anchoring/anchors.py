"""What anchors mean to the memory service: binding, confirming, resolving, filtering and ranking."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple, TypeVar

from memory_server.anchoring.coordinator import AnchorCoordinator
from memory_server.model.memory import Memory
from memory_server.storage.repository import Repository
from moorings_core import schema
from moorings_core.anchors import binding, following
from moorings_core.anchors.attention import Attention, attention
from moorings_core.anchors.mentions import mentioned, mentioned_paths
from moorings_core.anchors.model import Anchor, AnchorRequest, AnchorResolution, AnchorStatus, SymbolSnapshot
from moorings_core.commits import Commit
from moorings_core.errors import MooringsError
from moorings_core.repos.registry import Checkout, Registry
from moorings_core.repos.scope import Caller, Scope, default_checkout
from moorings_core.store.filters import Filter, HasId

RANK_FACTORS = {"current": 1.0, "unverified": 1.0, "changed": 0.85, "missing": 0.75}
"""Enough to put a sound memory before an equally relevant doubtful one, and too little to hide it."""
FLAGS = ("missing", "changed")
_COMMITS_SECONDS = 3.0
_NO_TEXT: dict[str, object] = {"source": "", "signature": "", "comment": None, "members": {}, "clipped": False}
S = TypeVar("S", bound=SymbolSnapshot)


class ResolvedAnchor(NamedTuple):
    """One anchor of one memory, in the checkout that answers for it."""

    memory: Memory
    anchor: Anchor
    checkout: Checkout | None
    resolution: AnchorResolution
    commit: Commit | None = None
    """The one that changed its code, where that was asked for."""
    attention: Attention | None = None
    """How much its memory needs a look, where that was asked for."""

    @property
    def identity(self) -> object:
        """Equal for two anchors that have come to the same code."""
        now = self.resolution
        return (now.location, now.status) if now.location else self.anchor.id

    def with_doubts(self) -> Anchor:
        """The anchor with what this checkout has found, which may not be stored yet."""
        return reduce(Anchor.with_doubt, self.resolution.doubts, self.anchor)


@dataclass
class Anchors:
    """The anchors of the memories that one caller sees."""

    registry: Registry
    repository: Repository
    coordinator: AnchorCoordinator
    caller: Caller

    def bind(self, scope: Scope, given: Sequence[AnchorRequest], text: str) -> list[Anchor]:
        """The given anchors, and those that the text names. Raises MooringsError for one that is ambiguous."""
        checkout, index = scope.checkout, self.coordinator.index
        anchors = wanted = [binding.request(checkout, *each) for each in given]
        if checkout:
            paths = [binding.path_from_root(checkout, a.path) for a in wanted if a.path] + mentioned_paths(text)
            index.refresh(checkout, paths)
            catalog = index.catalog(checkout)
            for _ in range(2):  # the file that a bare name leads to is known only after looking it up
                anchors, version = self._bind(checkout, wanted, text), catalog.version
                index.refresh(checkout, {binding.path_from_root(checkout, a.path) for a in anchors} - {*paths})
                if catalog.version == version:
                    break
            anchors = [self._marked(checkout, anchor) for anchor in anchors]
            for anchor in anchors:
                if anchor.fingerprint:
                    self.coordinator.note_bound(checkout, anchor)
        return list({anchor.id: anchor for anchor in anchors}.values())

    def confirmed(self, scope: Scope, memory: Memory, changes: Collection[str] | None = None) -> Memory:
        """Vouching for the code as this checkout has it, if it has no change but these. A missing anchor stays."""
        anchors = {anchor.id: anchor for anchor in memory.anchors}
        for _, anchor, checkout, resolution, *_ in self.resolve(scope, [memory], fresh=True):
            if changes is not None and resolution.status == "changed" and change_id(resolution) not in changes:
                raise MooringsError("Its code has changed again, so nothing was confirmed. Read the new difference.")
            if checkout and resolution.location:
                with self.coordinator.tracker(checkout) as tracker:
                    seen = following.snapshot_of(tracker.view, resolution.location)
                if seen:
                    anchors[anchor.id] = self._marked(checkout, anchor.confirmed(seen, checkout.repo))
        return replace(memory, anchors=tuple(anchors.values()))

    def shown_as(self, scope: Scope, memory: Memory, ids: Collection[str]) -> set[str]:
        """These ids, and those of the anchors that replies show as one with them. Each must be the memory's."""
        resolved = self.resolve(scope, [memory], fresh=True) if ids else []
        if unknown := set(ids) - {each.anchor.id for each in resolved}:
            raise MooringsError(f"The memory no longer has the anchor {min(unknown)[:60]!r}. Read it again.")
        wanted = {each.identity for each in resolved if each.anchor.id in ids}
        return {each.anchor.id for each in resolved if each.identity in wanted}

    def keeping_doubts(self, scope: Scope, memory: Memory, given: Sequence[Anchor]) -> list[Anchor]:
        """The given anchors, but one that names code which is already in doubt is the memory's own, flag and all."""
        resolved = self.resolve(scope, [memory], fresh=True) if given else []
        doubted = [each for each in resolved if each.resolution.status != "current" and each.anchor.fingerprint]
        kept = []
        for new in given:
            old = [each.anchor for each in doubted if _names(new, each.resolution)]
            kept += [each.model_copy(update={"auto": each.auto and new.auto}) for each in old] or [new]
        return list({anchor.id: anchor for anchor in kept}.values())

    def where(self, scope: Scope, path: str | None, symbol: str | None, status: AnchorStatus | None) -> Filter:
        """The memories with such an anchor. A path is a file or a folder, at the present place or the confirmed one."""
        under = binding.path_from_top(scope.checkout, path) if path else ""
        names = {symbol, binding.plain_name(symbol)} if symbol else set()

        def is_at(file: str, qualified: str) -> bool:
            inside = not under or f"{file}/".startswith(f"{under}/")
            return inside and (not names or any(binding.is_called(qualified, name) for name in names))

        found = ((memory.id, now) for memory, _, _, now, *_ in self._everything(scope) if status in (None, now.status))
        return HasId({memory_id for memory_id, now in found if is_at(*now.place) or is_at(*now.base.place)})

    def rank_factors(self, scope: Scope, memories: Sequence[Memory]) -> Mapping[str, float]:
        factors: dict[str, float] = {}
        for memory, _, _, resolution, *_ in self.resolve(scope, memories):
            factors[memory.id] = min(RANK_FACTORS[resolution.status], factors.get(memory.id, 1.0))
        return factors

    def live(self, scope: Scope) -> list[ResolvedAnchor]:
        """The anchors of every live memory in the scope."""
        return [each for each in self._everything(scope) if each.memory.live]

    def resolve(self, scope: Scope, memories: Sequence[Memory], *, fresh: bool = False) -> list[ResolvedAnchor]:
        """In the order of the memories and their anchors. With `fresh`, edits that were just saved count."""
        anchors, index = list(self._unresolved(scope, memories)), self.coordinator.index
        for checkout in {each.checkout.id: each.checkout for each in anchors if each.checkout}.values():
            own = [at for at, each in enumerate(anchors) if each.checkout and each.checkout.id == checkout.id]
            if fresh:
                index.await_edits(checkout, ())
            generation = self._follow(checkout, anchors, own)
            if fresh:
                paths = {binding.path_from_root(checkout, anchors[at].resolution.place[0]) for at in own}
                index.await_edits(checkout, paths)
                self._follow(checkout, anchors, own, generation)
        return list(map(self._without_others_code, anchors))

    def with_commits(self, anchors: list[ResolvedAnchor]) -> list[ResolvedAnchor]:
        """Those whose code has changed are given the commit that changed it, for as long as a reply can wait."""
        deadline, found = time.monotonic() + _COMMITS_SECONDS, []
        for each in anchors:
            location = each.resolution.location if each.resolution.status == "changed" else None
            if location and each.checkout and time.monotonic() < deadline:
                path = binding.path_from_root(each.checkout, location.path)
                each = each._replace(commit=self.coordinator.index.last_change(each.checkout, path, location.symbol))
            found.append(each)
        return found

    def _marked(self, checkout: Checkout, seen: S) -> S:
        """With an owner, if its code is in an upload and not in the server's own checkout."""
        owner = checkout.owner or ""
        repo = self.registry.repo(checkout.repo) if owner and seen.fingerprint else None
        if repo and (common := default_checkout(self.registry, Caller(), repo)):
            with self.coordinator.tracker(common) as tracker:
                location = following.unchanged_at(tracker.view, seen)
                there = following.snapshot_of(tracker.view, location) if location else None
            if seen.reads_as(there):
                owner = ""
        return seen.model_copy(update={"owner": owner}) if seen.fingerprint and owner != seen.owner else seen

    def _without_others_code(self, each: ResolvedAnchor) -> ResolvedAnchor:
        """Both sides lose their text, so that no diff is shown."""
        now = each.resolution
        if now.base.owner in ("", self.caller.principal.name):
            return each
        base, last = (seen.model_copy(update=_NO_TEXT) for seen in (now.base, now.last))
        return each._replace(resolution=now._replace(base=base, last=last))

    def _everything(self, scope: Scope) -> list[ResolvedAnchor]:
        repos = {*scope.repo.ids, "*"} if scope.repo else None
        seen = filter(self.repository.sees, self.coordinator.memories().values())
        return self.resolve(scope, [memory for memory in seen if repos is None or memory.repo in repos], fresh=True)

    def _follow(self, checkout: Checkout, anchors: list[ResolvedAnchor], own: list[int], known: int = -1) -> int:
        """Resolve these in place, unless the tracker is still at the `known` generation. Returns its generation."""
        with self.coordinator.tracker(checkout) as tracker:
            before = tracker.generation
            for at in own if tracker.behind or before != known else ():
                memory, anchor = anchors[at][:2]
                resolution = tracker.resolution((memory.id, anchor.id), anchor, memory.information)
                anchors[at] = anchors[at]._replace(resolution=resolution)
            if tracker.generation != before:
                self.coordinator.job.wake()
            return tracker.generation

    def _unresolved(self, scope: Scope, memories: Sequence[Memory]) -> Iterator[ResolvedAnchor]:
        defaults: dict[str, Checkout | None] = {}
        readable = self.caller.principal.repos
        for memory in memories:
            for anchor in memory.anchors:
                if readable is not None and anchor.repo and anchor.repo not in readable:
                    continue  # it holds code of a repo that the caller may not read
                checkout, repo_id = scope.checkout, anchor.repo if memory.repo == "*" else memory.repo
                if repo_id and not (scope.repo and repo_id in scope.repo.ids):
                    if repo_id not in defaults:
                        repo = self.registry.repo(repo_id)
                        defaults[repo_id] = default_checkout(self.registry, self.caller, repo) if repo else None
                    checkout = defaults[repo_id]
                yield ResolvedAnchor(memory, anchor, checkout, AnchorResolution("unverified", None, anchor, anchor))

    def _bind(self, checkout: Checkout, wanted: list[Anchor], text: str) -> list[Anchor]:
        with self.coordinator.tracker(checkout) as tracker:
            view = tracker.view
            found = [binding.find(view, each) for each in wanted]
            anchors = [(at and binding.bound(view, at)) or each for each, at in zip(wanted, found, strict=True)]
            files = {anchor.path for anchor in anchors}
            named = [location for location in mentioned(view, text) if location not in found]
            further = (binding.bound(view, at, auto=True) for at in named if at.symbol.name or at.path not in files)
            return [*anchors, *filter(None, further)]


def by_attention(anchors: Sequence[ResolvedAnchor]) -> list[ResolvedAnchor]:
    """Each with its attention, the most urgent first."""
    rated = [(a.attention or attention(a.memory.information, a.resolution, auto=a.anchor.auto), a) for a in anchors]
    rated.sort(key=lambda each: (-each[0].score, each[1].resolution.place, each[1].memory.id))
    return [anchor._replace(attention=found) for found, anchor in rated]


def change_id(now: AnchorResolution) -> str:
    """Names the code as it is now, so that a confirmation can say which change was read."""
    fingerprint = now.location.symbol.fingerprint if now.location else ""
    return schema.embed_key("\0".join((*now.place, fingerprint, now.last.source, now.last.comment or "")))


def _names(given: Anchor, now: AnchorResolution) -> bool:
    """Whether an anchor that was just asked for is about the same code."""
    if given.fingerprint:
        return now.location is not None and (given.place, given.line) == (now.place, now.location.symbol.start_line)
    name = binding.plain_name(given.symbol)
    return any(
        (not given.path or f"/{path}".endswith(f"/{given.path}")) and binding.is_called(symbol, name)
        for path, symbol in (now.place, now.base.place)
    )
