"""What is indexed, what is not, and why."""

from collections import Counter
from typing import Any

from indexer.index import CodeIndex, no_project
from indexer.indexing.file_source import folders_above
from moorings_core.repos.registry import Checkout
from moorings_core.repos.scope import Caller

_LISTED_PATHS = 50
_LISTED_IGNORED = 10
"""Fewer, since the user has chosen them."""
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


def left_out(index: CodeIndex, checkout: Checkout) -> dict[str, str]:
    """Every path that is not indexed, with the reason, where this process indexes the checkout."""
    live = index.live(checkout)
    return live.sync.ignored() | live.sync.skipped() | live.sync.listing.unreadable if live else {}


def reason_left_out(index: CodeIndex, checkout: Checkout, path: str) -> str | None:
    """Why a path, or a folder above it, is not indexed."""
    reasons = left_out(index, checkout)
    paths = (each + ending for each in (path, *folders_above(path)) for ending in ("", "/"))
    return next((reasons[each] for each in paths if each in reasons), None)


def listed(reasons: dict[str, str], offset: int = 0, limit: int = _LISTED_PATHS) -> list[dict[str, str]]:
    paths = sorted(reasons, key=lambda path: (reasons[path] in _ROUTINE, path))[offset : offset + limit]
    return [{"path": path or ".", "reason": reasons[path]} for path in paths]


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
        "chunked_by_lines": listed({entry.path: entry.note for entry in entries if entry.note}),
        "gone_since": checkout.gone_since,
    }
    if live is None:
        absent = "uploads" if checkout.owner else "not on this machine, or gone"
        return described | {"watcher": "another process" if checkout.id in index.standby else absent}
    told_by = "uploads" if checkout.owner else "events"
    skipped, ignored = live.sync.skipped(), live.sync.ignored()
    return described | {
        "state": "failed" if live.job.error else described["state"],
        "error": live.job.error,
        "progress": {"done": live.sync.done, "total": live.sync.total} if reading else None,
        "watcher": f"polling ({live.source.watch_problem})" if live.source.watch_problem else told_by,
        "lag_seconds": round(live.lag, 2),
        "skipped_count": len(skipped),
        "skipped": listed(skipped),
        "ignored_count": len(ignored),
        "ignored": listed(ignored, limit=_LISTED_IGNORED),
        "unreadable": listed(dict(live.sync.listing.unreadable)),
    }
