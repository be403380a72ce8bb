"""Tools for workspaces, retention policies, identities, and Markdown folders."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from memory_server.organising.retention import ANY, Policy, policies, save_policy
from memory_server.organising.workspaces import Workspaces
from memory_server.tools.arguments import Name, RepoArguments, SelectionArguments, Share, Tools
from memory_server.writing.checks import checked_workspace
from moorings_core import limits
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Caller, repo_for_write
from moorings_core.serving.arguments import Arguments
from moorings_core.serving.tools import Reply

Alias = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]


class WorkspaceArguments(RepoArguments):
    action: Literal["list", "stats", "move", "delete"] = "list"
    workspace: Name | None = None
    to: Name | None = Field(None, description="The workspace to move into.")
    ids: list[Name] = Field([], max_length=limits.BATCH, description="Move only these.")
    confirm: bool = Field(False, description="Needed to delete.")


class RetentionArguments(RepoArguments):
    action: Literal["list", "set", "remove"] = "list"
    workspace: Name = Field(ANY, description='"*": any.')
    type: Alias = Field(ANY, description='"*": any.')
    max_age_days: Annotated[float, Field(gt=0, le=36_500)] | None = Field(None, description="Since the last edit.")
    max_count: Annotated[int, Field(ge=1, le=10**9)] | None = Field(None, description="The newest are kept.")
    min_strength: Share | None = Field(None, description="Lets decay remove memories of any type.")
    then: Literal["archive", "delete"] = "archive"


class IdentityArguments(Arguments):
    action: Literal["list", "add", "remove"] = "list"
    name: Alias | None = Field(None, description="The canonical name.")
    aliases: list[Alias] = Field([], max_length=limits.RESULTS, description="To add, or to remove (default: all).")


class ExportArguments(SelectionArguments):
    folder: Path


class ImportArguments(RepoArguments):
    folder: Path
    force: bool = False


class ManagingTools(Tools):
    def memory_workspaces(self, arguments: WorkspaceArguments, caller: Caller) -> Reply:
        """List workspaces, show one's statistics, move its memories, or delete it with its memories for good."""
        workspaces = Workspaces(self.memories, self.memories.scope(caller, arguments.repo))
        action, name = arguments.action, arguments.workspace
        if arguments.ids and action != "move":
            raise MooringsError("memory_workspaces: 'ids' goes with the action move. memory_delete deletes by id.")
        if action == "list":
            return {"results": [{"workspace": each, "memories": count} for each, count in workspaces.counts().items()]}
        if action == "move" and arguments.to and (name or arguments.ids):
            ids = [self.memories.get(each).id for each in arguments.ids] or workspaces.ids(str(name))
            return {"moved": workspaces.move(ids, arguments.to)}
        if action == "move" or not name:
            needed = "'to', and 'workspace' or 'ids'" if action == "move" else "'workspace'"
            raise MooringsError(f"memory_workspaces: {action} needs {needed}.")
        if action == "stats":
            return workspaces.statistics(name)
        ids = workspaces.ids(name)
        if not arguments.confirm:
            raise MooringsError(f"This would delete {len(ids)} memories in {name!r} for good. Repeat it with confirm.")
        return {"deleted": len(self.memories.delete(ids))}

    def memory_retention(self, arguments: RetentionArguments, caller: Caller) -> Reply:
        """List, set or remove the retention policy for a workspace and type. Curation applies them."""
        registry, scope = self.memories.engine.registry, self.memories.scope(caller, arguments.repo)
        workspace = ANY if arguments.workspace == ANY else checked_workspace(arguments.workspace)
        covers = (
            repo_for_write(registry, scope) if arguments.action != "list" else ANY,
            workspace,
            arguments.type.lower(),
        )
        policy = Policy(*covers, arguments.max_age_days, arguments.max_count, arguments.min_strength, arguments.then)
        if policy.has_limits != (arguments.action == "set"):
            raise MooringsError("memory_retention: the action set goes with max_age_days, max_count or min_strength.")
        if arguments.action == "remove" and policy.key not in {each.key for each in policies(self.memories)}:
            raise MooringsError("There is no policy for that repo, workspace and type. The action list shows them.")
        if arguments.action != "list":
            save_policy(self.memories, policy)
        seen = [each for each in policies(self.memories) if not scope.repo or each.repo in (*scope.repo.ids, ANY)]
        return {"results": [asdict(each) | {"repo": registry.label(each.repo)} for each in seen]}

    def memory_identities(self, arguments: IdentityArguments, caller: Caller) -> Reply:
        """List, add or remove the aliases of a name, so that a search for one finds the others."""
        identities, name = self.memories.identities, arguments.name
        if bool(arguments.aliases) != (arguments.action == "add") and arguments.action != "remove":
            raise MooringsError("memory_identities: the action add goes with 'name' and 'aliases'.")
        if arguments.action != "list":
            if not name:
                raise MooringsError(f"memory_identities: {arguments.action} needs 'name'.")
            (identities.add if arguments.action == "add" else identities.remove)(name, arguments.aliases)
        canonical = identities.names_of(name)[0] if name else None
        return {"results": [each._asdict() for each in identities.all() if canonical in (None, each.name)]}

    def memory_export(self, arguments: ExportArguments, caller: Caller) -> Reply:
        """Write memories to a folder as Markdown."""
        from memory_server.markdown.exporting import export_notes

        scope = self.memories.scope(caller, arguments.repo)
        count = export_notes(self.memories, scope, arguments.selection(), arguments.folder)
        return {"exported": count, "folder": str(arguments.folder)}

    def memory_import(self, arguments: ImportArguments, caller: Caller) -> Reply:
        """Read memories from a Markdown file, or a folder of them."""
        from memory_server.markdown.importing import import_notes

        scope = self.memories.scope(caller, arguments.repo, create=True)
        report = import_notes(self.memories, scope, arguments.folder, force=arguments.force)
        counts = {name: report.counts[name] for name in ("created", "updated", "unchanged", "skipped")}
        return counts | {"warnings": [*scope.warnings, *report.warnings]}
