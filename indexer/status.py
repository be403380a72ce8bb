"""What is indexed, what is not, and why."""

from collections import Counter
from typing import Any

from indexer.index import CodeIndex, no_project
from moorings_core.repos.registry import Checkout
from moorings_core.repos.scope import Caller

_LISTED_PATHS = 50
_ROUTINE = ("binary",)
"""Listed last, so that images do not push a surprising omission off the list."""


def status(index: CodeIndex, checkouts: list[Checkout], caller: Caller) -> dict[str, Any]:
    engine = index.engine
    shared = engine.collection.open()
    described = [_describe(index, checkout) for checkout in checkouts]
    problems = [engine.embedder.error, *(job.error and f"{job.name}: {job.error}" for job in index.jobs)]
    return {
        "store": engine.collection.description,
        "model": shared.embedding_model,
        "micro_chunks": shared.max_micro_chunks_per_file if shared.index_micro_chunks else 0,
        "embedded": index.vectors.embedded,
        "embedding_error": engine.embedder.error or index.vectors.job.error,
        "checkouts": described,
        "warnings": [*filter(None, problems), *([] if checkouts else [no_project(caller)])],
    }


def _describe(index: CodeIndex, checkout: Checkout) -> dict[str, Any]:
    live = index.live(checkout)
    reading = live is not None and (not live.verify() or not live.ready or live.sync.done < live.sync.total)
    entries = index.catalog(checkout).entries()
    filled, wanted = (0, 0) if reading else index.vectors.progress(checkout.id)
    described: dict[str, Any] = {
        "repo": index.engine.registry.label(checkout.repo),
        "id": checkout.id,
        "root": checkout.root,
        "machine": checkout.machine,
        "state": "indexing" if reading else "embedding" if filled < wanted else "ready",
        "files": len(entries),
        "chunks": sum(entry.points for entry in entries),
        "vectors": None if reading else {"done": filled, "total": wanted},
        "languages": dict(Counter(entry.language for entry in entries).most_common()),
        "chunked_by_lines": _listed({entry.path: entry.note for entry in entries if entry.note}),
        "gone_since": checkout.gone_since,
    }
    if live is None:
        absent = "uploads" if checkout.owner else "not on this machine, or gone"
        return described | {"watcher": "another process" if checkout.id in index.standby else absent}
    told_by = "uploads" if checkout.owner else "events"
    skipped = live.sync.skipped()
    return described | {
        "state": "failed" if live.job.error else described["state"],
        "error": live.job.error,
        "progress": {"done": live.sync.done, "total": live.sync.total} if reading else None,
        "watcher": f"polling ({live.source.watch_problem})" if live.source.watch_problem else told_by,
        "lag_seconds": round(live.lag, 2),
        "skipped_count": len(skipped),
        "skipped": _listed(skipped),
        "unreadable": _listed(dict(live.sync.listing.unreadable)),
    }


def _listed(reasons: dict[str, str]) -> list[dict[str, str]]:
    paths = sorted(reasons, key=lambda path: (reasons[path] in _ROUTINE, path))[:_LISTED_PATHS]
    return [{"path": path or ".", "reason": reasons[path]} for path in paths]
