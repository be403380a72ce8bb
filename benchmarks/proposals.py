"""How many of a language model's proposals are right, beside the review's rules, which need no model.

    MOORINGS_CAPTURE_URL=http://127.0.0.1:8080/v1 python -m benchmarks.proposals [tuning | held-out]

A proposal counts as right if its kind is one that its cluster is labelled with. Texts are printed, to be read.
"""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.memory_harness import Harness

_CLUSTERS = Path(__file__).with_name("proposal_clusters.txt")
_RULES = {"duplicates": "merge", "contradictions": "contradiction"}


def clusters(chosen: str) -> list[tuple[list[str], list[str]]]:
    """The right kinds and the texts of each cluster of a set."""
    blocks = (block.splitlines() for block in _CLUSTERS.read_text(encoding="utf-8").split("\n\n"))
    return [(head.split()[1:], texts) for head, *texts in blocks if head.split()[0] == chosen]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", nargs="?", choices=["tuning", "held-out"], default="held-out")
    totals = {"model": Counter[str](), "rules": Counter[str]()}
    with tempfile.TemporaryDirectory() as home, Harness(Path(home)) as harness:
        started = time.monotonic()
        for number, (wanted, texts) in enumerate(clusters(parser.parse_args().set)):
            repo = f"cluster-{number}"
            for text in texts:
                harness.call("memory_store", information=text, repo=repo)
            review = harness.call("memory_review", repo=repo)
            replies = [harness.call("memory_curate", repo=repo, propose=True)]
            while replies[-1]["more"] and len(replies) < len(texts):
                replies.append(harness.call("memory_curate", repo=repo, propose=True))
            proposals = [each for reply in replies for each in reply.get("proposals", ())]
            found = {
                "model": [each["kind"] for each in proposals],
                "rules": [kind for section, kind in _RULES.items() for _ in review.get(section, ())],
            }
            for method, kinds in found.items():
                totals[method].update(f"{kind} {'right' if kind in wanted else 'wrong'}" for kind in kinds)
                totals[method].update(f"{kind} missed" for kind in wanted if kind not in (*kinds, "nothing"))
            totals["model"]["discarded"] += sum(reply["discarded"] for reply in replies)
            written = [each.get("text") or each.get("tags") for each in proposals if each["kind"] != "contradiction"]
            print(f"{texts[0]}\n  wanted {wanted}, found {found} {written}", flush=True)
        for method, counts in totals.items():
            print(method, dict(sorted(counts.items())))
        print(f"{time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main()
