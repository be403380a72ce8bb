"""How long `moorings hook` takes, from the start of its process to its end, with a background owner and memories."""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path

from benchmarks.corpus import table
from moorings.owner.address import Address
from moorings.owner.client import attach
from moorings.owner.stopping import stop_owner
from moorings_core import limits

_PARTS = ["webhook", "ledger", "invoice", "checkout", "search index", "mail queue", "session cache", "exporter"]
_FAULTS = ["retries twice", "times out", "drops rows", "leaks memory", "ignores the locale", "deadlocks"]
_FILES, _ANCHORED = 50, 200


def fill(root: Path, count: int) -> None:
    chance = random.Random(0)
    for file in range(_FILES + 1):  # nothing is anchored in the last
        steps = range(file, _ANCHORED, _FILES) if file < _FILES else [_ANCHORED]
        (root / f"part{file}.py").write_text("".join(f"def step{at}():\n    return {at}\n\n" for at in steps))
    memories = [
        {
            "information": f"The {chance.choice(_PARTS)} {chance.choice(_FAULTS)} under load (case {at}).",
            "metadata": {"type": "preference" if at % 50 == 0 else "learning"},
            "anchors": [f"part{at % _FILES}.py:step{at}"] if at < _ANCHORED else [],
        }
        for at in range(count)
    ]
    with attach(root) as owner:
        for at in range(0, count, limits.BATCH):
            owner.call("memory_store_batch", memories=memories[at : at + limits.BATCH])
        owner.call("session_land", summary="Refunds are half done.")
        while owner.call("memory_status").get("awaiting_vectors") != 0:
            time.sleep(0.5)


def timed(event: dict[str, object], options: list[str]) -> tuple[float, bool]:
    """Milliseconds, and whether it had something to inject."""
    command = [str(shutil.which("moorings", path=sysconfig.get_path("scripts"))), "hook", *options]
    started = time.perf_counter()
    done = subprocess.run(command, input=json.dumps(event).encode(), capture_output=True, check=True)
    return 1000 * (time.perf_counter() - started), bool(done.stdout)


def tool_use(case: str, root: Path, run: int) -> dict[str, object]:
    file = root / f"part{run % _FILES if 'anchored' in case else _FILES}.py"
    if "command" in case:
        return {"tool_name": "Bash", "tool_input": {"command": "git status --short"}}
    if "read" in case:
        return {"tool_name": "Read", "tool_input": {"file_path": str(file)}}
    file.write_text(file.read_text().replace("return ", "return 1 + ", 1))
    return {"tool_name": "Edit", "tool_input": {"file_path": str(file), "new_string": "return 1 + "}}


def await_owner() -> None:
    """The hook may have given up on one that is still starting, and that could not be stopped yet."""
    deadline = time.monotonic() + 120
    while not Address().read() and time.monotonic() < deadline:
        time.sleep(0.1)


def measure(root: Path, runs: int, env_file: Path) -> list[list[object]]:
    transcript = Path(os.environ["CLAUDE_CONFIG_DIR"], "projects", "shop", "conversation.jsonl")
    cases = {
        "a command that touches no file": ("PostToolUse", []),
        "a read, with nothing to say": ("PostToolUse", []),
        "an edit, with nothing to say": ("PostToolUse", []),
        "a read of anchored code": ("PostToolUse", []),
        "an edit of anchored code": ("PostToolUse", []),
        "prompt": ("UserPromptSubmit", []),
        "prompt, with --env-file": ("UserPromptSubmit", ["--env-file", str(env_file)]),
        "stop": ("Stop", []),
        "start": ("SessionStart", []),
        "start, no owner running": ("SessionStart", []),
    }
    rows: list[list[object]] = []
    for case, (name, options) in cases.items():
        results, cold = [], "no owner" in case
        for run in range(max(1, runs // 10) if cold else runs):
            if cold:
                stop_owner()
            prompt = f"The {_PARTS[run % len(_PARTS)]} {_FAULTS[run % len(_FAULTS)]} under load. Why?"
            event = {"hook_event_name": name, "session_id": f"{case} {run}", "cwd": str(root), "prompt": prompt}
            event |= tool_use(case, root, run) if name == "PostToolUse" else {}
            results.append(timed(event | {"transcript_path": str(transcript)}, options))
            await_owner()
        times = [each for each, _ in results]
        injected = f"{sum(said for _, said in results)} of {len(results)}"
        rows.append([case, round(statistics.median(times)), round(max(times)), injected])
    return rows


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--memories", type=int, default=1_000)
    arguments.add_argument("--runs", type=int, default=50)
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root, env_file = Path(scratch, "shop").resolve(), Path(scratch, "settings.env")
        root.mkdir()
        env_file.write_text("MOORINGS_CAPTURE=1\n")
        # Capture takes each notice. The transcript is never written, so no language model is asked.
        os.environ.update(MOORINGS_HOME=f"{scratch}/home", CLAUDE_CONFIG_DIR=f"{scratch}/claude", MOORINGS_CAPTURE="1")
        os.environ.update(QDRANT_URL="", MOORINGS_URL="", MOORINGS_SYNC_URL="")
        try:
            fill(root, options.memories)
            table(["event", "median ms", "slowest ms", "injected"], measure(root, options.runs, env_file))
        finally:
            stop_owner()


if __name__ == "__main__":
    main()
