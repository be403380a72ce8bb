"""Sparse terms: identifiers whole and in parts, stemmed, in any script."""

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import chain

import Stemmer

from moorings_core.store.base import Sparse

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""Thai, Lao, kana, Han and Hangul: spaces do not mark their words, so they are indexed as pairs of characters."""
_IDENTIFIER = re.compile(r"[\w\u0300-\u036f\u0900-\u0963\u0966-\u0dff\u0e31-\u0e4e]+")  # \w lacks combining marks
_ASCII_GAPS = {code: chr(code) if _IDENTIFIER.match(chr(code)) else " " for code in range(128)}
_PART = re.compile(r"U+(?=Ul)|U?l+|U+|d+|c+")
"""Matches an identifier's shape, in which U is an upper-case letter, l any other, d a digit, c an unspaced one."""
_ASCII_PART = re.compile(r"[A-Z]+(?=[A-Z][a-z])|[A-Z]?[a-z]+|[A-Z]+|[0-9]+")
"""The same without the detour, for nearly every identifier."""
_HAS_UNSPACED = re.compile(f"[{_UNSPACED}]").search
_ACCENTS = re.compile("[\u0300-\u036f]")
_LONGEST = 80
"""Anything longer is data, such as base64, and nobody types it."""
_K1, _B = 1.2, 0.75
"""BM25's usual constants. The store supplies the inverse document frequency."""

STOPWORDS = frozenset(
    """a about an and any are as at be been but by can could did do does for from had has have he her his how i if in
    into is it its me my of on or our s she should so t than that the their them then there these they this those to
    us was we were what when where which who whom why will with would you your""".split()  # noqa: SIM905
)

_stemmer = Stemmer.Stemmer("english", maxCacheSize=0)


class _Shapes(dict[int, str]):
    def __missing__(self, code: int) -> str:
        char = chr(code)
        if char == "_":
            shape = "_"
        elif _HAS_UNSPACED(char):
            shape = "c"
        else:
            shape = "d" if char.isdigit() else "U" if char.isupper() else "l"
        self[code] = shape
        return shape


_SHAPES = _Shapes()


def identifiers(text: str) -> list[str]:
    return text.translate(_ASCII_GAPS).split() if text.isascii() else _IDENTIFIER.findall(text)


@lru_cache(maxsize=1 << 14)
def words(identifier: str) -> tuple[str, ...]:
    """`parseHTTPHeader_v2` gives parse, http, header, v and 2."""
    if identifier.isascii():
        return tuple(map(str.lower, _ASCII_PART.findall(identifier)))
    identifier = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", identifier)))
    found: list[str] = []
    for match in _PART.finditer(identifier.translate(_SHAPES)):
        part = identifier[match.start() : match.end()].casefold()
        if match[0].startswith("cc"):
            found.extend(part[at : at + 2] for at in range(len(part) - 1))
        else:
            found.append(part)
    return tuple(found)


def spoken(text: str) -> str:
    """Code as plain words: `user.getName()` gives "user get name"."""
    return " ".join(chain.from_iterable(map(words, identifiers(text))))


@lru_cache(maxsize=1 << 14)
def stem(word: str) -> str:
    stemmed: str = _stemmer.stemWord(word)
    return stemmed


@lru_cache(maxsize=1 << 16)
def identifier_terms(identifier: str) -> tuple[str, ...]:
    """The parts, then the whole: `get_user`, `getUser` and `getuser` share a term."""
    if len(identifier) > _LONGEST and identifier.isascii():
        return ()
    parts = words(identifier)
    found = [stem(part) for part in parts if part not in STOPWORDS]
    if len(parts) > 1 and not _HAS_UNSPACED(identifier):
        found.append(stem("".join(parts)))
    return tuple(found)


def terms(text: str) -> list[str]:
    return list(chain.from_iterable(map(identifier_terms, identifiers(text))))


def term_id(term: str) -> int:
    return zlib.crc32(term.encode())


@lru_cache(maxsize=1 << 16)
def _identifier_ids(identifier: str) -> tuple[int, ...]:
    return tuple(map(term_id, identifier_terms(identifier)))


def term_ids(text: str) -> list[int]:
    return list(chain.from_iterable(map(_identifier_ids, identifiers(text))))


def count_terms(text: str, field: str = "") -> Counter[int]:
    """Occurrences by term id. A field name keeps these terms apart from others in the same vector."""
    return Counter([term_id(field + term) for term in terms(text)] if field else term_ids(text))


def bm25(counts: Mapping[int, int], average_length: float) -> Sparse:
    """A document's vector. The average is a constant, so that no vector depends on the other documents."""
    damping = _K1 * (1 - _B + _B * sum(counts.values()) / average_length)
    weights = {count: count * (_K1 + 1) / (count + damping) for count in set(counts.values())}
    return Sparse(list(counts), list(map(weights.__getitem__, counts.values())))


def query_vector(query_terms: Iterable[str], field: str = "") -> Sparse:
    return weighted_vector(dict.fromkeys(query_terms, 1.0), field)


def weighted_vector(weights: Mapping[str, float], field: str = "") -> Sparse:
    by_id = {term_id(field + term): weight for term, weight in weights.items()}
    return Sparse(list(by_id), list(by_id.values()))
