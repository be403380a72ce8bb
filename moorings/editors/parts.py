"""What `install` adds to a file: a server's entry or a systemd unit. Bad text raises ValueError."""

import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from moorings.editors import jsonc, toml

SERVER = "moorings"

_UNIT_HEAD = "# Written by `moorings install --service`. Make changes with `systemctl --user edit moorings`.\n"
_UNIT = """\
[Unit]
Description=Moorings: code search and memory for coding agents

[Service]
Type=notify
ExecStart={command}
Restart=on-failure
RestartSec=5
WatchdogSec=60
# Taking over from a background owner waits for it to close the store.
TimeoutStartSec=180
# The main process ends its own workers.
KillMode=mixed
NoNewPrivileges=yes

[Install]
WantedBy=default.target
"""


class Part(Protocol):
    """What Moorings adds to an editor's file, and takes out again."""

    @property
    def path(self) -> Path: ...

    @property
    def command(self) -> Sequence[str]: ...

    @property
    def label(self) -> str:
        """Tells it from another part in the same file. Empty for the first."""

    def commands(self, text: str) -> list[list[str]]:
        """What the file runs Moorings with. Empty if the part is not in it."""

    def added(self, text: str) -> str: ...

    def removed(self, text: str) -> str: ...


@dataclass(frozen=True)
class Server:
    """Our entry among an editor's MCP servers. One that is there keeps what else the user gave it, such as `env`."""

    path: Path
    key: str
    command: Sequence[str]
    more: dict[str, str] = field(default_factory=dict)
    label = ""

    def url(self, text: str) -> str | None:
        entry = self._entry(text) or {}
        return next((str(entry[key]) for key in ("url", "serverUrl", "httpUrl") if key in entry), None)

    def commands(self, text: str) -> list[list[str]]:
        entry = self._entry(text)
        if entry is None or self.url(text):
            return []
        arguments = entry.get("args")
        return [[str(each) for each in (entry.get("command", ""), *(arguments if isinstance(arguments, list) else ()))]]

    def added(self, text: str) -> str:
        if self.url(text):
            raise ValueError(f"its {SERVER} entry connects to a URL; remove that entry to use the local command")
        entry = {"command": self.command[0], "args": list(self.command[1:])}
        put = toml.put if self._is_toml else jsonc.put
        if self._entry(text) is None:
            return put(text, [self.key, SERVER], self.more | entry)
        for name, value in entry.items():
            text = put(text, [self.key, SERVER, name], value)
        return text

    def removed(self, text: str) -> str:
        while self.commands(text):  # a key can be there twice
            text = (toml.remove if self._is_toml else jsonc.remove)(text, [self.key, SERVER])
        return text

    @property
    def _is_toml(self) -> bool:
        return self.path.suffix == ".toml"

    def _entry(self, text: str) -> dict[str, Any] | None:
        entry = jsonc.get((toml.load if self._is_toml else jsonc.load)(text), [self.key, SERVER])
        if entry is None or isinstance(entry, dict):
            return entry
        raise ValueError(f"{self.key}.{SERVER} should be an object")


@dataclass(frozen=True)
class WholeFile:
    """A file that is wholly ours, such as a systemd unit."""

    path: Path
    command: Sequence[str]
    label = ""

    def commands(self, text: str) -> list[list[str]]:
        lines = re.findall(r"^ExecStart=:(.*)", text, re.MULTILINE) if text.startswith(_UNIT_HEAD) else []
        return [shlex.split(line.replace("%%", "%")) for line in lines]

    def added(self, text: str) -> str:
        if text.strip() and not text.startswith(_UNIT_HEAD):
            raise ValueError("it is a unit that `moorings install` did not write; move it away first")
        if re.search(r"""["'\\\x00-\x1f]""", self.command[0]):
            raise ValueError(f"systemd runs no program with a quote or a backslash in its path: {self.command[0]}")
        # The colon turns off the expansion of $VARIABLES. JSON's escapes are among those that systemd reads.
        quoted = " ".join(json.dumps(word, ensure_ascii=False) for word in self.command).replace("%", "%%")
        return _UNIT_HEAD + _UNIT.format(command=":" + quoted)

    def removed(self, text: str) -> str:
        return "" if text.startswith(_UNIT_HEAD) else text
