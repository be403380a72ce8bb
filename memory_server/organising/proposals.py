"""Proposals: changes that a language model suggests, and accepting, rejecting and undoing them.

They are records of this store alone, which no backup, sync or sharing carries. Accepting never edits a source's text.
"""

import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Literal

from memory_server.learning.decay import counted_outcomes
from memory_server.memories import Memories
from memory_server.model.memory import Memory
from memory_server.organising.review import merge
from memory_server.storage.links import with_link, without_links
from memory_server.storage.repository import pages
from memory_server.writing.writer import Edit
from moorings_core import clock, schema
from moorings_core.errors import MooringsError
from moorings_core.records import records_where
from moorings_core.repos.scope import Scope
from moorings_core.serving.tools import Reply

Kind = Literal["merge", "summary", "contradiction", "tags"]
State = Literal["waiting", "accepted", "rejected"]

PROPOSAL, ASKED = "proposal", "model-asked"
"""Types of record. The second notes what the model has read, so that it is asked nothing twice."""
_PLACE = ("repo", "workspace", "scope", "scope_id")
_SHORT_ID = 8
_EFFECTS: dict[Kind, str] = {
    "merge": "A new memory with this text supersedes these.",
    "summary": "A new summary with this text is linked to these by derived_from, and they are archived.",
    "contradiction": "The first, which is the newer, supersedes the second.",
    "tags": "These memories gain the tags.",
}


@dataclass(frozen=True)
class Proposal:
    """A suggested change to some memories."""

    id: str
    kind: Kind
    reason: str
    sources: list[str]
    fingerprints: list[str]
    text: str | None = None
    tags: list[str] = field(default_factory=list)
    state: State = "waiting"
    created: str | None = None
    """The memory that accepting it made."""
    at: str = field(default_factory=clock.now)
    """When it was proposed, or last settled."""

    def fits(self, sources: Sequence[Memory]) -> bool:
        """Whether its sources are live, and as the model read them."""
        return all(each.live for each in sources) and list(map(fingerprint, sources)) == self.fingerprints


def fingerprint(memory: Memory) -> str:
    """A digest of a memory's text, place and expiry. Tags are left out, so that tagging outdates no other proposal."""
    about = (str(memory.metadata.get(key)) for key in (*_PLACE, "type", "expires_at", "key"))
    return schema.point_id(PROPOSAL, memory.id, memory.information, memory.owner or "", *about)


def listed(memories: Memories, scope: Scope, state: State) -> Iterator[tuple[Proposal, list[Memory]]]:
    """The proposals whose sources the caller sees, with those, latest first. Outdated ones no longer wait."""
    for proposal in sorted(_all(memories), key=lambda each: each.at, reverse=True):
        if proposal.state == state and (sources := _sources(memories, proposal)):
            here = not scope.repo or all(each.repo in (*scope.repo.ids, schema.EVERY_REPO) for each in sources)
            if here and (state != "waiting" or proposal.fits(sources)):
                yield proposal, sources


def shown(memories: Memories, scope: Scope, proposal: Proposal, sources: Sequence[Memory]) -> Reply:
    return {
        "id": proposal.id,
        "kind": proposal.kind,
        "reason": proposal.reason,
        "text": proposal.text,
        "tags": proposal.tags or None,
        "effect": _EFFECTS[proposal.kind],
        "created": proposal.created,
        "memories": memories.present.listed(scope, sources),
    }


def by_ids(memories: Memories, ids: Iterable[str]) -> dict[str, Proposal]:
    """The proposals that these ids name, whole or by their first eight digits. Other ids are passed over."""
    stored, found = _all(memories), {}
    for given in ids:
        text = given.strip().lower()
        named = [each for each in stored if text in (each.id, each.id[:_SHORT_ID]) and _sources(memories, each)]
        if len(named) > 1:
            raise MooringsError(f"Several ids start with {text}. Give the whole id.")
        if named:
            found[given] = named[0]
    return found


def settle(memories: Memories, action: str, proposals: Iterable[Proposal]) -> list[Proposal]:
    """Apply one of ACTIONS to each in turn. An error names those that were settled before it."""
    done: list[Proposal] = []
    for proposal in {each.id: each for each in proposals}.values():
        try:
            sources = list(map(memories.get, proposal.sources))
            for source in sources:
                memories.repository.access.check_change(source)
            done.append(ACTIONS[action](memories, proposal, sources))
        except MooringsError as error:
            before = f" Done before it: {', '.join(each.id for each in done)}." if done else ""
            raise type(error)(f"Cannot {action} proposal {proposal.id}. {error}{before}") from None
    return done


def forget_deleted(memories: Memories) -> None:
    """Remove the records about memories that were deleted, since a proposal repeats their words."""
    records = memories.repository.records
    for record_type in (PROPOSAL, ASKED):
        for page in pages(list(records.scan(records_where(record_type)))):
            gone = memories.repository.tombstoned(list({each for record in page for each in record.value["sources"]}))
            records.delete(record_type, *(record.key for record in page if gone.intersection(record.value["sources"])))


