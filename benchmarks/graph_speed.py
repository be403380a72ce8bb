"""The time of each kind of graph query on a large tree, beside a search's, for random symbols. No code is embedded."""

import random
import time
from pathlib import Path
from statistics import median, quantiles

from benchmarks.corpus import parser, product, table
from benchmarks.graph_references import source_symbols
from moorings_core import lexical

_SYMBOLS = 60
_KINDS = ("definition", "callers", "references", "tests", "impact")


def main() -> None:
    arguments = parser(__doc__, labels=False)
    arguments.add_argument("--tree", type=Path, required=True)
    options = arguments.parse_args()
    with product(options.tree, options.work / "homes" / "graph-tree", vectors=False) as running:
        languages = ("python", "typescript", "go", "rust", "java")
        symbols = [each for language in languages for each in source_symbols(running, language)]
        times: dict[str, list[float]] = {kind: [] for kind in ("search", *_KINDS)}
        for path, symbol in random.Random(0).sample(symbols, _SYMBOLS):
            for kind, taken in times.items():
                started = time.perf_counter()
                if kind == "search":
                    running.search(f"how does {lexical.spoken(symbol.qualified)} work")
                else:
                    running.call("symbol_graph", symbol=symbol.qualified, path=path, query_type=kind)
                taken.append((time.perf_counter() - started) * 1000)
    rows = [[kind, f"{median(each):.0f}", f"{quantiles(each, n=10)[-1]:.0f}"] for kind, each in times.items()]
    table(["", "median, ms", "90th percentile, ms"], rows)


if __name__ == "__main__":
    main()
