"""Fit the ranking's weights, and validate them by leaving one repository out at a time.

The loss is a softmax over each query's candidates, with and without vectors, plus an L2 pull towards a prior. The
prior is zero, but for the kinds of file that the labelled folders hardly hold, where it says: code comes first.
"""

from dataclasses import dataclass
from statistics import mean

import numpy as np

from benchmarks.corpus import ndcg, parser, product, repositories, table, targets
from indexer.search.filters import coverage
from indexer.search.query import read_query
from indexer.search.ranking import rank
from indexer.search.weights import WEIGHTS

SIGNALS = list(WEIGHTS)
_PRIOR = {"test": -3.0, "example": -3.0, "secondary": -2.0, "prose": -3.0, "config": -2.0, "asked_for": 0.5}
_PRIOR |= {"definition": 6.0}
_PRIOR_STRENGTH = 20
_PENALTIES = (0.0003, 0.001, 0.003, 0.01)


@dataclass
class Example:
    repository: str
    with_vectors: bool
    query: str
    paths: list[str]
    signals: np.ndarray
    wanted: list[str]

    def score(self, weights: np.ndarray) -> float:
        best = np.argsort(-self.signals @ weights, kind="stable")[:10]
        return ndcg([(self.paths[at], 1, 1) for at in best], [(path, 0, 1) for path in self.wanted])


def collect() -> list[Example]:
    options, examples = parser(__doc__).parse_args(), []
    for repository in repositories(options):
        with product(repository.root, options.work / "indexes" / repository.name) as moorings:
            index = moorings.host.index
            assert index
            _, checkouts = index.scope(moorings.caller, None)
            covered = coverage(checkouts, [index.catalog(checkouts[0])])
            for query in repository.queries:
                wanted = [path for path, _, _ in targets(repository, query)]
                for model in (index.engine.embedder.model(), None):
                    found = rank(index.engine.collection.code, covered, read_query(query["query"]), model, 10)
                    signals = np.array([[each.signals.get(name, 0) for name in SIGNALS] for each in found])
                    paths = [each.entry.path for each in found]
                    shaped = signals.reshape(-1, len(SIGNALS))
                    examples.append(Example(repository.name, bool(model), query["query"], paths, shaped, wanted))
    return examples


def fit(examples: list[Example], penalty: float) -> np.ndarray:
    """Newton's method: the loss is convex and there are few weights."""
    usable = [(each.signals, hits) for each in examples if (hits := np.isin(each.paths, each.wanted)).any()]
    signals = np.concatenate([rows for rows, _ in usable])
    ideal = np.concatenate([hits / hits.sum() for _, hits in usable])
    sizes = [len(rows) for rows, _ in usable]
    starts = np.cumsum([0, *sizes[:-1]])
    prior = np.array([_PRIOR.get(name, 0) for name in SIGNALS])
    pull = penalty * np.where(prior == 0, 1, _PRIOR_STRENGTH)
    weights = prior.copy()
    for _ in range(15):
        odds = np.exp(signals @ weights)
        chance = odds / np.repeat(np.add.reduceat(odds, starts), sizes)
        expected = np.add.reduceat(signals * chance[:, None], starts)
        gradient = signals.T @ (chance - ideal) / len(usable) + pull * (weights - prior)
        hessian = ((signals.T * chance) @ signals - expected.T @ expected) / len(usable) + np.diag(pull)
        step = np.linalg.solve(hessian, gradient)
        weights -= step / max(1, np.abs(step).max())
    return weights


def validate(examples: list[Example], penalty: float) -> tuple[float, float]:
    """NDCG@10 by file, with vectors and without, each repository ranked by weights fitted on the others."""
    names = {each.repository for each in examples}
    fitted = {name: fit([each for each in examples if each.repository != name], penalty) for name in names}
    with_vectors, without = (
        mean(each.score(fitted[each.repository]) for each in examples if each.with_vectors == wanted)
        for wanted in (True, False)
    )
    return with_vectors, without


def main() -> None:
    examples = collect()
    held_out = {penalty: validate(examples, penalty) for penalty in _PENALTIES}
    table(["L2 penalty", "held out", "held out, keywords only"], [[str(p), *s] for p, s in held_out.items()])
    print("\nWEIGHTS = {")
    for name, weight in zip(SIGNALS, fit(examples, max(held_out, key=lambda p: sum(held_out[p]))), strict=True):
        print(f'    "{name}": {weight:.2f},')
    print("}")


if __name__ == "__main__":
    main()
