"""Which memories a user's prompt brings unasked."""

from memory_server.memories import Memories
from memory_server.model.memory import Memory
from memory_server.recall.search import MemorySearch
from moorings_core.excerpts import ends
from moorings_core.repos.scope import Scope

_MIN_SCORE = 0.6
"""memory_find calls 0.5 probably related. Nobody asked for these, so they need more."""
_QUERY_CHARACTERS = 600
"""Embedding takes longer with length. Half is from each end, as a question comes before a pasted log or after it."""


def for_prompt(memories: Memories, scope: Scope, prompt: str, limit: int) -> list[Memory]:
    """The memories that are worth injecting, best first. They are not counted as recalled."""
    search = MemorySearch([ends(prompt.strip(), _QUERY_CHARACTERS, " ")], limit=limit, min_score=_MIN_SCORE)
    return [each.memory for each in memories.find(scope, search).matches if each.memory.type != "checkpoint"]
