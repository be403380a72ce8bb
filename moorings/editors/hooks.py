"""Our hooks in an editor's configuration: each editor's format, and adding and removing them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from moorings.editors import jsonc
from moorings.editors.shell import is_plain, shell_line, shell_words

_SECONDS, _START_SECONDS = 5, 10
"""When the editor gives up. The hook keeps shorter limits of its own, so these only count on a machine that hangs."""
_OURS = re.compile(r"""(?:^|[\s/\\'"])moorings(?:\.exe)?['"]? hook( --env-file[ =].*)?$""", re.IGNORECASE)
_QUOTED = re.compile("'[^']*'|\"[^\"]*\"")


@dataclass(frozen=True)
class HookFormat:
    """How an editor wants its hooks written."""

    events: Mapping[str, str]
    """With the tools that each is limited to, if any. The first is the start of a conversation."""
    grouped: bool = True
    """Whether an event lists groups of hooks, or the hooks themselves."""
    takes_args: bool = False
    """Whether it can run a hook without a shell."""
    units_per_second: int = 1
    header: Mapping[str, int] = field(default_factory=dict)
    """What the file needs beside `hooks`."""


def _claude_events(tools: str) -> dict[str, str]:
    return {"SessionStart": "", "UserPromptSubmit": "", "PostToolUse": tools, "Stop": ""}


CLAUDE_CODE = HookFormat(_claude_events("Read|Edit|MultiEdit|Write|NotebookEdit|Bash"), takes_args=True)
CODEX = HookFormat(_claude_events("Bash|apply_patch"))  # to hooks, each of its shell tools is Bash
VS_CODE = HookFormat(_claude_events(""), grouped=False)  # it has no matchers
CURSOR = HookFormat({"sessionStart": "", "postToolUse": "Read|Write|Shell"}, grouped=False, header={"version": 1})
_GEMINI_TOOLS = "^(read_file|read_many_files|replace|write_file|run_shell_command)$"
GEMINI = HookFormat({"SessionStart": "", "BeforeAgent": "", "AfterTool": _GEMINI_TOOLS}, units_per_second=1000)


@dataclass(frozen=True)
class Hooks:
    """Our hooks in one file. The user's own stay, also those that share a group with ours."""

    path: Path
    command: Sequence[str]
    format: HookFormat
    label: str = ""

    def commands(self, text: str) -> list[list[str]]:
        return [words for event in self.format.events for _, words in self._ours(text, event)]

    def added(self, text: str) -> str:
        for key, value in self.format.header.items():
            if key not in jsonc.load(text):
                text = jsonc.put(text, [key], value)
        for at, (event, tools) in enumerate(self.format.events.items()):
            if found := next(self._ours(text, event), None):
                text = self._updated(text, found[0])
                continue
            timeout = (_SECONDS if at else _START_SECONDS) * self.format.units_per_second
            hook = {"type": "command", **self._invocation(), "timeout": timeout}
            entry = ({"matcher": tools} if tools else {}) | ({"hooks": [hook]} if self.format.grouped else hook)
            text = jsonc.put(text, ["hooks", event, len(jsonc.get(jsonc.load(text), ["hooks", event]) or [])], entry)
        return text

    def removed(self, text: str) -> str:
        original = text
        for event in reversed(list(self.format.events)):
            while found := next(self._ours(text, event), None):
                keys = found[0]
                whole_group = self.format.grouped and len(jsonc.get(jsonc.load(text), keys[:-1])) == 1
                text = jsonc.remove(text, keys[:-2] if whole_group else keys)
        if text != original and jsonc.load(text) == self.format.header:
            for key in self.format.header:
                text = jsonc.remove(text, [key])
        return text

    def _invocation(self) -> dict[str, Any]:
        """One line where no shell needs quotes for it: other editors read Claude Code's file, and may ignore `args`."""
        if self.format.takes_args and not is_plain(self.command):
            return {"command": self.command[0], "args": list(self.command[1:])}
        return {"command": shell_line(self.command)}

    def _updated(self, text: str, keys: list[str | int]) -> str:
        invocation = self._invocation()
        for name, value in invocation.items():
            text = jsonc.put(text, [*keys, name], value)
        if "args" in jsonc.get(jsonc.load(text), keys) and "args" not in invocation:
            text = jsonc.remove(text, [*keys, "args"])
        return text

    def _ours(self, text: str, event: str) -> Iterator[tuple[list[str | int], list[str]]]:
        """The keys of each of our hooks, and its command."""
        for at, entry in _objects(jsonc.get(jsonc.load(text), ["hooks", event])):
            if not self.format.grouped:
                if words := _our_command(entry):
                    yield ["hooks", event, at], words
                continue
            for inner, hook in _objects(entry.get("hooks")):
                if words := _our_command(hook):
                    yield ["hooks", event, at, "hooks", inner], words


def _objects(items: object) -> list[tuple[int, dict[str, Any]]]:
    return [(at, each) for at, each in enumerate(items if isinstance(items, list) else ()) if isinstance(each, dict)]


def _our_command(hook: dict[str, Any]) -> list[str]:
    """Empty for another program's hook, and for a line of the user's that goes on after ours."""
    command, arguments = str(hook.get("command")), hook.get("args")
    if isinstance(arguments, list):
        words = [command, *map(str, arguments)]
        return words if _OURS.search(" ".join(words)) else []
    found = _OURS.search(command)
    return shell_words(command) if found and not re.search("[;&|]", _QUOTED.sub("", found[1] or "")) else []
