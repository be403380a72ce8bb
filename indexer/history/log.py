"""Reading commits from git, without addresses or credentials."""

import re
from collections.abc import Sequence
from pathlib import Path

from moorings_core.commits import Commit
from moorings_core.credentials import redact
from moorings_core.git import git
from moorings_core.repos.registry import Checkout
from moorings_core.text import clip

SAFE_LOG = (
    "-c",
    "log.showSignature=false",
    "-c",
    "core.quotePath=false",
    "log",
    "--no-textconv",
    "--no-ext-diff",
    "--no-color",
)
"""A repository's own configuration must not name a program to run."""
_ADDRESS = re.compile(r"[ \t]*<?(?<![\w.+%\[\]-])[\w.+%\[\]-]{1,100}@[\w-]{1,100}(?:\.[A-Za-z][\w-]{0,60})+>?")
_MESSAGE_CHARACTERS, _PATHS = 4_000, 100


def top_folder(checkout: Checkout) -> Path:
    root = Path(checkout.root)
    return root.parents[checkout.prefix.count("/") - 1] if checkout.prefix else root


def read_commits(top: Path, hashes: Sequence[str]) -> list[Commit]:
    """In the order given."""
    shape = ("--no-walk=unsorted", "--name-only", "--no-renames", "--no-relative", "--encoding=UTF-8", "--no-notes")
    output = git(top, *SAFE_LOG, *shape, "--format=%x00%H%x00%aI%x00%an%x00%B%x00", *hashes, "--") if hashes else None
    fields = (output or "").encode(errors="replace").decode().split("\0")[1:]
    return [
        Commit(commit, date, _public(author), _public(message), [*filter(None, paths.split("\n"))][:_PATHS])
        for commit, date, author, message, paths in zip(*[iter(fields)] * 5, strict=False)
    ]


def _public(text: str) -> str:
    """Redacted before it is cut, since half a key would not be recognised."""
    text = text[: 4 * _MESSAGE_CHARACTERS].replace("\r\n", "\n")
    return clip(_ADDRESS.sub("", redact(text, thorough=True)).strip(), _MESSAGE_CHARACTERS)
