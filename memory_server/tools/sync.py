"""Sync as part of the memory service: its two jobs, its part of the status, and its tools."""

from functools import cache, partial

from memory_server.memories import Memories, StatusSection
from memory_server.storage.sync_cursor import read_cursor
from memory_server.sync import OWNER_WITHOUT_SYNC
from memory_server.sync.replica import Replica, open_log
from moorings_core.background import Job
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Caller, Scope
from moorings_core.serving.arguments import Arguments
from moorings_core.serving.tools import Reply, Service, Tool

_POLL_SECONDS = 30.0
"""Behind the notifications, which a pooler or a broken connection can lose."""
_LISTEN_SECONDS = 0.5
"""Short, so that the job that listens can be stopped."""
_WRONG_CLOCK_SECONDS = 300


class SyncTools:
    """Runs sync in the background and on request, and reports on it."""

    def __init__(self, memories: Memories) -> None:
        self._memories = memories
        self._logs = log, self._listener = [cache(partial(open_log, memories)) for _ in range(2)]
        self.replica = Replica(memories, log)
        self._syncing = Job("sync", self.replica.sync, _POLL_SECONDS)
        self._listening = Job("listening for other machines' changes", self._listen, _POLL_SECONDS)
        self.jobs = [self._syncing, self._listening]
        memories.repository.listeners.append(lambda change: self._syncing.wake())

    def sync_now(self, arguments: Arguments, caller: Caller) -> Reply:
        """Compare the whole store with the log, and exchange what differs."""
        with self._memories.engine.activity.waiting():
            self.replica.sync(sweep=True)
        for job in self.jobs:
            if job.error:
                job.wake()
        store = {"store": self._memories.engine.collection.description, "memories": self._memories.repository.count()}
        return store | self._details() | {"warnings": self._clock_warnings()}

    def sync_status(self, arguments: Arguments, caller: Caller) -> Reply:
        """Whether sync is starting, ok or failing, and what it has exchanged. It never waits for PostgreSQL."""
        report = self.report(self._memories, Scope())
        return report.details | {"warnings": list(report.problems)}

    def report(self, memories: Memories, scope: Scope) -> StatusSection:
        if error := self._syncing.error:
            problem = f"Sync is paused, and will catch up by itself. {error}"
            return StatusSection(
                self._details() | {"state": "failing"}, [problem], "Run `moorings sync` to try again now."
            )
        state = "ok" if self.replica.synced_at else "starting"
        return StatusSection(self._details() | {"state": state}, self._clock_warnings())

    def close(self) -> None:
        for log in self._logs:
            if log.cache_info().currsize:
                log().close()

    def _clock_warnings(self) -> list[str]:
        if abs(ahead := self.replica.clock_ahead) < _WRONG_CLOCK_SECONDS:
            return []
        return [
            f"This machine's clock is {abs(ahead) / 60:,.0f} minutes {'ahead of' if ahead > 0 else 'behind'} "
            "PostgreSQL's. Sync does not depend on it, but dates, expiry and retention do. Set the clock."
        ]

    def _details(self) -> Reply:
        replica = self.replica
        return {
            "machine": self._memories.repository.origin,
            "synced_at": replica.synced_at,
            "position": read_cursor(self._memories.repository.records).position,
            "pending": replica.pending,
            "sent": replica.sent,
            "received": replica.received,
            "pull_types": replica.types,
        }

    def _listen(self) -> bool:
        if self._listener().wait(_LISTEN_SECONDS):
            self._syncing.wake()
        return True


def sync_service(memories: Memories) -> Service:
    def sync_now(arguments: Arguments, caller: Caller) -> Reply:
        """Say that sync is off."""
        raise MooringsError(OWNER_WITHOUT_SYNC)

    def sync_status(arguments: Arguments, caller: Caller) -> Reply:
        """Say that sync is off."""
        return {"state": "off"}

    if not memories.engine.settings.moorings_sync_url:
        return Service([Tool(sync_now, "local", "sets"), Tool(sync_status, "internal", "reads")])
    sync = SyncTools(memories)
    memories.status_sections["sync"] = sync.report
    tools = [Tool(sync.sync_now, "local", "sets"), Tool(sync.sync_status, "internal", "reads")]
    return Service(tools, sync.jobs, close=sync.close)
