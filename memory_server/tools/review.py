"""Tools for what needs a decision: review, merge, history and status."""

from collections import Counter

from pydantic import Field

from memory_server.anchoring.anchors import FLAGS, ResolvedAnchor, by_attention
from memory_server.memories import Memories
from memory_server.organising import proposals, quality, review
from memory_server.organising.status import status
from memory_server.recall.presenting import BUDGET_TOKENS
from memory_server.recall.selection import Selection
from memory_server.storage.links import Direction
from memory_server.tools.arguments import Budget, Ids, Label, Name, Names, RepoArguments, Share
from memory_server.writing.writer import DUPLICATE
from moorings_core import limits
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Scope
from moorings_core.serving.arguments import Limit
from moorings_core.serving.budget import fitting
from moorings_core.serving.tools import Reply

_PAIRS = ("duplicates", "contradictions")
_USUAL = ("candidates", "anchors", "proposals", *_PAIRS)
_SECTIONS = (*_USUAL, "quality", "accepted")
_PROPOSALS: dict[str, proposals.State] = {"proposals": "waiting", "accepted": "accepted"}
_CANDIDATES = Selection(lifecycle="candidate")
_SUCCESSION: dict[str, Direction] = {"supersedes": "out", "superseded_by": "in"}


class _ReviewArguments(RepoArguments):
    section: Names = Field(
        [],
        description="Only these: duplicates, contradictions, candidates, anchors, proposals. "
        "On request: quality (vague, long, unused or misleading memories), accepted (proposals to undo).",
    )
    limit: Limit = Field(10, description="In each section.")
    threshold: Share = Field(DUPLICATE, description="The similarity of a duplicate.")
    cursor: Name | None = Field(None, description="To look for pairs among older memories.")
    action: Name | None = Field(
        None,
        description="Settle 'ids' in place of listing: confirm, retire, restore, accept, reject, undo, keep_both "
        "or undo_outcome.",
    )
    ids: list[Name] = Field([], max_length=limits.BATCH)
    seen: list[Name] | None = Field(
        None, max_length=limits.BATCH, description="With confirm: each `change` that you read. Any other is refused."
    )
    report_id: Label | None = Field(None, description="With undo_outcome: the one that memory_outcome was given.")
    budget_tokens: Budget = BUDGET_TOKENS


class _MergeArguments(RepoArguments):
    ids: Ids = Field(description="The first is kept, and supersedes the others.")
    information: str | None = Field(None, description="The joint text. Default: that of the first.")


class _HistoryArguments(RepoArguments):
    id: Name
    before: int | None = Field(None, description="Only revisions below this number.")
    include_private: bool = False
    budget_tokens: Budget = BUDGET_TOKENS


def memory_review(arguments: _ReviewArguments, memories: Memories) -> Reply:
    """List what needs a decision: memories whose code changed, captured candidates, proposals, near-duplicates and
    likely contradictions. Settle them with an action here, memory_update, memory_merge or a supersedes link."""
    scope = memories.scope(arguments.repo)
    if arguments.action or arguments.ids:
        return _act(memories, scope, arguments)
    names = [name.lower() for name in arguments.section] or _USUAL
    if unknown := set(names) - {*_SECTIONS}:
        raise MooringsError(f"There is no section {min(unknown)!r}. They are: {', '.join(_SECTIONS)}.")
    found = {"candidates": _candidates(memories, scope, arguments.limit + 1)} if "candidates" in names else {}
    flagged = _flagged(memories, scope) if "anchors" in names else []
    totals = {name: memories.repository.count(memories.where(scope, _CANDIDATES)) for name in found}
    if "anchors" in names:
        totals["anchors"] = len({each.memory.id for each in flagged})
        found["anchors"] = memories.present.for_review(scope, flagged, arguments.limit + 1)
    for name, state in _PROPOSALS.items():
        if name in names:
            listed = list(proposals.listed(memories, scope, state))
            totals[name] = len(listed)
            found[name] = [proposals.shown(memories, scope, *each) for each in listed[: arguments.limit + 1]]
    if "quality" in names:
        found["quality"] = quality.findings(memories, scope, arguments.limit + 1)
    cursor = None
    if wanted := [name for name in _PAIRS if name in names]:
        pairs = review.find_pairs(memories, scope, arguments.threshold, arguments.cursor)
        cursor = pairs.next_cursor
        for name in wanted:
            totals[name] = len(getattr(pairs, name))
            found[name] = [_pair(memories, scope, pair) for pair in getattr(pairs, name)[: arguments.limit + 1]]
    share = arguments.budget_tokens // max(1, sum(map(bool, found.values())))
    kept = {name: fitting(items[: arguments.limit], share) for name, items in found.items()}
    cut = [name for name in kept if len(kept[name]) < len(found[name])]
    return {
        **kept,
        "count": sum(map(len, kept.values())),
        "totals": {name: total for name, total in totals.items() if total} or None,
        "attention_counts": _attention_counts(flagged) if flagged else None,
        "next_cursor": cursor,
        "truncated": bool(cut) or None,
        "warnings": [f"There are more {name}. Settle these, or raise limit and budget_tokens." for name in cut],
    }


