"""The reply to a literal or regex search: the hits that fit, their memories, a total, and what is missing."""

from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from indexer.index import CodeIndex
from indexer.search.blend import Blend
from indexer.search.exact import ExactSearch, score_of
from indexer.search.exact_hits import file_hits
from indexer.search.filters import SearchCoverage
from indexer.search.patterns import TooSlowError
from moorings_core.catalog import FileEntry
from moorings_core.code_points import read_files
from moorings_core.repos.registry import Checkout
from moorings_core.serving import budget
from moorings_core.serving.budget import Result
from moorings_core.serving.memory_source import CodeRange
from moorings_core.serving.tools import Reply
from moorings_core.text import tokens

_CLOSING_TOKENS = 45
"""For the reply's own keys, and the warning that lines were left out."""


class ExactRequest(NamedTuple):
    """What to look for, and how much of it to show."""

    patterns: list[str]
    regex: bool
    limit: int | None
    per_path: int | None
    budget_tokens: int
    snippets: bool
    repos: dict[str, str]
    """Labels by checkout, if hits are to name their repo."""


@dataclass
class _Found:
    hits: list[tuple[FileEntry, Reply]] = field(default_factory=list)
    lines: int = 0
    files: int = 0
    unfinished: list[str] = field(default_factory=list)
    """The paths that there was no time for."""


def exact_reply(
    index: CodeIndex,
    checkouts: list[Checkout],
    coverage: SearchCoverage,
    request: ExactRequest,
    blend: Blend | None,
    warnings: list[str],
) -> Reply:
    """A hit in a file that has changed is indexed again first, or else marked."""
    search = ExactSearch(index, coverage, request.patterns, regex=request.regex)
    found = _find(index, search, request)
    if outdated := index.outdated(checkouts, [entry for entry, _ in found.hits]):
        if not found.unfinished:
            for checkout, paths in outdated.items():
                index.refresh(checkout, paths)
            found = _find(index, ExactSearch(index, coverage, request.patterns, regex=request.regex), request)
        still = index.outdated(checkouts, [entry for entry, _ in found.hits])
        stale = {(checkout.id, path) for checkout, paths in still.items() for path in paths}
        for entry, hit in found.hits:
            if (entry.checkout, entry.path) in stale:
                hit["stale"] = True
    hits, warnings = [Result(hit) for _, hit in found.hits], list(warnings)
    if blend:
        blend.attach(hits, [CodeRange(e.checkout, e.path, hit["start_line"], hit["end_line"]) for e, hit in found.hits])
        warnings += blend.warnings
    if found.unfinished:
        warnings.append(
            f"The pattern takes too long, so total is too low: {len(found.unfinished):,} files were not searched, such "
            f"as {found.unfinished[0]}. Simplify it, or narrow the search with under or path_glob."
        )
    elif not found.lines and checkouts and not coverage.warnings:
        warnings.append(_no_match(index, checkouts, request, search.in_another_case()))

    fit = blend.fit if blend else budget.fit
    results, cut = fit(hits, request.budget_tokens - tokens(warnings) - _CLOSING_TOKENS)
    results = [_with_shown_matches(hit) for hit in results]
    if left_out := found.lines - sum(len(hit["matches"]) for hit in results):
        bound = "limit" if len(results) == request.limit else "budget_tokens"
        bound += " or per_path" if request.per_path else ""
        warnings.append(
            f"{left_out:,} of {found.lines:,} matching lines in {found.files:,} files are left out. "
            f"Raise {bound}, or narrow with under or path_glob."
        )
    elif cut:
        warnings.append(budget.CUT)
    truncated = bool(cut or left_out or found.unfinished)
    warnings = list(dict.fromkeys(warnings))
    return {"results": results, "total": found.lines, "warnings": warnings, "truncated": truncated or None}


def _find(index: CodeIndex, search: ExactSearch, request: ExactRequest) -> _Found:
    """Makes hits until the limit or the budget is reached, and only counts from there on."""
    found, room = _Found(), request.budget_tokens

    def is_full() -> bool:
        return room <= 0 or len(found.hits) == request.limit

    for entry, text in search.files():
        try:
            lines = {} if is_full() else search.lines(text)
            count = search.count(text) if is_full() else len(lines)
        except TooSlowError:
            found.unfinished.append(entry.path)
            continue
        found.lines += count
        found.files += count > 0
        if not lines:
            continue
        symbols = [symbol for file in read_files(index.engine.collection.code, [entry.id]) for symbol in file.symbols]
        place = {"source": "code", "path": entry.path}
        if request.repos:
            place["repo"] = request.repos[entry.checkout]
        for part in islice(file_hits(text, lines, symbols, snippets=request.snippets), request.per_path):
            hit = place | part | {"score": score_of(entry)}
            found.hits.append((entry, hit))
            room -= tokens(hit) + 1
            if is_full():
                break
    return found


def _with_shown_matches(hit: Reply) -> Reply:
    """A hit that the budget has clipped lists only the lines that it still shows."""
    if not hit.get("clipped"):
        return hit
    last = hit["start_line"] + hit["snippet"].count("\n")
    return hit | {"matches": [line for line in hit["matches"] if line <= last]}


def _no_match(index: CodeIndex, checkouts: list[Checkout], request: ExactRequest, in_another_case: bool) -> str:
    sentences = ["No line matches."]
    if in_another_case:
        sentences.append('Some do if case is ignored: use match="regex" and start the pattern with (?i).')
    if request.regex and any("\n" in pattern or "\\n" in pattern for pattern in request.patterns):
        sentences.append("A regular expression matches within one line. A literal may span several.")
    if skipped := [path for each in checkouts if (live := index.live(each)) for path in live.sync.skipped()]:
        sentences.append(f"{len(skipped):,} skipped files were not searched, such as {skipped[0]}. See index_status.")
    return " ".join(sentences)
