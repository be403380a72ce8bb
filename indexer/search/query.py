"""What a query says about itself."""

import re
from itertools import pairwise
from typing import NamedTuple

from moorings_core import lexical

_NAME = r"\$?[^\W\d][\w$]*+[?!]?"
_QUALIFIED = re.compile(rf"(?:{_NAME})(?:(?:\.|::|:|#|->|\\)(?:{_NAME}))*+")
_ONLY_A_NAME = re.compile(
    rf"(?:(?:class|def|fn|func|function|struct|trait|interface|enum|type) )?`?({_QUALIFIED.pattern})(?:\(\))?`?"
)
_SEPARATOR = re.compile(r"\.|::|:|#|->|\\")
_CODE_LIKE = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}|\w_|_\w|\w(?:\.|::|#)\w\w")
_ASKS_FOR = {
    "test": {"test", "spec", "fixtur", "unittest", "pytest", "testcas"},
    "example": {"exampl", "demo", "sampl", "benchmark", "bench"},
    "prose": {"doc", "docs", "readm", "guid", "tutori", "changelog", "licens", "contribut", "faq", "document"},
    "config": {"yaml", "yml", "toml", "dockerfil", "makefil", "workflow", "ci", "manifest", "pyproject", "compos"},
}
"""Stems that lift the penalty on a kind of file."""
_PAIR_WEIGHT, _BEGINNING_WEIGHT = 0.5, 0.3
_SHORTEST_BEGINNING, _LONGEST_BEGINNING = 3, 12


class Query(NamedTuple):
    text: str
    terms: dict[str, float]
    """The stems of its words."""
    pairs: dict[str, float]
    """Neighbouring words as one, since "thread pool" is `ThreadPool` in code."""
    beginnings: dict[str, float]
    """Files are named by abbreviations: `auth`, `config`."""
    symbol: str | None
    """The name, with dots between its parts, where the query is nothing but one."""
    names: list[str]
    """What in it could be the name of a definition."""
    asks_for: frozenset[str]


def read_query(text: str) -> Query:
    terms = dict.fromkeys(lexical.terms(text), 1.0)
    spoken = [word for identifier in lexical.identifiers(text) for word in lexical.words(identifier)]
    words = [word for word in spoken if word not in lexical.STOPWORDS]
    neighbours = list(pairwise(spoken))
    pairs = {lexical.stem("".join(pair)): _PAIR_WEIGHT for pair in neighbours if lexical.STOPWORDS.isdisjoint(pair)}
    beginnings = {
        word[:end]: _BEGINNING_WEIGHT
        for word in words
        for end in range(_SHORTEST_BEGINNING, min(len(word), _LONGEST_BEGINNING))
    }
    alone = _ONLY_A_NAME.fullmatch(text)
    symbol = _SEPARATOR.sub(".", alone[1]) if alone else None
    spelled = (match[0].rstrip("?!") for match in _QUALIFIED.finditer(text) if _CODE_LIKE.search(match[0]))
    joined = (glue.join(pair) for pair in neighbours for glue in ("", "_"))
    names = [symbol] if symbol else [*(_SEPARATOR.sub(".", name) for name in spelled), *words, *joined]
    asks_for = frozenset(role for role, stems in _ASKS_FOR.items() if not stems.isdisjoint(terms))
    return Query(text, terms, pairs, beginnings, symbol, names, asks_for)
