"""Fit the weights of ranking and of confidence, and write indexer/search/weights.py.

Ranking's loss is a softmax over each query's candidates, with and without vectors, plus an L2 pull towards a prior.
The prior is zero, but for what the labels hardly show, where it says: a definition first, then the text verbatim, then
code before tests and documents. Confidence is a logistic regression of real questions against absent_questions.json.

`--held-out` gets, for each repository, the weights fitted on the others. The benchmarks take that file as `--weights`.
Collecting candidates is the slow part, so they are kept in the work folder: delete them after a change to the signals.
"""

import argparse
import json
import math
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.code_answers import Question, answered, load_absent_questions, load_questions
from benchmarks.corpus import Product, parser, product, repositories, targets
from benchmarks.issue_localisation import checkouts, load_cases
from indexer.parsing.chunks import FUNCTIONS
from indexer.search import weights as weights_module
from indexer.search.candidates import Candidate, read_whole
from indexer.search.code import UNITS_PER_FILE
from indexer.search.confidence import NOTHING_BELOW, query_signals
from indexer.search.filters import coverage
from indexer.search.query import read_query
from indexer.search.ranking import Ranking, best_of_each_file, ordered, rank

_FIXED = {"definition": 30.0, "definition_kind": 6.0, "verbatim": 14.0, "verbatim_in_code": 2.0}
_PRIOR = {"test": -3.5, "example": -3.0, "secondary": -3.5, "prose": -4.0, "config": -2.5, "asked_for": 1.0}
_PRIOR_STRENGTH, _FIXED_STRENGTH = 20, 1e6
_PENALTIES = {"question": 0.002, "report": 0.005, "file": 0.0003}
_CONFIDENCE_PENALTY = 0.0005
_EMPTY_SHARE = 0.008
"""Of the real questions, those that may be answered with nothing."""
_TYPE_CHARACTERS = 1200

Weights = dict[str, float]


class Example(NamedTuple):
    """One query's candidates, and which of them are right."""

    repository: str
    kind: str
    """question, report, file or absent."""
    ranking: Ranking
    right: list[bool]


def _rankings(moorings: Product, text: str, limit: int = 10) -> Iterator[Ranking]:
    """With vectors where there are any, and without."""
    index = moorings.host.index
    assert index
    _, found = index.scope(moorings.caller, None)
    covered = coverage(found, [index.catalog(found[0])])
    for model in [index.engine.embedder.model(), None] if moorings.vectors else [None]:
        ranking = rank(index, covered, read_query(text), model, limit)
        read_whole(index.engine.collection.code, ranking.candidates)
        yield ranking


def _answers(question: Question, candidate: Candidate) -> bool:
    text = "\n".join(candidate.lines)
    is_type = candidate.unit.kind not in (*FUNCTIONS, "constant", "variable", "")
    return answered(question, [{"path": candidate.entry.path, "snippet": text[:_TYPE_CHARACTERS] if is_type else text}])


def _question_examples(options: argparse.Namespace) -> Iterator[Example]:
    for repository in repositories(options):
        name = repository.name
        with product(repository.root, options.work / "indexes" / name) as moorings:
            for question in [*load_questions(options.answers, repository), *load_absent_questions(name)]:
                for ranking in _rankings(moorings, question.query):
                    right = [_answers(question, each) for each in ranking.candidates]
                    yield Example(name, "question" if question.answers else "absent", ranking, right)
            for query in repository.queries:
                paths = {path for path, _, _ in targets(repository, query)}
                for ranking in _rankings(moorings, query["query"], 10 * UNITS_PER_FILE):
                    yield Example(name, "file", ranking, [each.entry.path in paths for each in ranking.candidates])


def _report_examples(options: argparse.Namespace) -> Iterator[Example]:
    for case, _, moorings in checkouts(load_cases(options.cases, options.only), options.work, options.copies):
        assert moorings
        for ranking in _rankings(moorings, case.text):
            right = [
                each.unit.kind in FUNCTIONS
                and any(
                    each.entry.path == path and each.unit.code_line <= last and first <= each.unit.end_line
                    for path, first, last in case.functions
                )
                for each in ranking.candidates
            ]
            yield Example(case.name, "report", ranking, right)


def _kept(path: Path, collect: Callable[[], Iterator[Example]]) -> list[Example]:
    if not path.exists():
        path.write_bytes(pickle.dumps([tuple(each) for each in collect()]))
    return [Example(*each) for each in pickle.loads(path.read_bytes())]


def _matrix(rows: Sequence[Mapping[str, float]], names: list[str]) -> np.ndarray:
    return np.array([[row.get(name, 0) for name in names] for row in rows])


