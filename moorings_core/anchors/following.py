"""Finding a piece of code again. A wrong answer is worse than none, so a doubtful case gives only candidates."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from moorings_core.anchors.likeness import Mark, features_of, overlap
from moorings_core.anchors.model import Anchor, Sighting, Spot
from moorings_core.anchors.view import CodeView, File

_FAMILIES = dict.fromkeys(("function", "method", "macro"), "callable") | dict.fromkeys(
    ("constant", "variable"), "value"
)
_FAMILIES |= dict.fromkeys(("class", "interface", "type", "module"), "type")

# A candidate's score is its overlap with the old text, from 0 to 1, plus these for what else it has kept.
_SAME_CODE, _SAME_NAME, _SAME_PARAMETERS, _SAME_CONTAINER, _SAME_FILE, _SAME_FOLDER = 0.2, 0.3, 0.05, 0.1, 0.1, 0.05
_CONVINCING = 0.75
"""So code that keeps its name may change by half as it moves, and code that keeps nothing by a quarter."""
_MARGIN = 0.1
"""By which the best must beat the next."""
_RELATED = 0.3
"""Below this overlap, two pieces of code are strangers whatever they are called."""
_RECOGNISABLE = 0.5
_DISTINCTIVE, _DISTINCTIVE_IF_SAME = 12, 5
"""Code with fewer features, such as a getter, turns up by chance. It must keep its name or its surroundings."""
_LOOKALIKES, _CANDIDATES = 32, 5
_ONE_REFACTORING_SECONDS = 900
"""Code may be pasted and reworked for this long before the original is cut, and still count as moved."""


class Verdict(NamedTuple):
    spot: Spot | None = None
    candidates: tuple[Spot, ...] = ()


class _Rated(NamedTuple):
    score: float
    overlap: float
    spot: Spot


def sight(view: CodeView, spot: Spot) -> Sighting | None:
    """All that is needed to find it again. None if the index has just lost its file."""
    if (file := view.file(spot.path)) is None:
        return None
    if spot not in file.sightings:
        seen = file.sighting(spot)
        file.sightings[spot] = seen.model_copy(update={"lookalikes": _lookalikes(view, seen, spot, view.related(seen))})
    return file.sightings[spot]


def with_new_neighbours(view: CodeView, seen: Sighting, spot: Spot, file: File) -> Sighting:
    """The code is as it was, but others have come or gone in its file."""
    folder_and_file = "".join(Mark.of(seen)[:2])
    elsewhere = [mark for mark in seen.lookalikes.split() if not mark.startswith(folder_and_file)]
    marks = [*_lookalikes(view, seen, spot, file.spots).split(), *elsewhere][:_LOOKALIKES]
    if set(marks) == set(seen.lookalikes.split()):
        return seen
    return seen.model_copy(update={"lookalikes": " ".join(marks), "neighbours": file.neighbours})


def with_bystanders(view: CodeView, seen: Sighting) -> Sighting:
    """It has just left its place. Similar code in files last written well before that is not where it went."""
    before = view.changed_at.get(seen.path, 0.0) - _ONE_REFACTORING_SECONDS
    others = [spot for spot in view.related(seen) if spot.symbol.fingerprint != seen.fingerprint]
    old = [spot for spot in others if view.changed_at.get(spot.path, before) < before]
    marks = dict.fromkeys([*seen.lookalikes.split(), *_lookalikes(view, seen, None, old).split()])
    return seen.model_copy(update={"lookalikes": " ".join(list(marks)[:_LOOKALIKES])})


def locate(view: CodeView, anchor: Anchor, last: Sighting | None) -> Verdict:
    """Where a bound anchor's code is, given how this checkout last had it."""
    known = [last, *anchor.versions] if last else list(anchor.versions)
    for seen in known:
        if same := [spot for spot in _at(view, seen) if anchor.vouches_for(spot.symbol.fingerprint)]:
            exact = [spot for spot in same if spot.symbol.fingerprint == seen.fingerprint] or same
            return Verdict(min(exact, key=lambda spot: abs(spot.symbol.start_line - seen.line)))
    strayed = last is not None and all(last.place != version.place for version in anchor.versions)
    if last and strayed and not anchor.vouches_for(last.fingerprint):
        # That was a judgement, perhaps on half an index. The confirmed code itself outranks it.
        namesakes = [spot for spot in view.with_fingerprint(anchor.fingerprint) if spot.symbol.name == anchor.name]
        if spot := _choose(view, anchor, _unclaimed(last, namesakes)).spot:
            return Verdict(spot)
    first = Verdict()
    for seen in {(each.place, each.fingerprint): each for each in known}.values():
        # Once the code has left a place, something else may have taken its name there.
        verdict = _follow(view, seen, trust_name=not (last and last.place != seen.place))
        if verdict.spot and (last is None or seen is last or _unclaimed(last, [verdict.spot])):
            return verdict
        first = first if first.candidates else Verdict(None, verdict.candidates)
    return first


