"""Storing a conversation's messages, each as a memory that knows its place among the others."""

import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from memory_server.model.checks import checked_time
from memory_server.model.memory import DEFAULT_METADATA, TRANSCRIPT, Memory
from memory_server.storage.points import metadata_key
from memory_server.writing.writer import Draft, MemoryWriter
from moorings_core import schema
from moorings_core.credentials import redact
from moorings_core.errors import MooringsError
from moorings_core.memory_schema import KEYS, TYPE, WORKSPACE
from moorings_core.repos.scope import Scope
from moorings_core.store.base import Payload
from moorings_core.store.filters import AllOf, Eq, In

_POSITIONS_LOCK = threading.Lock()


class Message(NamedTuple):
    """One turn of a conversation, as a client sends it."""

    role: str
    content: str
    id: str | None = None
    timestamp: str | float | None = None


class Indexed(NamedTuple):
    """Counts of what became of a conversation's messages."""

    created: int = 0
    updated: int = 0
    unchanged: int = 0
    redacted: int = 0
    """How many messages held a credential. A conversation cannot be reworded, so that is cut out and not refused."""


class Transcripts:
    """Stores conversations' messages as memories."""

    def __init__(self, writer: MemoryWriter) -> None:
        self._writer, self._repository, self._similarity = writer, writer.repository, writer.similarity

    def index(self, scope: Scope, session_id: str, messages: Sequence[Message], metadata: Payload) -> Indexed:
        """The messages may be the whole conversation again, or only those since the last call."""
        wanted, redacted = self._prepare(scope, session_id, messages, metadata)
        if not wanted:
            return Indexed()
        with _POSITIONS_LOCK, self._repository.batch():
            stored = self._stored(scope, next(iter(wanted.values())))
            if stored.keys() <= wanted.keys():
                positions = {key: at for at, key in enumerate(wanted)}
            else:
                positions = {key: position for key, (_, position) in stored.items()}
                unseen = (key for key in wanted if key not in stored)
                positions |= {key: at for at, key in enumerate(unseen, max(positions.values()) + 1)}
            placed = {
                key: replace(each, metadata=each.metadata | {"position": positions[key]})
                for key, each in wanted.items()
            }
            new = [self._with_id(each) for key, each in placed.items() if key not in stored]
            self._repository.put(
                new, dict(zip((each.id for each in new), self._similarity.embed_all(new), strict=True))
            )
            updated = self._revise({stored[key][0]: each for key, each in placed.items() if key in stored})
        return Indexed(len(new), updated, len(wanted) - len(new) - updated, redacted)

    def _prepare(
        self, scope: Scope, session_id: str, messages: Sequence[Message], metadata: Payload
    ) -> tuple[dict[str, Memory], int]:
        wanted: dict[str, Memory] = {}
        repeats: Counter[str] = Counter()
        redacted = 0
        for at, message in enumerate(messages):
            if not message.content.strip():
                continue
            content = redact(message.content, thorough=True)
            redacted += content != message.content
            own = {"type": TRANSCRIPT, "session_id": session_id, "role": message.role, "message_id": message.id}
            try:
                if message.timestamp:
                    own["event_at"] = checked_time(message.timestamp, "'timestamp'")
                memory = self._writer.prepare(scope, Draft(content, metadata | own), anchor=False)
            except MooringsError as error:
                raise type(error)(f"Message {at + 1}, so none was stored: {error}") from None
            key = message.id
            if not key:  # known by what it says, and by how often that has been said
                digest = schema.point_id(message.role, memory.information, own.get("event_at") or "")[:13]
                repeats[digest] += 1
                key = f"{digest}-{repeats[digest]}"
            elif key in wanted and wanted[key].information != memory.information:
                raise MooringsError(f"Two messages have the id {key!r}, so none was stored. Give each its own.")
            wanted[key] = replace(memory, metadata=memory.metadata | {"message_id": key})
        return wanted, redacted

    def _stored(self, scope: Scope, sample: Memory) -> dict[str, tuple[str, int]]:
        """The memory id and position of each message that the conversation already has."""
        where = AllOf(
            Eq(KEYS, metadata_key("session_id", sample.metadata["session_id"])),
            Eq(TYPE, TRANSCRIPT),
            Eq(WORKSPACE, sample.workspace),
            In(schema.REPO, [sample.repo, *(scope.repo.ids if scope.repo else ())]),
        )
        points = self._repository.select(where, ["metadata.message_id", "metadata.position"])
        return {
            found["message_id"]: (point.id, found["position"])
            for point in points
            if isinstance((found := point.payload.get("metadata", {})).get("position"), int)
            and isinstance(found.get("message_id"), str)
        }

    def _with_id(self, memory: Memory) -> Memory:
        key = (memory.repo, memory.workspace, memory.metadata["session_id"], memory.metadata["message_id"])
        free = (each for each in self._repository.free_ids(TRANSCRIPT, *key) if not self._moved(each, memory))
        return replace(memory, id=next(free))

    def _moved(self, memory_id: str, memory: Memory) -> bool:
        """Whether the id is that of a message since moved or retyped. One that a replica has just stored is not."""
        keys = ("repo", "workspace", "type", "session_id", "message_id", "position")
        others = self._repository.get([memory_id])
        return any(other.metadata.get(key) != memory.metadata[key] for other in others for key in keys)

    def _revise(self, wanted: dict[str, Memory]) -> int:
        def change(current: Memory) -> Memory:
            message = wanted[current.id]
            own = {
                key: value
                for key, value in message.metadata.items()
                if key not in ("created_at", "updated_at", "repo") and value != DEFAULT_METADATA.get(key)
            }
            metadata = current.metadata | own
            return replace(current, information=message.information, private=message.private, metadata=metadata)

        differing = [each.id for each in self._repository.get(list(wanted)) if not change(each).same_content(each)]
        return len(self._repository.update_each(differing, change))
