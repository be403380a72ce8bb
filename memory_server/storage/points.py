"""A memory as a point: its terms, the text behind its dense vector, and the keys that filters use."""

import math
from collections import Counter
from datetime import datetime, timedelta

from memory_server.model.dates import date_terms
from memory_server.model.entities import entities
from memory_server.model.memory import CAPTURED, KEY, PRIVATE_MARK, TRANSCRIPT, Memory
from moorings_core import clock, lexical, schema
from moorings_core.schema import embed_key
from moorings_core.store.base import Point, Sparse, Vectors

_AVERAGE_TERMS = 20
"""A memory of a sentence or two."""
_LONGEST_PENALTY = 3
"""BM25 treats no memory as more than this many times the average, or a word in a runbook would count for nothing."""
LIFECYCLE_STATES = ("active", TRANSCRIPT, "archived", "superseded", "candidate")
HAS_LINKS, HAS_OWNER = "has:links", "has:owner"
FADES = "may:fade"
"""The key of the memories that decay may archive with no policy saying so."""
_LAST_POSITION = 10**9
_KEYED_METADATA = ("scope", "scope_id", "session_id", KEY)
_SEARCHED_METADATA = ("topic", "trigger", "title")


def lifecycle_key(state: str, repo: str | None = None) -> str:
    """A state is a lifecycle, or TRANSCRIPT for active messages. With the repo in it, a search needs one condition."""
    return f"shelf:{state}:{repo}" if repo else f"shelf:{state}"


def private_field(owner: str | None) -> str:
    """Keeps the terms of private text where only its owner's search looks, and only if it asks for them."""
    return f"private:{owner}:" if owner else "private:"


def owner_key(owner: str) -> str:
    return f"owner:{owner}"


def link_key(target: str) -> str:
    return f"link:{target}"


def text_key(memory: Memory) -> str:
    """Finds the candidates for an exact repeat."""
    return f"text:{embed_key(memory.information)}"


def link_type_key(link_type: str) -> str:
    return f"links:{link_type}"


def entity_key(name: str) -> str:
    return f"entity:{name.casefold()}"


def metadata_key(name: str, value: object) -> str:
    return f"{name}:{value}"


def label_key(name: str, label: str) -> str:
    """For a topic or a tag, which people spell in any letter case."""
    return metadata_key(name, label.strip().casefold())


def turn_key(memory: Memory, offset: int = 0) -> str:
    """Names a message, or its neighbour, by its place in its conversation."""
    return (
        f"turn:{memory.repo}:{memory.workspace}:{memory.metadata['session_id']}:{memory.metadata['position'] + offset}"
    )


def is_message(memory: Memory) -> bool:
    metadata, position = memory.metadata, memory.metadata.get("position")
    return (
        memory.type == TRANSCRIPT
        and "session_id" in metadata
        and isinstance(position, int)
        and 0 <= position < _LAST_POSITION
    )


def embedded_text(memory: Memory) -> str:
    text = memory.information
    if memory.private:
        text = text.replace(PRIVATE_MARK, " ").strip() or text  # the vector of no text is close to every short query
    lead = memory.metadata.get("role" if memory.type == TRANSCRIPT else "trigger")
    return f"{lead}: {text}" if lead else text


def searched_text(memory: Memory) -> str:
    """Everything public that keywords can match."""
    labels = [str(memory.metadata[key]) for key in _SEARCHED_METADATA if key in memory.metadata]
    return " ".join([embedded_text(memory), *labels, *memory.metadata.get("tags", ())])


def to_point(memory: Memory, dense: Vectors | None = None) -> Point:
    payload = memory.payload()
    payload["state"] |= {
        "keys": _keys(memory),
        "happened_at": happened_at(memory),
        "embed_key": embed_key(embedded_text(memory)),
    }
    return Point(memory.id, payload, {**(dense or {}), schema.MEMORY_TERMS: _terms(memory)})


def from_point(point: Point) -> Memory:
    return Memory.from_payload(point.id, point.payload)


def happened_at(memory: Memory) -> str:
    moment: str = memory.metadata.get("event_at") or memory.metadata["created_at"]
    if is_message(memory):  # messages with one timestamp keep their order
        return clock.iso(datetime.fromisoformat(moment) + timedelta(microseconds=memory.metadata["position"]))
    return moment


def _terms(memory: Memory) -> Sparse:
    public = _vector(lexical.count_terms(searched_text(memory)))
    weights = dict(zip(*public, strict=True))
    if memory.private:
        private = lexical.count_terms(" ".join(memory.private), private_field(memory.owner))
        weights.update(zip(*_vector(private), strict=True))
    if "event_at" in memory.metadata:
        weights.update((lexical.term_id(term), 1.0) for term in date_terms(memory.metadata["event_at"]))
    return Sparse(list(weights), list(weights.values()))


def _vector(counts: Counter[int]) -> Sparse:
    """The root of BM25's weights: a search squares the sum, and length and repetition should count only once."""
    ids, weights = lexical.bm25(counts, max(_AVERAGE_TERMS, counts.total() / _LONGEST_PENALTY))
    return Sparse(ids, list(map(math.sqrt, weights)))


def _keys(memory: Memory) -> list[str]:
    state = TRANSCRIPT if memory.type == TRANSCRIPT and memory.lifecycle == "active" else memory.lifecycle
    keys = [lifecycle_key(state), lifecycle_key(state, memory.repo)]
    keys += [metadata_key(name, memory.metadata[name]) for name in _KEYED_METADATA if name in memory.metadata]
    keys += [label_key("topic", str(memory.metadata["topic"]))] if "topic" in memory.metadata else []
    keys += [label_key("tag", tag) for tag in memory.metadata.get("tags", ())]
    keys += map(entity_key, entities(memory.information))
    keys += [HAS_OWNER, owner_key(memory.owner)] if memory.owner else []
    if links := memory.live_links:
        keys += [HAS_LINKS, *(link_key(link.to) for link in links), *(link_type_key(link.type) for link in links)]
    if (
        memory.type == TRANSCRIPT
        or memory.metadata.get("source") == CAPTURED
        or memory.metadata.get("decay") == "ephemeral"
    ):
        keys.append(FADES)
    keys.append(turn_key(memory) if is_message(memory) else text_key(memory))
    return list(dict.fromkeys(keys))
