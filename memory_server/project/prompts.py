"""Which memories a user's prompt brings unasked.

A search's score is too kind for that: "run the tests" is covered whole by any memory that has both words. So matched
keywords count here only if they are telling, and a prompt needs a closer match the less it says.
"""

import math

from memory_server.memories import Memories
from memory_server.model.memory import Memory
from memory_server.recall.everyday import telling_terms
from memory_server.recall.search import MemorySearch, ScoredMemory
from moorings_core.excerpts import ends
from moorings_core.repos.scope import Scope

_QUERY_CHARACTERS = 600
"""Embedding takes longer with length. Half is from each end, as a question comes before a pasted log or after it."""
_CANDIDATES = 10
_NEEDED = 3.2
"""The evidence that a memory needs. This and the weights were chosen on half of benchmarks/memory_prompts.txt."""
_SHARED_WORD = 1.35
_PROMPT_WORD, _PROMPT_WORDS = 0.36, 4
"""The evidence in each telling word of the prompt, shared or not, and how many count."""
_LONG_PROMPT = 6
"""With more telling words than this, that evidence fades again: a long text is somewhat like every memory."""
_WITHOUT_MEANING = 1.5
"""The weight of keywords where there is no vector: then most of the prompt has to match."""
_CROWD, _CROWD_SHARE = 4, 0.5
"""This share of the fourth closest memory's `meaning` is taken off: among many, some are close by chance."""
_MOST_LIFT = 1.25
"""From priority and outcomes. With more, a memory that has often helped would come with every prompt."""
_SHARE_OF_BEST = 0.85
"""A memory far behind the best is mostly one that only has the same subject."""


def for_prompt(memories: Memories, scope: Scope, prompt: str, limit: int) -> list[Memory]:
    """The memories that are worth injecting, best first. They are not counted as recalled."""
    if not (query := ends(prompt.strip(), _QUERY_CHARACTERS, " ")):
        return []
    telling = len(telling_terms(query))
    matches = memories.find(scope, MemorySearch([query], limit=max(limit, _CANDIDATES))).matches
    meanings = sorted((each.evidence.get("meaning", 0.0) for each in matches), reverse=True)
    chance = _CROWD_SHARE * meanings[_CROWD - 1] if len(meanings) >= _CROWD else 0.0
    # An old hand-off would mislead.
    worths = [(_worth(each, telling, chance), each.memory) for each in matches if each.memory.type != "checkpoint"]
    worths.sort(key=lambda each: -each[0])
    return [memory for worth, memory in worths[:limit] if worth >= max(_NEEDED, _SHARE_OF_BEST * worths[0][0])]


def _worth(match: ScoredMemory, telling: int, chance: float) -> float:
    evidence = _PROMPT_WORD * min(telling, _PROMPT_WORDS) * _LONG_PROMPT / max(telling, _LONG_PROMPT)
    evidence += match.evidence.get("symbol", 0.0)
    if "meaning" in match.evidence:
        evidence += match.evidence["meaning"] - chance + _SHARED_WORD * match.shared_words
    elif telling:
        evidence += _WITHOUT_MEANING * match.evidence["keywords"]
    return evidence * min(math.prod(value for name, value in match.factors.items() if name != "words"), _MOST_LIFT)
