"""Turning observations into candidates: with their source and anchors, and compared with what is known."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from memory_server.capture.extraction import Observation
from memory_server.capture.transcripts import Turn
from memory_server.capture.windows import Window
from memory_server.memories import Memories
from memory_server.model.memory import CAPTURED, Memory
from memory_server.organising.conflicts import conflict
from memory_server.recall.similarity import Similar
from memory_server.storage.filters import in_states
from memory_server.storage.points import metadata_key, text_key
from memory_server.writing.writer import Draft
from moorings_core import lexical, schema
from moorings_core.credentials import find_credential, redact
from moorings_core.memory_schema import KEYS
from moorings_core.repos.scope import Scope
from moorings_core.store.base import Query, Vectors
from moorings_core.store.filters import AllOf, AnyOf, Eq
from moorings_core.text import clip

DUPLICATE = 0.85
_FEWEST_CHARACTERS, _FEWEST_TERMS = 12, 2
"""Less says nothing, like "Tests pass" and "You are welcome!"."""
_EXCERPT_CHARACTERS = 800
"""Within what a list of results shows of a metadata value."""
_COMPARED = 5
_IS_CAPTURED = Eq("metadata.source", CAPTURED)


def propose(
    memories: Memories, scope: Scope, session_id: str, window: Window, observations: Sequence[Observation]
) -> Counter[str]:
    """Counts what became of them. Doing it again stores nothing twice."""
    counts = Counter[str]()
    for observation in observations:
        cited = [turn for turn in window.turns if turn.number in observation.turns] or window.new
        text = redact(observation.text, thorough=True)
        if len(text) < _FEWEST_CHARACTERS or len(lexical.terms(text)) < _FEWEST_TERMS or find_credential(text):
            counts["trivial"] += 1
        elif cited[-1].number <= window.done:
            counts["repeats"] += 1
        else:
            metadata = {"type": observation.type, "source": CAPTURED, "session_id": session_id}
            draft = Draft(text, metadata | {"source_turns": [turn.number for turn in cited]}, lifecycle="candidate")
            memory = memories.writer.prepare(scope, draft)
            # Bound like names in the text, so that one which the model made up, or that is ambiguous, is left out.
            named = " ".join(f"`{name}`" for name in observation.code if any(name in t.text for t in window.turns))
            anchors = memories.anchors.bind(scope, (), named) if named else ()
            counts[_store(memories, scope, memory.with_anchors(anchors), cited)] += 1
    return counts


def _store(memories: Memories, scope: Scope, memory: Memory, cited: Sequence[Turn]) -> str:
    same_text = memories.repository.scan(AllOf(Eq(KEYS, text_key(memory)), scope.memories()))
    if any(other.live or other.metadata.get("source") == CAPTURED for other in same_text):
        return "repeats"
    dense = memories.similarity.embed(memory)
    captured = _captured_near(memories, scope, memory, dense)
    if any(_says_again(memory, each.memory) for each in captured):
        return "repeats"
    waiting = [each for each in captured if each.memory.lifecycle == "candidate"]
    twin = next(iter([*memories.similarity.neighbours(memory, dense, DUPLICATE), *waiting]), None)
    if memories.engine.settings.moorings_capture_auto_accept and twin is None:
        outcome, memory = "accepted", replace(memory, lifecycle="active")
    else:
        notes: dict[str, object] = {"excerpt": _excerpt(cited)}
        if twin:
            notes |= {"duplicate_of": twin.memory.id, "similarity": round(twin.score, 3)}
            if reason := conflict(memory.information, twin.memory.information):
                notes["conflict"] = reason
        outcome, memory = "duplicates" if twin else "proposed", replace(memory, metadata=memory.metadata | notes)
    # The id follows from the text, so one that the user has edited or deleted is known when it comes up again.
    memory = replace(memory, id=schema.point_id("memory", CAPTURED, memory.metadata["session_id"], memory.information))
    stored = not memories.repository.tombstoned([memory.id]) and memories.repository.create(memory, dense)
    return outcome if stored else "repeats"


def _captured_near(memories: Memories, scope: Scope, memory: Memory, dense: Vectors | None) -> list[Similar]:
    """Among the candidates that wait, and whatever came of this conversation, rejected or not. Closest first."""
    own = AllOf(Eq(KEYS, metadata_key("session_id", memory.metadata["session_id"])), _IS_CAPTURED)
    where = AnyOf(in_states(scope, "candidate"), own)
    queries = [Query(name, vector, where, _COMPARED) for name, vector in (dense or {}).items()]
    answers = memories.repository.search(queries)
    cosines = {hit.id: min(1.0, hit.score) for hits in answers for hit in hits if hit.score >= DUPLICATE}
    found = [Similar(other, cosines[other.id]) for other in memories.repository.get(list(cosines))]
    return sorted(found, key=lambda each: -each.score)


def _says_again(memory: Memory, other: Memory) -> bool:
    """Windows overlap, so one turn can be reported twice in other words. A correction must not pass for that."""
    turns = other.metadata.get("source_turns")
    if memory.metadata["session_id"] != other.metadata.get("session_id") or not isinstance(turns, list):
        return False
    shared = any(turn in turns for turn in memory.metadata["source_turns"])
    return shared and not conflict(memory.information, other.information)


def _excerpt(cited: Sequence[Turn]) -> str:
    share = _EXCERPT_CHARACTERS // len(cited)
    return redact("\n".join(clip(f"[{t.number}] {t.role}: {' '.join(t.text.split())}", share) for t in cited))