def _accept(memories: Memories, proposal: Proposal, sources: list[Memory]) -> Proposal:
    if proposal.state == "waiting" and not proposal.fits(sources):
        raise MooringsError("Its memories have changed since it was made. memory_curate with propose reads them anew.")
    new = _new_memory(memories, proposal, sources) if proposal.text else None
    if proposal.kind == "tags":  # so that an undo takes away no tag that somebody else gave
        given = {tag for source in sources for tag in source.metadata.get("tags", ())}
        proposal = replace(proposal, tags=[tag for tag in proposal.tags if tag not in given])
    # The record goes first, so that an undo can mend whatever a crash leaves half done.
    accepted = _move(memories, replace(proposal, created=new.id if new else None), "waiting", "accepted")
    if new:
        memories.repository.create(new, memories.similarity.embed(new))
        if proposal.kind == "merge":
            merge(memories, [new.id, *proposal.sources])
        else:
            memories.set_lifecycle(proposal.sources, "archived")
    elif proposal.kind == "contradiction":
        memories.writer.supersede(sources[0], proposal.sources[1:])
    else:
        _retag(memories, sources, lambda tags: [*tags, *proposal.tags])
    return accepted


def _reject(memories: Memories, proposal: Proposal, sources: list[Memory]) -> Proposal:
    return _move(memories, proposal, "waiting", "rejected")


def _undo(memories: Memories, proposal: Proposal, sources: list[Memory]) -> Proposal:
    if proposal.state != "accepted":
        raise MooringsError(f"It is {proposal.state}, not accepted.")
    created = memories.repository.get([proposal.created] if proposal.created else [])
    if any(each.lifecycle == "superseded" for each in created):
        raise MooringsError(f"The memory that it made, {proposal.created}, has been superseded. Undo that first.")
    if proposal.kind == "tags":
        _retag(memories, sources, lambda tags: [tag for tag in tags if tag not in proposal.tags])
    else:
        successors, replaced = (sources[:1], sources[1:]) if proposal.kind == "contradiction" else (created, sources)
        ids, left_as = {each.id for each in replaced}, "archived" if proposal.kind == "summary" else "superseded"
        memories.set_lifecycle([each.id for each in replaced if each.lifecycle == left_as], "active")
        unlink = without_links(lambda link: link.to in ids and link.type in ("supersedes", "derived_from"))
        memories.repository.update_each([each.id for each in successors], unlink)
        memories.set_lifecycle([each.id for each in created], "archived")
    return _move(memories, replace(proposal, created=None), "accepted", "waiting")


ACTIONS = {"accept": _accept, "reject": _reject, "undo": _undo}


def _new_memory(memories: Memories, proposal: Proposal, sources: list[Memory]) -> Memory:
    """The merged memory or the summary. It is in its sources' place, and has their tags and anchors, doubts and all."""
    first, now = sources[0], clock.now()
    memory = Memory(str(uuid.uuid4()), proposal.text or "", {}, memories.repository.origin, owner=first.owner)
    if proposal.kind == "merge":
        metadata = {key: value for source in reversed(sources) for key, value in source.metadata.items()}
        tried = max(sources, key=lambda source: sum(each.reports for each in counted_outcomes(source)))
        memory = replace(memory, outcomes=tried.outcomes)
    else:
        metadata = {key: first.metadata[key] for key in ("kind", *_PLACE) if key in first.metadata}
        metadata |= {"type": "summary", "priority": max(each.metadata["priority"] for each in sources)}
        for source in sources:
            memory = with_link(source.id, "derived_from")(memory)
    memory = replace(memory, metadata=metadata | {"created_at": now, "updated_at": now})
    for source in sources:
        memory = memories.writer.absorb(memory, source)
    return memory


def _retag(memories: Memories, sources: list[Memory], change: Callable[[list[str]], list[str]]) -> None:
    for source in sources:
        memories.update(Scope(), source.id, Edit(metadata={"tags": change(source.metadata.get("tags", []))}))


def _move(memories: Memories, proposal: Proposal, before: State, after: State) -> Proposal:
    """Change its state, once, however many callers try at the same time."""
    moved = replace(proposal, state=after, at=clock.now())
    stored = memories.repository.records.modify(
        PROPOSAL, proposal.id, lambda value: asdict(moved) if value and value["state"] == before else None
    )
    if stored != asdict(moved):
        raise MooringsError(f"It is already {stored['state'] if stored else 'gone'}.")
    memories.repository.flush()
    return moved


def _all(memories: Memories) -> list[Proposal]:
    return [Proposal(**value) for value in memories.repository.records.all(PROPOSAL)]


def _sources(memories: Memories, proposal: Proposal) -> list[Memory]:
    """All of them, or none if the caller cannot see one."""
    found = memories.repository.get(proposal.sources)
    return found if len(found) == len(proposal.sources) else []
