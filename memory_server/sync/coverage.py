"""What an exchange of files carries: a whole store, or what a team may see of one repo."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Protocol, TypeVar

from memory_server.memories import Memories
from memory_server.model.checks import checked_metadata, checked_text, refuse_credentials
from memory_server.model.memory import ACTIVE_HOURS, CAPTURED, DEFAULT_METADATA, TOMBSTONE, TRANSCRIPT, Memory
from memory_server.organising.review import FOR_REVIEW
from memory_server.storage.repository import pages
from memory_server.sync.bundles import Bundle
from memory_server.sync.incoming import is_needed
from memory_server.sync.outgoing import Outbox
from moorings_core import schema
from moorings_core.anchors.model import SymbolSnapshot
from moorings_core.credentials import redact
from moorings_core.errors import MooringsError
from moorings_core.records import StoredRecord
from moorings_core.store.filters import In

_Snapshot = TypeVar("_Snapshot", bound=SymbolSnapshot)
_THIS_REPO = "."
"""Stands for the repo in a shared file. Clones and forks may know it by different ids."""
_OF_A_TOMBSTONE = ("id", "workspace", "type", "revision", "deleted_at")


class Coverage(Protocol):
    """Chooses what is sent and what is taken."""

    def offered(self, ids: Collection[str] | None) -> Iterable[Bundle]:
        """What is sent of these memories, or with None of all, as it travels."""

    def others(self) -> Iterable[Bundle]:
        """What is sent besides memories."""

    def checked(self, bundle: Bundle) -> Bundle:
        """Raises MooringsError for what may not travel."""

    def taken(self, bundles: Sequence[Bundle]) -> Iterable[Bundle]:
        """Those that this store takes, as it keeps them."""


class WholeStore:
    """Everything that sync through PostgreSQL carries."""

    def __init__(self, memories: Memories, types: Callable[[], Sequence[str]]) -> None:
        """Without `types`, everything is taken."""
        self._memories, self._outbox, self._types = memories, Outbox(memories), types

    def offered(self, ids: Collection[str] | None) -> Iterable[Bundle]:
        return self._outbox.everything() if ids is None else self._outbox.of(ids)

    def others(self) -> Iterable[Bundle]:
        return self._outbox.others()

    def checked(self, bundle: Bundle) -> Bundle:
        return bundle

    def taken(self, bundles: Sequence[Bundle]) -> Iterable[Bundle]:
        if not (types := set(self._types())):
            return bundles
        held = _held(self._memories, bundles)

        def is_wanted(bundle: Bundle) -> bool:
            if bundle.repo:
                return is_needed(self._memories, bundle.repo)
            if bundle.record and not bundle.tombstone:
                return bundle.record.type == ACTIVE_HOURS
            had = [bundle.tombstone.value["type"]] if bundle.tombstone else [each.type for each in bundle.versions]
            return bundle.subject in held or not types.isdisjoint(had)

        wanted = filter(is_wanted, bundles)
        return [each._replace(history=[old for old in each.history if old.type in types]) for each in wanted]


class OneRepo:
    """A repo's shared memories. Anyone who can push may have written what arrives: it is checked as a client's is."""

    def __init__(self, memories: Memories, repo_id: str, author: str | None) -> None:
        """`author` is for this machine's memories that have none."""
        self._memories, self._outbox = memories, Outbox(memories)
        self._repo_id, self._author = repo_id, author

    def offered(self, ids: Collection[str] | None) -> Iterator[Bundle]:
        own = self._repo_ids()
        for page in pages(self._outbox.everything(In(schema.REPO, own)) if ids is None else self._outbox.of(ids)):
            for bundle in self._linked_within(page, own):
                if (stone := bundle.tombstone) is not None:
                    if (
                        stone.value["repo"] in own
                        and stone.value["type"] != TRANSCRIPT
                        and "personal" not in stone.value
                    ):
                        yield _filed(bundle, _THIS_REPO)
                elif bundle.memory and _is_shared(bundle.memory, own) and not _was_never_accepted(bundle):
                    memory, *history = (self._for_team(each) for each in bundle.versions if _is_shared(each, own))
                    yield _filed(Bundle(bundle.subject, memory, history), _THIS_REPO)

    def others(self) -> Iterable[Bundle]:
        return ()

    def checked(self, bundle: Bundle) -> Bundle:
        if bundle.tombstone:
            return _filed(bundle, _THIS_REPO)
        if bundle.memory is None:
            raise MooringsError("Only memories are shared through git.")
        memory, history = _checked(bundle.memory), []
        for version in bundle.history:
            with suppress(MooringsError):  # or no edit could mend a memory that once held a credential
                history.append(_checked(version))
        return _filed(Bundle(bundle.subject, memory, history), _THIS_REPO)

    def taken(self, bundles: Sequence[Bundle]) -> Iterator[Bundle]:
        """No memory outside the repo's shared ones is changed, deleted, linked to or kept from arriving later."""
        own, held = self._repo_ids(), _held(self._memories, bundles)
        for bundle in self._linked_within(bundles, own):
            if _is_shared(held[bundle.subject], own) if bundle.subject in held else bundle.memory:
                yield _filed(bundle, self._repo_id)

    def _linked_within(self, bundles: Sequence[Bundle], own: Sequence[str]) -> Iterator[Bundle]:
        """Without their links to memories of this store that are not shared."""
        targets = list({link.to for each in bundles if each.memory for link in each.memory.links})
        outside = {each.id for each in self._memories.repository.get(targets) if not _is_shared(each, own)}
        for bundle in bundles:
            if outside and (memory := bundle.memory):
                bundle = bundle._replace(
                    memory=replace(memory, links=[it for it in memory.links if it.to not in outside])
                )
            yield bundle

    def _repo_ids(self) -> list[str]:
        repo = self._memories.engine.registry.repo(self._repo_id)
        return repo.ids if repo else [self._repo_id]

    def _for_team(self, memory: Memory) -> Memory:
        """With an author, and without what capture has quoted from a conversation."""
        metadata = memory.metadata
        if metadata.get("source") == CAPTURED:
            metadata = {key: value for key, value in metadata.items() if key not in FOR_REVIEW}
        if self._author and memory.origin == self._memories.repository.origin:
            metadata = {"author": self._author} | metadata
        return replace(memory, metadata=metadata)


