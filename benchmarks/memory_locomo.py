"""Recall on LoCoMo (Maharana et al., 2024), through session_index and memory_find, and by three baselines.

python -m benchmarks.memory_locomo [--clone FOLDER] [--conversations 26 30 ...] [--shipped | --write]

Each conversation is scored with the ranking's weights fitted on the others.
"""

import argparse
import io
import json
import re
import subprocess
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from statistics import mean
from typing import Any
from unittest.mock import patch

from benchmarks.corpus import table
from benchmarks.fit_messages import example, fit, write
from benchmarks.memory_baselines import BASELINES, Baselines
from benchmarks.memory_harness import Harness
from memory_server.recall.message_weights import WEIGHTS

URL = "https://github.com/snap-research/locomo"
CONVERSATIONS = [26, 30, 41, 42, 43]
CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}
METHODS = ("Moorings", *BASELINES)
_RESULTS = 10


def read_conversations(clone: Path) -> dict[int, dict[str, Any]]:
    """From git's objects, so that a bare clone will do. The repository has kept its data in two layouts."""

    def git(*arguments: str) -> bytes:
        return subprocess.run(["git", "-C", str(clone), *arguments], check=True, capture_output=True).stdout

    if b"data/locomo10.json" in git("ls-tree", "-r", "--name-only", "HEAD").split():
        samples = json.loads(git("show", "HEAD:data/locomo10.json"))
        return {int(each["sample_id"].split("-")[1]): each["conversation"] | {"qa": each["qa"]} for each in samples}
    archive = zipfile.ZipFile(io.BytesIO(git("show", "HEAD:data/locomo10.zip")))
    return {
        int(Path(name).stem): json.loads(archive.read(name)) for name in archive.namelist() if name.endswith(".json")
    }


def sessions(conversation: dict[str, Any]) -> Iterator[tuple[str, list[dict[str, str]]]]:
    """A shared photo is told by its caption, as in the paper."""
    for name, turns in conversation.items():
        if re.fullmatch(r"session_\d+", name):
            moment = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").isoformat()
            yield (
                name,
                [
                    {
                        "role": turn["speaker"],
                        "content": " ".join(filter(None, [turn["text"], turn.get("blip_caption")])),
                        "id": turn["dia_id"],
                        "timestamp": moment,
                    }
                    for turn in turns
                ],
            )


def questions(conversation: dict[str, Any]) -> Iterator[tuple[str, int, set[str]]]:
    for each in conversation["qa"]:
        evidence = set(re.findall(r"D\d+:\d+", " ".join(each["evidence"])))
        if each["category"] in CATEGORIES and evidence:
            yield each["question"], each["category"], evidence


def store(harness: Harness, conversation: dict[str, Any]) -> None:
    for name, messages in sessions(conversation):
        harness.call("session_index", session_id=name, messages=messages)
    harness.fill_vectors()


def measure(harness: Harness, conversation: dict[str, Any], mode: str) -> Iterator[tuple[int, dict[str, float]]]:
    """Each question's category, and its recall by each method. The baselines see each message with its speaker."""
    every = [each for _, messages in sessions(conversation) for each in messages]
    baselines = Baselines([f"{each['role']}: {each['content']}" for each in every], harness.model)
    for question, category, evidence in questions(conversation):
        reply = harness.call("memory_find", query=question, type="transcript", limit=_RESULTS, mode=mode)
        found = {"Moorings": {each["metadata"]["message_id"] for each in reply["results"]}}
        for name, scores in baselines.search(question).items():
            found[name] = {every[at]["id"] for at in list(scores)[:_RESULTS]}
        yield category, {name: len(ids & evidence) / len(evidence) for name, ids in found.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clone", type=Path, help=f"a clone of {URL}; default: clone it")
    parser.add_argument("--conversations", type=int, nargs="+", default=CONVERSATIONS)
    parser.add_argument("--mode", choices=["hybrid", "keyword", "semantic"], default="hybrid")
    weighing = parser.add_mutually_exclusive_group()
    weighing.add_argument("--shipped", action="store_true", help="fit nothing, and score with the product's weights")
    weighing.add_argument("--write", action="store_true", help="also fit on all, and make those the product's weights")
    options = parser.parse_args()
    if len(set(options.conversations)) < 2 and not options.shipped:
        parser.error("one conversation leaves none to fit on: add another, or --shipped")
    recalls: dict[str, list[dict[str, float]]] = {name: [] for name in ("all", *CATEGORIES.values())}
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        clone = options.clone or Path(scratch, "locomo")
        if not options.clone:
            subprocess.run(["git", "clone", "--quiet", "--depth", "1", URL, str(clone)], check=True)
        conversations = read_conversations(clone)
        harnesses = {each: stack.enter_context(Harness(Path(scratch, str(each)))) for each in options.conversations}
        examples = {}
        for number, harness in harnesses.items():
            store(harness, conversations[number])
            if not options.shipped:
                asked = questions(conversations[number])
                examples[number] = [example(harness, text, evidence, options.mode) for text, _, evidence in asked]
        if options.write:
            write(fit([each for own in examples.values() for each in own]))
        for number, harness in harnesses.items():
            others = [each for other, own in examples.items() if other != number for each in own]
            with patch.dict(WEIGHTS, fit(others) if others else {}):
                measured = list(measure(harness, conversations[number], options.mode))
            print(f"conversation {number}: {mean(recall['Moorings'] for _, recall in measured):.3f}", flush=True)
            for category, recall in measured:
                recalls["all"].append(recall)
                recalls[CATEGORIES[category]].append(recall)
    rows = [
        [name, len(own), *(mean(each[method] for each in own) for method in METHODS)]
        for name, own in recalls.items()
        if own
    ]
    table(["questions", "count", *METHODS], rows)


if __name__ == "__main__":
    main()
