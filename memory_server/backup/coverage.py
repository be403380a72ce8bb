"""Which part of a store a backup covers. It is written into the file, as `replace` must touch no more than that."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from memory_server.model.checks import checked_workspace
from moorings_core import schema
from moorings_core.memory_schema import TAGS, WORKSPACE
from moorings_core.repos.registry import Registry
from moorings_core.repos.scope import Caller, resolve
from moorings_core.store.base import Payload
from moorings_core.store.filters import AllOf, Eq, Filter, In


@dataclass(frozen=True)
class BackupCoverage:
    """What a backup holds: any of the repos and workspaces, with all of the tags. An empty list is no condition."""

    repos: list[str] = field(default_factory=list)
    workspaces: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)

    @classmethod
    def named(
        cls, registry: Registry, repos: Sequence[str], workspaces: Sequence[str], tags: Sequence[str]
    ) -> "BackupCoverage":
        """From what a user typed. The repo `*` stands for the memories that are meant for every repo."""
        scopes = [resolve(registry, Caller(local=True), each) for each in repos]
        ids = {each for scope in scopes for each in (scope.repo.ids if scope.repo else [schema.EVERY_REPO])}
        return cls(sorted(ids), sorted(set(map(checked_workspace, workspaces))), sorted(set(tags)))

    @property
    def whole(self) -> bool:
        return not (self.repos or self.workspaces or self.tags)

    def within(self, registry: Registry) -> "BackupCoverage":
        """With the further ids that its repos have in this store."""
        further = {other for each in self.repos if (repo := registry.repo(each)) for other in repo.ids}
        return replace(self, repos=sorted({*self.repos, *further}))

    def memories(self) -> Filter:
        return AllOf(
            schema.IS_MEMORY,
            In(schema.REPO, self.repos) if self.repos else None,
            In(WORKSPACE, self.workspaces) if self.workspaces else None,
            *(Eq(TAGS, tag) for tag in self.tags),
        )

    def holds(self, value: Payload) -> bool:
        """Whether a tombstone or a policy lies wholly within it. Neither has tags."""
        in_repos = not self.repos or value.get("repo") in self.repos
        return in_repos and (not self.workspaces or value.get("workspace") in self.workspaces) and not self.tags
