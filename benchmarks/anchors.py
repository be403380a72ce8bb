"""How well anchors follow real refactorings in Java, Python and TypeScript.

For each event: index every source file of the parent commit, anchor a memory to the function, apply the commit, and ask
where the anchor is. The Java events are the method oracle of jodavimehran/code-tracker, which is under the GPL and so
is read from a clone. The others are in anchor_events.json: proposed by anchor_labels.py, and model-labelled.
"""

import argparse
import json
import re
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from benchmarks.anchor_labels import SUFFIXES
from benchmarks.corpus import Product, git, table
from indexer.parsing import parse
from moorings.host.assembly import Host
from moorings_core.outline import Symbol
from moorings_core.settings import Settings
from moorings_core.text import decode

ORACLE, ORACLE_REVISION = "jodavimehran/code-tracker", "7352ee9f9da9f56e2f7a2beeb6cadc26d5cf5b5b"
PROJECTS = {
    "commons-lang": ("apache/commons-lang", "Java"),
    "junit4": ("junit-team/junit4", "Java"),
    "okhttp": ("square/okhttp", "Java"),
    "javaparser": ("javaparser/javaparser", "Java"),
    "checkstyle": ("checkstyle/checkstyle", "Java"),
    "flask": ("pallets/flask", "Python"),
    "httpx": ("encode/httpx", "Python"),
    "hono": ("honojs/hono", "TypeScript"),
    "trpc": ("trpc/trpc", "TypeScript"),
}
MOVES = {"rename", "renamed", "moved", "container change"}
EDITS = {"body change", "documentation change"}
BASELINE = "right by git and name"
"""The baseline takes the function of the same name, in the file that git's rename detection leads to."""
OUTCOMES = ("right", "lost, but a candidate", "lost", "bound wrongly", "wrong status", "not in the source", BASELINE)

Method = tuple[str, str]
"""A path, and a function in it: by its qualified name, or as the oracle writes it, `Class#name(types)`."""


@dataclass(frozen=True)
class Event:
    kind: str
    before: Method
    after: Method | None
    """None if it was deleted."""
    edited: bool = False
    """Whether the oracle lists a change to its body or signature in the same commit."""


def clone(options: argparse.Namespace, name: str) -> Path:
    if options.copies:
        copy: Path = options.copies / name.replace("/", "+")
        return copy / "repo" if (copy / "repo").is_dir() else copy
    folder: Path = options.work / name.replace("/", "+")
    if not folder.exists():
        git(options.work, "clone", "--quiet", "--bare", f"https://github.com/{name}.git", folder.name)
    return folder


def oracle_events(oracle: Path, project: str) -> dict[tuple[str, str], list[Event]]:
    """By parent and commit, oldest first."""
    found = defaultdict(list)
    paths = git(oracle, "ls-tree", "--name-only", ORACLE_REVISION, "src/main/resources/oracle/method/training/")
    for path in (path for path in paths.split("\n") if path.rpartition("/")[2].startswith(project + "-")):
        changes = json.loads(git(oracle, "show", f"{ORACLE_REVISION}:{path}"))["expectedChanges"]
        for change in (each for each in changes if each["changeType"] in MOVES | EDITS):
            kinds = {each["changeType"] for each in changes if each["commitId"] == change["commitId"]}
            sides = [(change[f"elementFile{side}"], change[f"elementName{side}"]) for side in ("Before", "After")]
            event = Event(change["changeType"], sides[0], sides[1], bool(kinds - MOVES - {"documentation change"}))
            found[change["commitTime"], change["parentCommitId"], change["commitId"]].append(event)
    return {(parent, commit): found[at, parent, commit] for at, parent, commit in sorted(found)}


def labelled_events(repo: Path, project: str) -> dict[tuple[str, str], list[Event]]:
    """By parent and commit, oldest first."""
    found = defaultdict(list)
    for each in json.loads(Path(__file__).with_name("anchor_events.json").read_text())[project]:
        at, parent = git(repo, "show", "--no-patch", "--format=%ct %P", each["commit"]).split()
        event = Event(each["kind"], tuple(each["before"]), each["after"] and tuple(each["after"]))
        found[int(at), parent, each["commit"]].append(event)
    return {(parent, commit): found[at, parent, commit] for at, parent, commit in sorted(found)}


def renamed_files(repo: Path, parent: str, commit: str) -> dict[str, str]:
    """New paths by old, as git detects them."""
    flags = ["--find-renames", "-l0", "--diff-filter=R", "--name-status", "-z"]
    fields = git(repo, "diff", *flags, parent, commit).split("\0")
    return dict(zip(fields[1::3], fields[2::3], strict=True))


