"""Whether the code has what a query asks about at all. Ranking cannot tell, since something always comes first."""

import math

from indexer.search.ranking import Ranking
from indexer.search.weights import CONFIDENCE

NOTHING_BELOW = 0.1
"""benchmarks/fit_weights.py sets `base` so that about one real question in a hundred falls below this."""
_LEADING = 5
_SURE = 0.5
"""Of the signals `definition`, `verbatim` and `frame`, which settle the matter."""
_SMALL_INDEX_CHUNKS, _SMALL_INDEX_ODDS = 300, 6.0
"""A small index lacks most words, whatever it is asked, so it gets the benefit of the doubt."""
_KNOWN_REPORT = 0.75
"""A report about this code has at least this share of its words in it."""


def confidence(ranking: Ranking, chunks: int) -> float:
    """From 0 to 1. `chunks` is the size of the index."""
    if not ranking.candidates:
        return 0.0
    leading = [each.signals for each in ranking.candidates[:_LEADING]]
    if any(signals.get(name, 0) >= _SURE for signals in leading for name in ("definition", "verbatim", "frame")):
        return 1.0
    smallness = max(1 - math.log1p(chunks) / math.log1p(_SMALL_INDEX_CHUNKS), 0)
    if ranking.query.report:
        known = sum(map(bool, ranking.rarity.values())) / max(len(ranking.rarity), 1)
        return math.pow(min(known / _KNOWN_REPORT, 1.0), 6 * (1 - smallness) ** 2)
    signals = query_signals(ranking)
    weights = CONFIDENCE["with vectors" if "cosine" in signals else "keywords only"]
    odds = sum(weights.get(name, 0) * value for name, value in signals.items()) + _SMALL_INDEX_ODDS * smallness
    return 1 / (1 + math.exp(-odds))


def query_signals(ranking: Ranking) -> dict[str, float]:
    """How much of the query the code has, in measures that do not depend on the other candidates."""
    rarity, leading = ranking.rarity, [each.signals for each in ranking.candidates[:_LEADING]]
    absent = sum(not score for score in rarity.values())
    mass = sum(rarity.values())
    known = mass / (mass + absent * max(rarity.values())) if mass else 0.0
    signals = {"base": 1.0, "known_words": known, "query_length": math.log1p(len(rarity)) / 2}
    for name in ("all_words", "words_on_a_line", "phrase"):
        signals[name] = known * max(each.get(name, 0) for each in leading)
    if ranking.best_cosine is not None:
        signals["cosine"] = 2 * ranking.best_cosine
    return signals
