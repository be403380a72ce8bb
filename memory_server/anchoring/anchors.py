"""What anchors mean to the memory service: binding, confirming, showing, filtering and ranking."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from memory_server import model
from memory_server.anchoring.ledger import ANCHORED
from memory_server.anchoring.showing import show
from memory_server.anchoring.watch import Watch
from memory_server.extensions import AnchorRequest, AnchorStatus
from memory_server.model import Memory
from moorings_core.anchors import binding, following
from moorings_core.anchors.mentions import mentioned, mentioned_paths
from moorings_core.anchors.model import Anchor, Standing
from moorings_core.repos.registry import Checkout, Registry
from moorings_core.repos.scope import Scope
from moorings_core.serving.tools import Reply
from moorings_core.store.filters import Filter, HasId

RANK_FACTORS = {"current": 1.0, "unverified": 1.0, "changed": 0.85, "missing": 0.75}
"""Enough to put a sound memory before an equally relevant doubtful one, and too little to hide it."""


class Stand(NamedTuple):
    """One anchor of one memory, in the checkout that answers for it."""

    memory: Memory
    anchor: Anchor
    checkout: Checkout | None
    standing: Standing

    def shown(self, *, detail: bool = False) -> Reply:
        return show(self.checkout, self.anchor, self.standing, detail=detail)


class Anchors:
    def __init__(self, registry: Registry, watch: Watch) -> None:
        self._registry = registry
        self._watch = watch

    def bind(self, scope: Scope, given: Sequence[AnchorRequest], text: str) -> list[model.Anchor]:
        checkout = scope.checkout
        wanted = [binding.request(checkout, *each) for each in given]
        if checkout is None:
            return _distinct(wanted)
        paths = [binding.path_from_root(checkout, each.path) for each in wanted if each.path] + mentioned_paths(text)
        if index := self._watch.index:
            index.refresh(checkout, paths)
            for _ in range(2):  # the file that a bare name leads to is known only after looking it up
                anchors = self._bind(checkout, wanted, text, paths)
                state = index.state(checkout)
                index.refresh(checkout, {binding.path_from_root(checkout, a.path) for a in anchors} - {*paths})
                if index.state(checkout) == state:
                    break
        else:
            anchors = self._bind(checkout, wanted, text, paths)
        for anchor in anchors:
            if anchor.fingerprint:
                self._watch.note_bound(checkout, anchor)
        return _distinct(anchors)

    def confirm(self, scope: Scope, memory: Memory) -> list[model.Anchor]:
        """Code that is not there cannot be vouched for, so a missing anchor stays as it is."""
        anchors = list(memory.anchors)
        places = {stand.anchor.id: stand for stand in self.stands(scope, [memory], fresh=True)}
        for at, stored in enumerate(anchors):
            _, anchor, checkout, standing = places[Anchor.read(stored).id]
            if checkout and standing.spot:
                with self._watch.tracker(checkout) as tracker:
                    seen = following.sight(tracker.view, standing.spot)
                anchors[at] = anchor.confirmed(seen, checkout.repo).payload() if seen else stored
        return anchors

    def keys(self, anchors: Sequence[model.Anchor]) -> list[str]:
        return [ANCHORED] if anchors else []

    def describe(self, scope: Scope, memories: Sequence[Memory], *, detail: bool = False) -> Mapping[str, list[Reply]]:
        return grouped(self.stands(scope, memories, fresh=True), detail=detail)

    def where(self, scope: Scope, path: str | None, symbol: str | None, status: AnchorStatus | None) -> Filter:
        """A path is a file or a folder. Both the present place and the confirmed one count."""
        under = binding.path_from_top(scope.checkout, path) if path else ""
        names = {symbol, binding.plain_name(symbol)} if symbol else set()

        def is_at(file: str, qualified: str) -> bool:
            inside = not under or f"{file}/".startswith(f"{under}/")
            return inside and (not names or any(binding.is_called(qualified, name) for name in names))

        return HasId(
            {
                memory.id
                for memory, _, _, standing in self.everything(scope)
                if status in (None, standing.status) and (is_at(*standing.place) or is_at(*standing.base.place))
            }
        )

    def rank_factors(self, scope: Scope, memories: Sequence[Memory]) -> Mapping[str, float]:
        factors: dict[str, float] = {}
        for memory, _, _, standing in self.stands(scope, memories):
            factors[memory.id] = min(RANK_FACTORS[standing.status], factors.get(memory.id, 1.0))
        return factors

    def everything(self, scope: Scope) -> list[Stand]:
        """The anchors of every memory in the scope, whatever its lifecycle."""
        repos = {*scope.repo.ids, "*"} if scope.repo else None
        with self._watch.entries() as entries:
            memories = [entry.memory for entry in entries.values() if repos is None or entry.memory.repo in repos]
        return self.stands(scope, memories, fresh=True, full=True)

    def stands(
        self, scope: Scope, memories: Sequence[Memory], *, fresh: bool = False, full: bool = False
    ) -> list[Stand]:
        """In the order of the memories and their anchors. With `fresh`, edits that were just saved count."""
        watch = self._watch
        with watch.entries(recent=False):
            stands = list(self._unresolved(scope, memories))
        for checkout in {stand.checkout.id: stand.checkout for stand in stands if stand.checkout}.values():
            own = [at for at, stand in enumerate(stands) if stand.checkout and stand.checkout.id == checkout.id]
            if fresh and watch.index:
                watch.index.await_edits(checkout, ())
            generation = self._resolve(checkout, stands, own, full=full and watch.shared)
            if fresh:
                paths = {binding.path_from_root(checkout, stands[at].standing.place[0]) for at in own}
                if watch.index:
                    watch.index.await_edits(checkout, paths)
                lost = any(stands[at].standing.spot is None for at in own) and watch.worth_rereading(checkout)
                with watch.tracker(checkout, () if full else paths, full=lost) as tracker:
                    if tracker.behind or tracker.generation != generation:
                        self._resolve(checkout, stands, own)
        return stands

    def _resolve(self, checkout: Checkout, stands: list[Stand], own: list[int], *, full: bool = False) -> int:
        with self._watch.tracker(checkout, full=full) as tracker:
            before = tracker.generation
            for at in own:
                memory, anchor, _, _ = stands[at]
                stands[at] = Stand(memory, anchor, checkout, tracker.standing((memory.id, anchor.id), anchor))
            if tracker.generation != before:
                self._watch.job.wake()
            return tracker.generation

    def _unresolved(self, scope: Scope, memories: Sequence[Memory]) -> Iterator[Stand]:
        defaults: dict[str, Checkout | None] = {}
        for memory in memories:
            entry = self._watch.ledger.entries.get(memory.id)
            same = entry is not None and entry.memory.anchors == memory.anchors
            for anchor in entry.anchors if entry and same else map(Anchor.read, memory.anchors):
                checkout = scope.checkout
                if not (scope.repo and memory.repo in scope.repo.ids):
                    repo_id = anchor.repo if memory.repo == "*" else memory.repo
                    if repo_id and not (scope.repo and repo_id in scope.repo.ids):
                        if repo_id not in defaults:
                            repo = self._registry.repo(repo_id)
                            defaults[repo_id] = next(iter(self._registry.checkouts(repo)), None) if repo else None
                        checkout = defaults[repo_id]
                yield Stand(memory, anchor, checkout, Standing("unverified", None, anchor, anchor))

    def _bind(self, checkout: Checkout, wanted: list[Anchor], text: str, paths: list[str]) -> list[Anchor]:
        watch = self._watch
        with watch.tracker(checkout, paths, full=watch.worth_rereading(checkout)) as tracker:
            view = tracker.view
            spots = [binding.find(view, each) for each in wanted]
            anchors = [(spot and binding.bound(view, spot)) or each for each, spot in zip(wanted, spots, strict=True)]
            files = {anchor.path for anchor in anchors}
            named = [spot for spot in mentioned(view, text) if spot not in spots]
            further = (binding.bound(view, s, auto=True) for s in named if s.symbol.name or s.path not in files)
            return [*anchors, *filter(None, further)]


def grouped(stands: Sequence[Stand], *, detail: bool = False) -> dict[str, list[Reply]]:
    """By memory id. Two anchors that have come to the same code are shown as one."""
    shown: dict[str, dict[object, Reply]] = {}
    for stand in stands:
        same = (stand.standing.spot, stand.standing.status) if stand.standing.spot else stand.anchor.id
        shown.setdefault(stand.memory.id, {}).setdefault(same, stand.shown(detail=detail))
    return {memory_id: list(anchors.values()) for memory_id, anchors in shown.items()}


def _distinct(anchors: Sequence[Anchor]) -> list[model.Anchor]:
    return [anchor.payload() for anchor in {anchor.id: anchor for anchor in anchors}.values()]
