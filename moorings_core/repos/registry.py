"""The repos and checkouts that the collection knows."""

import hashlib
import re
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from moorings_core import clock, git
from moorings_core.collection import Collection
from moorings_core.errors import MooringsError
from moorings_core.repos.identity import FOLDER, NAMED, REMOTE, ROOT, RepoIdentities
from moorings_core.store.base import Payload

_REREAD_SECONDS = 2.0


@dataclass(frozen=True)
class Repo:
    """A project, whatever its clones and folders are called. Memories belong to one."""

    id: str
    name: str
    aliases: list[str] = field(default_factory=list)
    merged: list[str] = field(default_factory=list)
    """The ids of repos that were merged into this one. Their memories keep those ids."""

    @property
    def ids(self) -> list[str]:
        return [self.id, *self.merged]

    def known_by(self, *kinds: str) -> bool:
        return any(alias.startswith(kinds) for alias in self.aliases)


@dataclass(frozen=True)
class Checkout:
    """One folder of a repo on one machine. Code belongs to one."""

    id: str
    repo: str
    machine: str
    root: str
    prefix: str
    """The root's path from the repo's top, ending in a slash. Empty if it is the top."""
    created_at: str
    gone_since: str | None = None
    owner: str | None = None
    """The name of the principal who uploads it. None for one on a server's own disk."""


def new_repo(name: str, alias: str) -> Repo:
    """The id depends on the first alias, so machines that never met agree on it."""
    slug = re.sub(r"[^a-z0-9_.-]+", "-", name.lower()).strip("-._")[:40] or "repo"
    return Repo(f"{slug}-{_digest(alias, 4)}", name, [alias])


def _digest(text: str, size: int) -> str:
    return hashlib.blake2b(text.encode(errors="surrogateescape"), digest_size=size).hexdigest()


