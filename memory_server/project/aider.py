"""The files that aider's settings give to every conversation, under `read`."""

import posixpath
from pathlib import PureWindowsPath

import yaml

SETTINGS = ".aider.conf.yml"
_MOST_CHARACTERS = 64_000
"""Several times aider's sample with all its comments. Parsing YAML is slow."""


def read_entries(settings: str) -> list[str]:
    """Raises ValueError, which quotes nothing: the file may hold keys."""
    if len(settings) > _MOST_CHARACTERS:
        raise ValueError(f"it has more than {_MOST_CHARACTERS:,} characters")
    try:
        loaded = yaml.load(settings, yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError):
        raise ValueError("it is not valid YAML") from None
    read = (loaded.get("read") or []) if isinstance(loaded, dict) else None
    entries = [read] if isinstance(read, str) else read
    if not isinstance(entries, list) or not all(isinstance(each, str) for each in entries):
        raise ValueError("it must be a mapping whose `read` is a path or a list of paths")
    return [each.strip() for each in entries if each.strip()]


def path_within(entry: str, root: str) -> str | None:
    """An entry as a path from the root, or None if it leads outside. Links are not looked at."""
    path = posixpath.normpath(entry.replace("\\", "/")).removeprefix(root.replace("\\", "/") + "/")
    outside = path.startswith(("/", "~")) or path.split("/")[0] == ".." or PureWindowsPath(path).drive
    return None if outside else path
