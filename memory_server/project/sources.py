"""Finding a checkout's instruction files and decision records: on disk where it is here, else in the index."""

import os
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from memory_server.project import aider
from moorings_core import limits, schema
from moorings_core.code_points import read_files, read_lines
from moorings_core.credentials import is_secret_file
from moorings_core.engine import Engine
from moorings_core.errors import MooringsError
from moorings_core.repos.registry import Checkout
from moorings_core.store.base import scan
from moorings_core.store.filters import AllOf, Eq
from moorings_core.text import decode_with_warning
from moorings_core.walking import Walker

Kind = Literal["instructions", "decisions"]

_USUAL = (
    "CLAUDE.md",
    "AGENTS.md",
    "GEMINI.md",
    "CONVENTIONS.md",
    "CODING_GUIDELINES.md",
    ".cursorrules",
    ".cursor/rules",
    ".windsurfrules",
    ".github/copilot-instructions.md",
)
_INSTRUCTIONS = re.compile(
    r"(?:^|/)(?:(?:CLAUDE|AGENTS|GEMINI|CONVENTIONS|CODING_GUIDELINES)\.md|(?i:\.cursorrules|\.windsurfrules"
    r"|\.github/copilot-instructions\.md|\.cursor/rules(?:/.+\.mdc?)?))$"
    # Deeper down, agents.md is a page about agents.
    r"|^(?i:(?:claude|agents|gemini|conventions|coding_guidelines)\.md)$"
)
_DECISIONS = re.compile(
    r"(?:^|/)(?:adrs?|(?:architecture[-_])?(?:decisions|decision[-_]records))/.+\.(?:md|markdown)$"
    r"|(?:^|/)(?:adr[-_]?\d[^/]*|decisions)\.md$",
    re.IGNORECASE,
)
_NOT_A_RECORD = re.compile(r"(?:^|/)(?:readme|_?index|(?:adr[-_]?)?[\d_-]*(?:adr[-_])?template)\.\w+$", re.IGNORECASE)
_NOT_OURS = frozenset(["node_modules", "vendor", "third_party", ".venv", "site-packages", "fixtures", "testdata"])
"""Instructions in these are other people's, or a test's."""
_PROSE = ("", ".md", ".markdown", ".mdc", ".txt", ".rst", ".adoc")
"""aider is also given source files to read, which hold no instructions."""


@dataclass
class Sources:
    """The instruction files and decision records of a checkout, by path from its root."""

    texts: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    """Each with the reason. What an earlier scan made of these stays."""
    complete: bool = True
    """False if a folder or aider's settings could not be read, so that a file's absence says nothing."""
    named: set[str] = field(default_factory=set)
    """The files that aider's settings name. They hold for the whole project, wherever they are."""
    redacted: bool = False
    warnings: list[str] = field(default_factory=list)


def kind_of(path: str) -> Kind | None:
    if _NOT_OURS.intersection(path.split("/")):
        return None
    if _INSTRUCTIONS.search(path):
        return "instructions"
    return "decisions" if _DECISIONS.search(path) and not _NOT_A_RECORD.search(path) else None


def read_sources(engine: Engine, checkout: Checkout) -> Sources:
    """The disk is preferred, as the index may be a moment behind, or still being built."""
    root = Path(checkout.root)
    # An empty folder is a mount point: the files are in another container.
    if checkout.machine == engine.registry.machine and root.resolve() == root and next(root.glob("*"), None):
        return _from_disk(root)
    return _from_index(engine, checkout)


