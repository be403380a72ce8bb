"""How far each conversation has been captured, and the totals. Both are records in the collection.

They hold positions and no text: what was said stays in the client's own file until a window of it is due.
"""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from memory_server.capture.windows import TranscriptCursor
from moorings_core import clock
from moorings_core.records import Records
from moorings_core.store.base import Payload

_CONVERSATION, _TOTALS = "capture", "capture-totals"
_FAILURES_KEPT = 10


@dataclass(frozen=True)
class Conversation:
    """How far one transcript has been read and captured."""

    path: str
    scope: str = ""
    """As `Scope.argument`, worked out while the conversation's folder was there."""
    cursor: TranscriptCursor = field(default_factory=TranscriptCursor)
    turns: int = 0
    """How many the file had when it was last counted."""
    until: int = 0
    """The turns up to this one are due."""
    notices: int = 0
    looked: int = 0
    """The notices that the count has taken into account."""
    flush: bool = False
    """One of the others asked for every new turn, however few."""
    not_before: float = 0
    tried_at: float = 0

    @property
    def unread(self) -> bool:
        return self.notices > self.looked

    @property
    def due(self) -> int:
        return max(0, self.until - self.cursor.done)


class CaptureQueue:
    """The conversations of one machine, as only that one has the files."""

    def __init__(self, records: Records, machine: str) -> None:
        self._records = records
        self._machine = machine

    def all(self) -> list[Conversation]:
        return list(map(_conversation, self._records.all(_CONVERSATION, of=self._machine)))

    def get(self, path: Path) -> Conversation | None:
        stored = self._records.get(_CONVERSATION, self._key(str(path)))
        return _conversation(stored) if stored else None

    def change(self, path: str, change: Callable[[Conversation], Conversation]) -> None:
        def changed(stored: Payload | None) -> Payload:
            conversation = change(_conversation(stored) if stored else Conversation(path))
            return asdict(conversation) | {"cursor": conversation.cursor._asdict()}

        self._records.modify(_CONVERSATION, self._key(path), changed, of=self._machine)

    def notice(self, path: Path, scope: str, *, flush: bool, reset: bool, delay: float) -> None:
        def noticed(before: Conversation) -> Conversation:
            after = replace(before, scope=scope, notices=before.notices + 1, flush=before.flush or flush)
            after = replace(after, not_before=time.time() + delay) if flush else after
            return replace(after, cursor=TranscriptCursor(), until=0) if reset else after

        self.change(str(path), noticed)

    def forget(self, conversation: Conversation) -> None:
        self._records.delete(_CONVERSATION, self._key(conversation.path))

    def totals(self) -> tuple[Counter[str], list[Payload]]:
        """The counts, and the latest failures."""
        stored = self._records.get(_TOTALS, self._machine) or {}
        return Counter(stored.get("counts", {})), stored.get("failures", [])

    def count(self, counts: Mapping[str, int]) -> None:
        self._change_totals("counts", lambda stored: dict(Counter(stored) + Counter(counts)))

    def report(self, session_id: str, turns: str | None, error: str) -> None:
        failure = {"at": clock.now(), "session_id": session_id, "turns": turns, "error": error}
        self._change_totals("failures", lambda stored: [failure, *(stored or ())][:_FAILURES_KEPT])

    def clear_failures(self, session_id: str) -> None:
        self._change_totals("failures", lambda stored: [it for it in stored or () if it["session_id"] != session_id])

    def _change_totals(self, part: str, change: Callable[[Any], object]) -> None:
        self._records.modify(_TOTALS, self._machine, lambda it: (it or {}) | {part: change((it or {}).get(part))})

    def _key(self, path: str) -> str:
        return f"{self._machine}:{path}"


def _conversation(stored: Payload) -> Conversation:
    return replace(Conversation(**stored), cursor=TranscriptCursor(**stored["cursor"]))