class Tree:
    """A folder that is made to hold a commit's source files, and the product watching it."""

    def __init__(self, repo: Path, product: Product, root: Path, suffixes: tuple[str, ...]) -> None:
        self.repo, self.product, self.root, self.suffixes = repo, product, root, suffixes
        self._blobs: dict[str, str] = {}

    def files(self, commit: str) -> dict[str, str]:
        rows = (row.split("\t") for row in git(self.repo, "ls-tree", "-r", "-z", commit).split("\0") if row)
        return {path: head.split()[2] for head, path in rows if path.endswith(self.suffixes)}

    def show(self, blobs: dict[str, str]) -> None:
        """Write these files, by path and blob id, and remove the others."""
        new = {path: blob for path, blob in blobs.items() if self._blobs.get(path) != blob}
        command = ["git", "-C", str(self.repo), "cat-file", "--batch"]
        data = subprocess.run(command, input="\n".join(new.values()).encode(), capture_output=True, check=True).stdout
        at = 0
        for path in new:
            start = data.index(b"\n", at) + 1
            at = start + int(data[at:start].split()[2]) + 1
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(data[start : at - 1])
        for path in self._blobs.keys() - blobs.keys():
            (self.root / path).unlink()
        self._blobs = dict(blobs)

    def settle(self) -> None:
        while self.product.call("index_repo")["checkouts"][0]["state"] == "indexing":
            pass

    def text(self, path: str) -> str:
        return decode((self.root / path).read_bytes()) or ""

    def symbol(self, method: Method) -> Symbol | None:
        """The one function that has its name and, if there are several, its class and parameter types."""
        path, key = method
        if "#" in key:
            owner, name, listed = re.split(r"[#(]", key.removesuffix(")"))[-3:]
        else:
            owner, _, name = key.rpartition(".")
            listed = ""
        text = self.text(path) if path in self._blobs else ""
        symbols = [each for each in _symbols(path, text) if each.kind in ("function", "method") and each.name == name]
        symbols = [each for each in symbols if each.container.split(".")[-1] == owner.split(".")[-1]] or symbols
        if len(symbols) > 1 and "#" in key:
            symbols = [each for each in symbols if _types(_declared(text, each)) == _types(listed, named=False)]
        return symbols[0] if len(symbols) == 1 else None

    def delete(self, methods: set[tuple[str, Symbol]]) -> None:
        for path, symbol in sorted(methods, key=lambda each: -each[1].start_line):
            lines = self.text(path).split("\n")
            del lines[symbol.start_line - 1 : symbol.end_line]
            (self.root / path).write_text("\n".join(lines), encoding="utf-8")
            self._blobs[path] = "edited"

    def remember(self, method: Method) -> str | None:
        if (symbol := self.symbol(method)) is None:
            return None
        anchor = {"path": method[0], "symbol": symbol.qualified, "line": symbol.start_line}
        memory = {"information": f"note {time.time_ns()}", "anchors": [anchor]}
        memory_id: str = self.product.call("memory_store_batch", memories=[memory])["results"][0]["id"]
        assert self.anchor(memory_id)["status"] == "current"
        return memory_id

    def anchor(self, memory_id: str) -> dict[str, Any]:
        anchor: dict[str, Any] = self.product.call("memory_get", id=memory_id)["anchors"][0]
        return anchor


@lru_cache(maxsize=64)
def _symbols(path: str, text: str) -> list[Symbol]:
    return parse(path, text).outline.symbols


def _declared(text: str, symbol: Symbol) -> str:
    source = re.sub(r"@\w+(\([^)]*\))?", "", " ".join(text.split("\n")[symbol.start_line - 1 : symbol.end_line]))
    return re.split(rf"\b{symbol.name}\s*\(", source, maxsplit=1)[-1].partition(")")[0]


def _types(listed: str, *, named: bool = True) -> list[str]:
    while (shorter := re.sub(r"<[^<>]*>", "", listed)) != listed:
        listed = shorter
    parts = [part.replace("...", "[] ") for part in listed.split(",") if part.strip()]
    return [re.findall(r"\w+", part)[-1 - named] + "[]" * part.count("[") for part in parts]


def verdict(anchor: dict[str, Any], event: Event, target: Symbol | None) -> str:
    """Whether the anchor is on the target or, if there is none, missing."""
    if event.after is None or target is None:
        return "right" if anchor["status"] == "missing" else "bound wrongly"
    if anchor["status"] not in ("current", "changed"):
        offered = any(
            each["path"] == event.after[0] and each["symbol"] == target.qualified
            for each in anchor.get("candidates", ())
        )
        return "lost, but a candidate" if offered else "lost"
    if (anchor["path"], anchor["start_line"]) != (event.after[0], target.start_line):
        return "bound wrongly"
    return "right" if event.kind in MOVES or (anchor["status"] == "changed") == event.edited else "wrong status"


