"""The conversations that memories belong to, by their `session_id`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from memory_server.model.memory import TRANSCRIPT, Memory
from memory_server.storage.listing import Ordering, Rank
from memory_server.storage.points import metadata_key
from memory_server.storage.repository import Repository
from moorings_core.memory_schema import HAPPENED_AT, KEYS, TYPE, UPDATED_AT
from moorings_core.schema import REPO
from moorings_core.store.filters import AllOf, Filter, In

SUMMARY_TYPES = ("summary", "checkpoint")


@dataclass
class Conversation:
    """What the memories of one conversation add up to."""

    repo: str
    session_id: str
    first_id: str
    """Of its earliest message or memory."""
    started_at: str
    ended_at: str = ""
    updated_at: str = ""
    messages: int = 0
    memories: int = 0

    def rank(self, order: Ordering) -> Rank:
        started, updated = (datetime.fromisoformat(each).timestamp() for each in (self.started_at, self.updated_at))
        return (-updated, -started, self.first_id) if order == "recent" else (started, updated, self.first_id)


def conversations(repository: Repository, where: Filter) -> list[Conversation]:
    found: dict[tuple[str, str], Conversation] = {}
    for point in repository.select(where, ["metadata.session_id", REPO, TYPE, UPDATED_AT, HAPPENED_AT]):
        metadata, moment = point.payload["metadata"], point.payload["state"]["happened_at"]
        if "session_id" in metadata:
            key = metadata["repo"], metadata["session_id"]
            each = found.setdefault(key, Conversation(*key, point.id, moment))
            each.started_at, each.first_id = min((each.started_at, each.first_id), (moment, point.id))
            each.ended_at, each.updated_at = max(each.ended_at, moment), max(each.updated_at, metadata["updated_at"])
            each.messages += metadata["type"] == TRANSCRIPT
            each.memories += metadata["type"] != TRANSCRIPT
    return list(found.values())


def summaries(repository: Repository, where: Filter, page: Sequence[Conversation]) -> list[Memory | None]:
    """For each conversation, the last written of its memories that match."""
    theirs = In(KEYS, [metadata_key("session_id", each.session_id) for each in page])
    found = sorted(repository.scan(AllOf(where, theirs)), key=lambda each: each.updated_at) if page else []
    latest = {(each.repo, each.metadata["session_id"]): each for each in found}
    return [latest.get((each.repo, each.session_id)) for each in page]
