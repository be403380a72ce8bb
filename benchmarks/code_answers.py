"""The share of questions whose answering code is shown, by context_search, plain BM25 and semble.

An answer's code is its lines, stripped, that have 8 characters or more and are not comments or docstrings. A question
is answered at rank k when the snippets of the first k hits, in the answer's file, hold half of those lines or 25 of
them. A reply's size is its whole JSON at four characters a token. absent_questions.json holds model-labelled questions
about things that each repository lacks, to which the right reply is an empty one.
"""

import argparse
import ast
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import mean, median
from typing import Any, NamedTuple

from benchmarks.bm25 import BM25
from benchmarks.corpus import (
    Hit,
    Peer,
    Repository,
    add_systems_option,
    add_weights_option,
    chosen_systems,
    hits_of,
    parser,
    product,
    read_text,
    repositories,
    table,
    use_weights_for,
)
from moorings_core.languages import language_of
from moorings_core.text import tokens

_SHORTEST_LINE, _ENOUGH_LINES = 8, 25
_BANDS = 10
_C_COMMENT = r"//.*|/\*(?s:.*?)\*/"
_COMMENTS = {
    "python": r"#.*",
    "bash": r"#.*",
    "ruby": r"#.*|=begin(?s:.*?)\n=end",
    "elixir": r'#.*|@\w*doc\s+(?:~[sS])?"""(?s:.*?)"""|@\w*doc\b.*',
    "lua": r"--\[\[(?s:.*?)\]\]|--.*",
    "php": rf"#(?!\[).*|{_C_COMMENT}",
}
"""Matched at the start of a line. Any other language has C's comments."""

Search = Callable[[str], dict[str, Any]]


class Answer(NamedTuple):
    """A piece of code that answers a question. Its path is from the indexed root."""

    path: str
    start_line: int
    end_line: int
    code: list[str]


class Question(NamedTuple):
    """A query and its answers, of which any one will do. It has none if the repository lacks what it asks about."""

    query: str
    category: str
    answers: list[Answer]
    field: str = ""
    """For a question without answers: `related` to what the project does, or `unrelated`."""


class Outcome(NamedTuple):
    """What one system replied to one question."""

    question: Question
    hits: list[Hit]
    tokens: int


def load_questions(folder: Path, repository: Repository) -> list[Question]:
    def answer(label: dict[str, Any]) -> Answer:
        path, first, last = label["path"].removeprefix(repository.prefix), label["start_line"], label["end_line"]
        return Answer(path, first, last, code_lines(path, read_text(repository.top / label["path"]), first, last))

    labelled = json.loads((folder / f"{repository.name}.json").read_text())
    return [Question(each["query"], each["category"], list(map(answer, each["answers"]))) for each in labelled]


def load_absent_questions(name: str) -> list[Question]:
    labelled = json.loads(Path(__file__).with_name("absent_questions.json").read_text())
    return [Question(each["query"], each["category"], [], each["field"]) for each in labelled.get(name, [])]


def code_lines(path: str, text: str, start_line: int, end_line: int) -> list[str]:
    """The lines of a file's span that count as its code, stripped."""
    language = language_of(path)
    comments = rf"(?m)^[ \t]*(?:{_COMMENTS.get(language, _C_COMMENT)})"
    lines = re.sub(comments, lambda comment: "\n" * comment[0].count("\n"), text).split("\n")
    for node in ast.walk(ast.parse(text)) if language == "python" else ():
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str):
            for at in range(node.lineno - 1, node.end_lineno or 0):
                lines[at] = ""
    return [line for line in map(str.strip, lines[start_line - 1 : end_line]) if len(line) >= _SHORTEST_LINE]


def answered(question: Question, hits: Sequence[Hit]) -> bool:
    """Whether these hits' snippets, taken together, show enough of one of the answers."""
    for answer in question.answers:
        snippets = (hit.get("snippet", "") for hit in hits if hit.get("path") == answer.path)
        shown = {line.strip() for snippet in snippets for line in snippet.split("\n")}
        held = sum(line in shown for line in answer.code)
        if held and held >= min(len(answer.code) / 2, _ENOUGH_LINES):
            return True
    return False


