"""Ending a conversation, and opening the next so that it picks up from there."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from memory_server.memories import Memories
from memory_server.model.memory import Memory
from memory_server.project.context import Context, build_context
from memory_server.project.rules import APPLIES_TO
from memory_server.recall.selection import Selection
from memory_server.writing.writer import Draft, Edit
from moorings_core import clock
from moorings_core.excerpts import ends
from moorings_core.repos.scope import Scope

_TASK_TOKENS = 1_200
"""The open items and decisions are in the reply twice: as memories, and within the prompt."""
_STANDING_TOKENS, _HANDOFF_CHARACTERS = 1_000, 5_000
"""Together within the 10,000 characters that Claude Code takes from a hook."""

_CLOSING = "Check it against the code before you rely on it. context_search and memory_find know more."
PROMPT_PATTERN = rf"Continue the work[^\n]{{0,300}} from this hand-off\..*?(?:{re.escape(_CLOSING)}|\Z)"
"""By this, capture knows a prompt of ours when it is pasted into a conversation."""

GUIDE = """\
Hand this conversation over to the next one, which will know nothing of it. A tool that is not listed runs through \
call_tool.

1. With memory_store, keep what should last and is not stored yet, one fact each and anchored to its code: decisions \
with their reasons (type "decision"), the user's preferences ("preference"), pitfalls ("learning"), unfinished work \
("todo") and known faults ("issue").
2. Close the todos and issues that are finished: memory_update with metadata {"status": "done"}.
3. Call session_land. In `summary`, say what the goal was, what is done, what was tried and failed, and the state of \
the branch and the tests. In `next_hints`, give the next steps in order, with file and symbol names. Leave out \
credentials.
4. Show the user the reply's `prompt` unchanged, to start the next conversation with."""


class Handoff(NamedTuple):
    """What one conversation leaves to the next."""

    checkpoint: Memory
    open_items: list[Memory]
    recent_decisions: list[Memory]
    left_out: int
    prompt: str


def land(
    memories: Memories,
    scope: Scope,
    summary: str,
    hints: Sequence[str],
    workspace: str | None,
    branch: str | None,
    session_id: str | None = None,
) -> Handoff:
    """Earlier checkpoints stay as they are: they may belong to a conversation that runs beside this one."""
    steps = "\n".join(f"{number}. {hint}" for number, hint in enumerate(filter(None, map(str.strip, hints)), 1))
    text = f"{summary.strip()}\n\nNext:\n{steps}" if steps else summary
    landed = {"type": "checkpoint", "event_at": clock.now(), "branch": branch}
    landed |= {"session_id": session_id} if session_id else {}
    stored = memories.store(scope, Draft(text, landed | {"source": "session_land", "workspace": workspace}))
    checkpoint = stored.memory
    if stored.status == "exists":  # it is the latest again
        checkpoint = memories.update(scope, checkpoint.id, Edit(metadata=landed))

    selection = Selection(workspaces=[workspace] if workspace else [])
    task = build_context(memories, scope, "task", _TASK_TOKENS, selection=selection)
    listed = memories.repository.get(task.ids)
    parts = [
        f"Continue the work{f' on {scope.repo.name}' if scope.repo else ''} from this hand-off.",
        f"## Where it stands\n\n{checkpoint.information}",
        task.markdown,
        _CLOSING,
    ]
    return Handoff(
        checkpoint,
        [each for each in listed if each.type != "decision"],
        [each for each in listed if each.type == "decision"],
        task.left_out,
        "\n\n".join(filter(None, parts)),
    )


def opening(memories: Memories, scope: Scope, known_file: str | None, branch: str | None) -> Context:
    """The repo-wide conventions, less those from a file that the agent has read itself, and the user's hand-off."""
    selection = Selection(conditions={APPLIES_TO: None} | ({"file": {"ne": known_file}} if known_file else {}))
    context = build_context(memories, scope, "self", _STANDING_TOKENS, selection=selection)
    own = {name: [value, None] for name, value in (("branch", branch), ("author", memories.author)) if value}
    for latest in memories.page(scope, Selection(types=["checkpoint"], conditions=own), 1).memories:
        text = ends(latest.information, _HANDOFF_CHARACTERS, f"\n… (memory_get {latest.id} has the rest) …\n")
        markdown = f"{context.markdown}\n\n## The last hand-off, of {latest.updated_at[:10]}\n\n{text}".strip()
        context = context._replace(markdown=markdown, ids=[*context.ids, latest.id])
    memories.recalled(context.ids)
    return context
