"""Counts, health, and the one thing most worth doing next."""

from memory_server.anchoring.anchors import FLAGS
from memory_server.memories import Memories, StatusSection
from memory_server.organising.curation import Curator
from memory_server.organising.proposals import listed
from memory_server.organising.review import find_pairs
from memory_server.storage.filters import in_states, live
from memory_server.storage.points import LIFECYCLE_STATES
from memory_server.writing.writer import DUPLICATE
from moorings_core import clock, limits
from moorings_core.memory_schema import EXPIRES_AT, TYPE, WORKSPACE
from moorings_core.repos.scope import Scope
from moorings_core.serving.tools import Reply
from moorings_core.store.filters import AllOf, Between

_COMPARED = 20
"""Only the latest memories are checked for twins here, so that the status stays quick."""


def status(memories: Memories, scope: Scope) -> Reply:
    repository, engine = memories.repository, memories.engine
    counts = {state: repository.count(in_states(scope, state)) for state in LIFECYCLE_STATES}
    counts["expired"] = repository.count(AllOf(in_states(scope, "active"), Between(EXPIRES_AT, lte=clock.now())))
    counts["active"] -= counts["expired"]
    total = sum(counts.values())
    admin = memories.caller.principal.role == "admin"  # the other sections are about the whole store
    sections = {"anchors": _anchors, **(memories.status_sections if admin else {})}
    reports = {name: section(memories, scope) for name, section in sections.items()}
    unembedded = memories.embedder.waiting() if total and admin else 0
    problems = [f"{job.name.capitalize()} failed: {job.error}" for job in memories.jobs if job.error]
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
        "types": _commonest(repository.facet(TYPE, live(scope))),
        "workspaces": _commonest(repository.facet(WORKSPACE, live(scope))),
        "model": engine.collection.open().embedding_model,
        "awaiting_vectors": unembedded if admin else None,
        "active_hours": memories.hours.total(),
        "curated_at": Curator(memories).last_run(),
        **{name: report.details for name, report in reports.items()},
        "warnings": problems,
        "next_step": f"Mend this first: {problems[0]}"
        if problems
        else next(iter(steps), _step(memories, scope, counts)),
    }


def _anchors(memories: Memories, scope: Scope) -> StatusSection:
    counts: dict[str, set[str]] = {}
    for each in memories.anchors.live(scope):
        counts.setdefault(each.resolution.status, set()).add(each.memory.id)
    flagged = len({memory_id for status in FLAGS for memory_id in counts.get(status, ())})
    whose = "1 memory" if flagged == 1 else f"{flagged} memories"
    step = f"The code of {whose} has changed or gone. See memory_review, or `moorings review`." if flagged else None
    return StatusSection({status: len(ids) for status, ids in counts.items()}, next_step=step)


def _step(memories: Memories, scope: Scope, counts: dict[str, int]) -> str:
    if counts["candidate"]:
        return "Accept or reject the captured candidates with memory_review."
    if next(listed(memories, scope, "waiting"), None):
        return "Accept or reject the model's proposals with memory_review."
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
