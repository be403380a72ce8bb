"""Runs a language's tree-sitter grammar and query over a source."""

import importlib
from functools import cache
from pathlib import Path

import tree_sitter
from tree_sitter import Node, Parser, Query, QueryCursor

from moorings_core.languages import Language

Match = tuple[int, dict[str, list[Node]]]

# Every open ancestor slows the query at every node. Written code stays far above this depth.
MAX_DEPTH = 200


def grammar_of(language: Language, path: str) -> tuple[str, str]:
    """The grammar for a file, and the names of its queries."""
    own = language.grammar, language.queries or language.name
    return next((dialect for ending, dialect in language.dialects.items() if path.lower().endswith(ending)), own)


@cache
def load(grammar: str, queries: str) -> tuple[tree_sitter.Language, Query]:
    package, _, function = grammar.partition(".")
    language = tree_sitter.Language(getattr(importlib.import_module(f"tree_sitter_{package}"), function)())
    folder = Path(__file__).with_name("queries")
    return language, Query(language, "".join((folder / f"{name}.scm").read_text("utf-8") for name in queries.split()))


def run_query(grammar: tuple[str, str], source: bytes) -> list[Match]:
    language, query = load(*grammar)
    cursor = QueryCursor(query)
    cursor.set_max_start_depth(MAX_DEPTH)
    return cursor.matches(Parser(language).parse(source).root_node)
