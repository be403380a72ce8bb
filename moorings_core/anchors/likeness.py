"""How alike two pieces of code are, in what they say and in what they are called."""

import re
import zlib
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from moorings_core.anchors.model import SymbolLocation, SymbolSnapshot
from moorings_core.languages import LANGUAGES, language_of

Features = frozenset[int]

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_COMMENTS = {"#": r'''#[^\n]*+|"""(?s:.*?)(?:"""|\Z)''', "--": r"--[^\n]*+", "//": r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"}
_TOKEN = re.compile(r"\w+|[^\w\s]")
_BOILERPLATE = frozenset(
    """abstract class const def defp do else end final fn fun func function if int let local new override Override
    private protected pub public return self static then this val var void""".split()  # noqa: SIM905
)
"""Any two functions share these."""
_DOUBT = 4
"""Added to the sizes, so that two short pieces are never as surely alike as two long ones."""
_MARK_WEIGHTS = (1, 1, 1, 2, 1, 3)
_MARK_WIDTH = 4
"""Hex digits for each part of a mark. A chance match costs one point of resemblance and no more."""


def features(source: str, name: str, path: str) -> Features:
    """Its words, and its pairs of tokens, without comments or its own name."""
    code = _comments(LANGUAGES[language_of(path)].comments).sub(lambda found: found["string"] or " ", source)
    tokens = ["." if token == name else token for token in _TOKEN.findall(code)]
    words = {token for token in tokens if token[0].isalnum() or token[0] == "_"} - _BOILERPLATE
    pairs = (pair for pair in pairwise(tokens) if pair[0] in words or pair[1] in words)
    return frozenset(map(hash, (*words, *pairs)))


@lru_cache(maxsize=64)
def _comments(style: str) -> re.Pattern[str]:
    return re.compile(f"{_COMMENTS.get(style, '(?!)')}|(?P<string>{_STRING})")


@lru_cache(maxsize=1024)
def _remembered_features(source: str, name: str, path: str) -> Features:
    return features(source, name, path)


def features_of(seen: SymbolSnapshot) -> Features:
    return _remembered_features(seen.source, seen.name, seen.path)


def overlap(one: Features, other: Features) -> float:
    return 2 * len(one & other) / (len(one) + len(other) + _DOUBT)


def parameters(signature: str, name: str) -> str:
    """What stands in the brackets after the name, which tells overloads apart."""
    named = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", signature) if signature.count("(") > 1 else None
    rest = signature[named.end() if named else 0 :].partition("(")[2]
    depth = 1
    for at, character in enumerate(rest):
        depth += (character == "(") - (character == ")")
        if not depth:
            rest = rest[:at]
            break
    return " ".join(_TOKEN.findall(rest)).removesuffix(" ,")


class CodeMark(NamedTuple):
    """What identifies a piece of code, each part as a short hash."""

    folder: str
    file: str
    container: str
    name: str
    parameters: str
    fingerprint: str

    @classmethod
    def of(cls, code: SymbolSnapshot | SymbolLocation) -> "CodeMark":
        symbol = code.symbol if isinstance(code, SymbolLocation) else code
        return _mark(code.path, symbol.container, symbol.name, symbol.signature, symbol.fingerprint)

    @classmethod
    def read_all(cls, text: str) -> list["CodeMark"]:
        starts = range(0, _MARK_WIDTH * len(cls._fields), _MARK_WIDTH)
        return [cls._make(each[at : at + _MARK_WIDTH] for at in starts) for each in text.split()]

    def resemblance(self, other: "CodeMark") -> int:
        return sum(weight for weight, own, its in zip(_MARK_WEIGHTS, self, other, strict=True) if own == its)


@lru_cache(maxsize=1 << 14)
def _mark(path: str, container: str, name: str, signature: str, fingerprint: str) -> CodeMark:
    folder, _, file = path.rpartition("/")
    parts = (folder, file, container, name or file, parameters(signature, name), fingerprint)
    return CodeMark._make(f"{zlib.crc32(part.encode(errors='replace')):08x}"[:_MARK_WIDTH] for part in parts)
