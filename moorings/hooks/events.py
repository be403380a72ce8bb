"""An editor's hook event, in one form for all of them."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

Json = dict[str, Any]
Moment = Literal["start", "prompt", "tool", "stop"]

_MOMENTS: dict[str, Moment] = {
    # Claude Code, Codex and VS Code
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PostToolUse": "tool",
    "Stop": "stop",
    # Gemini CLI
    "BeforeAgent": "prompt",
    "AfterTool": "tool",
    # Cursor
    "sessionStart": "start",
    "postToolUse": "tool",
}


class Event(NamedTuple):
    """What an editor wrote to the hook's standard input."""

    fields: Json

    @property
    def name(self) -> str:
        return str(self.fields.get("hook_event_name") or self.fields.get("hookEventName"))

    @property
    def moment(self) -> Moment | None:
        return _MOMENTS.get(self.name)

    @property
    def folder(self) -> Path:
        """Where the agent works. Cursor runs a user's hooks in its own folder."""
        return Path(self.fields.get("cwd") or next(iter(self.fields.get("workspace_roots") or ()), "."))

    @property
    def conversation(self) -> str:
        """A subagent has a context of its own, and so counts as a conversation."""
        session = next(filter(None, map(self.fields.get, ("conversation_id", "session_id", "sessionId"))), "")
        return f"{session}/{self.fields.get('agent_id') or ''}"

    @property
    def keeps_context(self) -> bool:
        """Whether the model still has what it was told before this start."""
        return self.fields.get("source") in ("resume", "fork")

    @property
    def prompt(self) -> str:
        """Empty where a timer, a task or another agent wrote it."""
        return (
            str(self.fields.get("prompt") or "").strip() if self.fields.get("source") in (None, "user", "sdk") else ""
        )

    @property
    def transcript(self) -> str | None:
        """Capture reads only Claude Code's and Codex's. Of the editors, these two alone send no `timestamp`."""
        return None if self._is_cursors or "timestamp" in self.fields else self.fields.get("transcript_path")

    @property
    def rules_read(self) -> str:
        """The instruction file that the editor gives its model itself."""
        if self._is_cursors:
            return "AGENTS.md"
        if "timestamp" in self.fields:
            is_geminis = ".gemini" in str(self.fields.get("transcript_path"))
            return "GEMINI.md" if is_geminis else ".github/copilot-instructions.md"
        return "AGENTS.md" if Path(self.transcript or "").name.startswith("rollout-") else "CLAUDE.md"

    def output(self, context: str, warning: str = "") -> Json:
        """The reply that gives the model this context, and the user this warning."""
        if self._is_cursors:
            return {"additional_context": context}
        injected = {"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": context}}
        return (injected if context else {}) | ({"systemMessage": f"Moorings: {warning}"} if warning else {})

    @property
    def _is_cursors(self) -> bool:
        return self.name[:1].islower()
