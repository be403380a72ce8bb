"""The memories that need a look: those whose code has changed or gone, and those about what a branch touches."""

from collections.abc import Sequence
from typing import NamedTuple

from memory_server.anchoring.anchors import Anchors, Stand, grouped
from memory_server.extensions import Report
from memory_server.memories import Memories
from memory_server.writing.writer import Edit
from moorings_core.anchors.likeness import parameters
from moorings_core.anchors.model import Sighting, Standing, Status
from moorings_core.repos.scope import Scope
from moorings_core.serving.tools import Reply

_FLAGS = ("missing", "changed")


class Touched(NamedTuple):
    """A file or a symbol whose text or place differs between a branch and its base. The path is from the top."""

    path: str
    symbol: str
    parameters: str
    fingerprint: str


class Review:
    def __init__(self, memories: Memories, anchors: Anchors) -> None:
        self._memories = memories
        self._anchors = anchors

    def flagged(self, scope: Scope, limit: int) -> list[Reply]:
        """Missing code first."""
        stands = [stand for stand in self._live(scope) if stand.standing.status in _FLAGS]
        return self._listed(scope, stands, limit)

    def confirm(self, scope: Scope, ids: Sequence[str]) -> None:
        for memory_id in ids:
            self._memories.update(scope, memory_id, Edit(confirm=True))

    def report(self, scope: Scope) -> Report:
        counts: dict[str, set[str]] = {}
        for stand in self._live(scope):
            counts.setdefault(stand.standing.status, set()).add(stand.memory.id)
        flagged = len({memory_id for status in _FLAGS for memory_id in counts.get(status, ())})
        whose = "1 memory" if flagged == 1 else f"{flagged} memories"
        step = f"The code of {whose} has changed or gone. See memory_review, or `moorings review`." if flagged else None
        return Report({status: len(ids) for status, ids in counts.items()}, next_step=step)

    def touched(self, scope: Scope, before: Sequence[Touched], after: Sequence[Touched]) -> list[Reply]:
        """The index may hold the branch, or its base as a team's server does. The statuses are the branch's."""
        old, new = {each[:3]: each for each in before}, {each[:3]: each for each in after}
        new_prints, new_places = {each.fingerprint for each in after}, {each[:2] for each in after}
        stands = []
        for stand in self._live(scope):
            standing = stand.standing
            here = _now(standing)
            if here and new.get(here[:3]) == here:
                stands.append(stand)
                continue
            # Either the index has the base, or it lacks the code. The branch's side of the change has to tell.
            known = [here] if here else map(_as_touched, (standing.last, *stand.anchor.versions))
            if was := next((old[each[:3]] for each in known if each[:3] in old), None):
                status: Status = "missing"
                if successor := new.get(was[:3]):
                    status = "current" if stand.anchor.vouches_for(successor.fingerprint) else "changed"
                elif here and was.fingerprint in new_prints:
                    status = standing.status
                elif here and was[:2] in new_places:
                    status = "changed"
                stands.append(stand._replace(standing=standing._replace(status=status)))
        return self._listed(scope, stands, len(stands))

    def _live(self, scope: Scope) -> list[Stand]:
        return [stand for stand in self._anchors.everything(scope) if stand.memory.live]

    def _listed(self, scope: Scope, stands: list[Stand], limit: int) -> list[Reply]:
        order = (*_FLAGS, "current", "unverified")
        stands.sort(key=lambda each: (order.index(each.standing.status), each.standing.place, each.memory.id))
        memories = {stand.memory.id: stand.memory for stand in stands}
        chosen = dict(list(memories.items())[:limit])
        anchors = grouped([stand for stand in stands if stand.memory.id in chosen], detail=True)
        shown = self._memories.present.listed(scope, list(chosen.values()))
        return [each | {"anchors": anchors[each["id"]]} for each in shown]


def _now(standing: Standing) -> Touched | None:
    if standing.spot is None:
        return None
    symbol = standing.spot.symbol
    return Touched(*standing.spot.place, parameters(symbol.signature, symbol.name), symbol.fingerprint)


def _as_touched(seen: Sighting) -> Touched:
    return Touched(*seen.place, parameters(seen.signature, seen.name), seen.fingerprint)
