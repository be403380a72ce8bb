"""Every file of a store in turn is emptied, halved, overwritten in places and removed: after a stop, and a kill."""

import logging
import os
import random
import shutil
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import psutil

from benchmarks.faults.kills import Writer
from benchmarks.faults.rig import Project, Result, installed, settle
from moorings.owner.client import attach
from moorings.owner.stopping import stop_owner
from moorings_core import lexical, schema
from moorings_core.collection import Collection
from moorings_core.errors import MooringsError
from moorings_core.settings import Settings
from moorings_core.store.base import Query, scan
from moorings_core.store.filters import AllOf
from moorings_core.store.shard_files import copy_folder

_WRITES, _FILES, _PLACES = 40, 5, 4


def overwrite(file: Path, chance: random.Random) -> None:
    """Where there is data, since most of a shard's file is empty."""
    with file.open("r+b") as opened:
        used = len(opened.read(1 << 20).rstrip(b"\0")) or 1
        for _ in range(_PLACES):
            opened.seek(chance.randrange(used))
            opened.write(chance.randbytes(8))


HARMS: dict[str, Callable[[Path, random.Random], None]] = {
    "emptied": lambda file, _: os.truncate(file, 0),
    "halved": lambda file, _: os.truncate(file, file.stat().st_size // 2),
    "overwritten": overwrite,
    "removed": lambda file, _: file.unlink(),
}


def run(folder: Path, options: Namespace, chance: random.Random) -> Result:
    logging.disable(logging.WARNING)
    project, writer = Project(folder / "project", _FILES, chance), Writer(chance.random())
    counts: Counter[str] = Counter()
    faults = []
    for state in ("stopped", "killed"):
        with installed(folder / "home"), attach(project.root) as owner:
            settle(owner)
            for _ in range(_WRITES):
                writer.write_any(owner)
            if state == "stopped":
                stop_owner()
            else:
                (process := psutil.Process(owner.announcement.pid)).kill()
                process.wait()
        original = folder / "home" / "collections"
        for file in sorted(each.relative_to(original) for each in original.rglob("*") if each.is_file()):
            for name, harm in HARMS.items():
                shutil.rmtree(home := folder / "damaged", ignore_errors=True)
                home.mkdir()
                copy_folder(original, home / "collections")
                harm(home / "collections" / file, chance)
                problems, told = _check(home, writer)
                faults += [f"{state}, {file} {name}: {problem}" for problem in problems]
                counts.update([state, *[f"{state}, and told of"] * told])
            print(dict(counts), len(faults), "faults", *faults[-1:], file=sys.stderr)
    return {"cases": counts, "memories": sum(map(bool, writer.expected.values()))}, faults


def _check(home: Path, writer: Writer) -> tuple[list[str], bool]:
    """The store is opened as an owner opens it. Every memory must be there, by its id and by its keywords."""
    with closing(Collection(Settings(moorings_home=home))) as collection:
        try:
            collection.open()
            stored = {each.id: each.payload["information"] for each in scan(collection.memories, schema.IS_MEMORY)}
            words = lexical.query_vector({term for text in stored.values() for term in lexical.terms(text)})
            [hits] = collection.memories.search([Query(schema.MEMORY_TERMS, words, schema.IS_MEMORY, 1000)])
            list(scan(collection.code, AllOf()))
        except MooringsError as error:
            return [str(error)], False
        live = {key: text for key, text in writer.expected.items() if text}
        problems = [] if stored == live else [f"{len(stored.items() ^ live.items())} memories differ."]
        problems += [] if {hit.id for hit in hits} == live.keys() else ["A search misses memories."]
        return problems, bool(collection.fresh_notices())
