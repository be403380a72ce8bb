"""A bundle is all that travels of one memory, record or repo. Two copies join by the rules of storage/merging.py."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple, NotRequired

import orjson
from typing_extensions import TypedDict

from memory_server.model.checks import checked_time
from memory_server.model.memory import TOMBSTONE, VERSION, Memory, Outcomes, Usage
from memory_server.storage import entries
from memory_server.storage.merging import latest_links, merged, merged_record
from moorings_core.errors import MooringsError
from moorings_core.records import StoredRecord
from moorings_core.repos.registry import Repo

FORMAT = 1
MOST_BYTES = 8 * 1024 * 1024
_VERSIONS = 20
"""The same on every machine, whatever each keeps itself, so that they agree on a bundle."""
_LARGEST_COUNT = 2**31
_MOST_LEVELS = 100
"""The embedded store takes JSON of over 128 levels, and then cannot read it back."""


class Bundle(NamedTuple):
    """A memory with its history, or its tombstone; or a record that belongs to no memory; or a repo."""

    subject: str
    """The memory's id. For the others, a hash."""
    memory: Memory | None = None
    history: Sequence[Memory] = ()
    record: StoredRecord | None = None
    repo: Repo | None = None

    @classmethod
    def of_record(cls, record: StoredRecord) -> "Bundle":
        return cls(record.of or _hashed(record.type, record.key), record=record)

    @classmethod
    def of_repo(cls, repo: Repo) -> "Bundle":
        return cls(_hashed(entries.REPO, repo.id), repo=repo)

    @property
    def versions(self) -> list[Memory]:
        return [self.memory, *self.history] if self.memory else []

    @property
    def tombstone(self) -> StoredRecord | None:
        return self.record if self.record and self.record.type == TOMBSTONE else None

    def encoded(self) -> bytes:
        """The same state gives the same bytes on every machine. Past the size limit, the oldest history is left out."""
        parts = {
            "format": FORMAT,
            "memory": self.memory and entries.memory_entry(replace(self.memory, links=latest_links(self.memory.links))),
            "history": list(map(entries.memory_entry, _latest(self.memory, self.history))) if self.memory else None,
            "record": self.record and entries.record_entry(self.record),
            "repo": self.repo and entries.repo_entry(self.repo),
        }
        data = orjson.dumps({key: value for key, value in parts.items() if value}, option=orjson.OPT_SORT_KEYS)
        if len(data) > MOST_BYTES and self.memory and self.history:
            return self._replace(history=_latest(self.memory, self.history)[:-1]).encoded()
        return data


class _Encoded(TypedDict):
    memory: NotRequired[Any]
    history: NotRequired[list[Any]]
    record: NotRequired[Any]
    repo: NotRequired[Any]


def decoded(data: bytes) -> Bundle:
    """Raises MooringsError for what is no bundle. A checkout's line ends and a byte order mark do no harm."""
    try:
        given = orjson.loads(data.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise MooringsError(f"It is not JSON: {error}.") from None
    if isinstance(given, dict) and isinstance(newer := given.get("format"), int) and newer > FORMAT:
        raise MooringsError(f"It is of format {newer}. Upgrade Moorings here.")
    if _is_too_deep(given):
        raise MooringsError(f"It has more than {_MOST_LEVELS} levels.")
    parts = entries.checked(_Encoded, given)
    if "repo" in parts:
        return Bundle.of_repo(entries.read_repo(parts["repo"]))
    if "record" in parts and (record := entries.read_record(parts["record"])).type != VERSION:
        return Bundle.of_record(record)
    memory, *history = (public(entries.read_memory(each)) for each in [parts.get("memory"), *parts.get("history", ())])
    if any(each.id != memory.id for each in history):
        raise MooringsError("Its history is of another memory.")
    if not all(map(_has_sound_counts, (memory, *history))):
        raise MooringsError("A revision, an anchor, a link or an outcome has a number that is out of range.")
    outcomes = {
        origin: each._replace(reinforced_at=each.reinforced_at and checked_time(each.reinforced_at, "A time"))
        for origin, each in memory.outcomes.items()
    }
    return Bundle(memory.id, replace(memory, outcomes=outcomes), _latest(memory, history))


def joined(copies: Sequence[Bundle]) -> Bundle:
    """What all these copies of one subject know. Where nothing else decides, the first holds."""
    first = copies[0]
    if deleted := next((each for each in copies if each.tombstone), None):
        return deleted
    if memories := [each.memory for each in copies if each.memory]:
        memory = reduce(merged, memories)
        return Bundle(first.subject, memory, _latest(memory, [version for each in copies for version in each.versions]))
    if repos := [each.repo for each in copies if each.repo]:
        aliases, ids = {a for each in repos for a in each.aliases}, {m for each in repos for m in each.merged}
        return first._replace(repo=replace(repos[0], aliases=sorted(aliases), merged=sorted(ids)))
    record, *others = (each.record for each in copies if each.record)
    value = reduce(lambda value, other: merged_record(record.type, value, other.value), others, record.value)
    return first._replace(record=record._replace(value=value))


def public(memory: Memory) -> Memory:
    """Without its private text and usage counts, which never leave a machine."""
    return replace(memory, private=(), usage=Usage())


def _latest(memory: Memory, versions: Sequence[Memory]) -> list[Memory]:
    others = {each.revision_id: each for each in reversed(versions) if each.revision_id != memory.revision_id}
    newest = sorted(others.values(), key=lambda each: (each.revision, each.revision_id), reverse=True)
    return [replace(each, links=(), outcomes={}) for each in newest[:_VERSIONS]]


def _has_sound_counts(memory: Memory) -> bool:
    def is_sound(each: Outcomes) -> bool:
        return all(0 <= number < _LARGEST_COUNT for number in each[:4]) and each.signal <= each.weight * 1.001

    links = all(0 <= link.weight <= 1 and 0 < link.serial < _LARGEST_COUNT for link in memory.links)
    anchors = all(
        0 <= number < _LARGEST_COUNT
        for anchor in memory.anchors
        for number in (anchor.line, *anchor.doubts.values(), *(each.line for each in anchor.earlier))
    )
    return 0 < memory.revision < _LARGEST_COUNT and links and anchors and all(map(is_sound, memory.outcomes.values()))


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(_MOST_LEVELS):
        parts = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        if not (level := [item for part in parts for item in part]):
            return False
    return True


def _hashed(kind: str, key: str) -> str:
    return hashlib.blake2b(f"{kind}\0{key}".encode(), digest_size=8).hexdigest()
