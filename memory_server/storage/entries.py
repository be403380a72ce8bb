"""Memories, records and repos as the plain JSON that backups and sync carry, and the checks on what comes in."""

from dataclasses import asdict, replace
from functools import cache
from typing import Annotated, Any, Literal, NotRequired, TypeVar, cast
from uuid import UUID

from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from memory_server.model.checks import checked_workspace
from memory_server.model.memory import (
    ACTIVE_HOURS,
    BACKUP_RECORDS,
    IDENTITY,
    POLICY,
    TOMBSTONE,
    VERSION,
    Memory,
    Policy,
)
from memory_server.model.periods import checked_period
from memory_server.storage.repository import version_record
from moorings_core import limits
from moorings_core.anchors.model import Anchor
from moorings_core.errors import MooringsError
from moorings_core.records import StoredRecord
from moorings_core.repos.registry import Repo
from moorings_core.store.base import Payload

MEMORY, REPO = "memory", "repo"
"""With the types of record, the kinds of entry."""
T = TypeVar("T")
Time = Annotated[str, BeforeValidator(lambda value: checked_period(value, "A time", relative=False).start)]
"""In a file, `yesterday` names no day."""
_Id = Annotated[str, BeforeValidator(lambda value: str(UUID(str(value))))]
_open = with_config(ConfigDict(extra="allow"))
"""Only what the engine relies on is checked. Every other key is carried as it is."""


@_open
class _Metadata(TypedDict):
    kind: Literal["memory"]
    repo: str
    type: str
    priority: Annotated[float, Field(ge=0, le=1)]
    workspace: Annotated[str, BeforeValidator(lambda value: checked_workspace(value))]
    scope: str
    created_at: Time
    updated_at: Time
    expires_at: NotRequired[Time]
    event_at: NotRequired[Time]
    tags: NotRequired[list[str]]


@_open
class _State(TypedDict):
    revision: int
    revision_id: str


class _MemoryEntry(TypedDict):
    id: _Id
    information: str
    metadata: _Metadata
    state: _State


class _RecordEntry(TypedDict):
    type: str
    key: str
    value: dict[str, Any]
    of: NotRequired[_Id | None]


@_open
class _Tombstone(TypedDict):
    id: _Id
    repo: str
    workspace: str
    type: str
    revision: int
    deleted_at: Time


@_open
class _Policy(TypedDict):
    serial: int


@_open
class _Identity(TypedDict):
    name: str
    aliases: list[str]
    serial: int


class _Hours(TypedDict):
    hours: list[int]


_VALUES: dict[str, type] = {POLICY: _Policy, IDENTITY: _Identity, ACTIVE_HOURS: _Hours}


def memory_entry(memory: Memory) -> Payload:
    return {"id": memory.id, **memory.payload()}


def record_entry(record: StoredRecord) -> Payload:
    return {key: value for key, value in record._asdict().items() if value is not None}


def repo_entry(repo: Repo) -> Payload:
    return asdict(repo)


def read_memory(entry: object) -> Memory:
    """Like the other readers, it raises MooringsError for what the store could not take or give back."""
    given = checked(_MemoryEntry, entry)
    parts = {"id": given["id"], "information": given["information"], "metadata": given["metadata"]}
    anchors = checked(list[Payload], given["state"].get("anchors", []))
    memory = checked(Memory, {**given["state"], **parts, "anchors": list(map(Anchor.read, anchors))})
    if len(memory.information.encode()) > limits.MEMORY_BYTES:
        raise MooringsError(f"A memory is limited to {limits.MEMORY_BYTES // 1024} KB.")
    if not all("id" in anchor for anchor in anchors):
        raise MooringsError("An anchor has no id.")
    for moment in filter(None, [memory.usage.recalled_at, *(each.reinforced_at for each in memory.outcomes.values())]):
        checked_period(moment, "A time", relative=False)
    return replace(memory, links=[link._replace(to=checked(_Id, link.to)) for link in memory.links])


def read_record(entry: object) -> StoredRecord:
    record = StoredRecord(**checked(_RecordEntry, entry))
    if record.type not in BACKUP_RECORDS:
        raise MooringsError(f"This version of Moorings knows no record of the type {record.type[:60]!r}.")
    if record.type == VERSION:
        return version_record(read_memory(record.value))
    if record.type == TOMBSTONE:
        stone = checked(_Tombstone, record.value)
        return StoredRecord(TOMBSTONE, stone["id"], dict(stone), stone["id"])
    value: Payload = checked(_VALUES.get(record.type, dict), record.value)
    if record.type == POLICY:
        value = checked(Policy, value).payload() | {"serial": value["serial"]}
    return record._replace(value=value)


def read_repo(entry: object) -> Repo:
    return checked(Repo, entry)


def checked(shape: type[T], value: object) -> T:
    try:
        result: T = _adapter(cast(type, shape)).validate_python(value)
    except ValidationError as error:
        problem = error.errors(include_url=False)[0]
        place = ".".join(map(str, problem["loc"]))[:100]
        raise MooringsError(f"{place}: {problem['msg']}.".removeprefix(": ")) from None
    return result


@cache
def _adapter(shape: type) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
