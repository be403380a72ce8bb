"""Hashes of code that ignore layout, comments and a symbol's own name. Anchors store them, so they must not drift."""

import re
from collections.abc import Iterator
from hashlib import blake2b

from indexer.parsing.source import Source
from moorings_core.languages import Trait

_WORD_BYTES = frozenset(b"@_$0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" + bytes(range(128, 256)))
_TRAILING_COMMA = re.compile(rb",(?=[)\]}>;])")
_CALL = re.compile(rb"\s*+[(<]|!\s*+[(\[{]")
_BINDING = re.compile(rb"[ \t]*+(?::=|[-+]?=(?![=>])|:(?!:)|in\b)")
_SHELL_GAP = re.compile(rb"[ ;]*+([(){}|&])[ ;]*+|(?<=\bthen|..\bdo|\belse)[ ;]++| ?(;)[ ;]*+")
_SELF = frozenset({"self", "this", "cls", "Self", "static", "__MODULE__", "super", "base", "parent"})


def digest(code: bytes, traits: tuple[Trait, ...] = ()) -> str:
    """The hash of code whose white space is all layout."""
    if "shell" in traits:  # Here a space divides arguments, and a line end commands.
        code = _SHELL_GAP.sub(rb"\1\2", b" ".join(code.strip().replace(b"\n", b";").split()))
    else:
        code = _TRAILING_COMMA.sub(b"", code.translate(None, b" \t\n\r\f\v"))
    return blake2b(code, digest_size=8).hexdigest()


def fingerprint(source: Source, start: int, end: int, holes: list[tuple[int, int]]) -> str:
    """The hash of a range, without the given parts of it."""
    pieces = []
    for hole_start, hole_end in sorted(holes):
        if start <= hole_start < end:
            pieces.append(source.masked[start:hole_start])
            start = hole_end
    pieces.append(source.masked[start:end])
    return digest(b"\0".join(pieces), source.language.traits)


def own_uses(
    source: Source, kind: str, name: bytes, spans: list[tuple[int, int]], body: int, selves: tuple[str, str]
) -> list[tuple[int, int]]:
    """Where a definition mentions itself: what a rename would change, so not `items.add()` in a method `add`."""
    code, traits = source.masked, source.language.traits
    found = [at for span in spans for at in _words(code, name, *span)]
    if kind in ("function", "method"):
        qualifiers = {*_SELF, *selves, ""}
        if kind == "method" and "explicit_self" in traits:
            qualifiers.remove("")
        found = [at for at in found if source.qualifier(at) in qualifiers]
        calls = [at for at in found if _CALL.match(code, at + len(name))]
        # A parameter, a local or a field of the same name is not the function.
        is_shadowed = any(at < body or _BINDING.match(code, at + len(name)) for at in set(found).difference(calls))
        if is_shadowed or (kind == "method" and "one_member_namespace" not in traits):
            found = calls
    return [(at, at + len(name)) for at in found]


def _words(code: bytes, word: bytes, start: int, end: int) -> Iterator[int]:
    at = code.find(word, start, end) if word else -1
    while at >= 0:
        after = at + len(word)
        if code[at - 1] not in _WORD_BYTES and code[after] not in _WORD_BYTES:
            yield at
        at = code.find(word, after, end)
