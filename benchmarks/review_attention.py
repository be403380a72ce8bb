"""Whether a review puts first the changes that matter to a memory, on real history.

A function's documentation is its memory, and each later change of its code is an event, shown without the
documentation. The event mattered if the same commit changed the words of the documentation.
"""

import argparse
import json
import re
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.corpus import clone, git, table
from indexer.parsing import parse
from moorings_core.anchors.attention import HIGH, WEIGHTS, attention, signals
from moorings_core.anchors.difference import Difference, diff_lines
from moorings_core.anchors.documentation import comment_above, documentation, same_documentation, split_docstring
from moorings_core.anchors.model import AnchorResolution, SymbolSnapshot

TUNED_ON = {
    "pallets/click": ("Python", "2c8cd3ac958a"),
    "pallets/flask": ("Python", "2ac89889f4cc"),
    "axios/axios": ("JavaScript, TypeScript", "23a25af0688d"),
    "gin-gonic/gin": ("Go", "dcaa4296d111"),
    "go-chi/chi": ("Go", "735ae2b87f8c"),
}
HELD_OUT = {
    "psf/requests": ("Python", "1f6589ec3a1e"),
    "expressjs/express": ("JavaScript, TypeScript", "a3714473feb3"),
    "trpc/trpc": ("JavaScript, TypeScript", "340811ba5320"),
    "spf13/cobra": ("Go", "adbc8813901b"),
    "google/gson": ("Java", "9835b6f90192"),
}
_FILES = {"Python": ["*.py"], "JavaScript, TypeScript": ["*.js", "*.ts"], "Go": ["*.go"], "Java": ["*.java"]}
_NOT_SOURCE = re.compile(
    r"(^|/)(_*tests?_*|examples?|_examples|docs?|www|dist|vendor|node_modules)/|[._]test\.|\.min\."
)
_COMMITS = 1_500
"""The latest that touch the language's files."""
_LEAST_WORDS = 5
"""Shorter documentation says nothing that could be remembered."""
_FALSE_ALARMS = 0.32
"""The share of the other events that a threshold lets through, on the repositories that it is tuned on."""


class Event(NamedTuple):
    memory: str
    old: SymbolSnapshot
    new: SymbolSnapshot
    mattered: bool


@lru_cache(maxsize=512)
def functions(repo: Path, path: str, blob: str) -> dict[str, SymbolSnapshot]:
    """Those that are alone with their name."""
    try:
        text = git(repo, "cat-file", "blob", blob).replace("\r\n", "\n")
    except subprocess.CalledProcessError:  # a partial copy lacks its largest files
        return {}
    lines, symbols = text.split("\n"), parse(path, text).outline.symbols
    names = Counter(each.qualified for each in symbols)
    return {
        each.qualified: SymbolSnapshot(
            path=path,
            symbol=each.qualified,
            name=each.name,
            kind=each.kind,
            signature=each.signature,
            fingerprint=each.fingerprint,
            source="\n".join(lines[each.start_line - 1 : each.end_line]),
            comment=comment_above(lines, each.start_line, path),
        )
        for each in symbols
        if each.kind in ("function", "method") and names[each.qualified] == 1
    }


def undocumented(seen: SymbolSnapshot) -> SymbolSnapshot:
    return seen.model_copy(update={"source": split_docstring(seen)[1], "comment": ""})


def history(repo: Path, language: str, revision: str) -> Iterator[Event]:
    options = ("--no-merges", "--no-renames", "--raw", "--no-abbrev", "--format=", f"-{_COMMITS}")
    for row in git(repo, "log", *options, revision, "--", *_FILES[language]).splitlines():
        head, _, path = row.partition("\t")
        if head.endswith("M") and not _NOT_SOURCE.search(path):
            after, before = (functions(repo, path, blob) for blob in reversed(head.split()[2:4]))
            for name, old in before.items():
                if (new := after.get(name)) and new.fingerprint != old.fingerprint:
                    memory = documentation(old, new)[0]
                    if len(re.findall(r"\w+", memory)) >= _LEAST_WORDS:
                        yield Event(memory, undocumented(old), undocumented(new), not same_documentation(old, new))


