"""Of two conflicting memories, how many outcomes it takes until the right one comes first.

python -m benchmarks.memory_outcomes [--trials 100] [--seed 1]

The right memory always starts second. The questions and memories are model-written.
"""

import argparse
import random
import tempfile
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from benchmarks.memory_harness import Harness

CONFLICTS = [
    ("which package manager do we use", "We use npm as the package manager", "Install dependencies with pnpm"),
    ("what port does the API listen on", "The API listens on port 8080", "The API is served on 9090"),
    ("how do I run the tests", "Run the tests with pytest directly", "Use make test, which starts the database first"),
    ("how to deploy to staging", "Deploy to staging with the deploy script", "Staging deploys on a merge to main"),
    ("how are database migrations applied", "Migrations are applied at startup", "Apply database migrations by hand"),
    ("how should errors be logged", "Log errors with print", "Errors go through the structured logger"),
]
_PATIENCE = 12
SCENARIOS: dict[str, tuple[Sequence[bool], float]] = {
    "both are tried": ([False, True], 0.0),
    "both are tried, a tenth misjudged": ([False, True], 0.1),
    "only the right one is reported": ([True], 0.0),
}
"""Whether each report in turn is about the right memory, and the share of reports that are wrong."""


def trial(harness: Harness, rng: random.Random, workspace: str, turns: Sequence[bool], noise: float) -> int:
    """The number of outcomes reported before the right memory leads."""
    query, *texts = rng.choice(CONFLICTS)
    for text in texts:
        metadata = {"workspace": workspace, "priority": round(rng.uniform(0.3, 0.7), 2)}
        harness.call("memory_store", information=text, metadata=metadata)

    def ranking() -> list[str]:
        reply = harness.call("memory_find", query=query, workspace=workspace, min_score=0)
        return [each["id"] for each in reply["results"]]

    wrong, right = ranking()
    for reported, about_right in enumerate(islice(cycle(turns), _PATIENCE)):
        if ranking()[0] == right:
            return reported
        helped = about_right != (rng.random() < noise)
        signal = rng.uniform(0.8, 1) if helped else rng.uniform(0, 0.2)
        harness.call("memory_outcome", ids=[right if about_right else wrong], signal=signal)
    return _PATIENCE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        Harness(Path(scratch)) as harness,
        harness.memories.repository.batch(),
    ):
        for number, (name, scenario) in enumerate(SCENARIOS.items()):
            rng = random.Random(options.seed)
            needed = [trial(harness, rng, f"trial-{number}-{at}", *scenario) for at in range(options.trials)]
            within = sum(outcomes <= 5 for outcomes in needed) / options.trials
            print(f"{name}: first within five outcomes in {within:.0%}, median {median(needed):g}", flush=True)


if __name__ == "__main__":
    main()
