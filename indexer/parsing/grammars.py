"""Runs a language's tree-sitter grammar and query over a source."""

import importlib
from functools import cache
from pathlib import Path

from tree_sitter import Language, Node, Parser, Query, QueryCursor

Match = tuple[int, dict[str, list[Node]]]

# Every open ancestor slows the query at every node. Written code stays far above this depth.
MAX_DEPTH = 200

# The grammar's package, its function, and the query files, for those that are not all named after the language.
_IRREGULAR = {
    "javascript": ("javascript", "language", ("ecmascript", "javascript", "jsx")),
    "typescript": ("typescript", "language_typescript", ("ecmascript", "typescript")),
    "tsx": ("typescript", "language_tsx", ("ecmascript", "typescript", "jsx")),
    "cpp": ("cpp", "language", ("c", "cpp")),
    "csharp": ("c_sharp", "language", ("csharp",)),
    "php": ("php", "language_php", ("php",)),
}
GRAMMARS = frozenset({"python", "go", "rust", "java", "c", "ruby", "kotlin", "swift", "scala", "elixir", "lua", "bash"})
GRAMMARS |= _IRREGULAR.keys()


@cache
def load(grammar: str) -> tuple[Language, Query]:
    package, function, files = _IRREGULAR.get(grammar, (grammar, "language", (grammar,)))
    language = Language(getattr(importlib.import_module(f"tree_sitter_{package}"), function)())
    folder = Path(__file__).with_name("queries")
    return language, Query(language, "".join((folder / f"{name}.scm").read_text("utf-8") for name in files))


def run_query(grammar: str, source: bytes) -> list[Match]:
    language, query = load(grammar)
    cursor = QueryCursor(query)
    cursor.set_max_start_depth(MAX_DEPTH)
    return cursor.matches(Parser(language).parse(source).root_node)
