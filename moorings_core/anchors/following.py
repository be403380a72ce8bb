"""Finding a piece of code again. A wrong answer is worse than none, so a doubtful case gives only candidates."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from moorings_core.anchors.code import CodeView, FileSymbols
from moorings_core.anchors.likeness import CodeMark, features_of, overlap
from moorings_core.anchors.model import LINES, Anchor, SymbolLocation, SymbolSnapshot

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


class Whereabouts(NamedTuple):
    """Where some code is now or, in doubt, where it may be."""

    location: SymbolLocation | None = None
    candidates: tuple[SymbolLocation, ...] = ()


class _Rated(NamedTuple):
    score: float
    overlap: float
    location: SymbolLocation


def snapshot_of(view: CodeView, location: SymbolLocation) -> SymbolSnapshot | None:
    """All that is needed to find it again. None if the index has just lost its file."""
    if (file := view.file(location.path)) is None:
        return None
    if location not in file.snapshots:
        seen = file.snapshot(location)
        file.snapshots[location] = seen.model_copy(
            update={"lookalikes": _lookalikes(view, seen, location, view.related(seen))}
        )
    return file.snapshots[location]


def with_new_neighbours(
    view: CodeView, seen: SymbolSnapshot, location: SymbolLocation, file: FileSymbols
) -> SymbolSnapshot:
    """The code is as it was, but others have come or gone in its file."""
    folder_and_file = "".join(CodeMark.of(seen)[:2])
    elsewhere = [mark for mark in seen.lookalikes.split() if not mark.startswith(folder_and_file)]
    marks = [*_lookalikes(view, seen, location, file.locations).split(), *elsewhere][:_LOOKALIKES]
    if set(marks) == set(seen.lookalikes.split()):
        return seen
    return seen.model_copy(update={"lookalikes": " ".join(marks), "neighbours": file.neighbours})


def with_bystanders(view: CodeView, seen: SymbolSnapshot) -> SymbolSnapshot:
    """It has just left its place. Similar code in files last written well before that is not where it went."""
    before = view.changed_at.get(seen.path, 0.0) - _ONE_REFACTORING_SECONDS
    others = [location for location in view.related(seen) if location.symbol.fingerprint != seen.fingerprint]
    old = [location for location in others if view.changed_at.get(location.path, before) < before]
    marks = dict.fromkeys([*seen.lookalikes.split(), *_lookalikes(view, seen, None, old).split()])
    return seen.model_copy(update={"lookalikes": " ".join(list(marks)[:_LOOKALIKES])})


def locate(view: CodeView, anchor: Anchor, last: SymbolSnapshot | None) -> Whereabouts:
    """Where a bound anchor's code is, given how this checkout last had it."""
    known = [last, *anchor.versions] if last else list(anchor.versions)
    for seen in known:
        if same := [location for location in _at(view, seen) if anchor.vouches_for(location.symbol.fingerprint)]:
            exact = [location for location in same if location.symbol.fingerprint == seen.fingerprint] or same
            return Whereabouts(min(exact, key=lambda location: abs(location.symbol.start_line - seen.line)))
    strayed = last is not None and all(last.place != version.place for version in anchor.versions)
    if last and strayed and not anchor.vouches_for(last.fingerprint):
        # That was a judgement, perhaps on half an index. The confirmed code itself outranks it.
        namesakes = [
            location for location in view.with_fingerprint(anchor.fingerprint) if location.symbol.name == anchor.name
        ]
        if location := _choose(view, anchor, _unclaimed(last, namesakes)).location:
            return Whereabouts(location)
    first = Whereabouts()
    for seen in {(each.place, each.fingerprint): each for each in known}.values():
        # Once the code has left a place, something else may have taken its name there.
        verdict = _follow(view, seen, trust_name=not (last and last.place != seen.place))
        if verdict.location and (last is None or seen is last or _is_free(view, last, verdict.location)):
            return verdict
        first = first if first.candidates else Whereabouts(None, verdict.candidates)
    return first


def has_left(view: CodeView, seen: SymbolSnapshot) -> bool:
    return not _at(view, seen)


def unchanged_at(view: CodeView, seen: SymbolSnapshot) -> SymbolLocation | None:
    return next((location for location in _at(view, seen) if location.symbol.fingerprint == seen.fingerprint), None)


