"""The owner's memory, open files and disk while a watched project is edited and searched."""

import random
import sys
import time
from argparse import Namespace
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.faults.rig import Project, Result, index_faults, installed, settle
from moorings.owner.client import attach
from moorings.owner.connection import Connection

_FILES, _AT_ONCE, _STEPS = 200, 25, 10
_ALLOWED_GROWTH = 1.2
"""Of the second half's peak over the first half's."""
_JUDGED_FROM = 6_000
"""Edits. In a shorter run, the first half ends before the write-ahead log and the data have reached their peaks."""
_LATEST_SECONDS = 1.0
"""The status can be settled before the last event arrives: watchdog holds half of a rename for half a second."""
_MB = 1024 * 1024


def _soon_found(owner: Connection, path: str, name: str) -> bool:
    deadline = time.monotonic() + _LATEST_SECONDS
    while [hit["path"] for hit in owner.call("context_search", query=name, limit=1)["results"]] != [path]:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def run(folder: Path, options: Namespace, chance: random.Random) -> Result:
    project, faults = Project(folder / "project", _FILES, chance), []
    with installed(folder / "home") as moorings, attach(project.root) as owner:
        process = psutil.Process(owner.announcement.pid)

        def sample() -> Counter[str]:
            figures = Counter(memory_mb=process.memory_info().rss / _MB)
            figures.update(open_files=process.num_fds(), threads=process.num_threads())
            for file in moorings.home.rglob("*"):
                with suppress(FileNotFoundError):
                    figures["wal_mb" if file.parent.name == "wal" else "data_mb"] += file.stat().st_blocks * 512 / _MB
            return figures

        settle(owner)
        peaks = [sample()]
        for step in range(1, _STEPS + 1):
            peaks.append(Counter())
            while project.edits < options.edits * step / _STEPS:
                path, name = project.edit(_AT_ONCE)
                settle(owner)
                if not _soon_found(owner, path, name):
                    faults.append(f"{path}:{name} is not found after edit {project.edits}.")
                peaks[-1] |= sample()
            print(project.edits, "edits:", {key: round(value) for key, value in peaks[-1].items()}, file=sys.stderr)
        faults += index_faults(owner, project)
    series = {key: [round(peak[key]) for peak in peaks] for key in peaks[0]}
    for key, values in series.items():
        early, late = max(values[: _STEPS // 2 + 1]), max(values[_STEPS // 2 + 1 :])
        if late > early * _ALLOWED_GROWTH and project.edits >= _JUDGED_FROM:
            faults.append(f"{key} grew from {early} to {late}.")
    return {"edits": project.edits, **series}, faults