def memory_merge(arguments: _MergeArguments, memories: Memories) -> Reply:
    """Join memories into the first, with their metadata, anchors and links. The others stay in its history."""
    scope = memories.scope(arguments.repo)
    memory = review.merge(memories, arguments.ids, arguments.information)
    [shown] = memories.present.listed(scope, [memory])
    return shown | {
        "superseded": [edge.target for edge in memories.graph.outgoing(memory) if edge.type == "supersedes"]
    }


def memory_history(arguments: _HistoryArguments, memories: Memories) -> Reply:
    """A memory's revisions, newest first, with the memories that it superseded and that superseded it."""
    private = arguments.include_private
    memory = memories.get(arguments.id)
    scope = memories.writer.scope_of(memory.repo, memories.scope(arguments.repo))
    versions = [memory, *memories.repository.versions(memory)]
    versions = [each for each in versions if arguments.before is None or each.revision < arguments.before]
    results = [
        memories.present.whole(scope, [each], private=private)[0] | {"revision": each.revision, "origin": each.origin}
        for each in versions[: limits.RESULTS]
    ]
    kept = fitting(results, arguments.budget_tokens)
    reply: Reply = {"results": kept}
    for name, direction in _SUCCESSION.items():
        steps = memories.graph.walk([memory], limits.RESULTS, scope.memories(), ["supersedes"], direction)
        chain = memories.present.listed(scope, [step.memory for step in steps], private=private)
        reply[name] = fitting(chain, arguments.budget_tokens // 2)
        if len(reply[name]) < len(chain):
            reply |= {"truncated": True, "warnings": [f"{name} was cut. Raise budget_tokens."]}
    if len(kept) < len(versions):
        advice = f"There are older revisions. Pass before={kept[-1]['revision']} to continue."
        reply |= {"truncated": True, "warnings": [*reply.get("warnings", ()), advice]}
    return reply


def memory_status(arguments: RepoArguments, memories: Memories) -> Reply:
    """Counts of memories, the health of the service, and one suggested next step."""
    return status(memories, memories.scope(arguments.repo))


def _act(memories: Memories, scope: Scope, arguments: _ReviewArguments) -> Reply:
    action, ids = (arguments.action or "").strip().lower(), arguments.ids
    memories.caller.principal.require("write", "Settling a review")
    actions = review.actions(memories, arguments.seen, arguments.report_id)
    if action not in (known := actions | proposals.ACTIONS) or not ids:
        raise MooringsError(f"memory_review: give 'ids' and an 'action', one of {', '.join(known)}.")
    named = proposals.by_ids(memories, ids) if action in proposals.ACTIONS else {}
    if action not in actions and (unknown := [each for each in ids if each not in named]):
        raise MooringsError(f"No proposal has the id {unknown[0][:60]!r}. The section accepted lists those to undo.")
    chosen = {memory.id: memory for memory in (memories.get(each) for each in ids if each not in named)}
    with memories.repository.batch():
        if chosen:
            actions[action](scope, list(chosen.values()))
        settled = proposals.settle(memories, action, named.values())
    return {
        "action": action,
        "ids": [*chosen, *(each.id for each in settled)],
        "created": [each.created for each in settled if each.created] or None,
    }


def _candidates(memories: Memories, scope: Scope, limit: int) -> list[Reply]:
    page = memories.page(scope, _CANDIDATES, limit)
    return memories.present.listed(scope, page.memories)


def _pair(memories: Memories, scope: Scope, pair: review.Pair) -> Reply:
    return {
        "similarity": pair.similarity and round(pair.similarity, 3),
        "reason": pair.reason,
        "memories": memories.present.listed(scope, [pair.newer, pair.older]),
    }


def _flagged(memories: Memories, scope: Scope) -> list[ResolvedAnchor]:
    return by_attention([each for each in memories.anchors.live(scope) if each.resolution.status in FLAGS])


def _attention_counts(flagged: list[ResolvedAnchor]) -> Reply:
    """Of all the memories, listed or not. Each counts by its most urgent anchor."""
    levels = Counter({each.memory.id: each.attention.level for each in reversed(flagged) if each.attention}.values())
    return {"high": levels["high"], "low": levels["low"]}
