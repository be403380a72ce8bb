"""Sync as part of the memory service: its jobs, its part of the status, and its tools."""

from functools import cache, partial

from memory_server.memories import Memories, StatusSection
from memory_server.storage.sync_cursor import read_cursor
from memory_server.sync import SYNC_IS_OFF
from memory_server.sync.addresses import is_postgres, open_exchange, open_log
from memory_server.sync.outgoing import listed
from memory_server.sync.replica import Replica
from memory_server.tools.sharing import SharingTools, described
from moorings_core.background import Job
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Caller, Scope
from moorings_core.serving.arguments import Arguments
from moorings_core.serving.tools import Reply, Service, Tool

_POLL_SECONDS = 30.0
"""For a folder or a bucket, and behind PostgreSQL's notifications, which a pooler or a broken connection can lose."""
_LISTEN_SECONDS = 0.5
"""Short, so that the job that listens can be stopped."""
_WRONG_CLOCK_SECONDS = 300


class SyncTools:
    """Runs sync in the background and on request, and reports on it."""

    def __init__(self, memories: Memories) -> None:
        self._memories = memories
        self.types = listed(memories.engine.settings.moorings_sync_pull_types)
        self.replica = Replica(memories, partial(open_exchange, memories, lambda: self.types))
        self._listener = cache(partial(open_log, memories))
        self._syncing = Job("sync", self.replica.sync, _POLL_SECONDS)
        self.jobs = [self._syncing]
        if is_postgres(memories.engine.settings):
            self.jobs.append(Job("listening for other machines' changes", self._listen, _POLL_SECONDS))
        memories.repository.listeners += [self.replica.note, lambda change: self._syncing.wake()]

    def sync_now(self) -> Reply:
        self.replica.sync_now()
        for job in self.jobs:
            if job.error:
                job.wake()
        return self._details() | {"warnings": self._warnings()}

    def report(self, memories: Memories, scope: Scope) -> StatusSection:
        if error := self._syncing.error:
            problem = f"Sync is paused, and will catch up by itself. {error}"
            return StatusSection(
                self._details() | {"state": "failing"}, [problem], "Run `moorings sync` to try again now."
            )
        state = "ok" if self.replica.progress.synced_at else "starting"
        return StatusSection(self._details() | {"state": state}, self._warnings())

    def close(self) -> None:
        self.replica.close()
        if self._listener.cache_info().currsize:
            self._listener().close()

    def _warnings(self) -> list[str]:
        if abs(ahead := self.replica.progress.clock_ahead) < _WRONG_CLOCK_SECONDS:
            return self.replica.progress.warnings()
        return [
            f"This machine's clock is {abs(ahead) / 60:,.0f} minutes {'ahead of' if ahead > 0 else 'behind'} "
            "PostgreSQL's. Sync does not depend on it, but dates, expiry and retention do. Set the clock."
        ]

    def _details(self) -> Reply:
        progress = self.replica.progress
        return {
            "machine": self._memories.repository.origin,
            "synced_at": progress.synced_at,
            "position": read_cursor(self._memories.repository.records).position,
            "pending": self.replica.pending,
            "sent": progress.sent,
            "received": progress.received,
            "pull_types": self.types,
        }

    def _listen(self) -> bool:
        if self._listener().wait(_LISTEN_SECONDS):
            self._syncing.wake()
        return True


def sync_service(memories: Memories) -> Service:
    """Sync through MOORINGS_SYNC_URL, if it is set, and sharing through git remotes."""
    sync = SyncTools(memories) if memories.engine.settings.moorings_sync_url else None
    shares = SharingTools(memories)

    def sync_now(arguments: Arguments, caller: Caller) -> Reply:
        """Exchange what differs now, in every way that is turned on."""
        shared = shares.sharing.on()
        if not (sync or shared):
            raise MooringsError(SYNC_IS_OFF)
        for each in shared:
            each.sync(now=True)
        synced = sync.sync_now() if sync else {}
        store = {"store": memories.engine.collection.description, "memories": memories.repository.count()}
        return store | synced | {"shared": list(map(described, shared))}

    def sync_status(arguments: Arguments, caller: Caller) -> Reply:
        """Whether sync is off, starting, ok or failing, and what it has exchanged. It waits for no other machine."""
        report = sync.report(memories, Scope()) if sync else StatusSection({"state": "off"})
        return report.details | {"warnings": list(report.problems)}

    memories.status_sections |= {"sharing": shares.report} | ({"sync": sync.report} if sync else {})
    tools = [Tool(sync_now, "local", "sets"), Tool(sync_status, "internal", "reads", "admin"), *shares.tools()]
    return Service(
        tools, [shares.sharing.job, *(sync.jobs if sync else ())], close=sync.close if sync else lambda: None
    )