class _Problem:
    """The examples of one kind as arrays, so that fitting again without a repository is quick."""

    def __init__(self, kind: str, examples: list[tuple[str, list[Candidate], list[bool]]]) -> None:
        seen = {name for _, candidates, _ in examples for each in candidates for name in each.signals}
        self.names = sorted(seen | _PRIOR.keys() | _FIXED.keys())
        self._kind = kind
        self._rows = [
            (repository, _matrix([each.signals for each in candidates], self.names), np.array(right, float))
            for repository, candidates, right in examples
            if any(right)
        ]

    def fit(self, without: str = "") -> Weights:
        """Newton's method. Any one of a question's answers will do, while other labels are all wanted."""
        rows = [row for row in self._rows if row[0] != without]
        signals, right = np.concatenate([row[1] for row in rows]), np.concatenate([row[2] for row in rows])
        sizes = [len(row[2]) for row in rows]
        starts = np.cumsum([0, *sizes[:-1]])

        def normalised(values: np.ndarray) -> np.ndarray:
            return values / np.repeat(np.add.reduceat(values, starts), sizes)

        prior = np.array([(_PRIOR | _FIXED).get(name, 0) for name in self.names])
        strength = [_FIXED_STRENGTH if n in _FIXED else _PRIOR_STRENGTH if n in _PRIOR else 1 for n in self.names]
        pull, weights = _PENALTIES[self._kind] * np.array(strength), prior.copy()
        for _ in range(20):
            odds = np.exp(signals @ weights)
            chance, ideal = normalised(odds), normalised(right * odds if self._kind == "question" else right)
            expected = np.add.reduceat(signals * chance[:, None], starts)
            gradient = signals.T @ (chance - ideal) / len(rows) + pull * (weights - prior)
            hessian = ((signals.T * chance) @ signals - expected.T @ expected) / len(rows) + np.diag(pull)
            step = np.linalg.solve(hessian, gradient)
            weights -= step / max(1, np.abs(step).max())
        return _rounded(self.names, weights)


def _rounded(names: list[str], weights: np.ndarray) -> Weights:
    pairs = ((name, round(float(weight), 2)) for name, weight in zip(names, weights, strict=True))
    return dict(sorted((pair for pair in pairs if pair[1]), key=lambda pair: -pair[1]))


def _file_problem(examples: list[Example], question_weights: Weights) -> _Problem:
    rows = []
    for each in (each for each in examples if each.kind == "file"):
        right = {c.entry.id for c, is_right in zip(each.ranking.candidates, each.right, strict=True) if is_right}
        best = best_of_each_file(ordered(each.ranking.candidates, question_weights))
        rows.append((each.repository, best, [candidate.entry.id in right for candidate in best]))
    return _Problem("file", rows)


def _fit_confidence(examples: list[Example], *, with_vectors: bool) -> Weights:
    chosen = [
        each
        for each in examples
        if each.kind != "report"
        and each.ranking.candidates
        and not each.ranking.query.symbol
        and (each.ranking.best_cosine is not None) == with_vectors
    ]
    rows = [query_signals(each.ranking) for each in chosen]
    names = list(rows[0])
    signals, real = _matrix(rows, names), np.array([each.kind != "absent" for each in chosen])
    weights = np.zeros(len(names))
    for _ in range(20):
        chance = 1 / (1 + np.exp(-signals @ weights))
        gradient = signals.T @ (chance - real) / len(rows) + _CONFIDENCE_PENALTY * weights
        hessian = (signals.T * chance * (1 - chance)) @ signals / len(rows) + _CONFIDENCE_PENALTY * np.eye(len(names))
        weights -= np.linalg.solve(hessian, gradient)
    lowest = np.quantile((signals @ weights)[[each.kind == "question" for each in chosen]], _EMPTY_SHARE)
    weights[names.index("base")] += math.log(NOTHING_BELOW / (1 - NOTHING_BELOW)) - lowest
    return _rounded(names, weights)


def fit(examples: list[Example]) -> dict[str, dict[str, Any]]:
    """The tables, by the repository that is left out of them. Under the empty name, none is."""
    questions, reports = (
        _Problem(kind, [(e.repository, e.ranking.candidates, e.right) for e in examples if e.kind == kind])
        for kind in ("question", "report")
    )
    tables = {}
    for name in ["", *sorted({each.repository for each in examples})]:
        others = [each for each in examples if each.repository != name]
        weights = {"question": questions.fit(name), "report": reports.fit(name)}
        weights["file"] = _file_problem(others, weights["question"]).fit()
        modes = {"with vectors": True, "keywords only": False}
        confidence = {mode: _fit_confidence(others, with_vectors=wanted) for mode, wanted in modes.items()}
        tables[name] = {"weights": weights, "confidence": confidence}
    return tables


def _source(table: dict[str, Any]) -> str:
    def literal(value: dict[str, Weights]) -> str:
        return json.dumps(value, indent=4).replace("\n    }", ",\n    }").replace("}\n}", "},\n}")

    return f'''"""The weight of each signal. benchmarks/fit_weights.py writes this file."""

WEIGHTS = {literal(table["weights"])}
"""For a question, name or string; for a whole report; and for the order of files, where `per_path` is 1."""

CONFIDENCE = {literal(table["confidence"])}
'''


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--answers", type=Path, required=True, help="as for code_answers")
    arguments.add_argument("--cases", type=Path, required=True, help="as for issue_localisation")
    arguments.add_argument("--held-out", type=Path, required=True, help="JSON file to write")
    options = arguments.parse_args()
    examples = _kept(options.work / "question-candidates.pickle", lambda: _question_examples(options))
    examples += _kept(options.work / "report-candidates.pickle", lambda: _report_examples(options))
    tables = fit(examples)
    Path(weights_module.__file__).write_text(_source(tables.pop("")))
    options.held_out.write_text(json.dumps(tables))


if __name__ == "__main__":
    main()
