"""New memories and edits, from what a client sends."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple

from memory_server.anchoring.anchors import Anchors
from memory_server.model.checks import check_size, checked_metadata, checked_text, expiry
from memory_server.model.memory import BOOSTED_UNTIL, DEFAULT_METADATA, KEY, TRANSCRIPT, Lifecycle, Memory
from memory_server.model.private import split_private, whole_text
from memory_server.recall.similarity import Similar, Similarity
from memory_server.storage.links import LinkGraph, with_link
from memory_server.storage.points import metadata_key, text_key
from memory_server.storage.repository import Repository, UnknownMemoryError
from moorings_core import clock, schema
from moorings_core.anchors.model import AnchorRequest
from moorings_core.engine import Engine
from moorings_core.errors import MooringsError
from moorings_core.memory_schema import KEYS
from moorings_core.repos.scope import Caller, Scope, repo_for_write, resolve
from moorings_core.store.base import Payload, Vectors
from moorings_core.store.filters import Eq

DedupMode = Literal["allow", "reject", "skip", "merge"]
DUPLICATE = 0.9
"""The similarity from which two memories usually say the same thing."""
_SIMILAR, _SIMILAR_SHOWN = 0.6, 3
"""From here on a neighbour is about the same subject, and worth the writer's look."""
_CHECKPOINT = "checkpoint"
"""A hand-off names code in passing, so its text sets no anchors."""
_FIXED = ("kind", "repo", "created_at", "updated_at")


@dataclass(frozen=True)
class Draft:
    """A memory that a client asks to store."""

    information: str
    metadata: Payload = field(default_factory=dict)
    """`repo` in it is not read: the scope decides."""
    anchors: Sequence[AnchorRequest] = ()
    supersedes: Sequence[str] = ()
    ttl_seconds: float | None = None
    dedup_mode: DedupMode = "allow"
    dedup_threshold: float = DUPLICATE
    lifecycle: Lifecycle = "active"
    key: str | None = None
    """It replaces the memory that has this key in the same place."""


@dataclass(frozen=True)
class Edit:
    """The changes that a client asks for in a memory."""

    information: str | None = None
    metadata: Payload = field(default_factory=dict)
    """Merged in. None removes a key."""
    anchors: Sequence[AnchorRequest] | None = None
    clear: Sequence[str] = ()
    confirm: bool = False
    ttl_seconds: float | None = None
    permanent: bool = False
    lifecycle: Lifecycle | None = None
    if_revision: int | None = None
    target: Scope | None = None
    """What `metadata.repo` means to the caller."""
    boost_hours: float | None = None
    """0 ends a boost."""
    add_anchors: Sequence[AnchorRequest] = ()
    drop_anchors: Sequence[str] = ()
    """By id."""
    seen: Sequence[str] | None = None
    """The only changes of code that `confirm` may vouch for."""


class Stored(NamedTuple):
    """What came of storing a draft."""

    memory: Memory
    status: Literal["created", "exists", "skipped", "merged", "replaced"]
    similar: Sequence[Similar] = ()


