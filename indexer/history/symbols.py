"""The commits that changed a symbol or a file, followed through renames and moves."""

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from indexer.history.commits import SHALLOW
from indexer.history.log import SAFE_LOG, read_commits, top_folder
from indexer.parsing import parse
from indexer.parsing.embedded import source_text
from indexer.parsing.worker import ParseJob
from indexer.parsing.workers import WORKERS, Unreadable
from moorings_core.commits import Commit
from moorings_core.git import git
from moorings_core.languages import language_of, size_limit
from moorings_core.outline import Symbol
from moorings_core.repos.registry import Checkout

_SECONDS = 10
_MOST_MOVES, _SOURCES_OF_A_MOVE = 5, 20
_SPARE = 10
"""Commits read beyond twice the limit, as some only reformat."""
_LAYOUT = re.compile(r"[\s\\;]++|,(?=\s*+(?:[)\]}]|\Z))|[()]")
_NEW_LINES = re.compile(r"^@@ -\d+,0 ", re.MULTILINE)
_NEW_PATH = re.compile(r"^\+\+\+ b/(.*?)\t?$", re.MULTILINE)
_UNCOMMITTED = "It has changes that are not committed."
_TOO_SLOW = f"git did not finish within {_SECONDS} s, so older commits are not covered."


class SymbolHistory(NamedTuple):
    """Commits, newest first, and what they do not cover."""

    commits: list[Commit]
    warnings: list[str]
    is_committed: bool = True


def history_of(checkout: Checkout, path: str, symbol: Symbol | None, limit: int) -> SymbolHistory | None:
    """None without git. The path is from the checkout's root."""
    top, path = top_folder(checkout), checkout.prefix + path
    if not (state := git(top, "rev-parse", "--is-shallow-repository", "HEAD")):
        return None
    hashes: list[str] = []
    warnings, committed = [], symbol and _counterpart(symbol, _symbols(top, "HEAD", [path])[0])
    try:
        if symbol is None:
            follow = ("--follow", "--no-merges", "--format=%H", f"--max-count={limit}", "--", f":(literal){path}")
            hashes += (git(top, *SAFE_LOG, *follow, timeout=_SECONDS) or "").split()
        elif committed:
            _follow(top, path, committed, limit, hashes)
    except subprocess.TimeoutExpired:
        warnings.append(_TOO_SLOW)
    if state.startswith("true") and len(hashes) < limit:  # its first commit only seems to add everything
        hashes = [each for each in hashes if git(top, "rev-parse", "--verify", "--quiet", f"{each}^")]
        warnings.append(SHALLOW)
    is_committed = symbol is None or (committed is not None and committed.fingerprint == symbol.fingerprint)
    return SymbolHistory(
        read_commits(top, hashes[:limit]), warnings + [_UNCOMMITTED] * (not is_committed), is_committed
    )


def _follow(top: Path, path: str, symbol: Symbol, limit: int, hashes: list[str]) -> None:
    """git follows the lines within a file and through its renames. Where they first appear, a move is looked for."""
    revision = "HEAD"
    for _ in range(_MOST_MOVES):
        lines = f"-L{symbol.start_line},{symbol.end_line}:{path}"
        options = (lines, "--format=%x00%H", f"--max-count={2 * limit + _SPARE}", revision)
        entries = (git(top, *SAFE_LOG, *options, timeout=_SECONDS) or "").split("\0")[1:]
        changes = [(commit, diff) for commit, _, diff in (each.partition("\n") for each in entries) if "\n@@" in diff]
        hashes += [commit for commit, diff in changes if not _only_reformats(top, commit, diff, symbol)]
        if len(hashes) >= limit or not changes or not _NEW_LINES.search(changes[-1][1]):
            return
        commit, diff = changes[-1]
        added_to = found[1] if (found := _NEW_PATH.search(diff)) else path
        if (origin := _origin(top, commit, added_to, symbol)) is None:
            return
        revision, (path, symbol) = f"{commit}^", origin


def _origin(top: Path, commit: str, path: str, symbol: Symbol) -> tuple[str, Symbol] | None:
    """Where the symbol was before the commit, if that took it from there."""
    symbol = _counterpart(symbol, _symbols(top, commit, [path])[0]) or symbol
    changed = git(top, "diff-tree", "-r", "-z", "--name-only", "--no-commit-id", "--diff-filter=DM", commit) or ""
    paths = [each for each in changed.split("\0") if each and language_of(each) == language_of(path)][
        :_SOURCES_OF_A_MOVE
    ]
    for other, before in zip(paths, _symbols(top, f"{commit}^", paths), strict=True):
        if old := _counterpart(symbol, before):
            stayed = any(each.qualified == old.qualified for each in _symbols(top, commit, [other])[0])
            if not stayed or (other == path and old.qualified == symbol.qualified):
                return other, old
    return None


def _counterpart(symbol: Symbol, others: list[Symbol]) -> Symbol | None:
    def likeness(other: Symbol) -> tuple[bool, bool, bool]:
        return (
            other.qualified == symbol.qualified,
            other.fingerprint == symbol.fingerprint,
            other.signature == symbol.signature,
        )

    return max((each for each in others if any(likeness(each)[:2])), key=likeness, default=None)


def _only_reformats(top: Path, commit: str, diff: str, symbol: Symbol) -> bool:
    lines = [line for line in diff.partition("\n@@")[2].split("\n")[1:] if not line.startswith(("@@", "\\"))]
    before, after = (_squeezed([line[1:] for line in lines if not line.startswith(mark)]) for mark in "+-")
    if before == after or not before or before.rstrip(",") not in after or not (path := _NEW_PATH.search(diff)):
        return before == after
    # git may leave out the old lines at either end, so the two versions are read.
    versions = []
    for revision in (f"{commit}^", commit):
        found = _counterpart(symbol, _symbols(top, revision, [path[1]])[0])
        text = (git(top, "cat-file", "blob", f"{revision}:{path[1]}") or "").split("\n")
        versions.append(_squeezed(text[found.start_line - 1 : found.end_line]) if found else revision)
    return versions[0] == versions[1]


def _squeezed(lines: list[str]) -> str:
    return _LAYOUT.sub("", "\n".join(lines)).replace("'", '"')


def _symbols(top: Path, revision: str, paths: list[str]) -> list[list[Symbol]]:
    blobs = [os.fsencode(git(top, "cat-file", "blob", f"{revision}:{path}") or "") for path in paths]
    jobs = [
        ParseJob(_outline, path, data * (len(data) <= size_limit(path)))
        for path, data in zip(paths, blobs, strict=True)
    ]
    return [[] if isinstance(each, Unreadable) else each for each in WORKERS.run(jobs)]


def _outline(path: str, data: bytes, fault: str) -> list[Symbol]:
    """Runs in a worker."""
    return parse(path, source_text(path, data) or "", fault).outline.symbols
