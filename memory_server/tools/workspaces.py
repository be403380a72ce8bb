"""Tools for the names that group memories: workspaces, and the aliases of one thing."""

from typing import Literal

from pydantic import Field

from memory_server.memories import Memories
from memory_server.organising.workspaces import Workspaces
from memory_server.tools.arguments import Alias, Name, RepoArguments
from moorings_core import limits
from moorings_core.errors import MooringsError
from moorings_core.serving.arguments import Arguments
from moorings_core.serving.tools import Reply


class _WorkspaceArguments(RepoArguments):
    action: Literal["list", "stats", "move", "delete"] = "list"
    workspace: Name | None = None
    to: Name | None = Field(None, description="The workspace to move into.")
    ids: list[Name] = Field([], max_length=limits.BATCH, description="Move only these.")
    confirm: bool = Field(False, description="Needed to delete.")


class _IdentityArguments(Arguments):
    action: Literal["list", "add", "remove"] = "list"
    name: Alias | None = Field(None, description="The canonical name.")
    aliases: list[Alias] = Field([], max_length=limits.RESULTS, description="To add, or to remove (default: all).")


def memory_workspaces(arguments: _WorkspaceArguments, memories: Memories) -> Reply:
    """List workspaces, show one's statistics, move its memories, or delete it with its memories for good."""
    workspaces = Workspaces(memories, memories.scope(arguments.repo))
    action, name = arguments.action, arguments.workspace
    if arguments.ids and action != "move":
        raise MooringsError("memory_workspaces: 'ids' goes with the action move. memory_delete deletes by id.")
    if action in ("move", "delete"):
        memories.caller.principal.require("write", f"The action {action}")
    if action == "list":
        return {"results": [{"workspace": each, "memories": count} for each, count in workspaces.counts().items()]}
    if action == "move" and arguments.to and (name or arguments.ids):
        ids = [memories.get(each).id for each in arguments.ids] or workspaces.ids(str(name))
        return {"moved": workspaces.move(ids, arguments.to)}
    if action == "move" or not name:
        needed = "'to', and 'workspace' or 'ids'" if action == "move" else "'workspace'"
        raise MooringsError(f"memory_workspaces: {action} needs {needed}.")
    if action == "stats":
        return workspaces.statistics(name)
    ids = workspaces.ids(name)
    if not arguments.confirm:
        raise MooringsError(f"This would delete {len(ids)} memories in {name!r} for good. Repeat it with confirm.")
    return {"deleted": len(memories.delete(ids))}


def memory_identities(arguments: _IdentityArguments, memories: Memories) -> Reply:
    """List, add or remove the aliases of a name, so that a search for one finds the others."""
    identities, name = memories.identities, arguments.name
    if bool(arguments.aliases) != (arguments.action == "add") and arguments.action != "remove":
        raise MooringsError("memory_identities: the action add goes with 'name' and 'aliases'.")
    if arguments.action != "list":
        memories.caller.principal.require("write", f"The action {arguments.action}")
        if memories.caller.principal.limited:
            raise MooringsError("Aliases hold in every repo and workspace, and your token is limited to some.")
        if not name:
            raise MooringsError(f"memory_identities: {arguments.action} needs 'name'.")
        (identities.add if arguments.action == "add" else identities.remove)(name, arguments.aliases)
    canonical = identities.names_of(name)[0] if name else None
    return {"results": [each._asdict() for each in identities.all() if canonical in (None, each.name)]}
