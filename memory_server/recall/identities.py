"""Identities: several names for one thing, so that a search for one finds the others."""

import re
import time
from collections.abc import Sequence
from typing import NamedTuple

from memory_server.model.checks import refuse_credentials
from memory_server.model.memory import IDENTITY
from memory_server.storage.repository import Repository, StoreChange
from moorings_core.errors import MooringsError
from moorings_core.store.base import Payload

_REREAD_SECONDS = 2.0
"""How soon a replica notices an identity that another has set."""
_MOST_REWORDINGS = 8
"""Each costs a search of its own."""


class NameGroup(NamedTuple):
    """A canonical name and its aliases. The tools call it an identity."""

    name: str
    aliases: list[str]

    @property
    def names(self) -> list[str]:
        return [self.name, *self.aliases]


class NameGroups:
    """All the groups of names, cached for a moment."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._by_name: dict[str, NameGroup] = {}
        self._read_at: float | None = None
        repository.listeners.append(self._changed)

    def all(self) -> list[NameGroup]:
        return sorted({identity.name: identity for identity in self._index().values()}.values())

    def names_of(self, name: str) -> list[str]:
        identity = self._index().get(name.strip().casefold())
        return identity.names if identity else [name.strip()]

    def rewordings(self, query: str) -> list[str]:
        """The query with a name in it replaced by each of the others."""
        folded, found = query.casefold(), []
        for name, identity in self._index().items():
            if name in folded and (match := re.search(rf"(?<!\w){re.escape(name)}(?!\w)", folded)):
                others = (other for other in identity.names if other.casefold() != name)
                found += [folded[: match.start()] + other + folded[match.end() :] for other in others]
        return found[:_MOST_REWORDINGS]

    def add(self, name: str, aliases: Sequence[str]) -> None:
        """Add aliases to the identity that has this name, or make one."""
        refuse_credentials("\n".join([name, *aliases]), "A name")
        self._read_at = None
        name = self.names_of(name)[0]
        for alias in aliases:
            if (owner := self._index().get(alias.casefold())) and owner.name != name:
                raise MooringsError(f"{alias!r} already names {owner.name!r}. Remove it there first.")

        def unite(stored: Payload | None) -> Payload:
            names = {each.casefold(): each for each in [*aliases, *(stored["aliases"] if stored else ())]}
            names.pop(name.casefold(), None)
            return {"name": name, "aliases": sorted(names.values()), "serial": stored["serial"] + 1 if stored else 1}

        self._repository.modify_record(IDENTITY, name.casefold(), unite)

    def remove(self, name: str, aliases: Sequence[str] = ()) -> None:
        """These aliases, or all. An identity without any stays stored, as the mark of its removal."""
        self._read_at = None
        if (identity := self._index().get(name.casefold())) is None:
            raise MooringsError(f"No identity has the name {name!r}.")
        unwanted = {each.casefold() for each in aliases or identity.aliases}

        def reduce(stored: Payload | None) -> Payload | None:
            if stored is None:
                return None
            kept = [each for each in stored["aliases"] if each.casefold() not in unwanted]
            return stored | {"aliases": kept, "serial": stored["serial"] + 1}

        self._repository.modify_record(IDENTITY, identity.name.casefold(), reduce)

    def _changed(self, change: StoreChange) -> None:
        if change.records:
            self._read_at = None

    def _index(self) -> dict[str, NameGroup]:
        read_at = self._read_at
        if read_at is None or time.monotonic() - read_at > _REREAD_SECONDS:
            stored = [NameGroup(each["name"], each["aliases"]) for each in self._repository.records.all(IDENTITY)]
            self._by_name = {name.casefold(): each for each in stored if each.aliases for name in each.names}
            self._read_at = time.monotonic()
        return self._by_name
