"""The places that a query points at outright: a name's definitions, its own text, and a trace's frames."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping
from itertools import groupby, islice

from indexer.search.candidates import Candidate, Candidates, Place
from indexer.search.filters import SearchCoverage
from indexer.search.query import CodeQuery
from indexer.search.retrieval import definition_keys
from indexer.search.traces import Frame
from moorings_core import lexical, schema
from moorings_core.catalog import FileEntry
from moorings_core.code_points import IndexedFile
from moorings_core.outline import DEFINITION_WEIGHTS, Symbol
from moorings_core.store.base import Query, Store

_DEFINING_FILES = 16
_PLACES_PER_FILE = 12
_FILES_PER_FRAME = 3
"""A bare file name that more files have than this points at none of them."""
_OTHER_CASE, _OTHER_OWNER, _NOT_CODE = 0.75, 0.45, 0.7
"""What a definition keeps in another letter case, without the owner that was asked for, and as a declaration."""


def add_definitions(store: Store, coverage: SearchCoverage, candidates: Candidates, name: str) -> None:
    vector = lexical.query_vector(definition_keys([name]), schema.DEFINES_FIELD)
    [hits] = store.search([Query(schema.FILE_TERMS, vector, coverage.where, _DEFINING_FILES)])
    last = name.rpartition(".")[2].lower()
    found = [
        (file, symbol)
        for file in candidates.files(hit.id for hit in hits)
        for symbol in islice((each for each in file.symbols if each.name.lower() == last), _PLACES_PER_FILE)
    ]
    units = candidates.at([Place(file, symbol.start_line) for file, symbol in found])
    for (file, symbol), candidate in zip(found, units, strict=True):
        if candidate and (fit := _fit(file, symbol, name)) > candidate.signals.get("definition", 0):
            candidate.signals |= {"definition": fit, "definition_kind": DEFINITION_WEIGHTS[symbol.kind]}
            candidate.definition = symbol


def _fit(file: IndexedFile, symbol: Symbol, asked: str) -> float:
    owner, _, name = asked.rpartition(".")
    around = lexical.identifiers(f"{file.path} {symbol.container}".lower())
    is_member = symbol.container.rpartition(".")[2].lower() == (owner := owner.rpartition(".")[2].lower())
    owned = 1.0 if not owner or is_member else _OTHER_CASE if owner in around else _OTHER_OWNER
    is_code = symbol.kind not in ("declaration", "section")
    return owned * (1.0 if symbol.name == name else _OTHER_CASE) * (1.0 if is_code else _NOT_CODE)


def add_verbatim(candidates: Candidates, query: CodeQuery, lines: Mapping[str, list[int]]) -> None:
    """`lines` hold the query, by file id. Plain words count only in a string, and one alone if it is defined."""
    is_defined = any(each.signals.get("definition", 0) >= _NOT_CODE for each in candidates.by_id.values())
    if query.symbol and not (query.is_exact or is_defined):
        return
    groups = [(file, group) for file in candidates.files(lines) for group in _by_chunk(file, lines[file.id])]
    units = candidates.at([Place(file, group[0]) for file, group in groups])
    is_phrase = not (query.is_exact or query.symbol)
    candidates.read_whole(each for each in units if each and is_phrase)
    for (_, group), candidate in zip(groups, units, strict=True):
        if candidate and (not is_phrase or _opens_a_string(candidate, group[0], query.exact)):
            candidate.marked += group
            # A short line after a symbol, such as `main()`, is stored with it.
            unit = candidate.unit = candidate.unit._replace(end_line=max(candidate.unit.end_line, group[-1]))
            in_code = [at for at in candidate.marked if at >= unit.body_line or at == unit.code_line]
            candidate.marked = list(dict.fromkeys([*in_code, *candidate.marked]))
            candidate.signals |= {"verbatim": 1.0, "verbatim_in_code": float(bool(in_code))}


def _by_chunk(file: IndexedFile, lines: list[int]) -> list[list[int]]:
    groups = groupby(lines, lambda line: bisect_right(file.starts, line))
    return [list(group) for _, group in islice(groups, _PLACES_PER_FILE)]


def _opens_a_string(candidate: Candidate, line: int, text: str) -> bool:
    held = "".join(candidate.lines[line - candidate.unit.start_line :][:1])
    return not candidate.role and any(quote + text in held for quote in "\"'`") and '"""' not in held


def add_frames(coverage: SearchCoverage, candidates: Candidates, frames: list[Frame]) -> None:
    """A frame's function counts for more than its line, as the trace may be from another version."""
    by_name: dict[str, list[FileEntry]] = defaultdict(list)
    for catalog in coverage.catalogs if frames else ():
        for entry in catalog.entries():
            if coverage.only is None or entry.id in coverage.only:
                by_name[entry.path.rpartition("/")[2]].append(entry)
    located = [(frame, entry) for frame in frames for entry in _files_of(frame, by_name)]
    files = {file.id: file for file in candidates.files(entry.id for _, entry in located)}
    places = [
        Place(file, line)
        for frame, entry in located
        if (file := files.get(entry.id)) and (line := _line_of(frame, file))
    ]
    for depth, (place, candidate) in enumerate(zip(places, candidates.at(places), strict=True)):
        if candidate and "frame" not in candidate.signals:
            candidate.signals |= {"frame": 1.0, "inner_frame": 1 / (1 + depth)}
            candidate.marked.append(place.line)


def _files_of(frame: Frame, by_name: Mapping[str, list[FileEntry]]) -> list[FileEntry]:
    """Those that share the most folders with the frame's path. One path must end in the other, or share a folder."""
    theirs = [part for part in reversed(frame.path.split("/")) if part not in ("", ".", "..")]
    shared = {}
    for entry in by_name.get(theirs[0], ()) if theirs else ():
        ours = entry.path.split("/")[::-1]
        count = next((at for at, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), None)
        if count is None or count > 1:
            shared[entry] = count or min(len(ours), len(theirs))
    best = [entry for entry, count in shared.items() if count == max(shared.values())]
    return best if len(best) <= _FILES_PER_FRAME else []


def _line_of(frame: Frame, file: IndexedFile) -> int:
    name = frame.function.rpartition(".")[2]
    if named := [symbol for symbol in file.symbols if symbol.name == name]:
        if any(symbol.start_line <= frame.line <= symbol.end_line for symbol in named):
            return frame.line
        return min(named, key=lambda symbol: abs(symbol.start_line - frame.line)).start_line
    return frame.line