def may_hold(view: CodeView, files: Iterable[FileSymbols], known: Sequence[SymbolSnapshot]) -> bool:
    """A quick look at whether lost code could have turned up in these files."""
    for file in files:
        for seen in known:
            locations = file.locations if seen.name and seen.kind != LINES else file.namesakes(seen)
            if file.whole.path == seen.path or any(each.overlap >= _RELATED for each in _rate(view, seen, locations)):
                return True
    return False


def _at(view: CodeView, seen: SymbolSnapshot) -> list[SymbolLocation]:
    file = view.file(seen.path)
    return file.namesakes(seen) if file else []


def _follow(view: CodeView, seen: SymbolSnapshot, *, trust_name: bool) -> Whereabouts:
    if location := unchanged_at(view, seen):
        return Whereabouts(location)
    namesake = _namesake(view, seen)
    if namesake and namesake.overlap >= _RECOGNISABLE and _same_parameters(seen, namesake.location):
        return Whereabouts(namesake.location)
    verdict = _choose(view, seen, view.related(seen))
    if namesake is None and trust_name and not verdict.location and (replacement := _replacement(view, seen)):
        return Whereabouts(replacement)
    if namesake is None or not (trust_name or namesake.overlap >= _RECOGNISABLE):
        return verdict
    # The name is still there, on other code. It was rewritten, unless the old code lives on and is not called by it.
    rival = verdict.location
    if rival and rival.symbol.fingerprint == seen.fingerprint and not _calls(view, namesake.location, rival):
        return verdict
    if rival and _is_alias(view, namesake.location, rival):
        return verdict
    return Whereabouts(namesake.location)


def _namesake(view: CodeView, seen: SymbolSnapshot) -> _Rated | None:
    """What has its name in its file, and is not one of the overloads that it had."""
    locations = _at(view, seen)
    if not seen.name:
        return next(iter(_rate(view, seen, locations)), None)
    free = _unclaimed(seen, locations)
    exact = [location for location in free if _same_parameters(seen, location)]
    rated = _rate(view, seen, exact or free, any_kind=True)
    own = CodeMark.of(seen)
    overloaded = any(mark[:4] == own[:4] for mark in CodeMark.read_all(seen.lookalikes))
    if not rated or (overloaded and not exact and rated[0].overlap < _RELATED):
        return None
    return rated[0] if len(rated) == 1 or rated[0].score - rated[1].score >= _MARGIN / 2 else None


def _replacement(view: CodeView, seen: SymbolSnapshot) -> SymbolLocation | None:
    """A lookalike that has taken over its name and parameters, as a rewrite does once it is finished."""
    own = CodeMark.of(seen)
    locations = [location for location in _at(view, seen) if _same_parameters(seen, location)]
    shared = any(mark[:-1] == own[:-1] for mark in CodeMark.read_all(seen.lookalikes))
    return locations[0] if len(locations) == 1 and not shared else None


def _choose(view: CodeView, seen: SymbolSnapshot, locations: Sequence[SymbolLocation]) -> Whereabouts:
    related = [each for each in _rate(view, seen, locations) if each.overlap >= _RELATED]
    free = set(_unclaimed(seen, locations))
    rivals = [each for each in related if each.location in free and _plausible(seen, each.location)]
    if rivals and rivals[0].score >= _CONVINCING:
        best, *others = rivals
        if not others or round(best.score - others[0].score, 6) >= _MARGIN:
            return Whereabouts(best.location)
        tied = [each.location for each in rivals if best.score - each.score < _MARGIN]
        if nearest := _nearest(seen, tied):
            return Whereabouts(nearest)
    related.sort(key=lambda each: each.location not in free)
    return Whereabouts(None, tuple(each.location for each in related[:_CANDIDATES]))


def _nearest(seen: SymbolSnapshot, locations: list[SymbolLocation]) -> SymbolLocation | None:
    """Of copies, the one whose path ends most like the old one, as when a folder above them all is renamed."""

    def shared(location: SymbolLocation) -> int:
        pairs = list(zip(reversed(seen.path.split("/")), reversed(location.path.split("/")), strict=False))
        return next((at for at, (old, new) in enumerate(pairs) if old != new), len(pairs))

    best, following = sorted(locations, key=shared, reverse=True)[:2]
    return best if shared(best) > max(shared(following), 1) else None