@dataclass
class MemoryWriter:
    """Checks, anchors, deduplicates and stores drafts and edits."""

    engine: Engine
    repository: Repository
    similarity: Similarity
    anchors: Anchors
    author: Callable[[], str | None]

    def store(self, scope: Scope, draft: Draft) -> Stored:
        memory = self.prepare(scope, draft)
        return self._commit(scope, memory, draft, self.similarity.embed(memory), compare=True)

    def store_all(self, drafts: Sequence[tuple[Scope, Draft]]) -> list[Stored]:
        """All are checked before any is written."""
        memories = []
        for at, (scope, draft) in enumerate(drafts, 1):
            with _as_item(at, "none was stored"):
                memories.append(self.prepare(scope, draft))
        items = list(zip(memories, (draft for _, draft in drafts), self.similarity.embed_all(memories), strict=True))
        self._refuse_duplicates(items)
        stored = []
        with self.repository.batch():
            for at, (memory, draft, dense) in enumerate(items, 1):
                with _as_item(at, f"only the {at - 1} before it were stored"):
                    compare = draft.dedup_mode in ("skip", "merge")
                    stored.append(self._commit(drafts[at - 1][0], memory, draft, dense, compare=compare))
        return stored

    def _refuse_duplicates(self, items: Sequence[tuple[Memory, Draft, Vectors]]) -> None:
        """Those that ask for it are compared with what is stored, and with the items before them."""
        if not any(draft.dedup_mode == "reject" for _, draft, _ in items):
            return
        scores = self.similarity.among([(memory, dense) for memory, _, dense in items])
        for at, (memory, draft, dense) in enumerate(items):
            if draft.dedup_mode != "reject" or self._stored_repeat(memory):
                continue
            with _as_item(at + 1, "none was stored"):
                if twin := self._twin(memory, draft, self._neighbours(memory, draft, dense)):
                    raise _duplicate(f"memory {twin.memory.id}", twin.score)
                for earlier, score in enumerate(scores[at]):
                    other = items[earlier][0]
                    if self._twin(memory, draft, [Similar(other, score)]) and not self._repeats(memory, other):
                        raise _duplicate(f"memory {earlier + 1} of the batch", score)

    def prepare(self, scope: Scope, draft: Draft, *, anchor: bool = True) -> Memory:
        """The checked memory that a draft would make. It has no id yet."""
        information, private = split_private(checked_text(draft.information))
        if draft.key and draft.dedup_mode != "allow":
            raise MooringsError("A 'key' already says which memory to replace. Leave out 'dedup_mode'.")
        checked = checked_metadata(draft.metadata | ({KEY: draft.key} if draft.key else {}))
        given = {key: value for key, value in checked.items() if value is not None}
        for each in draft.supersedes:
            self.repository.access.check_change(self.repository.require(each))
        named = "" if given.get("type") == _CHECKPOINT else information
        anchors = self.anchors.bind(scope, draft.anchors, named) if anchor else []
        now = clock.now()
        metadata = {"kind": "memory", **DEFAULT_METADATA, "created_at": now, **given}
        workspaces = self.repository.access.principal.workspaces
        if "workspace" not in given and workspaces and len(workspaces) == 1:
            [metadata["workspace"]] = workspaces
        metadata |= {"updated_at": metadata["created_at"], "repo": repo_for_write(self.engine.registry, scope)}
        if "author" not in metadata and metadata["type"] != TRANSCRIPT and (author := self.author()):
            metadata["author"] = author
        if draft.ttl_seconds:
            metadata["expires_at"] = expiry(draft.ttl_seconds)
        if metadata["type"] == "episodic":
            metadata.setdefault("event_at", metadata["created_at"])
        memory = Memory("", information, metadata, self.repository.origin, lifecycle=draft.lifecycle, private=private)
        return self.repository.access.created(memory.with_anchors(anchors))

    def update(self, scope: Scope, memory_id: str, edit: Edit) -> Memory:
        before = self.repository.require(memory_id)
        text = None if edit.information is None else checked_text(edit.information)
        changes = self._metadata_changes(edit)
        scope = self.scope_of(changes.get("repo", before.repo), scope)
        replacing = edit.anchors is not None or "anchors" in edit.clear
        # Where the anchors are given, they are the whole list: else one that the text names could never be removed.
        named = "" if replacing or text is None or before.type == _CHECKPOINT else split_private(text)[0]
        wanted, dropped = (
            [*(edit.anchors or ()), *edit.add_anchors],
            self.anchors.shown_as(scope, before, edit.drop_anchors),
        )
        bound = self.anchors.bind(scope, wanted, "" if dropped else named) if wanted or named else []
        bound = self.anchors.keeping_doubts(scope, before, bound)

        def change(current: Memory) -> Memory:
            if edit.if_revision not in (None, current.revision):
                raise MooringsError(f"The memory is now at revision {current.revision}. Read it again, then edit it.")
            metadata = {key: value for key, value in (current.metadata | changes).items() if value is not None}
            check_size({key: value for key, value in metadata.items() if key not in (*_FIXED, *DEFAULT_METADATA)})
            if metadata.get("type") == "episodic":
                metadata.setdefault("event_at", metadata["created_at"])
            memory = replace(current, metadata=DEFAULT_METADATA | metadata)
            if text is not None:
                information, private = split_private(text, current.private)
                memory = replace(memory, information=information, private=private)
            if edit.lifecycle:
                memory = with_lifecycle(memory, edit.lifecycle)
            kept = () if replacing else tuple(each for each in memory.anchors if each.id not in dropped)
            memory = replace(memory, anchors=kept).with_anchors(bound)
            if edit.confirm and memory.anchors:
                memory = self.anchors.confirmed(scope, memory, edit.seen)
            return memory

        dense = None
        if text is not None:
            metadata = before.metadata | changes | {"type": changes.get("type") or before.type}
            dense = self.similarity.embed(replace(before, information=split_private(text)[0], metadata=metadata))
        with self.repository.batch():
            updated = self.repository.update(before.id, change, None if before.private else dense)
            if edit.lifecycle == "active":
                LinkGraph(self.repository).reinstate([updated.id])
        return updated

    def supersede(self, memory: Memory, older: Iterable[str]) -> Memory:
        """The link is made first, so that nothing leaves search without a successor.

        Only an active memory supersedes, and nothing is left superseding it, so no cycle can form.
        """
        replaced = [each for each in map(self.repository.require, older) if each.id != memory.id]
        for each in replaced:
            self.repository.access.check_change(each)
        with self.repository.batch():
            for old in replaced:
                memory = self.repository.update(memory.id, partial(_superseding, old.id))
                self.repository.update(old.id, lambda current: with_lifecycle(current, "superseded"))
            if replaced:
                LinkGraph(self.repository).reinstate([memory.id])
        return memory

    def absorb(self, memory: Memory, other: Memory) -> Memory:
        """The memory with the other's tags and anchors added."""
        tags = list(dict.fromkeys([*memory.metadata.get("tags", ()), *other.metadata.get("tags", ())]))
        if tags:
            check_size({"tags": tags})
            memory = replace(memory, metadata=memory.metadata | {"tags": tags})
        return memory.with_anchors(other.anchors)

    def scope_of(self, repo: str, scope: Scope) -> Scope:
        """The caller's scope, unless a memory of this repo lies outside it."""
        if repo == schema.EVERY_REPO or (scope.repo and repo in scope.repo.ids) or not self.engine.registry.repo(repo):
            return scope
        return self._resolve(repo)

    def _resolve(self, repo: str, *, create: bool = False) -> Scope:
        caller = Caller(principal=self.repository.access.principal, checkout=self.anchors.caller.checkout)
        return resolve(self.engine.registry, caller, repo, create=create)

    def _metadata_changes(self, edit: Edit) -> Payload:
        changes = dict.fromkeys(key.removeprefix("metadata.") for key in edit.clear) | checked_metadata(edit.metadata)
        if fixed := [key for key in _FIXED if key in changes and changes[key] is None]:
            raise MooringsError(f"metadata.{fixed[0]} cannot be cleared.")
        if edit.permanent and edit.ttl_seconds:
            raise MooringsError("Give either 'permanent' or 'ttl_seconds'.")
        if "repo" in changes:
            registry = self.engine.registry
            target = edit.target or self._resolve(str(changes["repo"]), create=True)
            changes["repo"] = repo_for_write(registry, target)
        if edit.ttl_seconds:
            changes["expires_at"] = expiry(edit.ttl_seconds)
        if edit.boost_hours is not None:
            changes[BOOSTED_UNTIL] = expiry(edit.boost_hours * 3600) if edit.boost_hours else None
        if edit.permanent:
            changes |= {"expires_at": None, "decay": "permanent"}
        return changes

    def _commit(self, scope: Scope, memory: Memory, draft: Draft, dense: Vectors | None, *, compare: bool) -> Stored:
        def existing() -> Stored | None:
            return self._replace(scope, memory, draft, dense) if draft.key else self._repeat(memory)

        with self.repository.batch():
            stored = existing() or self._add(memory, draft, dense, compare, existing)
            return stored._replace(memory=self.supersede(stored.memory, draft.supersedes))

    def _replace(self, scope: Scope, memory: Memory, draft: Draft, dense: Vectors | None) -> Stored | None:
        """Make this the next revision of the memory that has its key. A sync or a move can have left several."""
        if not (holders := self._key_holders(memory)):
            return None
        *others, latest = holders
        anchors = tuple(self.anchors.keeping_doubts(scope, latest, memory.anchors))

        def change(current: Memory) -> Memory:
            information, private = split_private(checked_text(draft.information), current.private)
            metadata = memory.metadata | {key: current.metadata[key] for key in _FIXED}
            return replace(
                current,
                information=information,
                private=private,
                metadata=metadata,
                anchors=anchors,
                lifecycle="active",
            )

        with suppress(UnknownMemoryError):  # deleted meanwhile, so the key is free
            stored = self.repository.update(latest.id, change, None if latest.private else dense)
            stored = self.supersede(stored, [each.id for each in others if each.live])
            return Stored(stored, "exists" if stored.revision_id == latest.revision_id else "replaced")
        return None

    def _key_holders(self, memory: Memory) -> list[Memory]:
        """The memories with its key in its place, the one to replace last."""
        holders = [
            other
            for other in self.repository.scan(Eq(KEYS, metadata_key(KEY, memory.metadata[KEY])))
            if other.lifecycle in ("active", "archived")
            and self.similarity.together(memory, other)
            and _key_owner(other) == _key_owner(memory)
        ]
        return sorted(holders, key=lambda each: (each.live, each.updated_at))

    def _repeat(self, memory: Memory) -> Stored | None:
        if other := self._stored_repeat(memory):
            return Stored(self.repository.update(other.id, lambda current: self._renew(current, memory)), "exists")
        return None

    def _stored_repeat(self, memory: Memory) -> Memory | None:
        same_text = self.repository.scan(Eq(KEYS, text_key(memory)))
        return next((other for other in same_text if self._repeats(memory, other)), None)

    def _renew(self, current: Memory, repeat: Memory) -> Memory:
        """What was acknowledged must last as long as was asked, so the later of two expiries holds."""
        metadata = dict(current.metadata)
        if (ends := metadata.pop("expires_at", None)) and "expires_at" in repeat.metadata:
            metadata["expires_at"] = max(ends, repeat.metadata["expires_at"])
        lifecycle = "active" if repeat.lifecycle == "active" else current.lifecycle
        return self.absorb(replace(current, metadata=metadata, lifecycle=lifecycle), repeat)

    def _repeats(self, memory: Memory, other: Memory) -> bool:
        there = other.lifecycle in ("active", "candidate") and not other.expired
        there = there and memory.metadata.get(KEY) == other.metadata.get(KEY)
        return there and whole_text(memory) == whole_text(other) and self.similarity.together(memory, other)

    def _add(
        self, memory: Memory, draft: Draft, dense: Vectors | None, compare: bool, existing: Callable[[], Stored | None]
    ) -> Stored:
        similar = self._neighbours(memory, draft, dense) if compare else []
        twin = self._twin(memory, draft, similar)
        if twin and draft.dedup_mode != "allow":
            return self._deduplicate(memory, twin, draft.dedup_mode, dense)
        place = (memory.repo, memory.workspace, memory.metadata["scope"], memory.metadata.get("scope_id", ""))
        name = (KEY, _key_owner(memory), memory.metadata[KEY]) if draft.key else (whole_text(memory),)
        for memory_id in self.repository.free_ids(*place, *name):
            memory = replace(memory, id=memory_id)
            if self.repository.create(memory, dense):
                break
            if stored := existing():
                return stored
        return Stored(memory, "created", similar[:_SIMILAR_SHOWN])

    def _neighbours(self, memory: Memory, draft: Draft, dense: Vectors | None) -> list[Similar]:
        replaced = {self.repository.full_id(each) for each in draft.supersedes}
        near = self.similarity.neighbours(memory, dense, min(_SIMILAR, draft.dedup_threshold))
        return [each for each in near if each.memory.id not in replaced]

    def _twin(self, memory: Memory, draft: Draft, similar: Iterable[Similar]) -> Similar | None:
        """A memory with a key stands for no other, as its text may be replaced at any time."""
        lasting = (each for each in similar if KEY not in each.memory.metadata)
        alike = (s for s in lasting if s.score >= draft.dedup_threshold and s.memory.private == memory.private)
        return next((each for each in alike if self.similarity.together(memory, each.memory)), None)

    def _deduplicate(self, memory: Memory, twin: Similar, mode: DedupMode, dense: Vectors | None) -> Stored:
        if mode == "reject":
            raise _duplicate(f"memory {twin.memory.id}", twin.score)
        if mode == "skip":
            return Stored(twin.memory, "skipped", [twin])

        def reword(current: Memory) -> Memory:
            own = {key: value for key, value in memory.metadata.items() if key != "expires_at"}
            reworded = replace(current, information=memory.information, private=memory.private)
            return self._renew(replace(reworded, metadata=own | current.metadata), memory)

        return Stored(self.repository.update(twin.memory.id, reword), "merged")


