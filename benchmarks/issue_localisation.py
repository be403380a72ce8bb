"""How often the files and functions that a fix changed are found from its issue, by context_search, BM25 and semble.

The query is the issue's whole text, and the index is the whole repository before the fix. A case counts for Acc@k only
if every changed file, or function, is among the first k. A hit counts for a function if its lines overlap it, and
files are the distinct paths of the reply. Moorings runs on its keyword index, without vectors.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from benchmarks.bm25 import BM25
from benchmarks.corpus import (
    Peer,
    Place,
    Product,
    add_systems_option,
    add_weights_option,
    chosen_systems,
    clone,
    git,
    hits_of,
    parser,
    product,
    table,
    use_weights_for,
)

MEASURES = ("file@1", "file@5", "function@5", "function@10")


class Case(NamedTuple):
    """An issue, the commit before its fix, and the functions that the fix changed."""

    id: str
    repo: str
    """As `owner/name` on GitHub."""
    commit: str
    text: str
    functions: list[Place]

    @property
    def name(self) -> str:
        """The repository's name in `--only`, `--copies` and `--weights`."""
        return self.repo.partition("/")[2].lower()


def load_cases(path: Path, only: Sequence[str] | None = None) -> list[Case]:
    cases = []
    for each in _read_lines(path):
        functions = [(f["path"], f["start_line"], f["end_line"]) for f in each["functions"]]
        cases.append(Case(each["id"], each["repo"], each["commit"], each["text"], functions))
    return [case for case in cases if not only or case.name in only]


def checkouts(
    cases: Iterable[Case], work: Path, copies: Path | None = None, *, indexed: bool = True
) -> Iterator[tuple[Case, Path, Product | None]]:
    """Each case with its checkout in place and, if `indexed`, the product settled on that checkout's keywords."""
    by_name = defaultdict(list)
    for case in cases:
        by_name[case.name].append(case)
    for name, its_cases in by_name.items():
        root, moorings = work.resolve() / "issue-clones" / name, None
        if not root.exists():
            clone(f"https://github.com/{its_cases[0].repo}.git", root, copies)
        with ExitStack() as stack:
            for case in its_cases:
                git(root, "checkout", "--quiet", "--force", case.commit)
                if moorings:
                    moorings.settle()
                elif indexed:
                    moorings = stack.enter_context(product(root, work / "issue-indexes" / name, vectors=False))
                yield case, root, moorings


def accuracy(case: Case, places: Sequence[Place]) -> dict[str, bool]:
    """Whether these ranked places meet each of the measures."""
    files, wanted = list(dict.fromkeys(path for path, _, _ in places)), {path for path, _, _ in case.functions}

    def has_functions(k: int) -> bool:
        return all(
            any(hit[0] == path and hit[1] <= last and first <= hit[2] for hit in places[:k])
            for path, first, last in case.functions
        )

    met = wanted <= set(files[:1]), wanted <= set(files[:5]), has_functions(5), has_functions(10)
    return dict(zip(MEASURES, met, strict=True))


def _read_lines(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def _run(options: argparse.Namespace, cases: list[Case], systems: list[str], results: Path) -> None:
    """Add a line to the results for each case and system that they lack."""
    with ExitStack() as stack:
        output = stack.enter_context(results.open("a", encoding="utf-8"))
        done = {(row["id"], row["system"]) for row in _read_lines(results)}
        lacking = {case.id: [system for system in systems if (case.id, system) not in done] for case in cases}
        peer = stack.enter_context(closing(Peer(options.peer_python, options.work))) if "semble" in systems else None
        baseline, left = BM25(), [case for case in cases if lacking[case.id]]
        for case, root, moorings in checkouts(left, options.work, options.copies, indexed="moorings" in systems):
            for system in lacking[case.id]:
                if system == "moorings" and moorings:
                    use_weights_for(options, case.name)
                    reply = moorings.search(case.text)
                elif system == "semble" and peer:
                    peer.ask(index=root, save=True)
                    reply = peer.search(case.text)
                else:
                    baseline.index(root)
                    reply = baseline.search(case.text)
                places = [(hit["path"], hit["start_line"], hit["end_line"]) for hit in hits_of(reply)]
                row = {"id": case.id, "system": system, **accuracy(case, places), "places": places}
                print(json.dumps(row), file=output, flush=True)


def main() -> None:
    arguments = parser(__doc__, labels=False)
    arguments.add_argument("--cases", type=Path, required=True, help="JSON-lines file of issues and changed functions")
    arguments.add_argument(
        "--results", type=Path, required=True, help="JSON-lines file to add to; what it holds is not run again"
    )
    add_systems_option(arguments)
    add_weights_option(arguments)
    options = arguments.parse_args()
    cases, systems = load_cases(options.cases, options.only), chosen_systems(options)
    _run(options, cases, systems, options.results)
    results = {(row["id"], row["system"]): row for row in _read_lines(options.results)}
    rows = []
    for name in ("all", *sorted({case.name for case in cases})):
        for system in systems:
            scored = [results[case.id, system] for case in cases if name in ("all", case.name)]
            rows.append([name, system, len(scored), *(f"{100 * mean(r[m] for r in scored):.1f}" for m in MEASURES)])
    table(["repository", "system", "cases", *MEASURES], rows)


if __name__ == "__main__":
    main()
