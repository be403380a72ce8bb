"""symbol_graph's `tests` against per-test coverage of a Python repository.

In its clone under WORK/heads, run `pytest --cov=src --cov-context=test` first, which writes `.coverage`.
"""

import re
import sqlite3
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.corpus import parser, product, table
from benchmarks.graph_references import checked_out, source_symbols

_SHOWN = 5


def covering(root: Path) -> dict[tuple[str, int], set[tuple[str, str]]]:
    """By path and line, the file and function of each test that ran it, in its fixtures too."""
    found = defaultdict(set)
    query = "SELECT path, context, numbits FROM line_bits, file f, context c WHERE f.id=file_id AND c.id=context_id"
    with closing(sqlite3.connect(root / ".coverage")) as data:
        for path, context, bits in data.execute(query):
            file, _, name = re.sub(r"(\[.*\])?\|\w+$", "", context).partition("::")
            lines = int.from_bytes(bits, "little")
            for line in range(lines.bit_length()) if name else ():
                if lines >> line & 1:
                    found[Path(path).relative_to(root).as_posix(), line].add((file, name.replace("::", ".")))
    return found


def main() -> None:
    arguments = parser(__doc__, labels=False)
    arguments.add_argument("--misses", action="store_true")
    options, rows = arguments.parse_args(), []
    for name in options.only or ["flask"]:
        root, ranks, times = checked_out(options, name), [], []
        tests = covering(root)
        with product(root, options.work / "homes" / f"graph-{name}", vectors=False) as running:
            for path, symbol in source_symbols(running, "python"):
                lines = (root / path).read_text().split("\n")[symbol.start_line - 1 : symbol.end_line]
                head = next((at for at, line in enumerate(lines, 1) if line.rstrip().endswith(":")), len(lines))
                right = {
                    test for line in range(symbol.start_line + head, symbol.end_line + 1) for test in tests[path, line]
                }
                if symbol.kind in ("function", "method") and right:
                    started = time.perf_counter()
                    hits = running.call("symbol_graph", symbol=symbol.qualified, path=path, query_type="tests")[
                        "results"
                    ]
                    times.append(time.perf_counter() - started)
                    named = [(hit["path"], hit.get("symbol")) for hit in hits]
                    ranks.append(next((at for at, each in enumerate(named) if each in right), 100))
                    if options.misses and ranks[-1] >= _SHOWN:
                        print(symbol.qualified, len(right), ranks[-1], min(right)[1], [each[1] for each in named[:2]])
        shares = [f"{sum(rank < most for rank in ranks) / len(ranks):.1%}" for most in (1, _SHOWN, 20)]
        rows.append([name, str(len(ranks)), *shares, f"{median(times) * 1000:.0f}"])
    table(["", "covered functions", "first", "in five", "in twenty", "ms"], rows)


if __name__ == "__main__":
    main()
