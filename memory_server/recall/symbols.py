"""The memories that are anchored to a symbol which a query names. Their text often does not name it."""

import re
from collections.abc import Iterable

from memory_server.model.memory import Memory

_NAME = re.compile(r"(`)?(?<![\w$])([^\W\d][\w$]*+(?:(?:\.|::|#)[^\W\d][\w$]*+)*+)(\()?")
_SEPARATOR = re.compile(r"\.|::|#")
_LOOKS_LIKE_CODE = re.compile(r"[_.:#]|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}")
_CHOSEN, _AUTOMATIC = 6.0, 1.0
"""The evidence by who made the anchor. An automatic one comes from the text, whose keywords count already."""


def named_symbols(query: str) -> set[str]:
    """The words that are written as code, with dots between their parts. A plain word may be only a word."""
    return {
        _SEPARATOR.sub(".", name)
        for tick, name, call in _NAME.findall(query)
        if tick or call or _LOOKS_LIKE_CODE.search(name)
    }


def symbol_evidence(names: set[str], anchored: Iterable[Memory]) -> dict[str, float]:
    """By memory id. Either name may have containers that the other leaves out."""
    last, found = {name.rpartition(".")[2] for name in names}, dict[str, float]()
    for memory in anchored:
        for anchor in memory.anchors:
            if anchor.symbol.rpartition(".")[2] in last and any(_is_same(anchor.symbol, name) for name in names):
                found[memory.id] = max(found.get(memory.id, 0.0), _AUTOMATIC if anchor.auto else _CHOSEN)
    return found


def _is_same(symbol: str, name: str) -> bool:
    return f".{symbol}".endswith(f".{name}") or name.endswith(f".{symbol}")
