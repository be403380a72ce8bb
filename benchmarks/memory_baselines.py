"""What the memory benchmarks compare with: BM25, dense search with the same model, and their reciprocal rank fusion."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from moorings_core.embedding import Model
from moorings_core.lexical import terms

BASELINES = ("BM25", "dense", "rank fusion")
_K1, _B, _FUSION_K = 1.2, 0.75, 60
"""The usual constants, untuned."""


class Baselines:
    """An index of some texts, which are known by their positions."""

    def __init__(self, texts: Sequence[str], model: Model) -> None:
        self._model = model
        self._counts = [Counter(terms(text)) for text in texts]
        self._frequencies = Counter(term for counts in self._counts for term in counts)
        self._average_length = sum(counts.total() for counts in self._counts) / len(texts)
        vectors = np.array(model.embed(texts))
        self._vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def search(self, query: str) -> dict[str, dict[int, float]]:
        """For each baseline, the scores of the texts that it finds, best first."""
        asked, vector = set(terms(query)), np.array(self._model.embed_query(query))
        keywords = _ranked({at: self._bm25(asked, each) for at, each in enumerate(self._counts) if asked & each.keys()})
        dense = _ranked(dict(enumerate((self._vectors @ vector / np.linalg.norm(vector)).tolist())))
        fused = dict.fromkeys(dense, 0.0)
        for ranking in (keywords, dense):
            for rank, at in enumerate(ranking, 1):
                fused[at] += 1 / (_FUSION_K + rank)
        return dict(zip(BASELINES, (keywords, dense, _ranked(fused)), strict=True))

    def _bm25(self, asked: set[str], counts: Counter[str]) -> float:
        damping = _K1 * (1 - _B + _B * counts.total() / self._average_length)
        return math.fsum(
            math.log((len(self._counts) + 1) / (self._frequencies[term] + 0.5))
            * (counts[term] * (_K1 + 1) / (counts[term] + damping))
            for term in asked & counts.keys()
        )


def _ranked(scores: dict[int, float]) -> dict[int, float]:
    return dict(sorted(scores.items(), key=lambda each: -each[1]))
