"""Counts, health, and the one thing most worth doing next."""

from collections.abc import Sequence

from memory_server.memories import Memories
from memory_server.organising.curation import Curator
from memory_server.organising.review import find_pairs
from memory_server.recall.selection import live, on_shelves
from memory_server.storage.points import SHELVES
from memory_server.writing.writer import DUPLICATE
from moorings_core import clock, limits
from moorings_core.background import Job
from moorings_core.memory_schema import EXPIRES_AT, TYPE, WORKSPACE
from moorings_core.repos.scope import Scope
from moorings_core.serving.tools import Reply
from moorings_core.store.filters import AllOf, Between

_COMPARED = 20
"""Only the latest memories are checked for twins here, so that the status stays quick."""


def status(memories: Memories, scope: Scope, jobs: Sequence[Job] = ()) -> Reply:
    store, engine = memories.repository.store, memories.engine
    counts = {shelf: store.count(on_shelves(scope, shelf)) for shelf in SHELVES}
    counts["expired"] = store.count(AllOf(on_shelves(scope, "active"), Between(EXPIRES_AT, lte=clock.now())))
    counts["active"] -= counts["expired"]
    total = sum(counts.values())
    reports = {name: section(scope) for name, section in memories.extensions.status_sections.items()}
    unembedded = memories.unembedded() if total else 0
    problems = [f"{job.name.capitalize()} failed: {job.error}" for job in jobs if job.error]
    problems += [f"Searches use keywords only. {engine.embedder.error}"] if engine.embedder.error else []
    problems += engine.collection.kept_notices()
    problems += [problem for report in reports.values() for problem in report.problems]
    steps = [report.next_step for report in reports.values() if report.next_step]
    return {
        "repo": engine.registry.label(scope.repo.id) if scope.repo and total else None,
        "store": engine.collection.description,
        "health": "degraded" if problems else "ok",
        "total": total,
        "counts": counts,
        "types": _commonest(store.facet(TYPE, live(scope))),
        "workspaces": _commonest(store.facet(WORKSPACE, live(scope))),
        "model": engine.collection.open().embedding_model,
        "awaiting_vectors": unembedded,
        "active_hours": memories.hours.total(),
        "curated_at": Curator(memories).last_run(),
        **{name: report.details for name, report in reports.items()},
        "warnings": problems,
        "next_step": f"Mend this first: {problems[0]}"
        if problems
        else next(iter(steps), _step(memories, scope, counts)),
    }


def _step(memories: Memories, scope: Scope, counts: dict[str, int]) -> str:
    if counts["candidate"]:
        return "Accept or reject the captured candidates with memory_review."
    if not counts["active"]:
        return "Store a first memory with memory_store: a convention, a decision or a pitfall."
    pairs = find_pairs(memories, scope, DUPLICATE, compared=_COMPARED)
    if pairs.contradictions:
        return "Some memories seem to contradict each other. See them with memory_review, and supersede the wrong ones."
    if pairs.duplicates:
        return "Some memories say nearly the same. See them with memory_review, and join them with memory_merge."
    if counts["expired"]:
        return "Archive the expired memories with memory_curate, or leave it to the schedule."
    return "Nothing is waiting. After acting on a memory, report with memory_outcome whether it helped."


def _commonest(counts: dict[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[: limits.RESULTS])
