"""What several tools share: their arguments, and the caller's view."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from memory_server.memories import Memories
from memory_server.recall.selection import Selection
from moorings_core import limits
from moorings_core.anchors.model import AnchorRequest, AnchorStatus
from moorings_core.repos.scope import Scope
from moorings_core.serving.arguments import Arguments
from moorings_core.serving.tools import Effect, Reply, Tier, Tool

_CENTURY_SECONDS = 100 * 365 * 86_400
_LINES = re.compile(r"(?:(?P<symbol>.+)@)?(?P<line>\d+)(?:-(?P<end_line>\d+))?")

Name = Annotated[str, Field(max_length=limits.NAME_CHARACTERS)]
Label = Annotated[str, Field(max_length=256)]
Names = Annotated[list[Name], Field(max_length=limits.RESULTS)]
Ids = Annotated[list[Name], Field(min_length=1, max_length=limits.BATCH)]
Alias = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
Share = Annotated[float, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(gt=0, lt=_CENTURY_SECONDS)]
Budget = Annotated[int, Field(ge=50, le=100_000)]


def memory_tool(memories: Memories, handler: Callable[[Any, Memories], Reply], tier: Tier, effect: Effect) -> Tool:
    """A tool whose handler is given the caller's view of the memories."""
    return Tool(wraps(handler)(lambda arguments, caller: handler(arguments, memories.seen_by(caller))), tier, effect)


def write_scope(memories: Memories, metadata: dict[str, Any], repo: str | None) -> Scope:
    """`metadata.repo` names the repo, or else the argument does. It need not be known yet."""
    named = next((value for key, value in metadata.items() if key.strip().lower() == "repo"), None)
    return memories.scope(str(named or "").strip() or repo, create=True)


class RepoArguments(Arguments):
    """The base of the arguments of a tool that is about one repo's memories."""

    repo: Name | None = Field(None, description='Default: yours. "*": all.')


class AnchorArguments(Arguments):
    """An anchor as a client gives it."""

    path: Name | None = None
    symbol: Name | None = None
    line: Annotated[int, Field(gt=0)] | None = None
    end_line: Annotated[int, Field(gt=0)] | None = None

    def request(self) -> AnchorRequest:
        return AnchorRequest(self.path, self.symbol, self.line, self.end_line)


def spelled_anchor(anchor: Any) -> Any:
    """Read PATH, PATH:SYMBOL, PATH:LINE, PATH:START-END or PATH:SYMBOL@LINE, as on the command line."""
    if not isinstance(anchor, str):
        return anchor
    colon = anchor.find(":", 2 if anchor[1:3] in (":\\", ":/") else 0)  # past a Windows drive
    path, place = (anchor, "") if colon < 0 else (anchor[:colon], anchor[colon:].lstrip(":"))
    lines = _LINES.fullmatch(place)
    return {"path": path} | (lines.groupdict() if lines else {"symbol": place})


def spelled_anchors(given: dict[str, Any]) -> dict[str, Any]:
    """The arguments, with each of `anchors` that is spelled as text read."""
    anchors = given.get("anchors")
    if isinstance(anchors, str) and anchors.strip()[:1] not in "[{":
        anchors = [part.strip() for part in anchors.split(",")]
    return given | {"anchors": list(map(spelled_anchor, anchors))} if isinstance(anchors, list) else given


class SelectionArguments(RepoArguments):
    """The filters of a tool that chooses memories."""

    topic: Name | None = None
    tags: Names = Field([], description="All must match.")
    type: Names = Field([], description='Any of these. Messages only come with "transcript".')
    workspace: Names = []
    scope: Literal["global", "user", "session", "agent"] | None = None
    scope_id: Name | None = None
    session_id: Name | None = None
    entity: Name | None = Field(None, description="A technology, identifier, person or ticket named in it.")
    filter: dict[str, Any] | None = Field(
        None, description='On metadata: {"key":{"gte":1},"or":[...]}; eq ne gt gte lt lte in contains.'
    )
    since: Name | None = Field(None, description="1h, 24h, 7d, 30d or an ISO time.")
    until: Name | None = None
    state: Literal["active", "archived", "superseded", "candidate", "expired", "any"] = "active"
    path: Name | None = Field(None, description="Anchored here.")
    symbol: Name | None = None
    anchor_status: AnchorStatus | None = None

    def selection(self) -> Selection:
        return Selection(
            topic=self.topic,
            tags=self.tags,
            types=self.type,
            workspaces=self.workspace,
            scope=self.scope,
            scope_id=self.scope_id,
            session_id=self.session_id,
            entity=self.entity,
            conditions=self.filter,
            since=self.since,
            until=self.until,
            lifecycle=self.state,
            path=self.path,
            symbol=self.symbol,
            anchor_status=self.anchor_status,
        )
