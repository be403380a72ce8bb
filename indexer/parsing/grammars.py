"""Runs a language's tree-sitter grammar and query over a source, within a deadline."""

import importlib
import time
from functools import cache
from pathlib import Path

from tree_sitter import Language, Node, Parser, Query, QueryCursor

Match = tuple[int, dict[str, list[Node]]]

# A sound parse takes under 0.6 CPU seconds a megabyte, and one full of errors ten times that.
DEADLINE_SECONDS = 2.0
DEADLINE_SECONDS_PER_MEGABYTE = 4.0
# Every open ancestor slows the query at every node. Written code stays far above this depth.
MAX_DEPTH = 200
# The parser can be cancelled only if it reads through a callback. Query predicates read a block for each test.
BLOCK_BYTES = 2048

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


class DeadlineError(Exception):
    """The parser or the query ran for too long."""


class _Deadline:
    """Counts this thread's CPU time, so that a busy machine builds the same index as an idle one."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.passed = False
        self._wall = time.monotonic() + seconds
        self._cpu = time.thread_time() + seconds

    def check(self, _offset: int, _has_error: bool = False) -> bool:
        # The wall clock is much cheaper to read, and never behind.
        self.passed = time.monotonic() >= self._wall and time.thread_time() >= self._cpu
        return self.passed


@cache
def load(grammar: str) -> tuple[Language, Query]:
    package, function, files = _IRREGULAR.get(grammar, (grammar, "language", (grammar,)))
    language = Language(getattr(importlib.import_module(f"tree_sitter_{package}"), function)())
    folder = Path(__file__).with_name("queries")
    return language, Query(language, "".join((folder / f"{name}.scm").read_text("utf-8") for name in files))


def run_query(grammar: str, source: bytes) -> list[Match]:
    """The matches of the grammar's query. Each call has its own parser, so a cancelled parse leaves nothing behind."""
    language, query = load(grammar)
    deadline = _Deadline(DEADLINE_SECONDS + DEADLINE_SECONDS_PER_MEGABYTE * len(source) / 1e6)
    try:
        tree = Parser(language).parse(lambda at, _: source[at : at + BLOCK_BYTES], progress_callback=deadline.check)
    except ValueError:
        if not deadline.passed:
            raise
    else:
        cursor = QueryCursor(query)
        cursor.set_max_start_depth(MAX_DEPTH)
        matches = cursor.matches(tree.root_node, progress_callback=deadline.check)
        if not deadline.passed:
            return matches
    raise DeadlineError(f"the parser did not finish within {deadline.seconds:.0f} s")
