"""Retention policies: how old, how many and how faded the memories of a workspace and type may be."""

from datetime import timedelta

from memory_server.memories import Memories
from memory_server.model.memory import ANY, POLICY, Policy
from moorings_core import clock, schema
from moorings_core.memory_schema import TYPE, WORKSPACE
from moorings_core.store.base import Payload
from moorings_core.store.filters import AllOf, Eq, Filter, In


def policies(memories: Memories) -> list[Policy]:
    values = memories.repository.records.all(POLICY)
    stored = (Policy(**{key: item for key, item in value.items() if key != "serial"}) for value in values)
    return sorted((policy for policy in stored if policy.has_limits), key=lambda policy: policy.key)


def covered_by(memories: Memories, policy: Policy) -> Filter:
    """The memories of a policy's repo, workspace and type."""
    repo = memories.engine.registry.repo(policy.repo)
    return AllOf(
        None if policy.repo == ANY else In(schema.REPO, repo.ids if repo else [policy.repo]),
        None if policy.workspace == ANY else Eq(WORKSPACE, policy.workspace),
        None if policy.type == ANY else Eq(TYPE, policy.type),
    )


def days_ago(days: float) -> str:
    return clock.iso(clock.utc_now() - timedelta(days=days))


def save_policy(memories: Memories, policy: Policy) -> None:
    """It replaces the one for the same repo, workspace and type. One without limits marks a removal."""

    def replace(stored: Payload | None) -> Payload:
        return policy.payload() | {"serial": stored["serial"] + 1 if stored else 1}

    memories.repository.modify_record(POLICY, policy.key, replace)
