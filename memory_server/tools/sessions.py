"""Tools for an agent's working session: context at its start, outcomes, and its messages."""

from typing import Any

from pydantic import Field

from memory_server.learning.decay import confidence
from memory_server.learning.outcomes import record_outcome
from memory_server.memories import Memories
from memory_server.project.context import Frame, build_context
from memory_server.recall.selection import Selection
from memory_server.tools.arguments import Budget, Ids, Label, Name, Names, RepoArguments, Share, write_scope
from memory_server.writing.transcripts import Message, Transcripts
from moorings_core import limits
from moorings_core.serving.arguments import Arguments, QueryText
from moorings_core.serving.tools import Reply
from moorings_core.text import tokens


class _OutcomeArguments(Arguments):
    ids: Ids
    signal: Share = Field(description="1 it helped, 0 it misled.")
    weight: float = Field(1, gt=0, le=10)
    source: Label = Field("", description="What showed it: tests, user…")
    report_id: Label | None = Field(None, description="Counts it once, and allows undo.")


class _ContextArguments(RepoArguments):
    frame: Frame | None = Field(
        None,
        description="self: standing preferences and conventions. attention: by query. task: open todos and issues, "
        "recent decisions. Default: attention with a query, else self.",
    )
    query: QueryText | None = None
    budget_tokens: Budget = 1_000
    workspace: Names = []
    tags: Names = []
    scope_id: Name | None = None
    since: Name | None = Field(None, description="Only what was written since: 24h, 7d or an ISO time.")
    type: Names = Field([], description="These types, in place of the frame's.")
    depth: int = Field(0, ge=0, le=3, description="Add the memories within so many links, weak ones too.")


class _MessageArguments(Arguments):
    role: Label = Field("user", description="user, assistant, or the speaker's name.")
    content: str = ""
    id: Label | None = Field(None, description="Unique in the conversation. Without it, the text identifies it.")
    timestamp: Label | None = Field(None, description="ISO 8601.")

    @classmethod
    def _rearrange(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Chat APIs give content as a list of blocks, of which the text ones count."""
        if not isinstance(blocks := given.get("content"), list):
            return given
        texts = (block.get("text") if isinstance(block, dict) else block for block in blocks)
        return given | {"content": "\n".join(text for text in texts if isinstance(text, str))}


class _SessionArguments(RepoArguments):
    session_id: Label
    messages: list[_MessageArguments] = Field(max_length=limits.BATCH, description="In order.")
    metadata: dict[str, Any] = Field({}, description="For every message: workspace, tags…")


def memory_outcome(arguments: _OutcomeArguments, memories: Memories) -> Reply:
    """Report whether memories that you acted on helped. Helpful ones rank higher; misleading ones fade."""
    memories.hours.note()
    updated = record_outcome(
        memories.repository, arguments.ids, arguments.signal, arguments.weight, arguments.source, arguments.report_id
    )
    return {"results": [{"id": each.id, "confidence": round(confidence(each), 3)} for each in updated]}


def memory_context(arguments: _ContextArguments, memories: Memories) -> Reply:
    """Memories as Markdown for a prompt, within a token budget. Each ends with the start of its id."""
    frame = arguments.frame or ("attention" if arguments.query else "self")
    selection = Selection(
        workspaces=arguments.workspace,
        tags=arguments.tags,
        scope_id=arguments.scope_id,
        since=arguments.since,
        types=arguments.type,
    )
    scope = memories.scope(arguments.repo)
    context = build_context(
        memories, scope, frame, arguments.budget_tokens, arguments.query, selection, arguments.depth
    )
    memories.recalled(context.ids)
    cut = [f"{context.left_out} more did not fit. Raise budget_tokens."] if context.left_out else []
    return {
        "frame": frame,
        "context": context.markdown,
        "ids": context.ids,
        "tokens": tokens(context.markdown),
        "truncated": bool(cut) or None,
        "warnings": [*context.warnings, *cut],
    }


def session_index(arguments: _SessionArguments, memories: Memories) -> Reply:
    """Store a conversation's messages; sending them again changes nothing. Find them with type "transcript"."""
    scope = write_scope(memories, arguments.metadata, arguments.repo)
    messages = [Message(each.role, each.content, each.id, each.timestamp) for each in arguments.messages]
    memories.hours.note()
    *counts, redacted = Transcripts(memories.writer).index(scope, arguments.session_id, messages, arguments.metadata)
    cut = [f"Credentials were cut out of {redacted} of the messages."] if redacted else []
    return {
        "session_id": arguments.session_id,
        **dict(zip(("created", "updated", "unchanged"), counts, strict=True)),
        "warnings": [*scope.warnings, *cut],
    }
