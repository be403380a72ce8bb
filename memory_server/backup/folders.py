"""Restored repos that are known only by a folder on another machine, or in another data folder."""

import os
import re
import shlex
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from moorings_core.repos.identity import FOLDER, REMOTE, ROOT
from moorings_core.repos.registry import Registry, Repo

_FOLDER_ALIAS = re.compile(rf"{FOLDER}(.*?):((?:/|[A-Za-z]:).*)", re.DOTALL)


def find_folders(registry: Registry, restored: Iterable[Repo]) -> list[str]:
    """Give each to the folder at the same path here. Returns a warning for each that is left without one."""
    warnings = []
    for repo in (registry.repo(each.id) or each for each in restored):
        places = [found.groups() for alias in repo.aliases if (found := _FOLDER_ALIAS.fullmatch(alias))]
        if not places or repo.known_by(REMOTE, ROOT) or any(machine == registry.machine for machine, _ in places):
            continue
        folder = Path(places[0][1])
        here = registry.identify(folder) if os.path.isdir(folder) else None  # noqa: PTH112  (no error on a long name)
        if here is None or here.known_by(REMOTE, ROOT):
            warnings.append(
                f"The memories of {repo.name} belong to {folder}, a folder without git that is not here. "
                f"In its new place, run `moorings index`, then `moorings repo merge {shlex.quote(repo.id)} .`"
            )
        elif registry.repo(here.id):
            registry.merge(repo, here)
        else:
            registry.save(replace(repo, aliases=here.aliases))
    return warnings
