"""Tools for how long memories are kept: retention policies, and the curation that applies them."""

from dataclasses import asdict
from typing import Annotated, Literal

from pydantic import Field

from memory_server.memories import Memories
from memory_server.model.checks import checked_workspace
from memory_server.model.memory import ANY, Policy
from memory_server.organising.curation import Curator
from memory_server.organising.proposals import shown
from memory_server.organising.proposing import SET_A_MODEL, Proposer, is_scheduled
from memory_server.organising.retention import policies, save_policy
from memory_server.recall.presenting import BUDGET_TOKENS
from memory_server.tools.arguments import Alias, Name, RepoArguments, Share
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Scope, repo_for_write
from moorings_core.serving.budget import fitting
from moorings_core.serving.tools import Reply

_SHOWN_OF_A_PLAN = 30
_Days = Annotated[float, Field(gt=0, le=36_500)]


class _CurateArguments(RepoArguments):
    dry_run: bool = Field(False, description="Only say what would happen.")
    propose: bool = Field(
        False, description="In place of that, have the language model propose merges, summaries and more for review."
    )


class _RetentionArguments(RepoArguments):
    action: Literal["list", "set", "remove"] = "list"
    workspace: Name = Field(ANY, description='"*": any.')
    type: Alias = Field(ANY, description='"*": any.')
    max_age_days: _Days | None = Field(None, description="Since the last edit.")
    max_count: Annotated[int, Field(ge=1, le=10**9)] | None = Field(None, description="The newest are kept.")
    min_strength: Share | None = Field(None, description="Lets decay remove memories of any type.")
    compress_after_days: _Days | None = Field(None, description="Propose summaries of memories this old.")
    then: Literal["archive", "delete"] = "archive"


def memory_retention(arguments: _RetentionArguments, memories: Memories) -> Reply:
    """List, set or remove the retention policy for a workspace and type. Curation applies them."""
    registry, scope = memories.engine.registry, memories.scope(arguments.repo)
    principal = memories.caller.principal
    if arguments.action != "list":  # curation applies a policy to everyone's memories
        principal.require("admin", "Changing a retention policy")
    workspace = ANY if arguments.workspace == ANY else checked_workspace(arguments.workspace)
    covers = (
        repo_for_write(registry, scope) if arguments.action != "list" else ANY,
        workspace,
        arguments.type.lower(),
    )
    limits = arguments.max_age_days, arguments.max_count, arguments.min_strength
    policy = Policy(*covers, *limits, arguments.then, arguments.compress_after_days)
    if policy.has_limits != (arguments.action == "set"):
        raise MooringsError(
            "memory_retention: the action set goes with max_age_days, max_count, min_strength or compress_after_days."
        )
    if arguments.action == "remove" and policy.key not in {each.key for each in policies(memories)}:
        raise MooringsError("There is no policy for that repo, workspace and type. The action list shows them.")
    if arguments.action != "list":
        save_policy(memories, policy)
    seen = [each for each in policies(memories) if not scope.repo or each.repo in (*scope.repo.ids, ANY)]
    if principal.repos is not None:
        seen = [each for each in seen if each.repo in (*principal.repos, ANY)]
    if principal.workspaces is not None:
        seen = [each for each in seen if each.workspace in (*principal.workspaces, ANY)]
    idle = policy.compress_after_days and not is_scheduled(memories.engine.settings)
    return {
        "results": [asdict(each) | {"repo": registry.label(each.repo)} for each in seen],
        "warnings": [f"No summary is proposed on schedule yet. {SET_A_MODEL}"] if idle else None,
    }


def memory_curate(arguments: _CurateArguments, memories: Memories) -> Reply:
    """Archive expired and decayed memories, apply retention policies, and prune weak links."""
    if arguments.propose:
        return _propose(memories, memories.scope(arguments.repo), arguments.dry_run)
    curator = Curator(memories)
    plan = curator.plan(memories.scope(arguments.repo))
    results = []
    for action, verdicts in (("delete", plan.delete), ("archive", plan.archive)):
        previews = memories.present.previews(memories.repository.get(list(verdicts)[:_SHOWN_OF_A_PLAN]))
        results += [each | {"action": action, "reason": verdicts[each["id"]].reason} for each in previews]
    if not arguments.dry_run:
        curator.apply(plan)
    cut = len(results) < len(plan.archive) + len(plan.delete)
    return {
        "dry_run": arguments.dry_run,
        "archived": len(plan.archive),
        "deleted": len(plan.delete),
        "links_pruned": sum(map(len, plan.unlink.values())),
        "results": results,
        "truncated": cut or None,
        "warnings": ["The counts cover all; the results are a sample."] if cut else [],
    }


def _propose(memories: Memories, scope: Scope, dry_run: bool) -> Reply:
    run = Proposer(memories, dry_run=dry_run).run(scope)
    proposals = fitting([shown(memories, scope, *each) for each in run.proposals], BUDGET_TOKENS)
    cut = len(proposals) < len(run.proposals)
    warnings = {
        "The model has more to read. Call again to go on.": run.more,
        f"{len(run.failures)} clusters are left for the next run. {''.join(run.failures[-1:])}": run.failures,
        "Only some proposals are shown. memory_review lists those that wait.": cut,
    }
    return {
        "dry_run": dry_run,
        "proposed": len(run.proposals),
        "discarded": run.discarded,
        "proposals": proposals,
        "more": run.more,
        "truncated": cut or None,
        "warnings": [warning for warning, applies in warnings.items() if applies],
    }
