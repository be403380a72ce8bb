"""What a query says about itself."""

import re
from typing import NamedTuple

from moorings_core import lexical

_NAME = r"[^\W\d][\w$]*+[?!]?|\$\w++"
_QUALIFIED = re.compile(rf"(?:{_NAME})(?:(?:\.|::|:|#|->|\\)(?:{_NAME}))*+")
_ONLY_A_NAME = re.compile(
    rf"(?:(?:class|def|fn|func|function|struct|trait|interface|enum|type) )?`?({_QUALIFIED.pattern})(?:\(\))?`?"
)
_SEPARATOR = re.compile(r"\.|::|:|#|->|\\")
_CODE_LIKE = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}|\w_|_\w|\w(?:\.|::|#)\w\w")
_ASKS_FOR = {
    "test": {"test", "spec", "fixtur", "unittest", "pytest", "testcas"},
    "example": {"exampl", "demo", "sampl", "benchmark", "bench"},
    "prose": {"doc", "document", "readm", "guid", "tutori", "changelog", "licens", "contribut", "manual", "faq"},
    "config": {"yaml", "yml", "toml", "dockerfil", "makefil", "workflow", "ci", "manifest", "pyproject", "compos"},
}
"""Stems that lift the penalty on a kind of file."""


class Query(NamedTuple):
    text: str
    terms: list[str]
    symbol: str | None
    """The name, with dots between its parts, where the query is nothing but one."""
    mentioned: list[str]
    """Names within it that are spelled like code."""
    asks_for: frozenset[str]


def read_query(text: str) -> Query:
    terms = lexical.terms(text)
    alone = _ONLY_A_NAME.fullmatch(text)
    symbol = _SEPARATOR.sub(".", alone[1]) if alone else None
    names = (match[0].rstrip("?!") for match in _QUALIFIED.finditer(text) if _CODE_LIKE.search(match[0]))
    mentioned = [symbol] if symbol else [_SEPARATOR.sub(".", name) for name in names]
    asks_for = frozenset(role for role, stems in _ASKS_FOR.items() if not stems.isdisjoint(terms))
    return Query(text, terms, symbol, mentioned, asks_for)
