"""Sharing through a git remote as part of the memory service: its job, its part of the status, and its tools."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from memory_server.memories import Memories, StatusSection
from memory_server.sync.coverage import OneRepo
from memory_server.sync.git_ref import REF, remote_tip
from memory_server.sync.sharing import Share, SharedRepo, Sharing, choose, sources
from memory_server.tools.arguments import Name
from moorings_core import schema
from moorings_core.errors import MooringsError
from moorings_core.folders import top_of
from moorings_core.git import remote_of
from moorings_core.repos.scope import Caller, Scope
from moorings_core.serving.arguments import Arguments
from moorings_core.serving.tools import Reply, Tool
from moorings_core.store.filters import In

_PREVIEWS = 20
_LOOK_SECONDS = 4.0
"""A status does not wait long for a remote."""


class _ShareArguments(Arguments):
    remote: Name | None = None


class _FetchArguments(Arguments):
    always: bool = False


class SharingTools:
    """Turns sharing on and off for the caller's repo, exchanges on request, and reports on it."""

    def __init__(self, memories: Memories) -> None:
        self._memories = memories
        self.sharing = Sharing(memories)

    def tools(self) -> list[Tool]:
        writing = [Tool(each, "local", "sets") for each in (self.share_start, self.share_stop, self.share_fetch)]
        return [*writing, Tool(self.share_preview, "local", "reads"), Tool(self.share_status, "local", "reads")]

    def share_preview(self, arguments: _ShareArguments, caller: Caller) -> Reply:
        """What sharing would send, and where. Nothing is sent."""
        share, memories = self._chosen(caller, arguments.remote), self._memories
        offered = [each.memory for each in OneRepo(memories, share.repo, share.author).offered(None) if each.memory]
        offered.sort(key=lambda memory: memory.updated_at, reverse=True)
        repo = memories.engine.registry.repo(share.repo)
        return _about(share) | {
            "count": len(offered),
            "staying": memories.repository.count(In(schema.REPO, repo.ids if repo else [share.repo])) - len(offered),
            "results": memories.present.previews(offered[:_PREVIEWS]),
        }

    def share_start(self, arguments: _ShareArguments, caller: Caller) -> Reply:
        """Turn sharing on, and exchange now. It stays on if the remote is away."""
        shared = self.sharing.save(self._chosen(caller, arguments.remote))
        shared.sync(now=True)
        return described(shared)

    def share_stop(self, arguments: Arguments, caller: Caller) -> Reply:
        """Turn sharing off. What was sent stays on the remote, and what was received stays here."""
        if not (caller.root and top_of(caller.root) and (repo := self._memories.seen_by(caller).scope().repo)):
            raise MooringsError("Sharing is turned off for one repo. Run this in its git repository.")
        self.sharing.stop(repo)
        return described(shared) if (shared := self.sharing.of(repo)) else {"state": "off"}

    def share_fetch(self, arguments: _FetchArguments, caller: Caller) -> Reply:
        """Receive the remote's memories for a review: where they were received before, or the repo has no others."""
        shared, repo = self._shared(caller), self._memories.seen_by(caller).scope().repo
        if shared and (shared.share.on or shared.share.for_review or arguments.always):
            shared.sync(now=True)
            return described(shared)
        has_own = shared or (repo and self._memories.repository.count(In(schema.REPO, repo.ids)))
        if not arguments.always and (has_own or not (caller.root and top_of(caller.root) and remote_of(caller.root))):
            return {"state": "off"}
        shared = SharedRepo(self._memories, replace(self._chosen(caller, None), on=False, for_review=True))
        shared.sync(now=True)
        if (reply := described(shared))["received"]:
            self.sharing.save(shared.share)
        return reply

    def share_status(self, arguments: Arguments, caller: Caller) -> Reply:
        """How sharing stands for the caller's repo. Until its user chooses, the remote is asked for memories."""
        if (shared := self._shared(caller)) and not shared.share.for_review:
            return described(shared) if shared.share.on else {"state": "off"}
        with suppress(MooringsError):  # it has no remote, or that is away
            share = self._chosen(caller, None, saving=False)
            for remote in reversed(sources(Path(share.root), share.remote)):
                if remote_tip(Path(share.root), remote, _LOOK_SECONDS):
                    return {"state": "off", "available": remote}
        return {"state": "off"}

    def report(self, memories: Memories, scope: Scope) -> StatusSection:
        shared = self.sharing.of(scope.repo) if scope.repo else None
        details = described(shared) if shared and shared.share.on else {}
        return StatusSection(details, details.pop("warnings", []))

    def _shared(self, caller: Caller) -> SharedRepo | None:
        repo = self._memories.seen_by(caller).scope().repo if caller.root else None
        return self.sharing.of(repo) if repo else None

    def _chosen(self, caller: Caller, remote: str | None, *, saving: bool = True) -> Share:
        view, before = self._memories.seen_by(caller), self._shared(caller)
        top, repo = top_of(caller.root) if caller.root else None, view.scope().repo
        if top is None or repo is None:
            raise MooringsError("Memories are shared through a repo's git remote. Run this in a git repository.")
        share = choose(repo, top, remote or (before.share.remote if before and before.share.on else None), view.author)
        if saving:
            self._memories.engine.registry.save(repo)
        return replace(share, repo=before.share.repo) if before else share


def described(shared: SharedRepo) -> Reply:
    share, progress = shared.share, shared.replicas[-1].progress
    state = "receiving" if shared.refused else "failing" if shared.error else "ok" if progress.synced_at else "starting"
    warnings = [warning for replica in shared.replicas for warning in replica.progress.warnings()]
    if shared.refused:
        warnings.append(
            f"{share.remote} takes no pushes, so your memories stay here. The team's still arrive. {shared.error}"
        )
    elif shared.error:
        lead = (
            "Sharing is paused, and will catch up by itself." if share.on else "The shared memories were not fetched."
        )
        warnings.append(f"{lead} {shared.error}")
    return _about(share) | {
        "state": state if share.on or shared.error else "off",
        "synced_at": progress.synced_at,
        "sent": progress.sent,
        "received": sum(replica.progress.received for replica in shared.replicas),
        "warnings": warnings,
    }


def _about(share: Share) -> Reply:
    return {"root": share.root, "remote": share.remote, "url": share.url, "ref": REF, "author": share.author}
