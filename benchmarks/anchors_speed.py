"""What anchored memories add to the time of a search.

Three stores index one folder: one has no memories, one has memories without anchors, and one has the same memories,
each anchored to a random function. Each query goes to all three in turn, so that other load falls on them alike.
"""

import argparse
import random
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.corpus import Product, product, table
from moorings_core import lexical, limits
from moorings_core.code_points import read_files
from moorings_core.outline import Symbol

_PHRASES = [
    "{} must run before {} or the cache goes stale",
    "we tried changing {} and it broke {} in production",
    "ask the platform team before touching {} because of {}",
    "{} is slow on large input, so prefer {}",
]


def functions(running: Product) -> list[tuple[str, Symbol]]:
    assert running.host.index
    [live] = running.host.index.watched()
    files = read_files(running.host.engine.collection.code, sorted(live.sync.catalog.by_id))
    return sorted((file.path, each) for file in files for each in file.symbols if each.kind in ("function", "method"))


def fill(running: Product, memories: list[dict[str, object]]) -> None:
    for at in range(0, len(memories), limits.BATCH):
        running.call("memory_store_batch", memories=memories[at : at + limits.BATCH])
    assert running.host.memories
    while running.host.memories.embedder.waiting() != 0:
        time.sleep(0.5)
    running.call("memory_list", anchor_status="missing")  # every anchor has been followed once this returns


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("root", type=Path, help="a folder of code")
    arguments.add_argument("--memories", type=int, default=10_000)
    arguments.add_argument("--queries", type=int, default=400)
    options = arguments.parse_args()
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        names = ("no memories", "not anchored", "anchored")
        stores = {name: stack.enter_context(product(options.root, Path(scratch, name))) for name in names}
        symbols = functions(stores["anchored"])

        def spoken(symbol: Symbol) -> str:
            return " ".join(lexical.words(symbol.name))

        plain: list[dict[str, object]] = []
        anchored: list[dict[str, object]] = []
        for at, (path, symbol) in enumerate(chance.choices(symbols, k=options.memories)):
            text = chance.choice(_PHRASES).format(spoken(symbol), spoken(chance.choice(symbols)[1]))
            plain.append({"information": f"{text} (case {at})"})
            anchor = {"path": path, "symbol": symbol.qualified, "line": symbol.start_line}
            anchored.append(plain[-1] | {"anchors": [anchor]})
        fill(stores["not anchored"], plain)
        fill(stores["anchored"], anchored)

        queries = [f"{spoken(symbol)} {symbol.doc}"[:100] for _, symbol in chance.choices(symbols, k=options.queries)]
        wall: dict[str, list[float]] = {name: [] for name in names}
        cpu: dict[str, list[float]] = {name: [] for name in names}
        attached = 0
        for query in queries:
            for name in chance.sample(names, len(names)):
                started = time.perf_counter(), time.thread_time()
                reply = stores[name].call("context_search", query=query)
                wall[name].append(1000 * (time.perf_counter() - started[0]))
                cpu[name].append(1000 * (time.thread_time() - started[1]))
                attached += sum(len(hit.get("memories", ())) for hit in reply["results"])
    print(f"{len(symbols)} functions, {options.memories} memories, {attached / len(queries):.1f} attached to a reply")
    times = {name: (statistics.median(wall[name]), statistics.median(cpu[name])) for name in names}
    rows = [[name, *own, times["anchored"][0] / own[0], times["anchored"][1] / own[1]] for name, own in times.items()]
    table(["store", "median ms", "median CPU ms", "anchored over this", "the same in CPU time"], rows)


if __name__ == "__main__":
    main()
