"""The tools session_land and project_scan, the hooks' tool session_notes, and the prompt session-handoff."""

from typing import Any

from pydantic import Field

from memory_server.memories import Memories
from memory_server.project.handoff import GUIDE, land
from memory_server.project.notes import Notes, Place
from memory_server.project.scan import Scan
from memory_server.tools.arguments import Label, Name, Names, RepoArguments, memory_tool
from moorings_core import limits
from moorings_core.errors import MooringsError
from moorings_core.folders import is_project
from moorings_core.git import branch_of
from moorings_core.serving.arguments import Arguments
from moorings_core.serving.tools import Prompt, Reply, Service

_LISTED = 50
"""Of each list in a scan's reply."""


class _LandArguments(RepoArguments):
    summary: str = Field(pattern=r"\S", description="The goal, what is done, what failed, and the state of the code.")
    next_hints: Names = Field([], description="The next steps, in order.")
    workspace: Name | None = None
    branch: Name | None = Field(None, description="Whose next conversation gets it. Default: the one checked out.")
    session_id: Label | None = Field(None, description="The conversation that it sums up.")

    @classmethod
    def _rearrange(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Hints are prose, so a comma does not part them."""
        hints = given.get("next_hints")
        is_prose = isinstance(hints, str) and not hints.lstrip().startswith("[")
        return given | {"next_hints": str(hints).splitlines()} if is_prose else given


class _QuestionArguments(Arguments):
    opening: bool = False
    prompt: str = Field("", max_length=limits.QUERY_CHARACTERS)
    places: list[Place] = Field([], max_length=limits.RESULTS)


class _NotesArguments(RepoArguments):
    questions: list[_QuestionArguments] = Field(max_length=limits.RESULTS)
    told: list[str] = []
    known_file: Name | None = None
    branch: Name | None = None


class _ScanArguments(RepoArguments):
    dry_run: bool = Field(False, description="Report what would change, and change nothing.")


def session_land(arguments: _LandArguments, memories: Memories) -> Reply:
    """End a conversation: store a checkpoint, and get the open items, the recent decisions and a prompt that
    starts the next one."""
    scope = memories.scope(arguments.repo, create=True)
    branch = arguments.branch or (None if arguments.repo else _branch(memories))
    handoff = land(
        memories, scope, arguments.summary, arguments.next_hints, arguments.workspace, branch, arguments.session_id
    )
    more = f'{handoff.left_out} more did not fit. memory_context with frame "task" takes a larger budget.'
    return {
        "id": handoff.checkpoint.id,
        "open_items": memories.present.listed(scope, handoff.open_items),
        "recent_decisions": memories.present.listed(scope, handoff.recent_decisions),
        "prompt": handoff.prompt,
        "truncated": bool(handoff.left_out) or None,
        "warnings": [more] if handoff.left_out else [],
    }


def session_notes(arguments: _NotesArguments, memories: Memories) -> Reply:
    """What the hook injects. `unindexed` says that anchors cannot be placed until the caller's folder is indexed."""
    chooser, notes = Notes(memories, memories.scope(arguments.repo), set(arguments.told), arguments.known_file), []
    places = [place for question in arguments.questions for place in question.places]
    if any(question.opening for question in arguments.questions):
        notes += chooser.at_start(arguments.branch or _branch(memories))
    for question in arguments.questions:
        notes += chooser.at_prompt(question.prompt) if question.prompt else []
    notes += chooser.at_places(places) if places else []
    return {"results": [note._asdict() for note in notes], "unindexed": chooser.lacks_index() or None}


def _branch(memories: Memories) -> str | None:
    return branch_of(memories.caller.root) if memories.caller.root else None


def project_scan(arguments: _ScanArguments, memories: Memories) -> Reply:
    """Turn the repo's instruction files (CLAUDE.md, AGENTS.md, Cursor rules and the like) and decision records
    into memories, by section. Another scan changes only what changed, and respects edits and deletes."""
    if (caller := memories.caller).local and caller.root and is_project(caller.root) and not arguments.repo:
        memories.engine.registry.add_checkout(caller.root, caller.repo)
    scope = memories.scope(arguments.repo)
    if scope.repo is None or scope.checkout is None:
        raise MooringsError("A scan needs one indexed repo. Give 'repo', or run `moorings scan` in the project.")
    report = Scan(memories, scope.repo, scope.checkout, dry_run=arguments.dry_run).run()
    lists: dict[str, list[Any]] = {
        "files": report.files,
        "kept": [each._asdict() for each in report.kept],
        "skipped": [each._asdict() for each in report.skipped],
    }
    cut = [f"'{name}' shows {_LISTED} of {len(items)}." for name, items in lists.items() if len(items) > _LISTED]
    unread = (
        []
        if report.complete
        else ["A folder or aider's settings could not be read, so no missing file was taken as gone."]
    )
    return {
        "dry_run": arguments.dry_run or None,
        **{name: report.counts[name] for name in ("created", "updated", "unchanged", "archived")},
        **{name: items[:_LISTED] for name, items in lists.items()},
        "truncated": bool(cut) or None,
        "warnings": [*cut, *unread, *report.warnings],
    }


def project_service(memories: Memories) -> Service:
    return Service(
        [
            memory_tool(memories, session_land, "standard", "adds"),
            memory_tool(memories, session_notes, "internal", "reads"),
            memory_tool(memories, project_scan, "standard", "sets"),
        ],
        prompts=[Prompt("session-handoff", "Store what this conversation learned, and prepare the next.", GUIDE)],
    )
