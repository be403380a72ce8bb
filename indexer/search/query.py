"""What a query says about itself."""

import re
from itertools import pairwise
from typing import NamedTuple

from indexer.search.report import IssueReport, read_report
from moorings_core import lexical

_NAME = r"\$?[^\W\d][\w$]*+[?!]?"
_QUALIFIED = re.compile(rf"(?:{_NAME})(?:(?:\.|::|:|#|->|\\)(?:{_NAME}))*+")
_ONLY_A_NAME = re.compile(
    rf"(?:(?:class|def|fn|func|function|struct|trait|interface|enum|type) )?`?({_QUALIFIED.pattern})(?:\(\))?`?"
)
_SEPARATOR = re.compile(r"\.|::|:|#|->|\\")
_CODE_LIKE = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}|\w_|_\w|\w(?:\.|::|#)\w\w")
_IN_QUOTES = re.compile(r"""(["'`])(.+)\1""")
_OPERATOR = re.compile(r"[\[\](){}<>=;$@%&|*+\\!:/]|\w\.\w|--\w|\w_|_\w|[a-z][A-Z]|^\w+(?:-\w+)+$")
_LONGEST_EXACT, _FEWEST_EXACT_WORDS = 1000, 4
"""Fewer plain words than this stand together by chance."""
_ASKS_FOR = {
    "test": {"test", "spec", "fixtur", "unittest", "pytest", "testcas"},
    "example": {"exampl", "demo", "sampl", "benchmark", "bench"},
    "prose": {"doc", "docs", "readm", "guid", "tutori", "changelog", "licens", "contribut", "faq", "document"},
    "config": {"yaml", "yml", "toml", "dockerfil", "makefil", "workflow", "ci", "manifest", "pyproject", "compos"},
}
"""Stems that lift the penalty on a kind of file."""
_PAIR_WEIGHT, _BEGINNING_WEIGHT = 0.5, 0.3
_SHORTEST_BEGINNING, _LONGEST_BEGINNING = 3, 12


class CodeQuery(NamedTuple):
    """One wording of a search. For a report, all but `exact` and `report` are about its title."""

    text: str
    terms: dict[str, float]
    """The stems of its words."""
    words: dict[str, str]
    """The stem of each word."""
    pairs: dict[str, float]
    """Neighbouring words as one, since "thread pool" is `ThreadPool` in code."""
    beginnings: dict[str, float]
    """Files are named by abbreviations: `auth`, `config`."""
    symbol: str | None
    """The name, with dots between its parts, where the query is nothing but one."""
    names: list[str]
    """What in it could be the name of a definition."""
    asks_for: frozenset[str]
    exact: str
    """What to look for verbatim. Empty if it is too long."""
    is_exact: bool
    """Whether it reads as a string or as code, and not as a few words that may be anywhere."""
    is_code: bool
    """Whether it is quoted, or one run of code, so that nothing but itself is a true match."""
    report: IssueReport | None

    def pairs_with(self, term: str) -> list[str]:
        return [pair for pair in self.pairs if pair.startswith(term) or pair.endswith(term)]


def read_query(whole: str) -> CodeQuery:
    report = read_report(whole)
    text = report.title if report else whole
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
    alone = None if report else _ONLY_A_NAME.fullmatch(text)
    symbol = _SEPARATOR.sub(".", alone[1]) if alone else None
    spelled = (match[0].rstrip("?!") for match in _QUALIFIED.finditer(text) if _CODE_LIKE.search(match[0]))
    joined = (glue.join(pair) for pair in neighbours for glue in ("", "_"))
    names = [symbol] if symbol else [*(_SEPARATOR.sub(".", name) for name in spelled), *words, *joined]
    asks_for = frozenset(role for role, stems in _ASKS_FOR.items() if not (report or stems.isdisjoint(terms)))
    quoted = _IN_QUOTES.fullmatch(whole)
    exact = alone[1] if alone else quoted[2] if quoted else whole if len(whole) <= _LONGEST_EXACT else ""
    is_exact = bool(quoted or _OPERATOR.search(exact)) or len(exact.split()) >= _FEWEST_EXACT_WORDS or exact.isupper()
    is_code = is_exact and bool(quoted or " " not in exact)
    stems = {word: lexical.stem(word) for word in words}
    return CodeQuery(text, terms, stems, pairs, beginnings, symbol, names, asks_for, exact, is_exact, is_code, report)
