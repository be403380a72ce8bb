"""Guessing what a mistyped word meant, from the words of the memories that the search may see."""

from collections import Counter
from collections.abc import Collection, Sequence
from string import ascii_lowercase

from memory_server.storage.points import searched_text
from memory_server.storage.pool import SearchPool
from moorings_core import lexical, schema

_LENGTHS = range(5, 25)
"""A shorter word is one slip away from too many others."""
_TWO_SLIPS_FROM = 9
_MOST_WORDS = 3
"""A query with more unknown words than this is about something else, and not mistyped."""
_SAMPLES = 3


def corrections(pool: SearchPool, query: str, absent: Collection[str], nearest: Sequence[str]) -> dict[str, str]:
    """Replacements for the words whose terms no memory has.

    No vocabulary is kept. The store is asked for every spelling one slip away, and the `nearest` memories are read too.
    """
    words = [word for word in dict.fromkeys(lexical.identifiers(query)) if len(word) in _LENGTHS and word.isalpha()]
    unknown = [word for word in words if lexical.stem(word.lower()) in absent]
    if not 0 < len(unknown) <= _MOST_WORDS:
        return {}
    from rapidfuzz.distance import OSA

    vectors = (lexical.query_vector(map(lexical.stem, _slips(word.lower()))) for word in unknown)
    answers = pool.best([(schema.MEMORY_TERMS, vector) for vector in vectors], _SAMPLES)
    ids = list(dict.fromkeys([*(hit.id for hits in answers for hit in hits), *nearest[:_SAMPLES]]))
    known = Counter(
        word for memory in pool.repository.get(ids) for word in lexical.identifiers(searched_text(memory).lower())
    )
    stems = {lexical.stem(word) for word in known}
    found = {}
    for word in unknown:
        typed, most = word.lower(), 1 if len(word) < _TWO_SLIPS_FROM else 2
        close = [
            (distance, -count, other)
            for other, count in known.items()
            if other[0] == typed[0] and 0 < (distance := OSA.distance(typed, other, score_cutoff=most)) <= most
        ]
        if close:
            found[word] = min(close)[2]
        elif any(answers) and (forms := sorted(each for each in _slips(typed) if lexical.stem(each) in stems)):
            found[word] = forms[0]  # the memory has another form of the word
    return found


def _slips(word: str) -> set[str]:
    """The first letter is seldom the wrong one, and changing it mostly gives another real word."""
    cuts = [(word[:at], word[at:]) for at in range(1, len(word) + 1)]
    return (
        {head + tail[1:] for head, tail in cuts}
        | {head + tail[1] + tail[0] + tail[2:] for head, tail in cuts if len(tail) > 1}
        | {head + letter + rest for head, tail in cuts for letter in ascii_lowercase for rest in (tail, tail[1:])}
    )
