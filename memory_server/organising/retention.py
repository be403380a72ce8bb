"""Retention policies: how old, how many and how faded the memories of a workspace and type may be."""

from dataclasses import asdict, dataclass
from typing import Literal

from memory_server.memories import Memories
from memory_server.model import POLICY
from moorings_core.store.base import Payload

ANY = "*"


@dataclass(frozen=True)
class Policy:
    repo: str = ANY
    workspace: str = ANY
    type: str = ANY
    max_age_days: float | None = None
    """Since the last edit."""
    max_count: int | None = None
    min_strength: float | None = None
    then: Literal["archive", "delete"] = "archive"

    @property
    def key(self) -> str:
        return f"{self.repo}/{self.workspace}/{self.type}"

    @property
    def has_limits(self) -> bool:
        return any(limit is not None for limit in (self.max_age_days, self.max_count, self.min_strength))


def policies(memories: Memories) -> list[Policy]:
    values = memories.engine.collection.records.all(POLICY)
    stored = (Policy(**{key: item for key, item in value.items() if key != "serial"}) for value in values)
    return sorted((policy for policy in stored if policy.has_limits), key=lambda policy: policy.key)


def save_policy(memories: Memories, policy: Policy) -> None:
    """It replaces the one for the same repo, workspace and type. One without limits marks a removal."""

    def replace(stored: Payload | None) -> Payload:
        return asdict(policy) | {"serial": stored["serial"] + 1 if stored else 1}

    memories.repository.modify_record(POLICY, policy.key, replace)