def _searches(options: argparse.Namespace, repository: Repository, peer: Peer | None) -> Iterator[tuple[str, Search]]:
    """Each chosen system in turn, ready to search the repository."""
    systems = chosen_systems(options)
    if "moorings" in systems:
        use_weights_for(options, repository.name)
        with product(repository.root, options.work / "indexes" / repository.name) as moorings:
            yield "Moorings", moorings.search
        if options.micro_chunks:
            home = options.work / "micro-indexes" / repository.name
            with product(repository.root, home, micro_chunks=True) as moorings:
                yield "Moorings with micro-chunks", moorings.search
    if "bm25" in systems:
        baseline = BM25()
        baseline.index(repository.root)
        yield "BM25", baseline.search
    if peer:
        peer.ask(index=repository.root)
        yield "semble", peer.search


def _print_answers(outcomes: dict[str, list[Outcome]]) -> None:
    rows = []
    categories = sorted({o.question.category for each in outcomes.values() for o in each if o.question.answers})
    for category in ("all", *categories):
        for system, each in outcomes.items():
            real = [o for o in each if o.question.answers and category in ("all", o.question.category)]
            shares = [float(mean(answered(o.question, o.hits[:k]) for o in real)) for k in (1, 3, None)]
            size, empty = round(median(o.tokens for o in real)), float(mean(not o.hits for o in real))
            rows.append([category, system, len(real), *shares, size, empty])
    table(["questions", "system", "count", "first hit", "first three", "whole reply", "median tokens", "empty"], rows)


def _print_absent(outcomes: dict[str, list[Outcome]]) -> None:
    empty: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for system, each in outcomes.items():
        for question, hits, _ in each:
            for group in () if question.answers else ("all", f"field: {question.field}", f"kind: {question.category}"):
                empty[group][system].append(not hits)
    rows = [[group, *(f"{mean(e):.3f} of {len(e)}" for e in by.values())] for group, by in sorted(empty.items())]
    table(["absent things that get no results", *outcomes], rows)


def _print_bands(system: str, outcomes: list[Outcome]) -> None:
    """How often a hit answers by itself, by its score. Hits that show no code are counted apart."""
    bands: dict[int, list[tuple[Question, Hit]]] = defaultdict(list)
    for question, hits, _ in outcomes:
        for hit in hits:
            bands[min(int(hit["score"] * _BANDS), _BANDS - 1)].append((question, hit))
    rows = []
    for band, scored in sorted(bands.items(), reverse=True):
        real = [(question, hit) for question, hit in scored if question.answers]
        shown = [answered(question, [hit]) for question, hit in real if "snippet" in hit]
        label = f"{band / _BANDS:.1f} to {(band + 1) / _BANDS:.1f}"
        share = float(mean(shown)) if shown else ""
        rows.append([label, len(shown), share, len(real) - len(shown), len(scored) - len(real)])
    table([f"{system}: score", "hits with code", "share that answer", "hits without", "hits for absent things"], rows)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--answers", type=Path, required=True, help="folder with each repository's questions")
    arguments.add_argument("--micro-chunks", action="store_true", help="also run Moorings with micro-chunks on")
    add_systems_option(arguments)
    add_weights_option(arguments)
    options = arguments.parse_args()
    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    with ExitStack() as stack:
        with_peer = "semble" in chosen_systems(options)
        peer = stack.enter_context(closing(Peer(options.peer_python, options.work))) if with_peer else None
        for repository in repositories(options):
            questions = load_questions(options.answers, repository) + load_absent_questions(repository.name)
            for system, search in _searches(options, repository, peer):
                for question in questions:
                    reply = search(question.query)
                    outcomes[system].append(Outcome(question, hits_of(reply), tokens(reply)))
    _print_answers(outcomes)
    _print_absent(outcomes)
    for system, each in outcomes.items():
        if system.startswith("Moorings"):  # the others' scores have no common scale
            _print_bands(system, each)


if __name__ == "__main__":
    main()
