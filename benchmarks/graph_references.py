"""symbol_graph's `references` against a compiler or language server, for random symbols of some repositories.

Python needs jedi, TypeScript needs node with the `typescript` package in NODE_PATH, and Go needs go.
"""

import json
import random
import subprocess
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

from benchmarks.corpus import Product, clone, git, parser, product, table
from indexer.roles import roles_of
from moorings_core.code_points import read_files
from moorings_core.outline import Symbol

REPOSITORIES = {
    "flask": ("python", "pallets/flask"),
    "httpx": ("python", "encode/httpx"),
    "starlette": ("python", "encode/starlette"),
    "zod": ("typescript", "colinhacks/zod"),
    "ky": ("typescript", "sindresorhus/ky"),
    "gin": ("go", "gin-gonic/gin"),
    "cobra": ("go", "spf13/cobra"),
    "chi": ("go", "go-chi/chi"),
}
_ORACLES = Path(__file__).with_name("oracles")
_SYMBOLS = 200


def checked_out(options, name: str) -> Path:
    """At the default branch's head."""
    if not (root := options.work.resolve() / "heads" / name).exists():
        clone(f"https://github.com/{REPOSITORIES[name][1]}", root, options.copies)
        git(root, "checkout", "--quiet", "HEAD", "--", ".")
    return root


def source_symbols(running: Product, language: str) -> list[tuple[str, Symbol]]:
    """One for each name in each file, outside tests and examples."""
    assert running.host.index
    catalog = running.host.index.watched()[0].sync.catalog
    ids = [e.id for e in catalog.entries() if e.language == language and not roles_of(e.path, e.language)]
    files = read_files(running.host.engine.collection.code, ids)
    found = {(file.path, each.qualified): each for file in files for each in file.symbols if each.kind != "declaration"}
    return [(path, each) for (path, _), each in sorted(found.items())]


def _oracle(options, language: str, root: Path, names: set[str]) -> list[list]:
    command = {
        "python": [options.jedi_python, _ORACLES / "uses_jedi.py"],
        "typescript": ["node", _ORACLES / "uses_typescript.cjs"],
        "go": ["go", "run", _ORACLES / "uses.go"],
    }[language]
    if not (kept := root.with_name(f"{root.name}-{options.seed}.jsonl")).exists():
        done = subprocess.run(
            [*command, root], input=json.dumps(list(names)), capture_output=True, text=True, check=True
        )
        kept.write_text(done.stdout)
    return [json.loads(line) for line in kept.read_text().splitlines()]


def measure(options, name: str) -> list[str]:
    language, root = REPOSITORIES[name][0], checked_out(options, name)
    counts, times = Counter[str](), []
    with product(root, options.work / "homes" / f"graph-{name}", vectors=False) as running:
        named = [each for each in source_symbols(running, language) if not each[1].name.endswith("__")]
        chosen = random.Random(options.seed).sample(named, min(_SYMBOLS, len(named)))
        by_name = defaultdict(list)
        for path, line, word, *definition in _oracle(options, language, root, {each.name for _, each in chosen}):
            by_name[word].append(((path, line), *definition))
        for path, symbol in chosen:
            known = by_name[symbol.name]
            right = {use for use, file, line in known if file == path and _defines(running, path, line, symbol)}
            defining = {(path, line) for _, file, line in known if file == path}
            right -= defining
            started = time.perf_counter()
            asked = {"symbol": symbol.qualified, "path": path, "limit": 100, "budget_tokens": 200_000}
            reply = running.call("symbol_graph", query_type="references", **asked)
            hits = reply["results"]
            times.append(time.perf_counter() - started)
            found = {(h["path"], at): h["match"] for h in hits for at in (h["start_line"], *h.get("also_at", ()))}
            judged = found.keys() & {use for use, _, _ in known} - defining
            sure = {use for use in judged if found[use] == "resolved"}
            counts.update(uses=len(right), found=len(right & found.keys()), sure=len(sure), right=len(sure & right))
            counts.update(used=bool(right), none=bool(right) and not hits, judged=len(judged))
            if not reply.get("truncated"):
                counts.update(whole_uses=len(right), whole_found=len(right & found.keys()))
            counts["share"] += len(right & found.keys()) / len(right) if right else 0
            if options.misses and not reply.get("truncated") and (right - found.keys() or sure - right):
                print(
                    path,
                    symbol.qualified,
                    "missed",
                    len(right - found.keys()),
                    sorted(right - found.keys())[:2],
                    "wrong",
                    len(sure - right),
                    sorted(sure - right)[:2],
                )
    shares = [
        ("found", "uses"),
        ("whole_found", "whole_uses"),
        ("share", "used"),
        ("right", "sure"),
        ("found", "judged"),
        ("none", "used"),
    ]
    figures = [f"{counts[part] / counts[whole]:.1%}" for part, whole in shares]
    return [name, str(counts["used"]), str(counts["uses"]), *figures, f"{median(times) * 1000:.0f}"]


def _defines(running: Product, path: str, line: int, symbol: Symbol) -> bool:
    """Whether the definition on that line is the symbol, or one of its overloads."""
    assert running.host.index
    entry = running.host.index.watched()[0].sync.catalog.by_path[path]
    [file] = read_files(running.host.engine.collection.code, [entry.id])
    around = [each for each in file.symbols if each.start_line <= line <= each.end_line]
    namesakes = [each for each in around if each.name == symbol.name]
    text = (
        (running.caller.root / path).read_text().split("\n")[namesakes[-1].start_line - 1 : line - 1]
        if namesakes
        else []
    )
    is_head = not any(symbol.name in each and not each.lstrip().startswith("@") for each in text)
    return bool(namesakes) and namesakes[-1].qualified == symbol.qualified and is_head


def main() -> None:
    arguments = parser(__doc__, labels=False)
    arguments.add_argument("--jedi-python", default=sys.executable)
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--misses", action="store_true", help="print the first uses that were missed or wrong")
    options = arguments.parse_args()
    rows = [measure(options, name) for name in options.only or REPOSITORIES]
    table(
        [
            "",
            "used symbols",
            "uses",
            "found",
            "found, in whole replies",
            "found, by symbol",
            "precision, resolved",
            "precision, all",
            "none",
            "ms",
        ],
        rows,
    )


if __name__ == "__main__":
    main()
