"""A memory, and how it is stored.

    id            a UUID that never changes
    information   the public text; each private span is replaced by PRIVATE_MARK
    metadata      kind, repo (an id, or "*"), type, priority, workspace, scope, created_at and updated_at, always;
                  whatever else the client gave
    state
      Part of a revision, as are the text and the metadata. The revision that one replaces becomes a VERSION record.
        revision      counts from 1
        revision_id   random, so that equal ids mean the same edit wherever they are met
        ancestry      the ids of the revisions that it descends from, newest first
        origin        the machine that made this revision
        lifecycle     active; archived; superseded; or candidate (captured, and out of search until accepted)
        private       the private spans, in the order of their marks
        owner         the named token whose they are, and whose the memory is if its scope is not global
        anchors       each an `Anchor`
        anchor_keys   ANCHORED, if it has any. Where their code is depends on the checkout, so no path is indexed.
      Changed without a new revision, and merged between copies (storage/merging.py).
        links         outgoing: to, type, weight, serial, removed. A removed link stays, as a mark.
        outcomes      by origin, or `person_key`: reports, weight, signal, harm, reinforced_at, source. They only grow.
                      A report that has an id has a key of its own, so that it can be undone (learning/outcomes.py).
        usage         recalls, recalled_at. Approximate, and written in the background.
      Derived on every write (storage/points.py, moorings_core.store.atomic), and no part of a `Memory`.
        keys, happened_at, embed_key, write, writes

The records that go with memories. Each value can be turned back into its record by `Repository.merge_records`.

    VERSION       key "<id>:<revision_id>", of the memory: an earlier revision as `Memory.payload()`, plus "id"
    TOMBSTONE     key "<id>", of the memory: id, repo, workspace, type, revision, origin, deleted_at,
                  and personal if it was. It is final.
    POLICY        a retention policy
    IDENTITY      a canonical name and its aliases
    ACTIVE_HOURS  key "<year>-<month>": {"hours": [hours since 1970 in which memories were used]}
"""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Literal, NamedTuple

from moorings_core import clock
from moorings_core.anchors.model import Anchor
from moorings_core.store.base import Payload

Lifecycle = Literal["active", "archived", "superseded", "candidate"]

VERSION, TOMBSTONE, POLICY, IDENTITY, ACTIVE_HOURS = "version", "tombstone", "policy", "identity", "active-hours"
BACKUP_RECORDS = (VERSION, TOMBSTONE, POLICY, IDENTITY, ACTIVE_HOURS)
"""What a backup carries beside the memories and the registry's repos."""

SHARE = "share"
"""The record of a repo that a machine shares through git. No backup or sync carries it."""

PRIVATE_MARK = "[private]"
PERSON = "person:"
ANCHORED = "anchored"
TRANSCRIPT = "transcript"
CAPTURED = "capture"
"""The `metadata.source` of a memory that was extracted from a conversation. Such a one may fade away."""
KEY, BOOSTED_UNTIL = "memory_key", "boosted_until"
"""In the metadata: the key that a memory was stored under, and the end of its boost."""
DEFAULT_METADATA: Payload = {"type": "note", "priority": 0.5, "workspace": "default", "scope": "global"}
DECAY_RATES = {"permanent": 0.00001, "durable": 0.001, "standard": 0.01, "ephemeral": 0.05}
"""Per active hour."""
_ANCESTORS = 100
"""A revision further back than this is taken as concurrent. It loses all the same, having the lower number."""


class Link(NamedTuple):
    """A typed, weighted link to another memory."""

    to: str
    type: str
    weight: float
    serial: int = 1
    """Counts the changes to this link, so that the later of two copies is known without a clock."""
    removed: bool = False


class Outcomes(NamedTuple):
    """One machine's totals for one memory."""

    reports: int = 0
    weight: float = 0.0
    signal: float = 0.0
    """The sum of signal times weight."""
    harm: float = 0.0
    """The weight of the outcomes that were bad enough to speed decay."""
    reinforced_at: str = ""
    source: str = ""
    """What showed the latest outcome."""


class Usage(NamedTuple):
    """How often a memory was recalled, and when last."""

    recalls: int = 0
    recalled_at: str = ""


def person_key(person: str, origin: str) -> str:
    """The key of one person's outcomes. It names the machine too, so that copies merge without losing any."""
    return f"{PERSON}{person} {origin}"


def new_revision_id() -> str:
    return secrets.token_hex(6)


