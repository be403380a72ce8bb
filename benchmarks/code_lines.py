"""Recall of lines within a budget of tokens, from the repositories' own history.

The query is a commit's subject, the index is at its parent, and the answer is the lines that it changed there. Both
systems pay for the whole JSON of their results, at four characters a token.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from statistics import mean

from benchmarks.corpus import Peer, Repository, git, parser, product, repositories, table
from indexer.parsing import language_of
from indexer.roles import roles_of
from moorings_core.text import tokens

BUDGETS = (500, 1000, 2000)
_HUNK = re.compile(r"^--- (?:a/(.+?)\t?|/dev/null)$|^@@ -(\d+)(?:,(\d+))? ", re.MULTILINE)
_NOT_ABOUT_CODE = re.compile(r"\b(merge|revert|bump|release|version|typos?|lint|format\w*|changelog|style)\b", re.I)
_MOST_FILES, _MOST_LINES, _FEWEST_WORDS = 3, 40, 4
_COMMITS_SEARCHED = 300

Lines = set[tuple[str, int]]


def tasks(repository: Repository, count: int) -> Iterator[tuple[str, str, Lines]]:
    """The latest small commits to source files whose subject says something: subject, parent and lines."""
    log = git(
        repository.top,
        *("log", "--no-merges", f"-{_COMMITS_SEARCHED}", "--format=%H %s", repository.revision),
        *("--", repository.prefix or "."),
    )
    for commit, _, subject in (line.partition(" ") for line in log.splitlines()):
        if len(subject.split()) < _FEWEST_WORDS or _NOT_ABOUT_CODE.search(subject):
            continue
        lines = changed_lines(repository, commit)
        if 0 < len(lines) <= _MOST_LINES and len({path for path, _ in lines}) <= _MOST_FILES:
            yield subject, f"{commit}^", lines
            if not (count := count - 1):
                return


def changed_lines(repository: Repository, commit: str) -> Lines:
    """In the parent. For an insertion, the line before it."""
    lines, path = set(), None
    diff = git(repository.top, "show", "--format=", "-U0", "--no-renames", commit, "--", repository.prefix or ".")
    for match in _HUNK.finditer(diff):
        if match[2] is None:
            path = match[1] and match[1].removeprefix(repository.prefix)
        elif path and not roles_of(path, language_of(path)):
            first = max(int(match[2]), 1)
            lines |= {(path, line) for line in range(first, first + max(int(match[3] or 1), 1))}
    return lines


def recall(shown: Iterable[tuple[str, int, str]], wanted: Lines) -> float:
    """Only lines whose text is in the reply count."""
    lines = {(path, first + at) for path, first, text in shown for at in range(text.rstrip("\n").count("\n") + 1)}
    return len(lines & wanted) / len(wanted)


def peer_reply(hits: list[dict], budget: int) -> Iterator[tuple[str, int, str]]:
    """semble has no budget, so it gets its results in order, the last one cut to the lines that fit."""
    for hit in hits:
        while tokens(hit) > budget and "\n" in hit["content"]:
            hit = hit | {"content": hit["content"].rpartition("\n")[0]}
        if (budget := budget - tokens(hit)) < 0:
            return
        yield hit["file_path"], hit["start_line"], hit["content"]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--commits", type=int, default=12, help="from each repository")
    options = arguments.parse_args()
    work = options.work.resolve()
    peer = Peer(options.peer_python, work) if options.peer_python else None
    recalls: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for repository in repositories(options):
        with ExitStack() as stack:
            stack.callback(git, repository.top, "checkout", "--quiet", "--force", repository.revision)
            systems = {}
            for name, micro in (("Moorings", False), ("Moorings with micro-chunks", True)):
                home = work / ("micro-indexes" if micro else "indexes") / repository.name
                systems[name] = stack.enter_context(product(repository.root, home, micro_chunks=micro))
            for subject, parent, wanted in tasks(repository, options.commits):
                git(repository.top, "checkout", "--quiet", "--force", parent)
                for name, moorings in systems.items():
                    moorings.settle()
                    for budget in BUDGETS:
                        hits = moorings.call("context_search", query=subject, budget_tokens=budget)["results"]
                        shown = [(hit["path"], hit["start_line"], hit["snippet"]) for hit in hits if "snippet" in hit]
                        recalls[name][budget].append(recall(shown, wanted))
                if peer:
                    peer.ask(index=repository.root)
                    hits = peer.ask(query=subject)["results"]
                    for budget in BUDGETS:
                        recalls["semble"][budget].append(recall(peer_reply(hits, budget), wanted))
    rows = [[name, *(mean(by_budget[budget]) for budget in BUDGETS)] for name, by_budget in recalls.items()]
    table([f"{len(recalls['Moorings'][BUDGETS[0]])} commits", *(f"{budget:,} tokens" for budget in BUDGETS)], rows)
    if peer:
        peer.close()


if __name__ == "__main__":
    main()
