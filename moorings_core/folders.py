"""Which folders are projects, and where coding agents keep their own files."""

import os
from functools import lru_cache
from pathlib import Path

_EDITORS_AT_HOME = """.claude .codex .gemini .cursor .cursor-server .codeium .windsurf .windsurf-server .vscode
.vscode-server .vscode-insiders AppData/Local/Programs""".split()  # noqa: SIM905
_SETTINGS_FOLDERS = (".config", "Library/Application Support", "AppData/Roaming")
_EDITORS_IN_SETTINGS = ("Claude", "Code", "Code - Insiders", "Cursor", "Windsurf")


def top_of(folder: Path) -> Path | None:
    """The top of the git work tree that holds the folder. Dotfiles kept in git make no project of the home."""
    top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
    return top if top and _is_apart_from(top, _home()) else None


def is_project(folder: Path) -> bool:
    """With no project open, editors start servers in the home folder, `/` or their own. Those are never scanned."""
    own = _editor_folder_around(folder, _home(), os.environ.get("CLAUDE_CONFIG_DIR"), os.environ.get("CODEX_HOME"))
    if own is not None:  # agents also keep worktrees there
        return (top := top_of(folder)) is not None and own in top.parents
    return _is_apart_from(folder, _home())


def _home() -> str:
    return os.path.expanduser("~")  # noqa: PTH111  (every call asks, and paths are slow)


@lru_cache(maxsize=256)
def _is_apart_from(folder: Path, home: str) -> bool:
    return not Path(home).resolve().is_relative_to(folder) and folder != folder.parent


@lru_cache(maxsize=256)
def _editor_folder_around(folder: Path, home: str, *chosen: str | None) -> Path | None:
    names = [*_EDITORS_AT_HOME, *(f"{each}/{name}" for each in _SETTINGS_FOLDERS for name in _EDITORS_IN_SETTINGS)]
    folders = [*(Path(home, name) for name in names), *(Path(each).expanduser() for each in chosen if each)]
    return next((own for each in folders if folder.is_relative_to(own := each.resolve())), None)


def folder_from(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def claude_folder() -> Path:
    return folder_from("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


def codex_folder() -> Path:
    return folder_from("CODEX_HOME", Path.home() / ".codex")
