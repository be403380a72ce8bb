"""Literal and regex search beside `git grep`, on a large tree that is a git repository.

Moorings is called in process, with default arguments and no embedding model. Its time includes the total. `git grep`
prints every line into a pipe.
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from benchmarks.corpus import table
from indexer.search.exact import verbatim_lines
from indexer.search.filters import coverage
from moorings.host.assembly import Host
from moorings_core.repos.scope import Caller
from moorings_core.settings import Settings

_RARE = "SECRET_KEY_FALLBACKS"
_LITERALS = [_RARE, "no such text anywhere", "raise ValueError(", "TODO", "return", "e"]
_REGEXES = [r"def \w+_serializer\(", r"(?i)content-type", "."]
_RUNS = 5


def timed(work: Callable[[], Any], runs: int = _RUNS) -> tuple[Any, str]:
    """The result, and the median milliseconds."""
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return result, f"{median(times) * 1000:.1f}"


def started(home: Path, caller: Caller) -> Host:
    host = Host(Settings(moorings_home=home, qdrant_url=None, embedding_model="none/none"))
    host.start()
    host.tools.call("index_repo", {}, caller)
    while not all(live.ready for live in host.index.watched()):
        time.sleep(0.2)
    return host


def search(host: Host, caller: Caller, query: str, match: str = "literal") -> Any:
    return host.tools.call("context_search", {"query": query, "match": match}, caller)


def measure(tree: Path, home: Path) -> None:
    caller, rows = Caller(root=tree, local=True), []
    started(home, caller).close()
    with closing(started(home, caller)) as host:
        before = psutil.Process().memory_info().rss
        print("first search after a start, ms:", timed(partial(search, host, caller, _RARE), 1)[1])
        for match, flag, queries in (("literal", "-F", _LITERALS), ("regex", "-P", _REGEXES)):
            for query in queries:
                runs = _RUNS if match == "literal" else 1
                reply, ours = timed(partial(search, host, caller, query, match), runs)
                command = ["git", "grep", "-nI", flag, "-e", query]
                printed, theirs = timed(partial(subprocess.run, command, cwd=tree, capture_output=True), runs)
                rows.append([f"{match} `{query}`", str(reply["total"]), str(printed.stdout.count(b"\n")), ours, theirs])
        del printed
        table(["search", "lines", "git grep's lines", "ms", "git grep's ms"], rows)
        _, checkouts = host.index.scope(caller, None)
        covered = coverage(checkouts, [host.index.catalog(checkouts[0])])
        for query in _LITERALS:
            work = partial(verbatim_lines, host.index, covered, query, whole_word=True, most_files=50)
            print(f"verbatim_lines({query!r}), ms:", timed(work)[1])
        print("resident memory gained, MB:", (psutil.Process().memory_info().rss - before) >> 20)
        print("files:", len(covered.catalogs[0].by_id))
    print("cache, MB:", sum(file.stat().st_size for file in (home / "cache").iterdir()) >> 20)
    shutil.rmtree(home / "cache")
    with closing(started(home, caller)) as host:
        print("first search with no cache, ms:", timed(partial(search, host, caller, _RARE), 1)[1])


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--tree", type=Path, required=True)
    arguments.add_argument("--home", type=Path, help="a data folder to keep, so that a second run need not index")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(options.tree.resolve(), options.home or Path(scratch))


if __name__ == "__main__":
    main()
