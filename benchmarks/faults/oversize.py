"""Input past each stated limit, just past and far past, on each transport, to a server whose memory is capped."""

import asyncio
import random
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx2
import psutil

from benchmarks.faults.rig import TRANSPORTS, Project, Result, connect, installed, settle, stored_memories
from moorings.owner.client import attach
from moorings_core import limits
from tests.processes import COMMAND, Installation

_MB = 1024 * 1024
_HEADROOM = 768 * _MB
"""What the server may allocate beyond what it holds at rest."""
_FAR = 30 * _MB
_ENDLESS = 2048 * _MB
_CPU_SECONDS = 2.0
"""At once: the server's own time for one refusal, which other load on the machine hardly changes."""


def _nested(depth: int) -> dict[str, Any]:
    return {"a": _nested(depth - 1)} if depth else {}


def _calls() -> Iterator[tuple[str, dict[str, Any], str]]:
    """A tool, its arguments, and what the refusal has to say."""
    for far in (False, True):
        query = "a " * (_FAR // 2) if far else "a" * (limits.QUERY_CHARACTERS + 1)
        yield "context_search", {"query": query}, "32000"
        yield "memory_find", {"query": query}, "32000"
        yield "memory_store", {"information": "a " * (_FAR // 2) if far else "a" * (limits.MEMORY_BYTES + 1)}, "32 KB"
        metadata = {"note": "a" * (_FAR if far else limits.METADATA_BYTES)}
        yield "memory_store", {"information": "x", "metadata": metadata}, "16 KB"
        yield "memory_store", {"information": "x", "metadata": _nested(100 if far else limits.METADATA_DEPTH)}, "8 lev"
        batch = [{"information": "x"}] * (200_000 if far else limits.BATCH + 1)
        yield "memory_store_batch", {"memories": batch}, "1000"
        for tool in ("context_search", "memory_find"):
            yield tool, {"query": "x", "limit": 10**12 if far else limits.RESULTS + 1}, "100"


def _endless() -> Iterator[bytes]:
    yield b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"memory_find","arguments":{"query":"'
    for _ in range(_ENDLESS // _MB):
        yield b"a" * _MB
    yield b'"}}}\n'


def _cap(process: psutil.Process) -> None:
    cap = process.memory_info().data + _HEADROOM
    process.rlimit(psutil.RLIMIT_DATA, (cap, cap))


def _endless_over_stdio(moorings: Installation, root: Path) -> str:
    with subprocess.Popen([*COMMAND, "mcp"], cwd=root, env=moorings.env, stdin=-1, stdout=-1) as bridge:
        assert bridge.stdin and bridge.stdout
        _cap(psutil.Process(bridge.pid))
        bridge.stdin.writelines(_endless())
        bridge.stdin.flush()
        return bridge.stdout.readline().decode()


def run(folder: Path, options: Namespace, chance: random.Random) -> Result:
    project, faults, refusals = Project(folder / "project", 10, chance), [], []
    with installed(folder / "home") as moorings, moorings.serve(project.root) as server, attach(project.root) as owner:
        settle(owner)
        process = psutil.Process(server.pid)
        _cap(process)
        spent = sum(process.cpu_times()[:2])

        def judge(what: str, said: str, wanted: str) -> None:
            nonlocal spent
            before, spent = spent, sum(process.cpu_times()[:2])
            refusals.append(what)
            print(f"{what}: {said[:90]} ({process.memory_info().data // _MB} MB)", file=sys.stderr)
            if wanted not in said or len(said) > 1000:
                faults.append(f"{what}: wanted a short refusal with {wanted!r}, got {said[:300]!r}.")
            if spent - before > _CPU_SECONDS:
                faults.append(f"{what}: the refusal for {wanted!r} took {spent - before:.1f} s of processor time.")

        async def over_mcp(transport: str) -> None:
            async with connect(transport, moorings, server, project.root) as (memory, indexer):
                for tool, arguments, wanted in _calls():
                    result = await (indexer if tool == "context_search" else memory).call_tool(tool, arguments)
                    judge(f"{tool} over {transport}", result.content[0].text if result.is_error else "", wanted)

        for transport in TRANSPORTS:
            asyncio.run(over_mcp(transport))
        judge("A 2 GB line over stdio", _endless_over_stdio(moorings, project.root), "64 MB")
        headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        with (
            httpx2.Client(base_url=server.memory, headers=headers, timeout=60) as http,
            http.stream("GET", "/sse") as sse,
        ):
            events = sse.iter_lines()
            messages = next(line for line in events if line.startswith("data:")).removeprefix("data:").strip()
            for path in ("/mcp", messages, "/team"):
                judge(f"A 2 GB body to {path}", str(http.post(path, content=_endless()).status_code), "413")
        for name, size in (("past.py", limits.SOURCE_FILE_BYTES + 1), ("far.py", _ENDLESS)):
            with (project.root / name).open("wb") as file:
                file.write(b"x = 1\n" * 10_000)
                file.truncate(size)
            judge(name, str([each for each in settle(owner)["skipped"] if each["path"] == name]), "2 MB")
        if stored := stored_memories(owner):
            faults.append(f"{len(stored)} memories were stored.")
        owner.call("memory_store", information="a" * limits.MEMORY_BYTES)
    return {"refusals": len(refusals), "headroom_mb": _HEADROOM // _MB}, faults
