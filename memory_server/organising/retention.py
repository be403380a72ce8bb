"""Retention policies: how old, how many and how faded the memories of a workspace and type may be."""

from dataclasses import asdict

from memory_server.memories import Memories
from memory_server.model.memory import POLICY, Policy
from moorings_core.store.base import Payload


def policies(memories: Memories) -> list[Policy]:
    values = memories.repository.records.all(POLICY)
    stored = (Policy(**{key: item for key, item in value.items() if key != "serial"}) for value in values)
    return sorted((policy for policy in stored if policy.has_limits), key=lambda policy: policy.key)


def save_policy(memories: Memories, policy: Policy) -> None:
    """It replaces the one for the same repo, workspace and type. One without limits marks a removal."""

    def replace(stored: Payload | None) -> Payload:
        return asdict(policy) | {"serial": stored["serial"] + 1 if stored else 1}

    memories.repository.modify_record(POLICY, policy.key, replace)