@dataclass(frozen=True)
class Memory:
    """Something that a team has learned, at one revision."""

    id: str
    information: str
    metadata: Payload
    origin: str = ""
    revision: int = 1
    revision_id: str = field(default_factory=new_revision_id)
    ancestry: Sequence[str] = ()
    lifecycle: Lifecycle = "active"
    private: Sequence[str] = ()
    anchors: Sequence[Anchor] = ()
    links: Sequence[Link] = ()
    outcomes: Mapping[str, Outcomes] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    owner: str | None = None

    @classmethod
    def from_payload(cls, memory_id: str, payload: Payload) -> "Memory":
        state = payload["state"]
        return cls(
            memory_id,
            payload["information"],
            payload["metadata"],
            state["origin"],
            state["revision"],
            state["revision_id"],
            tuple(state.get("ancestry", ())),
            state["lifecycle"],
            tuple(state.get("private", ())),
            tuple(map(Anchor.read, state.get("anchors", ()))),
            tuple(Link(**link) for link in state.get("links", ())),
            {origin: Outcomes(**totals) for origin, totals in state.get("outcomes", {}).items()},
            Usage(**state.get("usage", {})),
            state.get("owner"),
        )

    def payload(self) -> Payload:
        """Everything but the id, as plain JSON. Empty parts of the state are left out."""
        optional = {
            "ancestry": list(self.ancestry),
            "private": list(self.private),
            "owner": self.owner,
            "anchors": [anchor.payload() for anchor in self.anchors],
            "anchor_keys": [ANCHORED] if self.anchors else None,
            "links": [link._asdict() for link in self.links],
            "outcomes": {origin: totals._asdict() for origin, totals in self.outcomes.items()},
            "usage": self.usage._asdict() if self.usage.recalls else None,
        }
        state = {
            "revision": self.revision,
            "revision_id": self.revision_id,
            "origin": self.origin,
            "lifecycle": self.lifecycle,
        } | {key: value for key, value in optional.items() if value}
        return {"information": self.information, "metadata": self.metadata, "state": state}

    def same_content(self, other: "Memory") -> bool:
        """Whether the two agree in everything that makes a revision."""
        return self._content() == other._content()

    def _content(self) -> tuple[object, ...]:
        anchors = [anchor.without_doubts() for anchor in self.anchors]
        return self.information, self.metadata, self.lifecycle, list(self.private), anchors

    def following(self, earlier: "Memory", origin: str) -> "Memory":
        """This content as the revision after `earlier`."""
        return replace(
            self,
            metadata={**self.metadata, "updated_at": clock.now()},
            origin=origin,
            revision=earlier.revision + 1,
            revision_id=new_revision_id(),
            ancestry=(earlier.revision_id, *earlier.ancestry)[:_ANCESTORS],
        )

    def with_anchors(self, more: Sequence[Anchor]) -> "Memory":
        """With those of these anchors added that it lacks."""
        known = {anchor.id for anchor in self.anchors}
        return replace(self, anchors=(*self.anchors, *(anchor for anchor in more if anchor.id not in known)))

    @property
    def repo(self) -> str:
        return str(self.metadata["repo"])

    @property
    def type(self) -> str:
        return str(self.metadata["type"])

    @property
    def workspace(self) -> str:
        return str(self.metadata["workspace"])

    @property
    def updated_at(self) -> str:
        return str(self.metadata["updated_at"])

    @property
    def expired(self) -> bool:
        return "expires_at" in self.metadata and self.metadata["expires_at"] <= clock.now()

    @property
    def live(self) -> bool:
        return self.lifecycle == "active" and not self.expired

    @property
    def personal(self) -> bool:
        """Whether it is no part of what a team knows: of a personal scope, a message, or not yet accepted."""
        return self.metadata["scope"] != "global" or self.type == TRANSCRIPT or self.lifecycle == "candidate"

    @property
    def live_links(self) -> list[Link]:
        return [link for link in self.links if not link.removed]


ANY = "*"


@dataclass(frozen=True)
class Policy:
    """A retention policy for a repo, workspace and type."""

    repo: str = ANY
    workspace: str = ANY
    type: str = ANY
    max_age_days: float | None = None
    """Since the last edit."""
    max_count: int | None = None
    min_strength: float | None = None
    then: Literal["archive", "delete"] = "archive"
    compress_after_days: float | None = None
    """Since the last edit, until a summary is proposed."""

    def payload(self) -> Payload:
        """As it is stored. Without `compress_after_days`, an earlier release on the same store can read it."""
        return {key: value for key, value in asdict(self).items() if value or key != "compress_after_days"}

    @property
    def key(self) -> str:
        return f"{self.repo}/{self.workspace}/{self.type}"

    @property
    def has_limits(self) -> bool:
        limits = self.max_age_days, self.max_count, self.min_strength, self.compress_after_days
        return any(limit is not None for limit in limits)
