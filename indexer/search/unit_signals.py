"""The signals that come from a unit itself: its shape and name, and for the leading ones, its text."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Set
from itertools import chain, pairwise

from indexer.parsing.chunks import FUNCTIONS
from indexer.search.candidates import Candidate
from indexer.search.query import CodeQuery
from indexer.search.report import IssueReport
from indexer.stored_unit import HEADER, TYPES
from moorings_core import lexical

_FULL_LINES, _FULL_BRANCHES = 20, 20
"""A unit of this many lines of code has enough in it to answer. More is no better."""
_CONSTRUCTORS = frozenset({"__init__", "new", "init", "initialize", "constructor", "__construct"})
_PRIVATE = re.compile(r"\b(?:private|defp|local)\b")
_MESSAGE = re.compile(r"""["']([^"'\n%{}]{6,80}? [^"'\n%{}]{8,200}+)""")
_SHORTEST_ABBREVIATION = 3
_CALLERS = 5


def about_the_unit(candidate: Candidate, query: CodeQuery) -> dict[str, float]:
    unit = candidate.unit
    owner = candidate.symbol.removesuffix(unit.name)[:-1].rpartition(".")[2]
    words = [lexical.stem(word) for word in lexical.words(unit.name) if word not in lexical.STOPWORDS]
    is_code = unit.kind != "section" and candidate.role not in ("prose", "config")
    signals = {
        "function": unit.kind in FUNCTIONS,
        "type": unit.kind in TYPES,
        "declaration": unit.kind in ("declaration", HEADER),
        "length": min(math.log1p(unit.code_lines) / math.log1p(_FULL_LINES), 1.0),
        "branches": is_code * min(math.log1p(unit.branches) / math.log1p(_FULL_BRANCHES), 1.3),
        "constructor": unit.name in _CONSTRUCTORS or (unit.name == owner != ""),
        "private": (unit.name[:1] == "_" and unit.name[-1] != "_") or bool(_PRIVATE.search(unit.signature)),
        "whole_name": sum(word in query.terms or word in query.beginnings for word in words) / max(len(words), 1),
    }
    if candidate.role:
        signals["asked_for" if candidate.role in query.asks_for else candidate.role] = 1.0
    if report := query.report:
        stem = candidate.entry.path.rpartition(".")[0]
        signals |= {
            "named_in_title": unit.name in report.names and unit.name in lexical.identifiers(query.text),
            "named_with_owner": owner in report.identifiers and unit.name in report.identifiers,
            "file_named": _is_named(candidate.entry.path, report),
            "module_named": "/" in stem and ".".join(stem.split("/")[-2:]) in report.text,
        }
    return {name: float(value) for name, value in signals.items() if value}


def _is_named(path: str, report: IssueReport) -> bool:
    name = path.rpartition("/")[2]
    if name not in report.text:
        return False
    ending = "/" + "/".join(path.split("/")[-2:])
    return any(each == name or f"/{each}".endswith(ending) for each in report.paths)


def add_text_signals(candidates: list[Candidate], query: CodeQuery, rarity: Mapping[str, float]) -> None:
    """The candidates come best first. Each signal is a share of the query, in which rare words count for more."""
    texts = [_Text(each, query.terms.keys()) for each in candidates]
    spread = Counter(term for text in texts for term in query.terms if term in text.terms)
    weights = {term: rarity[term] * math.log(1 + len(texts) / (1 + spread[term])) for term in query.terms}
    total = sum(weights.values()) or 1.0
    weights = {term: weight / total for term, weight in weights.items() if weight}
    neighbours = {frozenset(pair) for pair in pairwise(_stems(query.text))}

    def share(terms: set[str]) -> float:
        return sum([weights[term] for term in weights.keys() & terms])

    for candidate, text in zip(candidates, texts, strict=True):
        close = {frozenset(pair) for line in text.held for pair in pairwise(line)}
        shortened = {term for term in weights.keys() - text.terms if _is_abbreviated(term, text.terms)}
        callers = (other for other in texts[:_CALLERS] if other.calls(candidate))
        signals = {
            "all_words": share(text.terms),
            "words_in_code": share(text.code_terms),
            "words_on_a_line": max([share(set(line)) for line in text.held], default=0),
            "phrase": len(close & neighbours) / max(len(neighbours), 1),
            "abbreviation": share(shortened),
            "called_by_leader": min(sum([1 / (1 + texts.index(other)) for other in callers]), 1.0),
        }
        if report := query.report:
            quoted = report.quoted_lines.intersection(map(str.strip, text.code))
            messages = _MESSAGE.findall("\n".join(text.code))
            signals["quoted_lines"] = math.sqrt(min(len(quoted), 3) / 3)
            signals["quoted_message"] = any(message in report.text for message in messages)
        candidate.signals |= {name: float(value) for name, value in signals.items() if value}


class _Text:
    """A candidate's own lines as terms. A type's methods are not its own."""

    def __init__(self, candidate: Candidate, asked: Set[str]) -> None:
        unit, lines = candidate.unit, candidate.lines
        if unit.kind not in FUNCTIONS:
            lines = candidate.chunks[0].payload["information"].split("\n")
        body = max(unit.body_line, unit.code_line + bool(unit.name)) - unit.start_line
        self.code = lines[body:]
        self._identifiers = set(lexical.identifiers("\n".join(self.code)))
        heading = lexical.identifiers("\n".join(lines[:body]))
        terms_of = {word: lexical.identifier_terms(word) for word in self._identifiers.union(heading)}
        self.code_terms = set(chain.from_iterable(map(terms_of.__getitem__, self._identifiers)))
        self.terms = set(chain(*terms_of.values(), lexical.terms(f"{candidate.entry.path} {candidate.symbol}")))
        telling = {word for word, terms in terms_of.items() if not asked.isdisjoint(terms)}
        self.held = [
            [term for word in words if word in telling for term in terms_of[word] if term in asked]
            for words in map(lexical.identifiers, lines)
            if not telling.isdisjoint(words)
        ]
        """The query's terms on each line that has any."""
        self._candidate = candidate

    def calls(self, other: Candidate) -> bool:
        """By name, and only within the file unless the name has several words."""
        own, name = self._candidate, other.unit.name
        if name == own.unit.name or name.rstrip("?!") not in self._identifiers:
            return False
        return other.entry.id == own.entry.id or len(lexical.words(name)) > 1


def _stems(text: str) -> list[str]:
    return [lexical.stem(word) for word in lexical.spoken(text).split() if word not in lexical.STOPWORDS]


def _is_abbreviated(term: str, terms: set[str]) -> bool:
    return any(term[:end] in terms for end in range(_SHORTEST_ABBREVIATION, len(term)))