def _from_index(engine: Engine, checkout: Checkout) -> Sources:
    store = engine.collection.code
    points = scan(store, AllOf(schema.IS_FILE, Eq(schema.CHECKOUT, checkout.id)), fields=[schema.PATH, "state.lines"])
    lengths = {point.payload["metadata"]["path"]: point.payload.get("state", {}).get("lines") for point in points}
    if not lengths:
        raise MooringsError(f"{checkout.root} is neither on this machine nor in the index. Run `moorings index` on it.")

    def read(paths: list[str]) -> dict[str, str]:
        files = read_files(store, [schema.file_id(checkout.id, path) for path in paths])
        return {file.path: "\n".join(read_lines(store, file, 1, lengths[file.path] or 1)) for file in files}

    def settings() -> str:
        if (text := read([aider.SETTINGS]).get(aider.SETTINGS)) is None:
            raise ValueError("it is being indexed")
        return text

    sources = Sources(redacted=True)
    if aider.SETTINGS in lengths:
        _add_named(sources, settings, checkout.root, lengths)
    wanted = [path for path in lengths if kind_of(path) or path in sources.named]
    sources.texts = read(wanted)
    sources.skipped |= {path: "it is being indexed" for path in wanted if path not in sources.texts}
    return sources


def _add_named(sources: Sources, settings: Callable[[], str], root: str, listed: Collection[str]) -> None:
    """Note which of the project's files aider's settings name, by themselves or by their folder."""
    try:
        entries = aider.read_entries(settings())
    except (OSError, ValueError) as error:
        sources.skipped[aider.SETTINGS], sources.complete = _reason(error), False
        return
    for entry in dict.fromkeys(entries):
        if (path := aider.path_within(entry, root)) is None:
            sources.skipped[entry] = f"{aider.SETTINGS} names it, but it is outside the project"
            continue
        files = [each for each in listed if f"{each}/".startswith(f"{path}/")]
        prose = {each for each in files if Path(each).suffix.lower() in _PROSE}
        sources.named |= prose
        if not files:
            sources.warnings.append(f"{aider.SETTINGS} names {entry}, which is missing or ignored.")
        elif not prose:
            sources.skipped[path] = f"{aider.SETTINGS} names it, but it is not Markdown or plain text"


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


def _from_disk(root: Path) -> Sources:
    sources = Sources()
    listed = _listing(root, sources)
    if os.path.lexists(root / aider.SETTINGS):  # even if it is ignored, as aider advises: only its paths are taken
        _add_named(sources, lambda: _read(root / aider.SETTINGS, sources.warnings), str(root), listed)
    for path in sorted({*filter(kind_of, listed), *sources.named}):
        target = Path(os.path.realpath(root / path))
        inside = target.relative_to(root).as_posix() if target.is_relative_to(root) else None
        if inside is None or inside not in listed or is_secret_file(target.name):
            sources.skipped[path] = "it is a link to something that is not among the project's files"
        elif not target.is_dir() or inside != path:
            try:
                sources.texts[path] = _read(target, sources.warnings)
            except (OSError, ValueError) as error:
                sources.skipped[path] = _reason(error)
    lowered = set(map(str.lower, listed))
    for path in _USUAL:
        if path.lower() not in lowered and os.path.lexists(root / path):
            sources.skipped[path] = (
                "it is ignored, or in a linked folder; `!` and its path in the top .mooringsignore adds it"
            )
    return sources


def _listing(root: Path, sources: Sources) -> set[str]:
    """By the indexer's rules: an ignored file is the user's own, and memories may be shared. No link is followed."""
    walk = Walker(root, lambda entry: entry.name in _NOT_OURS or os.path.lexists(entry / ".git")).everything()
    sources.complete = walk.complete
    return set(filter(str.isprintable, walk.paths))


def _read(file: Path, warnings: list[str]) -> str:
    if not file.is_file():
        raise ValueError("it is not a regular file")
    with open(file, "rb", opener=lambda path, flags: os.open(path, flags | getattr(os, "O_NOFOLLOW", 0))) as opened:
        data = opened.read(limits.SOURCE_FILE_BYTES + 1)
    if len(data) > limits.SOURCE_FILE_BYTES:
        raise ValueError(f"it is larger than {limits.SOURCE_FILE_BYTES >> 20} MB")
    text, guessed = decode_with_warning(data, file.name)
    if text is None:
        raise ValueError("it is not text")
    warnings += guessed
    return text
