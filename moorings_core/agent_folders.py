"""Where coding agents keep their own files."""

import os
from pathlib import Path


def folder_from(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def claude_folder() -> Path:
    return folder_from("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


def codex_folder() -> Path:
    return folder_from("CODEX_HOME", Path.home() / ".codex")
