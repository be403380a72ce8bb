"""Tools that store, edit and delete."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from memory_server.memories import Memories
from memory_server.model.memory import Memory
from memory_server.model.periods import read_period
from memory_server.tools.arguments import (
    AnchorArguments,
    Ids,
    Label,
    Name,
    Names,
    RepoArguments,
    Seconds,
    Share,
    spelled_anchor,
    spelled_anchors,
    write_scope,
)
from memory_server.writing.personal_numbers import personal_numbers
from memory_server.writing.writer import DUPLICATE, DedupMode, Draft, Edit
from moorings_core import limits
from moorings_core.serving.arguments import Arguments, validate
from moorings_core.serving.tools import Reply

_YEAR_HOURS = 365 * 24

Anchors = Annotated[list[AnchorArguments], Field(max_length=limits.RESULTS)]


class _StoreArguments(RepoArguments):
    information: str = Field(description="One self-contained fact, with its reason. <private>…</private> is hidden.")
    metadata: dict[str, Any] = Field(
        {},
        description="type (note, decision, preference, todo, issue, bugfix, procedural, episodic…), topic, tags, "
        "priority 0-1, source, workspace, or your own keys.",
    )
    anchors: Anchors = Field([], description="The code that it is about.")
    supersedes: Names = Field([], description="Ids of memories that it replaces.")
    key: Label | None = Field(None, description="Replaces the memory with this key.")
    ttl_seconds: Seconds | None = None
    dedup_mode: DedupMode = Field("allow", description="If a near-duplicate exists.")
    dedup_threshold: Share = DUPLICATE

    @classmethod
    def _rearrange(cls, given: dict[str, Any]) -> dict[str, Any]:
        key = given.get("key")
        return spelled_anchors(given | {"key": key.strip()} if isinstance(key, str) else given)

    def draft(self) -> Draft:
        anchors = [anchor.request() for anchor in self.anchors]
        return Draft(
            self.information,
            self.metadata,
            anchors,
            self.supersedes,
            self.ttl_seconds,
            self.dedup_mode,
            self.dedup_threshold,
            key=self.key,
        )


class _BatchArguments(RepoArguments):
    memories: list[_StoreArguments] = Field(min_length=1, max_length=limits.BATCH)


class _UpdateArguments(RepoArguments):
    id: Name
    information: str | None = None
    metadata: dict[str, Any] = Field({}, description="Merged in; lists are replaced.")
    anchors: Anchors | None = Field(None, description="Replaces them.")
    add_anchors: Names = Field([], description="PATH:SYMBOL")
    drop_anchors: Names = Field([], description="Their ids.")
    clear: Names = Field([], description="Metadata keys to remove.")
    confirm: bool = Field(False, description="It still holds for the changed code.")
    seen: Names | None = Field(None, description="Confirm only these `change` ids.")
    ttl_seconds: Seconds | None = None
    permanent: bool = Field(False, description="Never expire or fade.")
    boost_hours: float | None = Field(None, ge=0, le=_YEAR_HOURS, description="Rank it higher for so long.")
    state: Literal["active", "archived"] | None = None
    if_revision: int | None = None

    @classmethod
    def _rearrange(cls, given: dict[str, Any]) -> dict[str, Any]:
        return spelled_anchors(given)


class _DeleteArguments(Arguments):
    ids: Ids

    @classmethod
    def _rearrange(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"ids" if name == "id" and "ids" not in given else name: value for name, value in given.items()}


def _cautions(memory: Memory) -> list[str]:
    expired = ["Its expires_at has passed, so no search will return it."] if memory.expired else []
    unread = "event_time" in memory.metadata and not read_period(memory.metadata["event_time"])
    undated = ["metadata.event_time is no clear time, so it was not read as event_at."] if unread else []
    return [*expired, *undated, *personal_numbers(memory.information)]


def memory_store(arguments: _StoreArguments, memories: Memories) -> Reply:
    """Remember something for later sessions: a decision, convention, pitfall or fix. Never credentials."""
    scope = write_scope(memories, arguments.metadata, arguments.repo)
    memory, status, similar = memories.store(scope, arguments.draft())
    [shown] = memories.present.whole(scope, [memory])
    neighbours = memories.present.listed(scope, [each.memory for each in similar])
    return {
        "id": memory.id,
        "status": status,
        "anchors": shown["anchors"],
        "similar": [{"score": round(each.score, 3)} | near for each, near in zip(similar, neighbours, strict=True)],
        "warnings": [*scope.warnings, *_cautions(memory)],
    }


def memory_store_batch(arguments: _BatchArguments, memories: Memories) -> Reply:
    """Store up to 1,000 memories, each as memory_store takes it. If one is invalid, none is stored."""
    drafts = [
        (write_scope(memories, each.metadata, each.repo or arguments.repo), each.draft()) for each in arguments.memories
    ]
    stored = memories.writer.store_all(drafts)
    warnings = list(dict.fromkeys(warning for scope, _ in drafts for warning in scope.warnings))
    warnings += [f"Memory {at}: {text}" for at, each in enumerate(stored, 1) for text in _cautions(each.memory)]
    return {"results": [{"id": each.memory.id, "status": each.status} for each in stored], "warnings": warnings}


def memory_update(arguments: _UpdateArguments, memories: Memories) -> Reply:
    """Edit, confirm, archive or restore a memory. The earlier version is kept."""
    edit = Edit(
        arguments.information,
        arguments.metadata,
        None if arguments.anchors is None else [anchor.request() for anchor in arguments.anchors],
        arguments.clear,
        arguments.confirm,
        arguments.ttl_seconds,
        arguments.permanent,
        arguments.state,
        arguments.if_revision,
        boost_hours=arguments.boost_hours,
        add_anchors=[
            validate(AnchorArguments, spelled_anchor(each), "memory_update").request() for each in arguments.add_anchors
        ],
        drop_anchors=arguments.drop_anchors,
        seen=arguments.seen,
    )
    scope = memories.scope(arguments.repo)
    target = write_scope(memories, arguments.metadata, None)
    memory = memories.update(scope, arguments.id, replace(edit, target=target))
    [shown] = memories.present.listed(memories.writer.scope_of(memory.repo, scope), [memory])
    cautions = personal_numbers(memory.information) if arguments.information else []
    return shown | {"revision": memory.revision, "warnings": [*target.warnings, *cautions]}


def memory_delete(arguments: _DeleteArguments, memories: Memories) -> Reply:
    """Delete memories and their history for good."""
    ids = {memories.repository.full_id(each): each for each in arguments.ids}
    deleted = memories.delete(ids)
    return {"deleted": deleted, "not_found": [ids[each] for each in sorted(ids.keys() - set(deleted))]}