class Registry:
    """Finds and records repos and checkouts."""

    def __init__(self, collection: Collection, machine: str, *, shared: bool) -> None:
        """Unless the collection is `shared` with other machines, all its folders are this one's, under any name."""
        self.machine = machine
        self._shared = shared
        self._collection = collection
        self._lock = threading.RLock()
        self._read_at = -_REREAD_SECONDS
        self._repos: dict[str, Repo] = {}
        self._checkouts: dict[str, Checkout] = {}
        self._identities = RepoIdentities(machine)

    def reload(self, *, force: bool = True) -> None:
        with self._lock:
            if force or time.monotonic() - self._read_at >= _REREAD_SECONDS:
                self._collection.open()
                records = self._collection.records
                repos = [Repo(**value) for value in records.all("repo")]
                self._repos = _by_id(repos)
                self._checkouts = {value["id"]: Checkout(**value) for value in records.all("checkout")}
                self._read_at = time.monotonic()

    def repos(self) -> list[Repo]:
        self.reload(force=False)
        return sorted({repo.id: repo for repo in self._repos.values()}.values(), key=lambda repo: repo.id)

    def repo(self, repo_id: str) -> Repo | None:
        """By its own id, or that of a repo merged into it."""
        self.reload(force=False)
        return self._repos.get(repo_id)

    def label(self, repo_id: str) -> str:
        """What to call a repo in a reply: its name, or its id where another has that name."""
        repo = self.repo(repo_id)
        if repo is None:
            return repo_id
        return (
            repo.id
            if any(each.name == repo.name and each.id != repo.id for each in self._repos.values())
            else repo.name
        )

    def checkouts(self, repo: Repo | None = None) -> list[Checkout]:
        """The best default first: still there, on this machine, a whole repo, oldest."""
        self.reload(force=False)
        found = [each for each in self._checkouts.values() if repo is None or each.repo in repo.ids]
        return sorted(
            found, key=lambda each: (bool(each.gone_since), each.machine != self.machine, each.prefix, each.created_at)
        )

    def checkout(self, checkout_id: str) -> Checkout | None:
        self.reload(force=False)
        return self._checkouts.get(checkout_id)

    def checkout_id(self, root: Path) -> str:
        return _digest(f"{self.machine}\0{root}", 8)

    def user_of(self, folder: Path) -> str | None:
        return self._identities.of(folder).user

    def find(self, text: str, visible: Callable[[Repo], bool] = lambda repo: True) -> Repo | None:
        """By id, remote URL, alias or name."""
        if (repo := self.repo(text)) and visible(repo):
            return repo
        repos = list(filter(visible, self.repos()))
        remote = git.normalise_remote(text) or text.lower().rstrip("/").removesuffix(".git")
        if repo := self._with_alias([text, REMOTE + remote], repos):
            return repo
        named = [repo for repo in repos if repo.name.casefold() == text.casefold()]
        if len(named) > 1:
            raise MooringsError(
                f"Several repos are named {text}. Give one of the ids {', '.join(r.id for r in named)}."
            )
        return named[0] if named else self._with_alias([NAMED + text.casefold()], repos)

    def provisional(self, text: str) -> Repo:
        """The repo that this URL or name would make. It is not saved."""
        if remote := git.normalise_remote(text):
            return new_repo(remote.rpartition("/")[2], REMOTE + remote)
        return new_repo(text, NAMED + text.casefold())

    def identify(self, folder: Path, name: str | None = None) -> Repo:
        """The repo that a folder on this machine belongs to, or would make. A new one is not saved."""
        if name:
            return self.find(name) or self.provisional(name)
        identity = self._identities.of(folder)
        if identity.remote and (repo := self._with_alias([identity.alias])):
            return repo
        # A weaker alias counts only for a repo with no stronger one: forks share a root, and paths are used again.
        weaker = [repo for repo in self.repos() if not (identity.remote and repo.known_by(REMOTE))]
        repo = self._with_alias(identity.root_aliases, weaker) if any(r.known_by(ROOT) for r in weaker) else None
        by_path = [each for each in weaker if each.known_by(FOLDER) and not each.known_by(REMOTE, ROOT)]
        repo = repo or self._with_alias([identity.folder_alias], by_path)
        if repo is None and not self._shared:
            repo = next((r for r in by_path if any(a.endswith(f":{identity.top}") for a in r.aliases)), None)
        if repo is None:
            return new_repo(identity.name, identity.alias)
        return repo if identity.alias in repo.aliases else self.save(replace(repo, aliases=[identity.alias]))

    def save(self, repo: Repo, *, even_if_known: bool = False) -> Repo:
        """Add the repo, or add its aliases and merged ids to the stored one. Nothing is ever taken away.

        `even_if_known` lets machines that merged the same repos in opposite directions come to agree on the name.
        """
        known = None if even_if_known else self.repo(repo.id)
        if known and set(repo.aliases) <= set(known.aliases) and set(repo.ids) <= set(known.ids):
            return known

        def unite(stored: Payload | None) -> Payload:
            base = Repo(**stored) if stored else repo
            aliases, merged = sorted({*base.aliases, *repo.aliases}), sorted({*base.merged, *repo.merged})
            return asdict(replace(base, aliases=aliases, merged=merged))

        self._write(lambda: self._collection.records.modify("repo", repo.id, unite))
        return self._repos[repo.id]

    def merge(self, source: Repo, target: Repo) -> Repo:
        if source.id == target.id:
            raise MooringsError(f"Both names mean the repo {target.id}, so there is nothing to merge.")
        return self.save(replace(target, aliases=[*source.aliases, NAMED + source.name.casefold()], merged=source.ids))

    def add_checkout(self, root: Path, name: str | None = None) -> Checkout:
        repo = self.save(self.identify(root, name))
        known = self.checkout(self.checkout_id(root))
        inside = root.relative_to(self._identities.of(root).top).as_posix()
        checkout = Checkout(
            self.checkout_id(root),
            known.repo if known and known.repo in repo.ids else repo.id,
            self.machine,
            str(root),
            "" if inside == "." else inside + "/",
            known.created_at if known else clock.now(),
        )
        if checkout != known:
            self.save_checkout(checkout)
        return checkout

    def save_checkout(self, checkout: Checkout) -> None:
        record = asdict(checkout)
        if checkout.owner is None:
            del record["owner"]  # earlier releases refuse a key that they do not know
        self._write(lambda: self._collection.records.put("checkout", checkout.id, record))

    def remove_checkout(self, checkout: Checkout) -> None:
        self._write(lambda: self._collection.records.delete("checkout", checkout.id))

    def _write(self, write: Callable[[], object]) -> None:
        with self._lock:
            write()
            self._collection.memories.flush()
            self.reload()

    def _with_alias(self, aliases: Iterable[str], among: list[Repo] | None = None) -> Repo | None:
        repos = self.repos() if among is None else among
        return next((repo for alias in aliases for repo in repos if alias in repo.aliases), None)


def _by_id(repos: list[Repo]) -> dict[str, Repo]:
    """Join repos that were merged, or that share an alias, as two machines' records do after a restore or a sync."""
    groups: list[Repo] = []
    for repo in sorted(repos, key=lambda repo: (-len(repo.merged), repo.id)):
        keys = {*repo.ids, *(alias for alias in repo.aliases if alias.startswith(REMOTE))}
        related = [each for each in groups if keys & {*each.ids, *each.aliases}]
        first, *others = [*related, repo]
        aliases = sorted({alias for each in (first, *others) for alias in each.aliases})
        merged = sorted({other for each in (first, *others) for other in each.ids} - {first.id})
        groups = [each for each in groups if each not in related] + [replace(first, aliases=aliases, merged=merged)]
    return {repo_id: repo for repo in groups for repo_id in repo.ids}
