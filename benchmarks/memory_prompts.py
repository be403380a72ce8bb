"""Whether a developer's prompt finds the right memory, and brings none when it needs none.

python -m benchmarks.memory_prompts [--half tuning|held-out] [--together] [--misses]

The memories and prompts are in memory_prompts.txt. They are model-written and model-labelled.
"""

import argparse
import math
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.corpus import table
from benchmarks.memory_baselines import BASELINES, Baselines
from benchmarks.memory_harness import Harness
from memory_server.project.prompts import for_prompt

HALVES = ("tuning", "held-out")
_INJECTED = 3
_SILENT_SHARE = 0.95


class Repository(NamedTuple):
    """One project's memories, and each prompt with the memory that it needs, if any."""

    name: str
    half: str
    memories: list[str]
    prompts: dict[str, str | None]


class Trial(NamedTuple):
    """What one prompt got."""

    prompt: str
    wanted: str | None
    first: str | None
    injected: list[str]
    seconds: float
    baselines: dict[str, dict[str, float]]
    """The best few texts of each, with their scores."""


def read_repositories() -> list[Repository]:
    found: list[Repository] = []
    for line in Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("= "):
            _, name, half = line.split()
            found.append(Repository(name, half, [], {}))
        elif line.startswith(("> ", "- ")):
            found[-1].prompts[line[2:]] = found[-1].memories[-1] if line[0] == ">" else None
        elif line and not line.startswith("#"):
            found[-1].memories.append(line)
    return found


def measure(texts: list[str], prompts: dict[str, str | None]) -> Iterator[Trial]:
    with tempfile.TemporaryDirectory() as scratch, Harness(Path(scratch)) as harness:
        for at in range(0, len(texts), 50):
            harness.call("memory_store_batch", memories=[{"information": text} for text in texts[at : at + 50]])
        harness.fill_vectors()
        baselines, scope = Baselines(texts, harness.model), harness.memories.scope()
        for prompt, wanted in prompts.items():
            started = time.perf_counter()
            injected = [each.information for each in for_prompt(harness.memories, scope, prompt, _INJECTED)]
            seconds = time.perf_counter() - started
            found = harness.call("memory_find", query=prompt)["results"]
            others = {
                name: {texts[at]: scores[at] for at in list(scores)[:_INJECTED]}
                for name, scores in baselines.search(prompt).items()
            }
            yield Trial(prompt, wanted, found[0]["information"] if found else None, injected, seconds, others)


def with_baseline(trials: Sequence[Trial], name: str) -> list[Trial]:
    """The trials as a baseline answers them. In hindsight, it gets the lowest threshold that keeps it silent enough."""
    noise = sorted(max(each.baselines[name].values(), default=0.0) for each in trials if not each.wanted)
    threshold = noise[math.ceil(len(noise) * _SILENT_SHARE) - 1]
    return [
        each._replace(
            first=next(iter(each.baselines[name]), None),
            injected=[text for text, score in each.baselines[name].items() if score > threshold],
        )
        for each in trials
    ]


def figures(trials: Sequence[Trial]) -> list[str]:
    needing, others = [each for each in trials if each.wanted], [each for each in trials if not each.wanted]
    return [
        f"{sum(each.first == each.wanted for each in needing)} of {len(needing)}",
        f"{sum(each.wanted in each.injected for each in needing)} of {len(needing)}",
        str(sum(text != each.wanted for each in needing for text in each.injected)),
        f"{sum(not each.injected for each in others)} of {len(others)}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, help="default: both")
    parser.add_argument("--together", action="store_true", help="put all 300 memories in each repository")
    parser.add_argument("--misses", action="store_true", help="print the prompts that went wrong")
    options, repositories = parser.parse_args(), read_repositories()
    every = [text for each in repositories for text in each.memories]
    rows, seconds = [], []
    for half in [options.half] if options.half else HALVES:
        own = [each for each in repositories if each.half == half]
        if options.together:
            trials = list(measure(every, {prompt: wanted for each in own for prompt, wanted in each.prompts.items()}))
        else:
            trials = [trial for each in own for trial in measure(each.memories, each.prompts)]
        rows += [[half, "Moorings", *figures(trials)]]
        for name in BASELINES:
            first, *injection = figures(with_baseline(trials, name))
            # A fused score comes from ranks alone, so no threshold on it means anything.
            rows.append([half, name, first, *([""] * len(injection) if name == "rank fusion" else injection)])
        seconds += [each.seconds for each in trials]
        for each in trials if options.misses else ():
            if each.injected[:1] != ([each.wanted] if each.wanted else []):
                print(f"{each.prompt}\n  wanted: {each.wanted}\n  first: {each.first}\n  injected: {each.injected}")
    table(["half", "method", "right one first", "right one injected", "others injected with it", "silent"], rows)
    print(f"\nA decision takes {median(seconds) * 1000:.0f} ms at the median.")


if __name__ == "__main__":
    main()