def _superseding(old: str, memory: Memory) -> Memory:
    if memory.lifecycle != "active":
        state = "a candidate" if memory.lifecycle == "candidate" else memory.lifecycle
        raise MooringsError(f"{memory.id} is itself {state}, so it can replace no other. Make it active first.")
    return with_link(old, "supersedes")(memory)


def _key_owner(memory: Memory) -> str:
    """A key in the global scope is the whole team's."""
    return "" if memory.metadata["scope"] == "global" else memory.owner or ""


def _duplicate(other: str, score: float) -> MooringsError:
    return MooringsError(
        f"Not stored: {other} says nearly the same (similarity {score:.2f}). "
        "Update or supersede it, or use dedup_mode 'allow'."
    )


@contextmanager
def _as_item(number: int, consequence: str) -> Iterator[None]:
    try:
        yield
    except MooringsError as error:
        raise type(error)(f"Memory {number} of the batch, so {consequence}: {error}") from None


def with_lifecycle(memory: Memory, lifecycle: Lifecycle) -> Memory:
    """One that is brought back loses an expiry that has passed, or it would stay hidden."""
    if lifecycle == "active" and memory.expired:
        memory = replace(memory, metadata={key: value for key, value in memory.metadata.items() if key != "expires_at"})
    return replace(memory, lifecycle=lifecycle)