def replay(tree: Tree, parent: str, commit: str, events: list[Event], whole: bool) -> Iterator[tuple[str, str, Any]]:
    """Yields a measure, an outcome, and what to print if that is not the right one."""
    moves = [event for event in events if event.kind in MOVES]
    old, new = tree.files(parent), tree.files(commit)
    if not whole:
        own = {method[0] for event in events for method in (event.before, event.after) if method}
        kept = own | {path for path, _ in old.items() ^ new.items()}
        old, new = ({path: blob for path, blob in side.items() if path in kept} for side in (old, new))
    tree.show(old)
    tree.settle()
    ids = {method: tree.remember(method) for method in {event.before for event in events}}
    # No job follows anchors here. These are asked about last, and so meet the commit and the deletion as one step.
    unread = {method: tree.remember(method) for method in {event.before for event in moves}}
    tree.show(new)
    tree.settle()
    targets = {event: tree.symbol(event.after) for event in events if event.after}
    paths = renamed_files(tree.repo, parent, commit) if moves else {}
    for event in events:
        memory_id, target = ids[event.before], targets.get(event)
        if memory_id is None or (event.after and target is None):
            yield event.kind, "not in the source", event
            continue
        anchor = tree.anchor(memory_id)
        yield event.kind, verdict(anchor, event, target), (event, anchor)
        if event.after and event in moves:
            path = paths.get(event.before[0], event.before[0])
            if (path, tree.symbol((path, event.before[1]))) == (event.after[0], target):
                yield event.kind, BASELINE, None
    tree.delete({(event.after[0], symbol) for event in moves if event.after and (symbol := targets[event])})
    tree.settle()
    for measure, memories in (("then deleted", ids), ("deleted in the same commit", unread)):
        for event in moves:
            if targets[event] and (memory_id := memories[event.before]):
                anchor = tree.anchor(memory_id)
                yield measure, verdict(anchor, event, None), (event, anchor)
    if stored := list(filter(None, [*ids.values(), *unread.values()])):
        tree.product.call("memory_delete", ids=stored)


def outcomes(options: argparse.Namespace, project: str) -> Iterator[tuple[str, str]]:
    """Walks the project's events in order in one index. Yields measures and outcomes, and prints the failures."""
    name, language = PROJECTS[project]
    repo = clone(options, name)
    history = oracle_events(clone(options, ORACLE), project) if language == "Java" else labelled_events(repo, project)
    edits_only = [step for step, events in history.items() if all(event.kind in EDITS for event in events)]
    skipped = set(edits_only) - set(edits_only[:: options.every] if options.every else ())
    with tempfile.TemporaryDirectory(dir=options.work) as scratch:
        root = Path(scratch, "tree").resolve()
        (root / ".git").mkdir(parents=True)  # so that no repo around the work folder counts
        host = Host(Settings(moorings_home=Path(scratch, "home"), qdrant_url=None))  # no jobs, so nothing is embedded
        tree = Tree(repo, Product(host, root), root, SUFFIXES[language])
        try:
            for parent, commit in (step for step in history if step not in skipped):
                for measure, outcome, about in replay(
                    tree, parent, commit, history[parent, commit], not options.touched
                ):
                    if outcome not in ("right", BASELINE):
                        print(f"{project} {commit[:10]} {measure}: {outcome}: {about}", flush=True)
                    yield measure, outcome
        finally:
            host.close()


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--work", type=Path, required=True, help="folder for clones, kept between runs")
    arguments.add_argument("--copies", type=Path, help="folder of local clones, each named OWNER+NAME")
    arguments.add_argument("--only", nargs="*", choices=PROJECTS, help="just these projects")
    arguments.add_argument(
        "--every", type=int, default=1, metavar="N", help="every Nth of the commits that only edit a method; 0 for none"
    )
    arguments.add_argument("--touched", action="store_true", help="index only the files that each commit touched")
    options = arguments.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    for project in options.only or PROJECTS:
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for measure, outcome in outcomes(options, project):
            counts[measure][outcome] += 1
        rows = [
            [measure, found.total() - found[BASELINE], *(found[each] for each in OUTCOMES)]
            for measure, found in sorted(counts.items())
        ]
        table([project, "events", *OUTCOMES], rows)
        print(f"{time.process_time():.0f} s of CPU so far in this process\n", flush=True)


if __name__ == "__main__":
    main()
