"""The editors, and where each keeps its settings."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import platformdirs

from moorings.editors.command import program, settings_option
from moorings.editors.hooks import CLAUDE_CODE, CODEX, CURSOR, GEMINI, VS_CODE, HookFormat, Hooks
from moorings.editors.parts import Server, WholeFile
from moorings_core.folders import claude_folder, codex_folder, folder_from

_WORKSPACE = ("--root", "${workspaceFolder}")
"""For editors that may start a server in another folder than the project's, and fill in this variable."""


class HookFiles(NamedTuple):
    """Where an editor keeps its hooks, and in what format."""

    format: HookFormat
    user_file: Path
    project_file: str | None = None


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
    project_arguments: tuple[str, ...] = ()
    user_arguments: tuple[str, ...] = ()
    more: dict[str, str] = field(default_factory=dict)
    note: str = ""
    hook_files: HookFiles | None = None

    def present(self, root: Path | None) -> bool:
        in_project = root and self.project_file and (root / self.project_file.partition("/")[0]).exists()
        return bool(in_project or self.folder.is_dir() or shutil.which(self.program))

    def server(self, root: Path | None) -> Server:
        """In a project's file, or without a root in the user's, as for an editor that has no other."""
        path = root / self.project_file if root and self.project_file else self.user_file
        shared = path != self.user_file
        arguments = self.project_arguments if shared else self.user_arguments
        return Server(path, self.key, [*program(shared=shared), "mcp", *arguments, *settings_option()], self.more)

    def hooks(self, root: Path | None) -> Hooks | None:
        """Placed as the server is. None for an editor whose hooks cannot tell the agent anything."""
        if (files := self.hook_files) is None:
            return None
        path = root / files.project_file if root and files.project_file else files.user_file
        command = [*program(shared=path != files.user_file), "hook", *settings_option()]
        return Hooks(path, command, files.format, "-hooks" if files.user_file == self.user_file else "")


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
        "claude-code": Editor(
            "Claude Code",
            "claude",
            claude,
            claude_file,
            ".mcp.json",
            more=stdio,
            hook_files=HookFiles(CLAUDE_CODE, claude / "settings.json", ".claude/settings.json"),
        ),
        "cursor": Editor(
            "Cursor",
            "cursor",
            cursor,
            cursor / "mcp.json",
            ".cursor/mcp.json",
            project_arguments=_WORKSPACE,
            user_arguments=_WORKSPACE,
            hook_files=HookFiles(CURSOR, cursor / "hooks.json", ".cursor/hooks.json"),
        ),
        "vscode": Editor(
            "VS Code",
            "code",
            code,
            code / "mcp.json",
            ".vscode/mcp.json",
            "servers",
            project_arguments=_WORKSPACE,  # in the user's file it fails unless a window has exactly one folder
            more=stdio,
            hook_files=HookFiles(VS_CODE, home / ".copilot/hooks/moorings.json", ".github/hooks/moorings.json"),
        ),
        "codex": Editor(
            "Codex",
            "codex",
            codex,
            codex / "config.toml",
            key="mcp_servers",
            hook_files=HookFiles(CODEX, codex / "hooks.json"),
        ),
        "windsurf": Editor("Windsurf", "windsurf", windsurf, windsurf / "mcp_config.json", note=no_project),
        "gemini": Editor(
            "Gemini CLI",
            "gemini",
            gemini,
            gemini / "settings.json",
            ".gemini/settings.json",
            hook_files=HookFiles(GEMINI, gemini / "settings.json", ".gemini/settings.json"),
        ),
    }


def unit() -> WholeFile:
    folder = folder_from("XDG_CONFIG_HOME", Path.home() / ".config") / "systemd" / "user"
    return WholeFile(folder / "moorings.service", [*program(shared=False), "serve", *settings_option()])