def _plausible(seen: SymbolSnapshot, location: SymbolLocation) -> bool:
    own, its = CodeMark.of(seen), CodeMark.of(location)
    same_home = seen.path == location.path if not seen.container else own.container == its.container
    same_code = own.fingerprint == its.fingerprint
    distinctive = len(features_of(seen)) >= (_DISTINCTIVE_IF_SAME if same_code else _DISTINCTIVE)
    if len(others := seen.lookalikes.split()) >= _LOOKALIKES:  # there were more than could be noted
        unique = same_code and not any(mark.endswith(own.fingerprint) for mark in others)
        return (unique and (distinctive or same_home)) or (own.name == its.name and (same_home or own.file == its.file))
    return distinctive or own.name == its.name or same_home


def _rate(
    view: CodeView, seen: SymbolSnapshot, locations: Iterable[SymbolLocation], *, any_kind: bool = False
) -> list[_Rated]:
    """Best first."""
    own, old, family = CodeMark.of(seen), features_of(seen), _FAMILIES.get(seen.kind, seen.kind)
    rated = []
    for location in locations:
        if any_kind or _FAMILIES.get(location.symbol.kind, location.symbol.kind) == family:
            its, same = CodeMark.of(location), location.symbol.fingerprint == seen.fingerprint
            shared = 1.0 if same else overlap(old, view.features(location))
            kept = (
                _SAME_CODE * same
                + _SAME_NAME * (own.name == its.name)
                + _SAME_PARAMETERS * (own.parameters == its.parameters)
                + _SAME_CONTAINER
                * (own.container == its.container and bool(seen.container or seen.path == location.path))
                + _SAME_FILE * (own.file == its.file and bool(seen.name))
                + _SAME_FOLDER * (own.folder == its.folder)
            )
            rated.append(_Rated(shared + kept, shared, location))
    return sorted(rated, key=lambda each: (-each.score, each.location))


def _lookalikes(
    view: CodeView, seen: SymbolSnapshot, own: SymbolLocation | None, locations: Sequence[SymbolLocation]
) -> str:
    overloads = [location for location in _at(view, seen) if location != own]
    similar = [
        each.location for each in _rate(view, seen, locations) if each.overlap >= _RELATED and each.location != own
    ]
    return " ".join(
        list(dict.fromkeys("".join(CodeMark.of(location)) for location in (*overloads, *similar)))[:_LOOKALIKES]
    )


def _unclaimed(seen: SymbolSnapshot, locations: Sequence[SymbolLocation]) -> list[SymbolLocation]:
    """Each old lookalike claims what most resembles it, unless that resembles the code that is sought as much."""
    own, marks = CodeMark.of(seen), {location: CodeMark.of(location) for location in locations}
    claimed: set[SymbolLocation] = set()
    for other in CodeMark.read_all(seen.lookalikes):
        kin = {
            location: other.resemblance(mark)
            for location, mark in marks.items()
            if mark.name == other.name or mark.fingerprint == other.fingerprint
        }
        best = max(kin.values(), default=0)
        claimed.update(
            location for location, value in kin.items() if value == best and value > own.resemblance(marks[location])
        )
    return [location for location in locations if location not in claimed]


def _is_free(view: CodeView, seen: SymbolSnapshot, location: SymbolLocation) -> bool:
    """Whether no old lookalike claims it. One that is still in its own place claims that instead."""
    return location in _unclaimed(seen, [location, *view.related(seen)])


def _same_parameters(seen: SymbolSnapshot, location: SymbolLocation) -> bool:
    return CodeMark.of(seen).parameters == CodeMark.of(location).parameters


def _calls(view: CodeView, caller: SymbolLocation, callee: SymbolLocation) -> bool:
    name = callee.symbol.name
    return name != caller.symbol.name and hash(name) in view.features(caller)


def _is_alias(view: CodeView, location: SymbolLocation, original: SymbolLocation) -> bool:
    """Whether it is a variable that names a function or a type, as `old = new` keeps a former name working."""
    own, its = (_FAMILIES.get(each.symbol.kind) for each in (location, original))
    return own == "value" and its in ("callable", "type") and _calls(view, location, original)
