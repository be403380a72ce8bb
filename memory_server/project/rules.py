"""Conventions that apply to some files only. `metadata.applies_to` lists their patterns, as .gitignore has them."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import islice, product

from pathspec import GitIgnoreSpec

from memory_server.memories import Memories
from memory_server.model.memory import Memory
from memory_server.recall.selection import Selection
from moorings_core.repos.scope import Scope
from moorings_core.store.filters import AllOf, IsEmpty, Not

APPLIES_TO = "applies_to"
_EVERY_FILE = {"*", "**", "**/*"}
_ALTERNATIVES = 32
"""Of one glob with braces."""


def patterns(prefix: str, folder: str, globs: Sequence[str]) -> list[str]:
    """For a rule of this folder of a checkout, with these globs. Empty if it applies to all of the checkout."""
    under = "/" + re.sub(r"([\\\[\]*?])", r"\\\1", prefix + folder)
    plain = [each.removeprefix("./") for glob in globs for each in _expanded(glob)]
    if not plain or _EVERY_FILE.intersection(plain):
        return [under] if folder else []
    return [under + (each.lstrip("/") if "/" in each.rstrip("/") else f"**/{each}") for each in plain]


def rules_for(memories: Memories, scope: Scope, paths: Collection[str]) -> list[Memory]:
    """The conventions that apply to one of these files and not to all, those of the narrowest patterns first."""
    where = AllOf(memories.where(scope, Selection(types=["convention"])), Not(IsEmpty(f"metadata.{APPLIES_TO}")))
    found = [rule for rule in memories.repository.scan(where) if any(map(_spec(_lines(rule)).match_file, paths))]
    return sorted(
        found, key=lambda rule: (-rule.metadata["priority"], -min(map(len, _lines(rule))), rule.metadata["created_at"])
    )


def _expanded(glob: str) -> list[str]:
    parts = [part.split(",") if at % 2 else [part] for at, part in enumerate(re.split(r"\{([^{}]*)\}", glob))]
    return ["".join(map(str.strip, choice)) for choice in islice(product(*parts), _ALTERNATIVES)]


def _lines(rule: Memory) -> tuple[str, ...]:
    given = rule.metadata[APPLIES_TO]
    return tuple(map(str, given if isinstance(given, list) else [given]))


@lru_cache(maxsize=1024)
def _spec(lines: tuple[str, ...]) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(lines)
    except ValueError:  # a rule whose pattern is broken is better told too often than never
        return GitIgnoreSpec.from_lines(["*"])
