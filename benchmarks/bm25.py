"""The baseline: plain BM25 over whole functions and methods with their comments, outside tests."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.corpus import Hit, git, read_text
from indexer.parsing import parse
from indexer.roles import roles_of
from moorings_core.languages import LANGUAGES, language_of
from moorings_core.lexical import terms

_K1, _B = 1.2, 0.75
_RESULTS = 10
_COMMENT = re.compile(r"\s*(//|/\*|\*|#(?!\s*(include|define|if|else|endif))|--|@(doc|spec|impl|deprecated)\b)")
_BLOCK_OPENERS = {"*/": "/*", '"""': "doc "}
"""By how a block ends: a comment, or Elixir's `@doc`."""


class Function(NamedTuple):
    """A function or method as a document: the hit that shows it, and its terms."""

    hit: Hit
    counts: Counter[str]
    length: int


def _comment_start(lines: Sequence[str], start_line: int) -> int:
    """The first line of the comment above a definition, or the definition's own. Lines count from 1."""
    first, opener = start_line, None
    for number in range(start_line - 1, 0, -1):
        line = lines[number - 1].strip()
        if opener is None and line in _BLOCK_OPENERS:
            opener = _BLOCK_OPENERS[line]
        elif opener is None or opener in line or line.startswith('"""'):
            if not _COMMENT.match(line):
                break
            first, opener = number, None
    return first


class BM25:
    """An index of the tracked files in a folder of a git checkout."""

    def __init__(self) -> None:
        self._by_blob: dict[tuple[str, str], list[Function]] = {}

    def index(self, root: Path) -> None:
        """Take up the folder as it is checked out now. Only files that differ from the last call's are read."""
        known, self._by_blob = self._by_blob, {}
        for entry in git(root, "ls-files", "--stage", "-z").split("\0")[:-1]:
            mode, blob, _, path = entry.split(maxsplit=3)
            language = language_of(path)
            if mode.startswith("100") and LANGUAGES[language].grammar and "test" not in roles_of(path, language):
                key = path, blob
                self._by_blob[key] = known[key] if key in known else _functions(path, read_text(root / path))

    def search(self, query: str) -> dict[str, Any]:
        """The ten best functions, whole, in the form of a context_search reply."""
        functions = [function for each in self._by_blob.values() for function in each]
        asked = Counter(terms(query))
        shared = [asked.keys() & function.counts.keys() for function in functions]
        frequencies = Counter(term for each in shared for term in each)
        weights = {t: asked[t] * math.log(1 + (len(functions) - n + 0.5) / (n + 0.5)) for t, n in frequencies.items()}
        total_length = sum(function.length for function in functions)

        def score(function: Function, matched: set[str]) -> float:
            damping = _K1 * (1 - _B + _B * function.length * len(functions) / total_length)
            counts = function.counts
            return math.fsum(weights[term] * counts[term] * (_K1 + 1) / (counts[term] + damping) for term in matched)

        scored = [(score(f, matched), f.hit) for f, matched in zip(functions, shared, strict=True) if matched]
        best = heapq.nlargest(_RESULTS, scored, key=lambda each: each[0])
        return {"results": [hit | {"score": round(value, 3)} for value, hit in best]}


def _functions(path: str, text: str) -> list[Function]:
    lines, functions = text.split("\n"), []
    for symbol in parse(path, text).outline.symbols:
        if symbol.kind in ("function", "method"):
            first = _comment_start(lines, symbol.start_line)
            snippet = "\n".join(lines[first - 1 : symbol.end_line])
            hit = {"path": path, "start_line": first, "end_line": symbol.end_line, "snippet": snippet}
            counts = Counter(terms(snippet))
            functions.append(Function(hit, counts, counts.total()))
    return functions
