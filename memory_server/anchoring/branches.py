"""The anchors on the code that a branch touches."""

from collections.abc import Sequence
from typing import NamedTuple

from memory_server.anchoring.anchors import ResolvedAnchor
from moorings_core.anchors.likeness import parameters
from moorings_core.anchors.model import LINES, AnchorResolution, AnchorStatus, SymbolSnapshot


class TouchedSymbol(NamedTuple):
    """A file or a symbol whose text or place differs between a branch and its base. The path is from the top."""

    path: str
    symbol: str
    parameters: str
    fingerprint: str


def touched(
    anchors: list[ResolvedAnchor], before: Sequence[TouchedSymbol], after: Sequence[TouchedSymbol]
) -> list[ResolvedAnchor]:
    """With the branch's statuses. The index may hold the branch, or its base as a team's server does."""
    old, new = {each[:3]: each for each in before}, {each[:3]: each for each in after}
    new_prints, new_places = {each.fingerprint for each in after}, {each[:2] for each in after}
    paths = {each.path for each in (*before, *after)}
    found = []
    for resolved in anchors:
        here = _now(resolution := resolved.resolution)
        # A branch's sides list no runs of lines, so those count as touched with their file.
        if (here and new.get(here[:3]) == here) or (resolved.anchor.kind == LINES and resolution.place[0] in paths):
            found.append(resolved)
            continue
        # Either the index has the base, or it lacks the code. The branch's side of the change has to tell.
        known = [here] if here else map(_as_touched, (resolution.last, *resolved.anchor.versions))
        if was := next((old[each[:3]] for each in known if each[:3] in old), None):
            status: AnchorStatus = "missing"
            if successor := new.get(was[:3]):
                status = "current" if resolved.anchor.vouches_for(successor.fingerprint) else "changed"
            elif here and was.fingerprint in new_prints:
                status = resolution.status
            elif here and was[:2] in new_places:
                status = "changed"
            found.append(resolved._replace(resolution=resolution._replace(status=status)))
    return found


def _now(resolution: AnchorResolution) -> TouchedSymbol | None:
    if resolution.location is None:
        return None
    symbol = resolution.location.symbol
    return TouchedSymbol(*resolution.location.place, parameters(symbol.signature, symbol.name), symbol.fingerprint)


def _as_touched(seen: SymbolSnapshot) -> TouchedSymbol:
    return TouchedSymbol(*seen.place, parameters(seen.signature, seen.name), seen.fingerprint)
