"""Two texts compared word by word, as pieces that are each a kind and some text."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile

_COMPARED = 600
"""Comparing is quadratic. Where more words than this lie between two differences, sentences are compared."""
_CONTEXT_WORDS = 20
_WORD = re.compile(r"\S+\s*")
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|$)\s*", re.MULTILINE)


def differing(text: str, other: str) -> Iterator[tuple[str, str]]:
    """The text, with what the other lacks as "added", and the middle of a long run that both have as "folded"."""
    return (piece for piece in changes(text, other) if piece[0] != "removed")


def changes(text: str, earlier: str) -> Iterator[tuple[str, str]]:
    """As `differing`, with what only the earlier text has as "removed"."""
    for old, new, same in _runs(_WORD.findall(earlier), _WORD.findall(text)):
        if not same:
            for kind, run in (("removed", "".join(old)), ("added", "".join(new))):
                if run:
                    yield kind, run.rstrip()
                    yield from [("", run[len(run.rstrip()) :])] if kind == "added" else ()
        elif len(words := _WORD.findall("".join(new))) > 3 * _CONTEXT_WORDS:
            yield "", "".join(words[:_CONTEXT_WORDS])
            yield "folded", "".join(words[_CONTEXT_WORDS:-_CONTEXT_WORDS])
            yield "", "".join(words[-_CONTEXT_WORDS:])
        else:
            yield "", "".join(new)


def _runs(old: list[str], new: list[str]) -> Iterator[tuple[list[str], list[str], bool]]:
    """Each side's part of every run, and whether they are the same."""
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    one, other = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(one), len(other)) > _COMPARED:
        one, other = (_SENTENCE.findall("".join(side)) for side in (one, other))
    yield old[:head], new[:head], True
    many = max(len(one), len(other)) > _COMPARED
    matcher = SequenceMatcher(None, [each.strip() for each in one], [each.strip() for each in other], autojunk=many)
    for change, start, end, other_start, other_end in matcher.get_opcodes():
        yield one[start:end], other[other_start:other_end], change == "equal"
    yield old[len(old) - tail :], new[len(new) - tail :], True


def _shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(takewhile(bool, (a.strip() == b.strip() for a, b in zip(one, other, strict=False))))
