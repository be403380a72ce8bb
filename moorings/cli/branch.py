"""What a branch touches, symbol by symbol."""

import os
import zlib
from pathlib import Path

from indexer.parsing import parse
from indexer.parsing.embedded import source_text
from indexer.parsing.worker import ParseJob
from indexer.parsing.workers import WORKERS, Unreadable
from moorings_core.anchors.documentation import comment_above
from moorings_core.anchors.likeness import parameters
from moorings_core.credentials import is_secret_file
from moorings_core.errors import MooringsError
from moorings_core.folders import top_of
from moorings_core.git import git
from moorings_core.languages import size_limit

Touched = tuple[str, str, str, str]
"""Path from the repo's top, symbol (empty for the file), parameters and fingerprint."""


def touched(root: Path, base: str) -> tuple[list[Touched], list[Touched]]:
    """What differs between the files as they are now and the commit where they left `base`: before, and after."""
    top = top_of(root)
    if top is None:
        raise MooringsError(f"--diff needs a git repository, and {root} is not in one.")
    commit = git(top, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{base}^{{commit}}")
    if not commit:
        raise MooringsError(f"git knows no branch or commit {base!r} here. Fetch it, or try origin/{base}.")
    fork = git(top, "merge-base", commit, "HEAD")
    if not fork:
        raise MooringsError(f"{base} and this branch share no commit. In a shallow clone, fetch more of the history.")
    changed = git(top, "diff", "--name-only", "--no-renames", "--no-ext-diff", "-z", fork, "--")
    untracked = git(top, "ls-files", "--others", "--exclude-standard", "-z")
    if changed is None or untracked is None:
        raise MooringsError(f"git could not compare the files with {base}.")
    before: list[Touched] = []
    after: list[Touched] = []
    for path in sorted({*changed.split("\0"), *untracked.split("\0")} - {""}):
        if not is_secret_file(path.rpartition("/")[2]):
            old, new = _contents(path, _committed(top, fork, path)), _contents(path, _saved(top / path))
            before += [each for each, _ in old - new]
            after += [each for each, _ in new - old]
    return before, after


def _committed(top: Path, commit: str, path: str) -> bytes | None:
    text = git(top, "cat-file", "blob", f"{commit}:{path}")
    if text is None:
        return None
    data = os.fsencode(text)
    return data + b"\n" if data.startswith(b"\xfe\xff") and len(data) % 2 else data  # git() drops a last "\n" byte


def _saved(file: Path) -> bytes | None:
    try:
        usable = file.is_file() and not file.is_symlink() and file.stat().st_size <= size_limit(file.name)
        return file.read_bytes() if usable else None
    except OSError as error:
        raise MooringsError(f"{file} cannot be read: {error.strerror}.") from error


def _contents(path: str, data: bytes | None) -> set[tuple[Touched, int]]:
    if data is None or len(data) > size_limit(path):
        return set()
    [found] = WORKERS.run([ParseJob(_read_symbols, path, data)])
    return set() if isinstance(found, Unreadable) else found


def _read_symbols(path: str, data: bytes, fault: str) -> set[tuple[Touched, int]]:
    """The file and its symbols as the indexer reads them, each with a checksum of its text and comment."""
    if (text := source_text(path, data)) is None:
        return set()
    outline, lines = parse(path, text, fault).outline, text.encode(errors="replace").split(b"\n")
    written = text.split("\n")
    return {((path, "", "", outline.fingerprint), zlib.crc32(b"\n".join(lines).rstrip(b"\n")))} | {
        (
            (path, each.qualified, parameters(each.signature, each.name), each.fingerprint),
            zlib.crc32(
                comment_above(written, each.start_line, path).encode(errors="replace")
                + b"\n".join(lines[each.start_line - 1 : each.end_line])
            ),
        )
        for each in outline.symbols
    }
