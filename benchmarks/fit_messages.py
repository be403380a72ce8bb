"""Fits the weights of memory_server/recall/messages.py, for benchmarks.memory_locomo.

The loss is a softmax over each question's candidates, plus an L2 pull towards zero. It is convex, so there is no seed.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.memory_harness import Harness
from memory_server.recall import message_weights, messages

_PULL = 0.01
"""On signals scaled to a deviation of 1."""
_STEPS, _STEP = 20, 0.5
"""Newton's method, damped because a full first step overshoots."""


class Example(NamedTuple):
    """One question's candidates: their signals, and the share of its evidence that each is."""

    signals: list[dict[str, float]]
    shares: list[float]


def example(harness: Harness, question: str, evidence: set[str], mode: str) -> Example:
    """The signals as a real search computes them. They do not depend on the weights."""
    with patch("memory_server.recall.search.message_factors", return_value={}) as ranking:
        harness.call("memory_find", query=question, type="transcript", mode=mode)
    if not ranking.called:
        return Example([], [])
    phrasings, candidates, found = ranking.call_args.args
    signals = messages.message_signals(phrasings, candidates, found)
    shares = [(each.metadata["message_id"] in evidence) / len(evidence) for each in candidates]
    return Example([signals[each.id] for each in candidates], shares)


def fit(examples: Sequence[Example]) -> dict[str, float]:
    examples = [each for each in examples if any(each.shares)]
    names = list(examples[0].signals[0])
    signals = np.array([[row[name] for name in names] for each in examples for row in each.signals])
    deviations = signals.std(axis=0) + 1e-9
    signals = (signals - signals.mean(axis=0)) / deviations
    shares = np.concatenate([each.shares for each in examples])
    sizes = np.array([len(each.shares) for each in examples])
    starts = np.cumsum(sizes) - sizes
    reachable, pull = np.add.reduceat(shares, starts), _PULL * len(examples)
    weights = np.zeros(len(names))
    for _ in range(_STEPS):
        odds = np.exp(signals @ weights)
        chances = odds / np.repeat(np.add.reduceat(odds, starts), sizes)
        expected = chances * np.repeat(reachable, sizes)
        means = np.add.reduceat(signals * chances[:, None], starts)
        curvature = (signals.T * expected) @ signals - (means.T * reachable) @ means + pull * np.eye(len(names))
        weights -= _STEP * np.linalg.solve(curvature, signals.T @ (expected - shares) + pull * weights)
    return {name: round(float(weight), 2) for name, weight in zip(names, weights / deviations, strict=True)}


def write(weights: Mapping[str, float]) -> None:
    lines = "".join(f'    "{name}": {weight},\n' for name, weight in weights.items())
    Path(message_weights.__file__).write_text(f'"""{message_weights.__doc__}"""\n\nWEIGHTS = {{\n{lines}}}\n')
