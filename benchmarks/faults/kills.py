"""`kill -9` at random moments, while memories are stored, edited and deleted and files are indexed."""

import multiprocessing
import random
import sys
import threading
import time
from argparse import Namespace
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

from benchmarks.faults.rig import Project, Result, index_faults, installed, sentence, stored_memories
from moorings.host.background import run_in_background
from moorings.owner.address import Address
from moorings.owner.client import attach
from moorings.owner.connection import Connection
from moorings_core.errors import UnavailableError
from tests.support import eventually

_FILES, _WRITERS = 20, 2
_LONGEST_LIFE_SECONDS = 0.8
_SHARE_WHILE_STARTING = 0.1


class Writer:
    """Keeps what the store must hold: the text of each of its memories, or None once that is deleted."""

    def __init__(self, seed: float) -> None:
        self.expected: dict[str, str | None] = {}
        self.counts: Counter[str] = Counter()
        self._chance = random.Random(seed)
        self._unanswered: dict[str, str | None] = {}
        """A change that was sent and not acknowledged may have happened or not."""

    def write_any(self, owner: Connection) -> None:
        self._write(owner, self._chance.choices(["store", "batch", "update", "delete"], [5, 1, 3, 3])[0])

    def work(self, owner: Connection) -> None:
        """Until the owner is gone."""
        with owner:
            try:
                while True:
                    self.write_any(owner)
            except UnavailableError as error:
                if not isinstance(error.__cause__, OSError):
                    raise

    def faults(self, stored: dict[str, str]) -> list[str]:
        self.expected |= {key: text for key, text in self._unanswered.items() if stored.get(key) == text}
        self._unanswered = {}
        wrong = {key: stored.get(key) for key, text in self.expected.items() if stored.get(key) != text}
        faults = [f"{key} should be {self.expected[key]!r} and is {text!r}." for key, text in wrong.items()]
        self.expected |= wrong
        return faults

    def _write(self, owner: Connection, action: str) -> None:
        live = [key for key, text in self.expected.items() if text]
        action = action if live else "store"
        texts = [f"{sentence(self._chance)} {self._chance.getrandbits(40)}" for _ in range(5)]
        if action == "store":
            changes = {owner.call("memory_store", information=texts[0])["id"]: texts[0]}
        elif action == "batch":
            stored = owner.call("memory_store_batch", memories=[{"information": text} for text in texts])["results"]
            changes = {each["id"]: text for each, text in zip(stored, texts, strict=True)}
        elif action == "update":
            changes = self._unanswered = {(key := self._chance.choice(live)): texts[0]}
            owner.call("memory_update", id=key, information=texts[0])
        else:
            changes = self._unanswered = dict.fromkeys(self._chance.sample(live, min(len(live), 2)))
            owner.call("memory_delete", ids=list(changes))
        self.expected |= changes
        self._unanswered = {}
        self.counts[action] += len(changes)


def _start_owner() -> BaseProcess:
    """Forked from a process that has done the imports, which would otherwise take most of the run."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["moorings.host.assembly", "moorings_core.store.journaled", "fastembed"])
    Address().prepare()
    process = context.Process(target=run_in_background)
    process.start()
    eventually(lambda: (announced := Address().read()) and announced.pid == process.pid)
    return process


def run(folder: Path, options: Namespace, chance: random.Random) -> Result:
    project = Project(folder / "project", _FILES, random.Random(chance.random()))
    writers = [Writer(chance.random()) for _ in range(_WRITERS)]
    faults: list[str] = []
    while_starting, start_seconds = 0, 1.0

    def check(owner: Connection) -> int:
        stored = stored_memories(owner)
        faults.extend(fault for writer in writers for fault in writer.faults(stored))
        return len(stored)

    def edit(killed: threading.Event) -> None:
        while not killed.wait(0.05):
            project.edit(3)

    with installed(folder / "home"), ThreadPoolExecutor(_WRITERS + 1) as pool:
        for kill in range(options.kills):
            if kill % 10 == 0:
                print(f"{kill} kills, {len(faults)} faults", file=sys.stderr)
            owner_process = _start_owner()
            started = time.monotonic()
            if chance.random() < _SHARE_WHILE_STARTING:  # while it recovers from the kill before
                with attach(index=False) as owner, suppress(OSError):
                    owner.socket.sendall(b'{"tool": "memory_list", "arguments": {}}\n')
                    time.sleep(chance.uniform(0, start_seconds))
                    owner_process.kill()
                owner_process.join()
                while_starting += 1
                continue
            with attach(project.root) as owner:
                check(owner)
                start_seconds = time.monotonic() - started
                for writer in writers:  # the first writes wait for the model, which can outlast the life below
                    writer.write_any(owner)
            killed = threading.Event()
            working = [pool.submit(writer.work, attach(project.root)) for writer in writers]
            working.append(pool.submit(edit, killed))
            time.sleep(chance.uniform(0, _LONGEST_LIFE_SECONDS))
            owner_process.kill()
            killed.set()
            owner_process.join()
            for each in working:
                each.result()
        with attach(project.root) as owner:
            memories = check(owner)
            faults += index_faults(owner, project)
    figures = {"kills": options.kills, "while_starting": while_starting, "edits": project.edits, "memories": memories}
    return figures | {"acknowledged": sum((writer.counts for writer in writers), Counter())}, faults
