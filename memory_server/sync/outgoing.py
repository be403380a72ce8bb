"""What a store offers to other machines, within the limits that its user has set."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from memory_server.memories import Memories
from memory_server.model.memory import ACTIVE_HOURS, IDENTITY, POLICY, TOMBSTONE, VERSION, Memory
from memory_server.storage.repository import pages
from memory_server.sync.bundles import Bundle, public
from moorings_core import git, schema
from moorings_core.records import StoredRecord, records_where
from moorings_core.repos.identity import REMOTE
from moorings_core.repos.registry import Repo
from moorings_core.store.filters import AllOf, Filter, In


def listed(setting: str) -> list[str]:
    """The names in a setting that separates them by commas."""
    return sorted({each.strip() for each in setting.lower().split(",")} - {""})


class Outbox:
    """Reads the store as bundles."""

    def __init__(self, memories: Memories) -> None:
        self._repository, self._registry = memories.repository, memories.engine.registry
        self._repos = set(listed(memories.engine.settings.moorings_sync_push_repos))
        self._workspaces = set(listed(memories.engine.settings.moorings_sync_push_workspaces))

    def others(self) -> Iterator[Bundle]:
        """Repos, and the records that belong to no one memory. They are few. Under a limit, policies and names stay."""
        self._registry.reload()
        yield from (Bundle.of_repo(repo) for repo in self._registry.repos() if self._sends_repo(repo.id))
        types = [ACTIVE_HOURS] if self._repos or self._workspaces else [POLICY, IDENTITY, ACTIVE_HOURS]
        yield from map(Bundle.of_record, self._repository.records.scan(In(schema.RECORD_TYPE, types)))

    def everything(self, where: Filter | None = None) -> Iterator[Bundle]:
        """These memories, and every tombstone."""
        for page in pages(self._repository.scan(where)):
            yield from self._bundles(page, [memory.id for memory in page], [VERSION])
        yield from self._tombstones(self._repository.records.scan(records_where(TOMBSTONE)))

    def of(self, ids: Iterable[str]) -> Iterator[Bundle]:
        """These memories, or their tombstones."""
        for page in pages(ids):
            yield from self._bundles(self._repository.get(page), page, [VERSION, TOMBSTONE])

    def _bundles(self, memories: Sequence[Memory], ids: Sequence[str], types: Sequence[str]) -> Iterator[Bundle]:
        records = list(self._repository.records.scan(AllOf(In(schema.RECORD_OF, ids), In(schema.RECORD_TYPE, types))))
        history = defaultdict[str | None, list[Memory]](list)
        for record in records:
            if record.type == VERSION:
                history[record.of].append(public(Memory.from_payload(record.value["id"], record.value)))
        for memory in memories:
            if self._sends(memory.repo, memory.workspace):
                earlier = [each for each in history[memory.id] if self._sends(each.repo, each.workspace)]
                yield Bundle(memory.id, public(memory), earlier)
        yield from self._tombstones(each for each in records if each.type == TOMBSTONE)

    def _tombstones(self, records: Iterable[StoredRecord]) -> Iterator[Bundle]:
        return (Bundle.of_record(each) for each in records if self._sends(each.value["repo"], each.value["workspace"]))

    def _sends(self, repo_id: str, workspace: str) -> bool:
        return self._sends_repo(repo_id) and (not self._workspaces or workspace in self._workspaces)

    def _sends_repo(self, repo_id: str) -> bool:
        if not self._repos or repo_id in self._repos:
            return True
        return (repo := self._registry.repo(repo_id)) is not None and any(_means(name, repo) for name in self._repos)


def _means(name: str, repo: Repo) -> bool:
    remote = REMOTE + (git.normalise_remote(name) or name)
    return name in (*repo.ids, repo.name.lower()) or remote in repo.aliases