def _held(memories: Memories, bundles: Sequence[Bundle]) -> dict[str, Memory]:
    ids = list({each.subject for each in bundles if each.memory or each.tombstone})
    return {memory.id: memory for memory in memories.repository.get(ids)}


def _is_shared(memory: Memory, repo_ids: Sequence[str]) -> bool:
    return memory.repo in repo_ids and not memory.personal


def _was_never_accepted(bundle: Bundle) -> bool:
    """A candidate that was archived. Its quotation tells that even where its first version is no longer kept."""
    proposed = any(
        each.lifecycle == "candidate" or (each.metadata.get("source") == CAPTURED and "excerpt" in each.metadata)
        for each in bundle.versions
    )
    return proposed and all(each.lifecycle != "active" for each in bundle.versions)


def _filed(bundle: Bundle, repo_id: str) -> Bundle:
    """With every mention of a repo made to name this one."""
    if (stone := bundle.tombstone) is not None:
        value = {key: stone.value[key] for key in _OF_A_TOMBSTONE} | {"repo": repo_id}
        return Bundle.of_record(StoredRecord(TOMBSTONE, stone.key, value, stone.of))

    def filed(memory: Memory) -> Memory:
        anchors = [each.model_copy(update={"repo": repo_id}) if each.repo else each for each in memory.anchors]
        return replace(memory, metadata=memory.metadata | {"repo": repo_id}, anchors=tuple(anchors))

    memory, *history = map(filed, bundle.versions)
    return Bundle(bundle.subject, memory, history)


def _checked(memory: Memory) -> Memory:
    checked_text(memory.information)
    fixed = {key: memory.metadata[key] for key in ("kind", "repo", "updated_at")}
    given = checked_metadata({key: value for key, value in memory.metadata.items() if key not in fixed})
    metadata = DEFAULT_METADATA | {key: value for key, value in given.items() if value is not None} | fixed
    if replace(memory, metadata=metadata).personal:
        raise MooringsError("A personal memory, a message or a candidate is not shared.")
    if sources := "\n".join(each.source for each in memory.outcomes.values()).strip():
        refuse_credentials(sources, "An outcome")
    anchors = (each.model_copy(update={"earlier": tuple(map(_safe, each.earlier))}) for each in memory.anchors)
    return replace(memory, metadata=metadata, anchors=tuple(map(_safe, anchors)))


def _safe(seen: _Snapshot) -> _Snapshot:
    """With credentials redacted from its code."""
    path = PureWindowsPath(seen.path)  # it knows both separators
    if path.anchor or ".." in path.parts:
        raise MooringsError(f"An anchor is outside the repo: {seen.path[:100]!r}.")
    return seen.model_copy(update={"source": redact(seen.source), "comment": seen.comment and redact(seen.comment)})
