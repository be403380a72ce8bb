"""The disk under the store fills up: through the store's own writes, then to the last byte, then with a restart."""

import errno
import random
import shutil
import tempfile
from argparse import Namespace
from pathlib import Path

import psutil

from benchmarks.faults.rig import Project, Result, index_faults, installed, sentence, settle, stored_memories
from moorings.owner.client import attach
from moorings.owner.connection import Connection
from moorings_core.errors import MooringsError
from tests.support import eventually

_MB = 1024 * 1024
_LEFT_FOR_THE_STORE = 80 * _MB


def unsuitable(folder: Path | None) -> str | None:
    """The size is checked so that a slip cannot fill a disk that matters."""
    if folder and folder.is_dir():
        usage = shutil.disk_usage(folder)
        if usage.free >= 290 * _MB and usage.total <= 1024 * _MB:
            return None
    return "disk needs --small-disk, a file system of 300 MB to 1 GB, as from: mount -t tmpfs -o size=400m tmpfs DIR"


def run(folder: Path, options: Namespace, chance: random.Random) -> Result:
    project = Project(folder / "project", 30, chance)
    expected: dict[str, str] = {}
    faults: list[str] = []
    refusals: list[str] = []

    def refused(stage: str, error: MooringsError) -> None:
        refusals.append(stage)
        if "is full" not in str(error):
            faults.append(f"{stage}: the error does not name the cause: {error}")

    def store(owner: Connection, stage: str, size: int = 1) -> bool:
        texts = [f"{sentence(chance, 40)} {chance.getrandbits(40)}" for _ in range(size)]
        memories = [{"information": text, "metadata": {"filler": sentence(chance, 500)}} for text in texts]
        try:
            stored = owner.call("memory_store_batch", memories=memories)["results"]
        except MooringsError as error:
            refused(stage, error)
            return False
        expected.update((each["id"], text) for each, text in zip(stored, texts, strict=True))
        return True

    def check(owner: Connection, stage: str) -> None:
        stored = stored_memories(owner)
        faults.extend(f"{stage}: {key} is lost." for key, text in expected.items() if stored.get(key) != text)
        for tool in ("memory_find", "context_search"):
            try:
                if not owner.call(tool, query="invoice ledger")["results"]:
                    faults.append(f"{stage}: {tool} finds nothing.")
            except MooringsError as error:  # a hit in a changed file is indexed again first
                refused(f"{stage}, {tool}", error)

    with tempfile.TemporaryDirectory(dir=options.small_disk) as small, installed(Path(small, "home")):
        ballast = Path(small, "ballast")
        with attach(project.root) as owner:
            settle(owner)
            store(owner, "with room", 100)
            _fill(ballast, _LEFT_FOR_THE_STORE)
            while store(owner, "filling", 50):
                pass
            check(owner, "filled by the store")
            _fill(ballast, 0)
            project.edit(10)
            if store(owner, "no byte free"):
                faults.append("A write was acknowledged with no byte free.")
            check(owner, "no byte free")
            eventually(lambda: "is full" in str(owner.call("index_status")))
            process = psutil.Process(owner.announcement.pid)
            process.kill()
            process.wait()
        for stage, free in (("restart with no byte free", 0), ("restart with 1 MB free", _MB)):
            _fill(ballast, free)
            try:
                with attach(project.root) as owner:
                    check(owner, stage)
            except MooringsError as error:
                refused(stage, error)
        ballast.unlink()
        with attach(project.root) as owner:
            if not store(owner, "with room again"):
                faults.append("Writes are still refused with room again.")
            check(owner, "with room again")
            faults += index_faults(owner, project)
    return {"acknowledged": len(expected), "refused": refusals}, faults


def _fill(ballast: Path, free: int) -> None:
    """Make the file as large as leaves so many bytes."""
    with ballast.open("ab", buffering=0) as file:
        try:
            while True:
                file.write(bytes(_MB))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
        file.truncate(max(file.tell() - free, 0))
