"""Which repos share their memories through a git remote, and the background work that keeps them in step."""

import threading
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from memory_server.memories import Memories
from memory_server.model.memory import SHARE
from memory_server.storage.repository import StoreChange
from memory_server.sync.coverage import OneRepo
from memory_server.sync.file_exchange import FileExchange
from memory_server.sync.git_ref import GitRef, RefusedError
from memory_server.sync.replica import Replica
from memory_server.sync.sealing import Seal
from moorings_core.background import Job
from moorings_core.errors import MooringsError
from moorings_core.git import git, without_credentials
from moorings_core.repos.registry import Repo

_POLL_SECONDS = 60.0
_GATHER_SECONDS = 3.0
"""Between two exchanges of one repo, so that a burst of writes is one push."""
_UPSTREAM = "upstream"
"""By convention, what a fork was made from. Forking copies no ref of ours."""


@dataclass(frozen=True)
class Share:
    """The user's choice for one repo on this machine."""

    repo: str
    root: str
    remote: str
    url: str
    """Where the remote led when the user chose it."""
    author: str | None = None
    on: bool = True
    """If not, nothing is sent and nothing happens by itself."""
    for_review: bool = False
    """It was never on, and a review has received its memories. The next review does so again."""


def choose(repo: Repo, root: Path, remote: str | None, author: str | None) -> Share:
    """Through the named remote, or else `origin`, or else the first."""
    remotes = _remotes(root)
    if not remotes:
        raise MooringsError(f"{root} has no git remote. Add one with `git remote add origin URL`.")
    if remote and remote not in remotes:
        raise MooringsError(f"There is no remote {remote!r}. The remotes are: {', '.join(remotes)}.")
    remote = remote or ("origin" if "origin" in remotes else remotes[0])
    return Share(repo.id, str(root), remote, _url(root, remote), author)


def sources(root: Path, remote: str) -> list[str]:
    """The remotes that memories are received from. The chosen one is last."""
    return [_UPSTREAM, remote] if remote != _UPSTREAM and _UPSTREAM in _remotes(root) else [remote]


class SharedRepo:
    """One repo's exchanges with its remotes."""

    def __init__(self, memories: Memories, share: Share) -> None:
        self.share = share
        self.error: str | None = None
        self.refused = False
        """The remote takes no pushes from this user. Memories are still received."""
        self.tried_at = -_POLL_SECONDS
        self._memories = memories
        self._repo = memories.engine.registry.repo(share.repo)
        self.replicas = [
            Replica(memories, partial(self._exchange, each)) for each in sources(Path(share.root), share.remote)
        ]

    @property
    def is_due(self) -> bool:
        waiting = self.replicas[-1].pending and not self.error
        return time.monotonic() - self.tried_at >= (_GATHER_SECONDS if waiting else _POLL_SECONDS)

    def sync(self, *, now: bool = False) -> None:
        """A failure is kept in `error`. One of a fork's upstream is only a warning."""
        self.tried_at = time.monotonic()
        if (repo := self._memories.engine.registry.repo(self.share.repo)) != self._repo:
            self._repo = repo
            self.replicas[-1].sweep_next()  # a merge of repos adds memories, and writes none
        run = Replica.sync_now if now else Replica.sync
        try:
            if _url(Path(self.share.root), self.share.remote) != self.share.url:
                raise MooringsError(
                    f"In {self.share.root}, {self.share.remote} no longer leads to {self.share.url}. "
                    "Run `moorings share` in the repo to go on."
                )
            for upstream in self.replicas[:-1]:
                upstream.progress.passed_over.pop(_UPSTREAM, None)
                try:
                    run(upstream)
                except MooringsError as error:
                    upstream.progress.passed_over[_UPSTREAM] = str(error)
            run(self.replicas[-1])
        except MooringsError as error:
            self.error, self.refused = str(error), isinstance(error, RefusedError)
        else:
            self.error, self.refused = None, False

    def _exchange(self, remote: str) -> FileExchange:
        memories, share = self._memories, self.share
        files = GitRef(Path(share.root), remote, memories.repository.origin)
        sending = share.on and remote == share.remote
        return FileExchange(memories, files, OneRepo(memories, share.repo, share.author), Seal(), sending=sending)


class Sharing:
    """This machine's shares."""

    def __init__(self, memories: Memories) -> None:
        self.job = Job("sharing", self._work, _GATHER_SECONDS)
        self._memories = memories
        self._lock = threading.Lock()
        self._repos: dict[str, SharedRepo] | None = None
        memories.repository.listeners.append(self._note)

    def all(self) -> list[SharedRepo]:
        return list(self._load().values())

    def of(self, repo: Repo) -> SharedRepo | None:
        """Repos that were merged may have one each. One that is on comes first."""
        found = [each for each in self.all() if each.share.repo in repo.ids]
        return max(found, key=lambda each: each.share.on, default=None)

    def on(self) -> list[SharedRepo]:
        return [self._moved(each) for each in self.all() if each.share.on]

    def stop(self, repo: Repo) -> None:
        for each in self.all():
            if each.share.repo in repo.ids:
                self.save(replace(each.share, on=False, for_review=False))

    def save(self, share: Share) -> SharedRepo:
        repos = self._load()
        if share.repo not in repos or repos[share.repo].share != share:
            repository = self._memories.repository
            repository.records.put(SHARE, f"{repository.origin}:{share.repo}", asdict(share), of=repository.origin)
            repository.flush()
            repos[share.repo] = SharedRepo(self._memories, share)
        return repos[share.repo]

    def _load(self) -> dict[str, SharedRepo]:
        with self._lock:
            if self._repos is None:
                self._memories.engine.collection.open()
                self._repos = {share.repo: SharedRepo(self._memories, share) for share in self._stored()}
            return self._repos

    def _stored(self) -> Iterator[Share]:
        repository = self._memories.repository
        return (Share(**value) for value in repository.records.all(SHARE, of=repository.origin))

    def _work(self) -> None:
        for each in self.all():
            if each.share.on and each.is_due and not self.job.stopping:
                self._moved(each).sync()

    def _moved(self, shared: SharedRepo) -> SharedRepo:
        """A worktree in which sharing was turned on may be removed. Another checkout with that remote takes over."""
        share, registry = shared.share, self._memories.engine.registry
        if not Path(share.root).is_dir() and (repo := registry.repo(share.repo)):
            for checkout in registry.checkouts(repo):
                if checkout.machine == registry.machine and _url(Path(checkout.root), share.remote) == share.url:
                    return self.save(replace(share, root=checkout.root))
        return shared

    def _note(self, change: StoreChange) -> None:
        for each in list((self._repos or {}).values()):
            each.replicas[-1].note(change)


def _remotes(root: Path) -> list[str]:
    return (git(root, "remote") or "").split()


def _url(root: Path, remote: str) -> str:
    """Git pushes to all of a remote's URLs."""
    urls = git(root, "remote", "get-url", "--push", "--all", "--", remote) or ""
    return without_credentials(" and ".join(urls.splitlines()))
