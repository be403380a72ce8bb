"""The list of who changed or deleted what. It holds ids and names, and never a memory's text."""

import heapq
import secrets
from collections.abc import Iterable

from moorings_core import clock
from moorings_core.records import Records, StoredRecord
from moorings_core.store.base import Payload

_AUDIT = "audit"


def note_changes(records: Records, who: str, action: str, subjects: Iterable[Payload]) -> None:
    """Add an entry for each subject. The caller flushes."""
    entry = {"at": clock.now(), "who": who, "action": action}
    records.put_all([StoredRecord(_AUDIT, secrets.token_hex(12), entry | subject) for subject in subjects])


def latest_changes(records: Records, limit: int, who: str | None = None, memory: str | None = None) -> list[Payload]:
    """Newest first. `memory` is an id, or the start of one."""
    wanted = (
        entry
        for entry in records.all(_AUDIT)
        if who in (None, entry["who"]) and entry.get("id", "").startswith(memory or "")
    )
    return heapq.nlargest(limit, wanted, key=lambda entry: entry["at"])
