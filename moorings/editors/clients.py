"""The editors, and where each keeps its settings."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from moorings.editors.command import program, settings_option
from moorings.editors.parts import Hooks, Server, WholeFile
from moorings_core.folders import claude_folder, codex_folder, folder_from

_WORKSPACE = ("--root", "${workspaceFolder}")
"""For editors that may start a server in another folder than the project's, and fill in this variable."""


@dataclass(frozen=True)
class Editor:
    """An editor, and where it keeps its configuration."""

    title: str
    program: str
    folder: Path
    """It is there once the editor has run."""
    user_file: Path
    project_file: str | None = None
    key: str = "mcpServers"
    arguments: tuple[str, ...] = ()
    more: dict[str, str] = field(default_factory=dict)
    note: str = ""

    def present(self, root: Path | None) -> bool:
        in_project = root and self.project_file and (root / self.project_file.partition("/")[0]).exists()
        return bool(in_project or self.folder.is_dir() or shutil.which(self.program))

    def server(self, root: Path | None) -> Server:
        """In a project's file, or without a root in the user's, as for an editor that has no other."""
        path = root / self.project_file if root and self.project_file else self.user_file
        command = [*program(shared=path != self.user_file), "mcp", *self.arguments, *settings_option()]
        return Server(path, self.key, command, self.more)


def clients() -> dict[str, Editor]:
    home, stdio = Path.home(), {"type": "stdio"}
    claude = claude_folder()
    claude_file = folder_from("CLAUDE_CONFIG_DIR", home) / ".claude.json"
    cursor, windsurf = home / ".cursor", home / ".codeium" / "windsurf"
    code = platformdirs.user_config_path("Code", appauthor=False, roaming=True) / "User"
    codex = codex_folder()
    gemini = folder_from("GEMINI_CLI_HOME", home) / ".gemini"
    no_project = "Windsurf does not say which project is open, so run `moorings index` once in each."
    return {
        "claude-code": Editor("Claude Code", "claude", claude, claude_file, ".mcp.json", more=stdio),
        "cursor": Editor("Cursor", "cursor", cursor, cursor / "mcp.json", ".cursor/mcp.json", arguments=_WORKSPACE),
        "vscode": Editor("VS Code", "code", code, code / "mcp.json", ".vscode/mcp.json", "servers", _WORKSPACE, stdio),
        "codex": Editor("Codex", "codex", codex, codex / "config.toml", key="mcp_servers"),
        "windsurf": Editor("Windsurf", "windsurf", windsurf, windsurf / "mcp_config.json", note=no_project),
        "gemini": Editor("Gemini CLI", "gemini", gemini, gemini / "settings.json", ".gemini/settings.json"),
    }


def hooks(root: Path | None) -> Hooks:
    folder = root / ".claude" if root else claude_folder()
    return Hooks(folder / "settings.json", [*program(shared=root is not None), "hook", *settings_option()])


def unit() -> WholeFile:
    folder = folder_from("XDG_CONFIG_HOME", Path.home() / ".config") / "systemd" / "user"
    return WholeFile(folder / "moorings.service", [*program(shared=False), "serve", *settings_option()])
