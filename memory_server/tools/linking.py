"""Tools for links between memories."""

import re
from itertools import islice
from typing import Annotated

from pydantic import AfterValidator, Field

from memory_server.memories import Memories
from memory_server.model.checks import refuse_credentials
from memory_server.recall.presenting import BUDGET_TOKENS
from memory_server.recall.weak_links import WeakLinks
from memory_server.storage.filters import in_states, live, unexpired
from memory_server.storage.links import Direction, Step, outgoing, path_to, with_link
from memory_server.storage.listing import cursor_at, list_page
from memory_server.tools.arguments import Budget, Name, RepoArguments
from moorings_core import limits
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Scope
from moorings_core.serving.arguments import Arguments, Limit
from moorings_core.serving.budget import fitting
from moorings_core.serving.tools import Reply
from moorings_core.store.filters import AllOf

_DEEPEST = 10


def _link_type(text: str) -> str:
    refuse_credentials(text, "The link's type")
    name = re.sub(r"[ -]", "_", text.strip().lower())
    if not re.fullmatch(r"\w{1,64}", name):
        raise ValueError("a link's type is 1 to 64 letters, digits and underscores")
    return name


LinkType = Annotated[Name, AfterValidator(_link_type)]


class _LinkArguments(Arguments):
    source: Name = Field(description="The id of the memory that the link starts from.")
    target: Name
    type: LinkType = Field(
        "related_to",
        description="related_to, supersedes, contradicts, depends_on, implements, extends, references, derived_from, "
        "blocks, follows_up, or your own.",
    )
    weight: float = Field(0.5, ge=0, le=1)


class _UnlinkArguments(Arguments):
    source: Name
    target: Name
    type: LinkType | None = Field(None, description="Default: every type.")


class _RelatedArguments(RepoArguments):
    id: Name | None = Field(None, description="Where to start. Leave it out for the whole graph as nodes and edges.")
    to: Name | None = Field(None, description="Find the shortest path to this memory.")
    depth: Annotated[int, Field(ge=1, le=_DEEPEST)] | None = Field(None, description="Default: 1, or 10 for a path.")
    type: list[LinkType] = Field([], max_length=limits.RESULTS, description="Follow only these types of link.")
    direction: Direction = "both"
    weak: bool = Field(False, description="From 'id', also go to memories that share an anchor or a rare entity.")
    limit: Limit = 50
    cursor: Name | None = Field(None, description="For the next page of the whole graph.")
    budget_tokens: Budget = BUDGET_TOKENS


def memory_link(arguments: _LinkArguments, memories: Memories) -> Reply:
    """Link one memory to another, or set a link's weight. A superseded target leaves search."""
    source, target = memories.get(arguments.source), memories.get(arguments.target)
    if source.id == target.id:
        raise MooringsError("A memory cannot be linked to itself.")
    if arguments.type == "supersedes":
        if source.expired:
            raise MooringsError(f"{source.id} has expired, so it can replace no other. Restore it first.")
        source = memories.writer.supersede(source, [target.id])
    else:
        source = memories.repository.update(source.id, with_link(target.id, arguments.type, arguments.weight))
    return next(edge for edge in outgoing(source) if edge[1:3] == (target.id, arguments.type))._asdict()


def memory_unlink(arguments: _UnlinkArguments, memories: Memories) -> Reply:
    """Remove the links between two memories. One that is no longer superseded returns to search."""
    with memories.repository.batch():
        ends = memories.get(arguments.source).id, memories.get(arguments.target).id
        removed = memories.graph.unlink(*ends, arguments.type)
        freed = {edge.target for edge in removed if edge.type == "supersedes"}
        freed -= {edge.target for edge in memories.graph.incoming(freed) if edge.type == "supersedes"}
        memories.set_lifecycle([each for each in freed if memories.get(each).lifecycle == "superseded"], "active")
    return {"removed": len(removed)}


def memory_related(arguments: _RelatedArguments, memories: Memories) -> Reply:
    """Walk the links from a memory, find the shortest path between two, or export the graph."""
    scope = memories.scope(arguments.repo)
    if arguments.id is None:
        if arguments.to:
            raise MooringsError("memory_related: a path needs 'id' as well as 'to'.")
        if arguments.weak:
            raise MooringsError("memory_related: 'weak' needs the 'id' to start from.")
        return _graph(memories, scope, arguments)
    start = memories.get(arguments.id)
    scope = memories.writer.scope_of(start.repo, scope)
    depth = arguments.depth or (_DEEPEST if arguments.to else 1)
    where = AllOf(in_states(scope, "active", "transcript", "superseded"), unexpired())
    weak = WeakLinks(memories.anchors, scope).of if arguments.weak else None
    walk = memories.graph.walk([start], depth, where, arguments.type, arguments.direction, weak)
    if arguments.to:
        path = path_to(goal := memories.get(arguments.to).id, walk)
        lost = [] if path or goal == start.id else [f"No path of at most {depth} links joins the two."]
        return {"results": _shown(memories, scope, path), "warnings": lost}
    steps = list(islice(walk, arguments.limit + 1))
    kept = fitting(_shown(memories, scope, steps[: arguments.limit]), arguments.budget_tokens)
    if len(kept) == len(steps):
        return {"results": kept}
    advice = "More are linked. Raise limit and budget_tokens, or narrow by type, direction or depth."
    return {"results": kept, "truncated": True, "warnings": [advice]}


def _shown(memories: Memories, scope: Scope, steps: list[Step]) -> list[Reply]:
    shown = memories.present.listed(scope, [step.memory for step in steps])
    return [each | {"depth": step.depth, "link": step.edge._asdict()} for step, each in zip(steps, shown, strict=True)]


def _graph(memories: Memories, scope: Scope, arguments: _RelatedArguments) -> Reply:
    """Each page holds some nodes and the edges that start from them."""
    page, cursor = list_page(memories.repository, live(scope), arguments.limit, arguments.cursor)
    wanted = [
        [edge for edge in outgoing(memory) if not arguments.type or edge.type in arguments.type] for memory in page
    ]
    targets = memories.visible(scope, list({edge.target for edges in wanted for edge in edges}))
    nodes = {each.id for each in targets if each.live and each.type != "transcript"}
    parts = [
        {"node": node, "edges": [edge._asdict() for edge in edges if edge.target in nodes]}
        for node, edges in zip(memories.present.previews(page), wanted, strict=True)
    ]
    kept = fitting(parts, arguments.budget_tokens)
    return {
        "nodes": [part["node"] for part in kept],
        "edges": [edge for part in kept for edge in part["edges"]],
        "next_cursor": cursor_at(page[len(kept)], "recent") if len(kept) < len(page) else cursor,
    }
