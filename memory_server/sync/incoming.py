"""Taking other machines' copies into a store, by the rules of storage/merging.py. Twice does no more than once."""

from collections.abc import Collection, Sequence

from memory_server.memories import Memories
from memory_server.model.memory import TOMBSTONE, VERSION, Memory
from memory_server.storage.repository import version_record
from moorings_core import schema
from moorings_core.records import StoredRecord
from moorings_core.repos.registry import Repo
from moorings_core.store.filters import In


def take_in(
    memories: Memories, copies: Sequence[Memory], records: Sequence[StoredRecord], repos: Sequence[Repo]
) -> int:
    """Returns how many memories were created, changed or deleted."""
    repository = memories.repository
    for repo in repos:
        memories.engine.registry.save(repo, even_if_known=bool(repo.merged))
    with repository.batch():
        report = repository.merge(copies, keep_private=True)
        held = repository.get(list({each.of for each in records if each.of}))
        # The revision that is current here goes to the history when it is replaced, with its private text.
        current = {version_record(memory).key for memory in held}
        repository.merge_records(each for each in records if each.type != VERSION or each.key not in current)
        deleted = {each.key for each in records if each.type == TOMBSTONE} & {memory.id for memory in held}
        memories.graph.forget(list(deleted))
    return len({*report.created, *report.updated, *deleted})


def is_needed(memories: Memories, repo: Repo, coming: Collection[str] = ()) -> bool:
    """Whether this machine knows the repo, or has or is about to have memories of it, under any of its ids."""
    named = any(each in coming or memories.engine.registry.repo(each) for each in repo.ids)
    return named or memories.repository.count(In(schema.REPO, repo.ids)) > 0