def events(options: argparse.Namespace, name: str) -> list[Event]:
    """Read from the history once, and then from the work folder."""
    folder = options.work.resolve() / name.partition("/")[2]
    kept = folder.with_suffix(".json")
    if not kept.exists():
        if not folder.exists():
            clone(f"https://github.com/{name}.git", folder, options.copies)
        found = list(history(folder, *(TUNED_ON | HELD_OUT)[name]))
        kept.write_text(json.dumps(found, default=SymbolSnapshot.payload))
    rows = json.loads(kept.read_text())
    return [Event(text, SymbolSnapshot(**old), SymbolSnapshot(**new), mattered) for text, old, new, mattered in rows]


def score(event: Event) -> float:
    return attention(event.memory, AnchorResolution("changed", None, event.old, event.new)).score


def changed_lines(event: Event) -> float:
    return sum(line[0] in "+-" for line in diff_lines(event.old, event.new)[2:])


def changed_tokens(event: Event) -> float:
    return Difference.between(event.old, event.new).tokens.total()


def signal(name: str) -> Callable[[Event], float]:
    return lambda event: signals(event.memory, Difference.between(event.old, event.new))[name]


BASELINES = {
    "lines changed": changed_lines,
    "tokens changed": changed_tokens,
    "share changed": signal("share"),
    "shared words": signal("words"),
}


def threshold(rule: Callable[[Event], float], tuning: list[Event]) -> float:
    """The one that comes nearest to the allowed false alarms."""
    others = np.array([rule(each) for each in tuning if not each.mattered])
    return float(min(np.unique(others), key=lambda least: abs((others >= least).mean() - _FALSE_ALARMS)))


def fit(tuning: list[Event]) -> None:
    """Print the weights of a logistic regression, and the threshold that goes with them."""
    rows = np.array([[*signals(e.memory, Difference.between(e.old, e.new)).values(), 1] for e in tuning])
    labels, weights = np.array([each.mattered for each in tuning]), np.zeros(rows.shape[1])
    for _ in range(20):  # Newton's method, with a ridge
        odds = 1 / (1 + np.exp(-rows @ weights))
        curvature = (rows.T * (odds * (1 - odds))) @ rows + np.eye(len(weights))
        weights -= np.linalg.solve(curvature, rows.T @ (odds - labels) + weights)
    WEIGHTS.update(zip(WEIGHTS, weights[:-1].round(1).tolist(), strict=True))
    print(f"WEIGHTS = {WEIGHTS}\nHIGH = {threshold(score, tuning):.2f}")


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--work", type=Path, required=True, help="folder for clones and events, kept between runs")
    arguments.add_argument("--copies", type=Path, help="folder of local copies, by name, to clone in place of the URLs")
    arguments.add_argument("--fit", action="store_true", help="fit the weights, without reading what is held out")
    options = arguments.parse_args()
    tuning = [event for name in TUNED_ON for event in events(options, name)]
    if options.fit:
        fit(tuning)
        return
    held_out = {name: events(options, name) for name in HELD_OUT}
    groups = {"tuned on": tuning, "held out": [event for each in held_out.values() for event in each]}
    groups |= {f"{name} ({HELD_OUT[name][0]})": each for name, each in held_out.items()}
    rules = {"attention": (score, HIGH)} | {name: (rule, threshold(rule, tuning)) for name, rule in BASELINES.items()}
    rows = []
    for name, group in groups.items():
        mattered = np.array([each.mattered for each in group])
        highs = [np.array([rule(each) >= least for each in group]) for rule, least in rules.values()]
        shares = [f"{high[mattered].mean():.0%} / {high[~mattered].mean():.0%}" for high in highs]
        rows.append([name, len(group), mattered.sum(), *shares])
    print("High among the events that mattered / among the others")
    table(["repositories", "events", "mattered", *rules], rows)


if __name__ == "__main__":
    main()