def has_left(view: CodeView, seen: Sighting) -> bool:
    return not _at(view, seen)


def unchanged_at(view: CodeView, seen: Sighting) -> Spot | None:
    return next((spot for spot in _at(view, seen) if spot.symbol.fingerprint == seen.fingerprint), None)


def may_hold(view: CodeView, files: Iterable[File], known: Sequence[Sighting]) -> bool:
    """A quick look at whether lost code could have turned up in these files."""
    for file in files:
        for seen in known:
            spots = file.spots if seen.name else [file.whole]
            if file.whole.path == seen.path or any(each.overlap >= _RELATED for each in _rate(view, seen, spots)):
                return True
    return False


def _at(view: CodeView, seen: Sighting) -> list[Spot]:
    file = view.file(seen.path)
    return file.by_name.get(seen.symbol, []) if file else []


def _follow(view: CodeView, seen: Sighting, *, trust_name: bool) -> Verdict:
    if spot := unchanged_at(view, seen):
        return Verdict(spot)
    namesake = _namesake(view, seen)
    if namesake and namesake.overlap >= _RECOGNISABLE and _same_parameters(seen, namesake.spot):
        return Verdict(namesake.spot)
    verdict = _choose(view, seen, view.related(seen))
    if namesake is None and trust_name and not verdict.spot and (heir := _heir(view, seen)):
        return Verdict(heir)
    if namesake is None or not (trust_name or namesake.overlap >= _RECOGNISABLE):
        return verdict
    # The name is still there, on other code. It was rewritten, unless the old code lives on and is not called by it.
    rival = verdict.spot
    if rival and rival.symbol.fingerprint == seen.fingerprint and not _calls(view, namesake.spot, rival):
        return verdict
    return Verdict(namesake.spot)


def _namesake(view: CodeView, seen: Sighting) -> _Rated | None:
    """What has its name in its file, and is not one of the overloads that it had."""
    spots = _at(view, seen)
    if not seen.name:
        return next(iter(_rate(view, seen, spots)), None)
    free = _unclaimed(seen, spots)
    exact = [spot for spot in free if _same_parameters(seen, spot)]
    rated = _rate(view, seen, exact or free, any_kind=True)
    own = Mark.of(seen)
    overloaded = any(mark[:4] == own[:4] for mark in Mark.read_all(seen.lookalikes))
    if not rated or (overloaded and not exact and rated[0].overlap < _RELATED):
        return None
    return rated[0] if len(rated) == 1 or rated[0].score - rated[1].score >= _MARGIN / 2 else None


def _heir(view: CodeView, seen: Sighting) -> Spot | None:
    """A lookalike that has taken over its name and parameters, as a rewrite does once it is finished."""
    own = Mark.of(seen)
    spots = [spot for spot in _at(view, seen) if _same_parameters(seen, spot)]
    shared = any(mark[:-1] == own[:-1] for mark in Mark.read_all(seen.lookalikes))
    return spots[0] if len(spots) == 1 and not shared else None


def _choose(view: CodeView, seen: Sighting, spots: Sequence[Spot]) -> Verdict:
    related = [each for each in _rate(view, seen, spots) if each.overlap >= _RELATED]
    free = set(_unclaimed(seen, spots))
    rivals = [each for each in related if each.spot in free and _plausible(seen, each.spot)]
    if rivals and rivals[0].score >= _CONVINCING:
        best, *others = rivals
        if not others or round(best.score - others[0].score, 6) >= _MARGIN:
            return Verdict(best.spot)
        tied = [each.spot for each in rivals if best.score - each.score < _MARGIN]
        if nearest := _nearest(seen, tied):
            return Verdict(nearest)
    related.sort(key=lambda each: each.spot not in free)
    return Verdict(None, tuple(each.spot for each in related[:_CANDIDATES]))


