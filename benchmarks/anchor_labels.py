"""Finds renames, moves and deletions of functions in a repository's history, without comparing their bodies.

A rename is known by a caller that the commit changed from one name to the other. A move is a name that leaves one file
and arrives in one other. A deletion is a name that leaves in a commit that defines no function. The output is a list of
proposals: those that survived a reading are in anchor_events.json.
"""

import argparse
import json
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.corpus import git
from indexer.parsing import parse

SUFFIXES = {"Java": (".java",), "Python": (".py",), "TypeScript": (".ts", ".tsx")}
_DEFINITION = re.compile(
    r"\s*(?:(?:export|default|async|public|private|protected|static) )*"
    r"(?:(?:def|function\*?) (\w+)|const (\w+)(?:: [^=]+)? = (?:async )?[(<]|(\w+)(?:<.*>)?\((?:.*\).*\{)?$)"
)

Place = tuple[str, str]
"""A path and a name."""
Lines = dict[str, set[str]]
"""The lines that a commit removed, or added, by path."""


def changes(repo: Path, suffixes: tuple[str, ...]) -> Iterator[tuple[str, Lines, Lines]]:
    """Each commit, with its removed and its added lines."""
    flags = ["--no-merges", "--no-renames", "--patch", "--unified=0", "--format=%x00%H"]
    for entry in git(repo, "log", *flags, "--", *(f"*{suffix}" for suffix in suffixes)).split("\0")[1:]:
        sides: dict[str, Lines] = {"-": defaultdict(set), "+": defaultdict(set)}
        path = ""
        for line in entry.split("\n"):
            if line.startswith(("--- a/", "+++ b/")):
                path = line[6:].strip()
            elif line[:1] in sides:
                sides[line[0]][path].add(line[1:].strip())
        yield entry[:40], sides["-"], sides["+"]


def defined(side: Lines) -> set[Place]:
    matches = ((path, _DEFINITION.match(line)) for path, lines in side.items() for line in lines)
    return {
        (path, found[found.lastindex or 0])
        for path, found in matches
        if found and not (found[3] and path.endswith(".py"))
    }


def proposals(removed: Lines, added: Lines) -> Iterator[tuple[str, Place, Place | None]]:
    old, new = defined(removed), defined(added)
    gone, come = sorted(old - new), sorted(new - old)
    uses = [line for lines in removed.values() for line in lines if not _DEFINITION.match(line)]
    written = {line for lines in added.values() for line in lines}
    fresh = {name for _, name in new} - {name for _, name in old}
    for path, name in gone:
        if sum(name == other for _, other in gone) > 1:
            continue
        if not new:
            yield "deleted", (path, name), None
        elif namesakes := [place for place in come if place[1] == name]:
            if len(namesakes) == 1:
                yield "moved", (path, name), namesakes[0]
        else:
            callers = [re.split(rf"\b{name}\b", line) for line in uses if f"{name}(" in line]
            names = {other for other in fresh for parts in callers if len(parts) > 1 and other.join(parts) in written}
            if len(heirs := [place for place in come if place[1] in names]) == 1:
                yield "renamed", (path, name), heirs[0]


def functions(repo: Path, commit: str, place: Place) -> list[str]:
    """The qualified names of the functions so called in that file."""
    path, name = place
    if not git(repo, "ls-tree", commit, "--", path):
        return []
    symbols = parse(path, git(repo, "show", f"{commit}:{path}")).outline.symbols
    return [each.qualified for each in symbols if each.name == name and each.kind in ("function", "method")]


def events(repo: Path, suffixes: tuple[str, ...], limits: dict[str, int]) -> Iterator[dict[str, object]]:
    """At most one of each kind from a commit, chosen by hash, so that no large refactoring outweighs the rest."""
    found = [
        (commit, *each) for commit, removed, added in changes(repo, suffixes) for each in proposals(removed, added)
    ]
    taken: dict[str, set[str]] = defaultdict(set)
    for commit, kind, before, after in sorted(found, key=lambda each: (each[0], zlib.crc32(repr(each).encode()))):
        if commit in taken[kind] or len(taken[kind]) == limits[kind]:
            continue
        if len(old := functions(repo, f"{commit}^", before)) != 1 or functions(repo, commit, before):
            continue
        target = None
        if after:
            if len(new := functions(repo, commit, after)) != 1 or functions(repo, f"{commit}^", after):
                continue
            target = after[0], new[0]
        taken[kind].add(commit)
        yield {"commit": commit, "kind": kind, "before": (before[0], old[0]), "after": target}


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("repo", type=Path, help="a clone")
    arguments.add_argument("language", choices=("Python", "TypeScript"))
    arguments.add_argument("--limit", type=int, default=20, help="renames, and moves; half as many deletions")
    options = arguments.parse_args()
    limits = {"renamed": options.limit, "moved": options.limit, "deleted": options.limit // 2}
    for event in events(options.repo, SUFFIXES[options.language], limits):
        print(json.dumps(event))


if __name__ == "__main__":
    main()
