"""Read, change and write a point without losing another process's change to it."""

import random
import secrets
import threading
import time
from collections.abc import Callable, Sequence

from moorings_core.errors import UnavailableError
from moorings_core.store.base import Payload, Point, Store
from moorings_core.store.filters import Filter, In, IsEmpty

_WRITE = "state.write"
_REMEMBERED_WRITES = 16
"""Qdrant does not say whether a conditional write applied, so each leaves a mark. Later writes keep this many."""
_ATTEMPTS = 50
_BACKOFF_SECONDS = 0.02
_LOCKS = [threading.RLock() for _ in range(64)]
"""By a point's id. This process's other threads must not push a mark out before its writer has seen it."""


def modify(
    store: Store, point_id: str, change: Callable[[Point | None], Point | None], *, vectors: Sequence[str] = ()
) -> Point | None:
    """Apply `change` to the current point, or to None, and return what is then stored.

    `change` returns None to leave things as they are, and runs again if another writer came between.
    """
    for attempt in range(_ATTEMPTS):
        current = next(iter(store.get([point_id], vectors=vectors)), None)
        before = dict(current.payload.get("state", {})) if current else {}
        wanted = change(current)
        if wanted is None:
            return current
        mark = secrets.token_hex(4)
        marks = [mark, *_marks(before)][:_REMEMBERED_WRITES]
        state = {**wanted.payload.get("state", {}), "write": mark, "writes": " ".join(marks)}
        wanted = wanted._replace(payload={**wanted.payload, "state": state})
        with _LOCKS[hash(point_id) % len(_LOCKS)]:
            if current is None:
                store.insert([wanted])
            else:
                # An earlier mark is that of a copy which missed a failed write, and now catches up.
                unchanged: Filter = In(_WRITE, _marks(before)) if "write" in before else IsEmpty(_WRITE)
                store.upsert([wanted], only_if=unchanged)
            stored = store.get([point_id], fields=["state.writes"])
        if any(mark in each.payload.get("state", {}).get("writes", "") for each in stored):
            return wanted
        time.sleep(random.uniform(0, _BACKOFF_SECONDS * min(attempt + 1, 10)))
    raise UnavailableError(f"Other writers kept changing {point_id}, so this change was not made. Try again.")


def _marks(state: Payload) -> list[str]:
    """Latest first."""
    return str(state.get("writes") or state.get("write", "")).split()