def _nearest(seen: Sighting, spots: list[Spot]) -> Spot | None:
    """Of copies, the one whose path ends most like the old one, as when a folder above them all is renamed."""

    def shared(spot: Spot) -> int:
        pairs = list(zip(reversed(seen.path.split("/")), reversed(spot.path.split("/")), strict=False))
        return next((at for at, (old, new) in enumerate(pairs) if old != new), len(pairs))

    best, following = sorted(spots, key=shared, reverse=True)[:2]
    return best if shared(best) > max(shared(following), 1) else None


def _plausible(seen: Sighting, spot: Spot) -> bool:
    own, its = Mark.of(seen), Mark.of(spot)
    same_home = seen.path == spot.path if not seen.container else own.container == its.container
    same_code = own.fingerprint == its.fingerprint
    distinctive = len(features_of(seen)) >= (_DISTINCTIVE_IF_SAME if same_code else _DISTINCTIVE)
    if len(others := seen.lookalikes.split()) >= _LOOKALIKES:  # there were more than could be noted
        unique = same_code and not any(mark.endswith(own.fingerprint) for mark in others)
        return (unique and (distinctive or same_home)) or (own.name == its.name and (same_home or own.file == its.file))
    return distinctive or own.name == its.name or same_home


def _rate(view: CodeView, seen: Sighting, spots: Iterable[Spot], *, any_kind: bool = False) -> list[_Rated]:
    """Best first."""
    own, old, family = Mark.of(seen), features_of(seen), _FAMILIES.get(seen.kind, seen.kind)
    rated = []
    for spot in spots:
        if any_kind or _FAMILIES.get(spot.symbol.kind, spot.symbol.kind) == family:
            its, same = Mark.of(spot), spot.symbol.fingerprint == seen.fingerprint
            shared = 1.0 if same else overlap(old, view.features(spot))
            kept = (
                _SAME_CODE * same
                + _SAME_NAME * (own.name == its.name)
                + _SAME_PARAMETERS * (own.parameters == its.parameters)
                + _SAME_CONTAINER * (own.container == its.container and bool(seen.container or seen.path == spot.path))
                + _SAME_FILE * (own.file == its.file and bool(seen.name))
                + _SAME_FOLDER * (own.folder == its.folder)
            )
            rated.append(_Rated(shared + kept, shared, spot))
    return sorted(rated, key=lambda each: (-each.score, each.spot))


def _lookalikes(view: CodeView, seen: Sighting, own: Spot | None, spots: Sequence[Spot]) -> str:
    overloads = [spot for spot in _at(view, seen) if spot != own]
    similar = [each.spot for each in _rate(view, seen, spots) if each.overlap >= _RELATED and each.spot != own]
    return " ".join(list(dict.fromkeys("".join(Mark.of(spot)) for spot in (*overloads, *similar)))[:_LOOKALIKES])


def _unclaimed(seen: Sighting, spots: Sequence[Spot]) -> list[Spot]:
    """Each old lookalike claims what most resembles it, unless that resembles the code that is sought as much."""
    own, marks = Mark.of(seen), {spot: Mark.of(spot) for spot in spots}
    claimed: set[Spot] = set()
    for other in Mark.read_all(seen.lookalikes):
        kin = {
            spot: other.resemblance(mark)
            for spot, mark in marks.items()
            if mark.name == other.name or mark.fingerprint == other.fingerprint
        }
        best = max(kin.values(), default=0)
        claimed.update(spot for spot, value in kin.items() if value == best and value > own.resemblance(marks[spot]))
    return [spot for spot in spots if spot not in claimed]


def _same_parameters(seen: Sighting, spot: Spot) -> bool:
    return Mark.of(seen).parameters == Mark.of(spot).parameters


def _calls(view: CodeView, caller: Spot, callee: Spot) -> bool:
    name = callee.symbol.name
    return name != caller.symbol.name and hash(name) in view.features(caller)
