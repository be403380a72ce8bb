"""Capture as part of the memory service: its tools, POST /notify, its job, and its part of the status."""

import os
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from memory_server.capture import transcripts
from memory_server.capture.queue import CaptureQueue
from memory_server.capture.worker import LAG_SECONDS, CaptureWorker
from memory_server.memories import Memories, StatusSection
from memory_server.storage.filters import in_states
from memory_server.tools.arguments import RepoArguments
from memory_server.tools.capture_notices import NotifyArguments, notify_route
from moorings_core import clock
from moorings_core.background import Job
from moorings_core.errors import MooringsError
from moorings_core.folders import is_project, top_of
from moorings_core.repos.scope import Caller, Scope, repo_for_write, resolve
from moorings_core.serving.tools import Reply, Service, Tool

_POLL_SECONDS = 60.0
"""A notice wakes the job. This catches one that another process took."""
_WARNED_FOR = timedelta(days=1)
_QUEUE_SHOWN = 20
_OUTCOMES = ("proposed", "duplicates", "accepted", "repeats", "trivial")
_OFF = "Capture is off. Set MOORINGS_CAPTURE=1 wherever Moorings is started, editors included, and run `moorings stop`."


class CaptureTools:
    """Takes notices of conversations, and reports on their capture."""

    def __init__(self, memories: Memories) -> None:
        self._memories = memories
        self._settings = memories.engine.settings
        self._queue = CaptureQueue(memories.repository.records, memories.engine.registry.machine)
        self.worker = CaptureWorker(memories, self._queue)
        self.job = Job("capture", self.worker.step, _POLL_SECONDS)

    def capture_notify(self, arguments: NotifyArguments, caller: Caller) -> Reply:
        """Say that a conversation has new turns. They are read in the background."""
        if not self._settings.moorings_capture:
            return {"status": "off", "warnings": [_OFF]}
        self._memories.engine.collection.open()
        path, forced = self._transcript(arguments, caller), arguments.force or arguments.reset
        if forced:
            next(transcripts.read_turns(path), None)  # someone waits for this one, and should hear what is wrong
        session_id, flush = transcripts.session_of(path), forced or arguments.event == "stop"
        scope = self._scope(path, arguments, caller)
        self._queue.notice(path, scope, flush=flush, reset=arguments.reset, delay=0 if forced else LAG_SECONDS)
        if forced:
            self._queue.count({"forced_runs": 1, "resets": arguments.reset})
        if arguments.reset:
            self._queue.clear_failures(session_id)
        self.job.wake()
        return {"status": "queued" if flush else "noted", "session_id": session_id}

    def capture_status(self, arguments: RepoArguments, caller: Caller) -> Reply:
        """Show capture from conversations: its queue, the tokens spent, forced runs, resets and failures."""
        memories = self._memories.seen_by(caller)
        report = self.report(memories, memories.scope(arguments.repo))
        return report.details | {"warnings": report.problems if self._settings.moorings_capture else [_OFF]}

    def report(self, memories: Memories, scope: Scope) -> StatusSection:
        (counts, failures), conversations = self._queue.totals(), self._queue.all()
        queued = [each for each in conversations if each.due or each.unread]
        state = "failing" if self.job.error else "working" if queued else "idle"
        problems = [f"Capture is paused, and will catch up by itself. {self.job.error}"] if self.job.error else []
        if failures and (latest := failures[0])["at"] > clock.iso(clock.utc_now() - _WARNED_FOR):
            again = f"`moorings capture run {latest['session_id']} --reset` tries again."
            problems.append(f"Part of a conversation was not captured. {latest['error']} {again}")
        details = {
            "state": state if self._settings.moorings_capture else "off",
            "model": self._settings.moorings_capture_model,
            "auto_accept": self._settings.moorings_capture_auto_accept,
            "queue": {
                "conversations": len(queued),
                "turns": sum(each.due for each in queued),
                "turns_not_due": sum(max(0, it.turns - max(it.until, it.cursor.done)) for it in conversations),
                "sessions": [transcripts.session_of(Path(each.path)) for each in queued[:_QUEUE_SHOWN]],
            },
            "tokens": {"prompt": counts["prompt_tokens"], "completion": counts["completion_tokens"]},
            **{name: counts[name] for name in ("requests", "windows", "failed_windows", "forced_runs", "resets")},
            "observations": {name: counts[name] for name in _OUTCOMES},
            "awaiting_review": memories.repository.count(in_states(scope, "candidate")),
            "failures": failures,
        }
        return StatusSection(details, problems)

    def _transcript(self, arguments: NotifyArguments, caller: Caller) -> Path:
        if arguments.transcript_path:
            return transcripts.locate(arguments.transcript_path)
        if not arguments.session_id and not (caller.root and arguments.force):
            raise MooringsError("Give 'transcript_path', or the conversation's 'session_id'.")
        for path in transcripts.newest_first():
            if transcripts.session_of(path) == arguments.session_id:
                return path
            if not arguments.session_id and caller.root and _project_of(_began_in(path)) == caller.root:
                return path
        wanted = "with that id" if arguments.session_id else f"that began in {caller.root}"
        raise MooringsError(f"Neither Claude Code nor Codex has a conversation {wanted}.")

    def _scope(self, path: Path, arguments: NotifyArguments, caller: Caller) -> str:
        """Where the conversation began decides, since an agent may wander into other folders."""
        memories, known = self._memories.seen_by(caller), self._queue.get(path)
        began = _began_in(path) or (Path(arguments.cwd) if arguments.cwd else caller.root)
        project = _project_of(began)
        if arguments.repo or (caller.repo and not caller.root):
            scope = memories.scope(arguments.repo, create=True)
        elif project and is_project(project):
            scope = resolve(memories.engine.registry, Caller(project, caller.repo if project == caller.root else None))
        elif project:
            scope = Scope()
        elif known:
            return known.scope
        else:
            raise MooringsError("The conversation's folder is unknown or gone. Say with 'repo' where it belongs.")
        repo_for_write(memories.engine.registry, scope)  # saves a new repo while its aliases can still be read
        return scope.argument


def _began_in(path: Path) -> Path | None:
    with suppress(MooringsError):  # the job reports a file that cannot be read
        return transcripts.working_folder(path)
    return None


def _project_of(folder: Path | None) -> Path | None:
    if folder is None or not os.path.isdir(folder):  # noqa: PTH112  (no error on a long name)
        return None
    top = top_of(folder := folder.resolve())
    return top if top and is_project(top) else folder


def capture_service(memories: Memories) -> Service:
    capture = CaptureTools(memories)
    if on := memories.engine.settings.moorings_capture:
        memories.status_sections["capture"] = capture.report
    tools = [Tool(capture.capture_notify, "local", "sets"), Tool(capture.capture_status, "all", "reads", "admin")]
    return Service(tools, [capture.job] if on else [], routes=lambda: [notify_route(capture.capture_notify)])
