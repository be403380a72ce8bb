"""Of two conflicting memories, how many outcomes it takes until the right one comes first.

python -m benchmarks.memory_outcomes [--trials 200] [--seed 1]

An agent asks, acts on the first result, and reports how that went. The right memory always starts second.
"""

import argparse
import random
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.memory_harness import Harness

CONFLICTS = [
    ("which package manager do we use", "We use npm as the package manager", "Install dependencies with pnpm"),
    ("what port does the API listen on", "The API listens on port 8080", "The API is served on 9090"),
    ("how do I run the tests", "Run the tests with pytest directly", "Use make test, which starts the database first"),
    ("how to deploy to staging", "Deploy to staging with the deploy script", "Staging deploys on a merge to main"),
    ("how are database migrations applied", "Migrations are applied at startup", "Apply database migrations by hand"),
    ("how should errors be logged", "Log errors with print", "Errors go through the structured logger"),
]
_PATIENCE = 20


def trial(harness: Harness, rng: random.Random, workspace: str, noise: float) -> int:
    """The number of outcomes reported before the right memory leads."""
    query, *texts = rng.choice(CONFLICTS)
    for text in texts:
        metadata = {"workspace": workspace, "priority": round(rng.uniform(0.3, 0.7), 2)}
        harness.call("memory_store", information=text, metadata=metadata)

    def ranking() -> list[str]:
        return [each["id"] for each in harness.call("memory_find", query=query, workspace=workspace)["results"]]

    _, right = ranking()
    for reported in range(_PATIENCE):
        if (first := ranking()[0]) == right:
            return reported
        misjudged = rng.random() < noise
        harness.call("memory_outcome", ids=[first], signal=rng.uniform(0.8, 1) if misjudged else rng.uniform(0, 0.2))
    return _PATIENCE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for noise in (0.0, 0.1):
        rng = random.Random(options.seed)
        with tempfile.TemporaryDirectory() as scratch, Harness(Path(scratch)) as harness:
            needed = Counter(trial(harness, rng, f"trial-{at}", noise) for at in range(options.trials))
        within = sum(count for outcomes, count in needed.items() if outcomes <= 5) / options.trials
        print(f"{noise:.0%} misjudged: first within five outcomes in {within:.1%}; needed {sorted(needed.items())}")


if __name__ == "__main__":
    main()
