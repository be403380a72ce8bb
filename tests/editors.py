"""Keeping tests away from the developer's own editors."""

from moorings_core.settings import Settings


def scratch_user(folder):
    """The variables that say where editors keep their files. The model is not downloaded again."""
    folder.mkdir(parents=True, exist_ok=True)
    places = dict.fromkeys(["HOME", "USERPROFILE", "GEMINI_CLI_HOME"], folder) | {
        "XDG_CONFIG_HOME": folder / ".config",
        "WIN_PD_OVERRIDE_APPDATA": folder / ".config",
        "CODEX_HOME": folder / ".codex",
        "CLAUDE_CONFIG_DIR": folder / ".claude",
        "MOORINGS_MODEL_CACHE": Settings().moorings_model_cache,
    }
    return {name: str(path) for name, path in places.items()}


def isolate(folder, monkeypatch):
    """For this process: an empty home, which is returned, no editor on PATH, and an empty project to work in."""
    more = {"MOORINGS_HOME": str(folder / "data"), "PATH": str(folder / "bin")}
    for name, value in (scratch_user(folder / "user") | more).items():
        monkeypatch.setenv(name, value)
    (folder / "project" / ".git").mkdir(parents=True)
    monkeypatch.chdir(folder / "project")
    return folder / "user"
