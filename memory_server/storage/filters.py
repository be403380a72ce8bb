"""The filters that choose memories by lifecycle and expiry."""

from memory_server.storage.points import lifecycle_key
from moorings_core import clock, schema
from moorings_core.memory_schema import EXPIRES_AT, KEYS
from moorings_core.repos.scope import Scope
from moorings_core.store.filters import AllOf, Between, Filter, In, Not


def in_states(scope: Scope, *states: str) -> Filter:
    repos: list[str | None] = [*scope.repo.ids, schema.EVERY_REPO] if scope.repo else [None]
    return In(KEYS, [lifecycle_key(state, repo) for state in states for repo in repos])


def unexpired() -> Filter:
    return Not(Between(EXPIRES_AT, lte=clock.now()))


def live(scope: Scope) -> Filter:
    """What a search covers by default."""
    return AllOf(in_states(scope, "active"), unexpired())
