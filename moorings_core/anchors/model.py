"""An anchor, as a memory stores it, and how it stands in one checkout."""

from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, ValidationError

from moorings_core.outline import Symbol
from moorings_core.store.base import Payload

AnchorStatus = Literal["current", "changed", "missing", "unverified"]
FILE = "file"
"""The kind of an anchor on a whole file."""

_EARLIER_VERSIONS = 4
"""Confirmed versions that are kept with their source, for the branches that still have them."""
_FINGERPRINTS = 200


class AnchorRequest(NamedTuple):
    """The code that a writer names, before it is looked up."""

    path: str | None = None
    symbol: str | None = None
    line: int | None = None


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
    clipped: bool = False
    members: dict[str, str] = {}
    """If the source is clipped: the start of each member's fingerprint, to tell which of them changed."""
    lookalikes: str = ""
    """The marks of similar code that existed beside it, and so is not where it went."""
    neighbours: str = ""
    """A hash of the names in its file. When that changes, there may be new lookalikes."""

    @property
    def place(self) -> tuple[str, str]:
        return self.path, self.symbol

    @property
    def container(self) -> str:
        return self.symbol.removesuffix(self.name).removesuffix(".")

    def payload(self) -> Payload:
        return self.model_dump(mode="json", exclude_defaults=True)


class Anchor(SymbolSnapshot):
    """The code that a memory is about, as last confirmed. Until it is seen, it has only what the writer asked for."""

    id: str = ""
    repo: str = ""
    auto: bool = False
    """The memory's text named it."""
    fingerprints: tuple[str, ...] = ()
    """The others that were confirmed."""
    earlier: tuple[SymbolSnapshot, ...] = ()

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

    def confirmed(self, seen: SymbolSnapshot, repo: str) -> "Anchor":
        """What was confirmed before stays so, or confirming on one branch would flag the memory on the others."""
        if (seen.place, seen.fingerprint) == (self.place, self.fingerprint):
            return self
        others = [each for each in self.versions if (each.place, each.fingerprint) != (seen.place, seen.fingerprint)]
        prints = dict.fromkeys(each for each in (self.fingerprint, *self.fingerprints) if each)
        return Anchor(
            **dict(bare(seen)),
            id=self.id,
            repo=repo,
            auto=self.auto,
            fingerprints=tuple(each for each in prints if each != seen.fingerprint)[:_FINGERPRINTS],
            earlier=tuple(map(bare, others[:_EARLIER_VERSIONS])),
        )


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
