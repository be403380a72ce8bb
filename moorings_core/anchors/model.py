"""An anchor, as a memory stores it, and how it stands in one checkout."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, ValidationError

from moorings_core.outline import Symbol
from moorings_core.store.base import Payload

AnchorStatus = Literal["current", "changed", "missing", "unverified"]
Doubt = Literal["lost", "reworded"]
"""A checkout found the code gone or changed in another place, or its documentation changed on the memory's subject."""
FILE = "file"
"""The kind of an anchor on a whole file."""
LINES = "(lines)"
"""The kind, and the name, of an anchor on some lines that lie in no symbol."""

_EARLIER_VERSIONS = 4
"""Confirmed versions that are kept with their source, for the branches that still have them."""
_FINGERPRINTS = 200


class AnchorRequest(NamedTuple):
    """The code that a writer names, before it is looked up."""

    path: str | None = None
    symbol: str | None = None
    line: int | None = None
    end_line: int | None = None


class SymbolSnapshot(BaseModel):
    """A file or a symbol, as it was at one time."""

    model_config = ConfigDict(frozen=True, defer_build=True, extra="allow")

    path: str = ""
    symbol: str = ""
    """With its containers. Empty for a file."""
    name: str = ""
    kind: str = ""
    signature: str = ""
    line: int = 0
    fingerprint: str = ""
    source: str = ""
    comment: str | None = None
    """The one above it. None where an earlier release stored the snapshot."""
    clipped: bool = False
    members: dict[str, str] = {}
    """If the source is clipped: the start of each member's fingerprint, to tell which of them changed."""
    lookalikes: str = ""
    """The marks of similar code that existed beside it, and so is not where it went."""
    neighbours: str = ""
    """A hash of the names in its file. When that changes, there may be new lookalikes."""
    owner: str = ""
    """Who alone may see its text, as it was taken from their upload and the server's checkout lacked it."""

    @property
    def place(self) -> tuple[str, str]:
        return self.path, self.symbol

    @property
    def container(self) -> str:
        return self.symbol.removesuffix(self.name).removesuffix(".")

    def reads_as(self, other: "SymbolSnapshot | None") -> bool:
        return other is not None and (self.source, self.comment) == (other.source, other.comment)

    def payload(self) -> Payload:
        return self.model_dump(mode="json", exclude_defaults=True)


class Anchor(SymbolSnapshot):
    """The code that a memory is about, as last confirmed. Until it is seen, it has only what the writer asked for."""

    id: str = ""
    repo: str = ""
    auto: bool = False
    """The memory's text named it."""
    end_line: int = 0
    """The end of the range that was asked for, until it is seen."""
    fingerprints: tuple[str, ...] = ()
    """The others that were confirmed."""
    earlier: tuple[SymbolSnapshot, ...] = ()
    doubts: dict[str, int] = {}
    """How often each `Doubt` was raised or withdrawn, so odd while it stands. They make no revision of the memory."""

    @classmethod
    def read(cls, stored: Payload) -> "Anchor":
        """A damaged one, as from an edited backup, counts as not yet bound."""
        try:
            return cls.model_validate(stored)
        except ValidationError:
            return cls.model_validate({key: str(stored.get(key) or "") for key in ("id", "path", "symbol")})

    @property
    def versions(self) -> tuple[SymbolSnapshot, ...]:
        """Newest first."""
        return (self, *self.earlier) if self.fingerprint else ()

    def vouches_for(self, fingerprint: str) -> bool:
        return fingerprint == self.fingerprint or fingerprint in self.fingerprints

    def has_doubt(self, doubt: Doubt) -> bool:
        return self.doubts.get(doubt, 0) % 2 == 1

    def with_doubt(self, doubt: Doubt, stands: bool = True) -> "Anchor":
        if stands == self.has_doubt(doubt):
            return self
        return self.model_copy(update={"doubts": self.doubts | {doubt: self.doubts.get(doubt, 0) + 1}})

    def without_doubts(self) -> "Anchor":
        return self.model_copy(update={"doubts": {}}) if self.doubts else self

    def joined(self, others: Iterable["Anchor"]) -> "Anchor":
        """With the later doubts of any copy of it among these. Those about another confirmed version do not count."""
        doubts = dict(self.doubts)
        for other in others:
            if other.id == self.id and _version(other) == _version(self):
                doubts |= {doubt: count for doubt, count in other.doubts.items() if count > doubts.get(doubt, 0)}
        return self if doubts == self.doubts else self.model_copy(update={"doubts": doubts})

    def confirmed(self, seen: SymbolSnapshot, repo: str) -> "Anchor":
        """What was confirmed before stays so, or confirming on one branch would flag the memory on the others."""
        if _version(seen) == _version(self):
            return self
        same = _version(seen), _version(seen.model_copy(update={"comment": None}))
        others = [each for each in self.versions if _version(each) not in same]
        prints = dict.fromkeys(each for each in (self.fingerprint, *self.fingerprints) if each)
        return Anchor(
            **dict(bare(seen)),
            id=self.id,
            repo=repo,
            auto=self.auto,
            fingerprints=tuple(each for each in prints if each != seen.fingerprint)[:_FINGERPRINTS],
            earlier=tuple(map(bare, others[:_EARLIER_VERSIONS])),
        )


def _version(seen: SymbolSnapshot) -> tuple[object, ...]:
    return seen.place, seen.fingerprint, seen.source, seen.comment


def bare(seen: SymbolSnapshot) -> SymbolSnapshot:
    return SymbolSnapshot(**{name: getattr(seen, name) for name in SymbolSnapshot.model_fields})


class SymbolLocation(NamedTuple):
    """Something that is in a checkout now. A file is a symbol of the kind FILE, without a name."""

    path: str
    symbol: Symbol

    @property
    def place(self) -> tuple[str, str]:
        return self.path, self.symbol.qualified


class AnchorResolution(NamedTuple):
    """An anchor's status and place in one checkout."""

    status: AnchorStatus
    location: SymbolLocation | None
    base: SymbolSnapshot
    """The confirmed version that this checkout's code is compared with."""
    last: SymbolSnapshot
    """As this checkout last had it."""
    candidates: tuple[SymbolLocation, ...] = ()

    @property
    def place(self) -> tuple[str, str]:
        return self.location.place if self.location else self.last.place

    @property
    def doubts(self) -> set[Doubt]:
        """What it has found that another store could not tell from the anchor and the code alone."""
        found: set[Doubt] = set()
        if self.status == "missing" or (self.status == "changed" and self.place != self.base.place):
            found.add("lost")
        if self.status == "changed" and self.last.fingerprint == self.base.fingerprint:
            found.add("reworded")
        return found
