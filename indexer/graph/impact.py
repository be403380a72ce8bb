"""What a change would reach: the users of a symbol's users, and the tests among them."""

import heapq
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from indexer.graph.resolving import Certainty
from indexer.graph.tree import CALLABLES, Definition, OutlinedFile, OutlineReader, is_distinctive
from indexer.graph.uses import GraphHit, Uses, with_classes
from indexer.roles import main_role
from moorings_core import lexical
from moorings_core.outline import Symbol

DEPTH = 4
_MOST_FOLLOWED, _FILES_A_STEP = 30, 40
"""How many users have their own users looked up, and in how many files each."""
_MOST_FILES = 400
"""A walk ends once so many outlines have been read."""
_COSTS = {Certainty.RESOLVED: 1.0, Certainty.LIKELY: 1.1, Certainty.NAME: 1.6}
_COMMON_NAME, _THROUGH_CLASS = 0.8, 1.0
"""Added for a match by a name such as `get` alone, and for the step from a method to the users of its class."""
_SHARED_WORDS = 1.5
"""Taken off for a test that has all the words of the symbol's name."""
_SIMILAR, _COMPARED_LINES, _FIRST_SIMILAR, _NEXT_SIMILAR = 4, 60, 2.2, 0.4
"""How many tests are found by their words, from how much code, and what the first and each next one costs."""
_TEST_NAME = re.compile(r"(?:^|\.)(?:test|Test|Fuzz|Example|Benchmark)")
_TITLE = re.compile(rb"""\b(?:it|test|specify)(?:\.\w+)*[ (]\s*(["'`])(.+?)\1""")
_TITLE_LINES = 200


class Reached:
    """A walk from some definitions through their users, cheapest first. A doubtful use costs more."""

    def __init__(self, tree: OutlineReader, uses: Uses, start: Sequence[Definition]) -> None:
        self.users: list[GraphHit] = []
        self.unfinished = False
        self._tree = tree
        self._uses = uses
        self._start = start
        self._seen = {each.key for each in start}
        self._tests: dict[tuple[str, str], tuple[float, GraphHit]] = {}

    def walk(self, enough_tests: int | None = None) -> "Reached":
        order, further = count(), self._uses.within(_FILES_A_STEP)
        queue = [(0.0, next(order), 0, Certainty.RESOLVED, with_classes(self._start), False)]
        for _ in range(_MOST_FOLLOWED):
            costs = sorted(cost for cost, _ in self._tests.values())
            if not queue or (enough_tests and len(costs) >= enough_tests and costs[enough_tests - 1] <= queue[0][0]):
                return self
            if self._tree.files_read > _MOST_FILES:
                break
            cost, _, depth, sure, targets, for_tests = heapq.heappop(queue)
            hits = (further if depth else self._uses).of(targets)
            for hit in hits:
                match = hit.match or Certainty.NAME
                vague = match == Certainty.NAME and not is_distinctive(targets[0].symbol.name)
                step, match = cost + _COSTS[match] + _COMMON_NAME * vague, min(match, sure)
                user = self._take(replace(hit, depth=depth + 1, match=match), step, for_tests)
                if user and depth + 1 < DEPTH:
                    heapq.heappush(queue, (step, next(order), depth + 1, match, with_classes([user]), for_tests))
            # A method may be called where no name shows it: by a base class, an operator or a framework.
            owners = [owner for each in targets for owner in each.owners() if owner.key not in self._seen]
            if owners and depth + 1 < DEPTH and all(hit.match == Certainty.NAME for hit in hits):
                self._seen.update(owner.key for owner in owners)
                heapq.heappush(queue, (cost + _THROUGH_CLASS, next(order), depth + 1, Certainty.NAME, owners, True))
        self.unfinished = bool(queue) or further.partial
        return self

    def add_similar_tests(self) -> None:
        """Those that share its rarer words, such as the name of a setting, may reach it through a framework."""
        for file, symbol in self._start[:1]:
            code = self._tree.lines(file, symbol.start_line, min(symbol.end_line, symbol.start_line + _COMPARED_LINES))
            for rank, (test, line) in enumerate(
                self._tree.similar_tests("\n".join([symbol.qualified, *code]), _SIMILAR)
            ):
                self._note_test(GraphHit(test, None, Certainty.NAME, [line]), _FIRST_SIMILAR + rank * _NEXT_SIMILAR)

    def _take(self, hit: GraphHit, cost: float, for_tests: bool) -> Definition | None:
        """Note a test or a user. Returns a user that is new."""
        if self._note_test(hit, cost):
            return None
        user = _outermost(hit.file, hit.lines[0])
        if (key := (hit.file.path, user.qualified if user else "")) in self._seen:
            return None
        self._seen.add(key)
        if not for_tests and not _in_tests(hit.file, user) and (user or hit.depth == 1):
            self.users.append(replace(hit, symbol=user))
        return Definition(hit.file, user) if user else None

    def tests(self) -> list[GraphHit]:
        """Nearest first. Among those that are about as near, the ones named for the symbol."""
        words = {term for each in self._start for term in lexical.terms(each.symbol.name)}

        def rank(found: tuple[float, GraphHit]) -> tuple[bool, float, str, int]:
            cost, hit = found
            named = set(lexical.terms(f"{hit.title or (hit.symbol and hit.symbol.qualified)} {hit.file.path}"))
            is_direct = hit.depth == 1 and hit.match != Certainty.NAME
            return (
                not is_direct,
                cost - _SHARED_WORDS * len(words & named) / (len(words) or 1),
                hit.file.path,
                hit.lines[0],
            )

        return [hit for _, hit in sorted(self._tests.values(), key=rank)]

    def _note_test(self, hit: GraphHit, cost: float) -> bool:
        """Whether the hit is in a test. A helper is not: its own users are."""
        outer = _outermost(hit.file, hit.lines[0])
        if not _in_tests(hit.file, outer):
            return False
        if outer is None or outer.kind not in CALLABLES:
            lines = self._tree.text(hit.file.path).split(b"\n")
            for line in hit.lines:
                above = reversed(lines[max(line - _TITLE_LINES, 0) : line])
                if title := next(filter(None, map(_TITLE.search, above)), None):
                    self._add(replace(hit, symbol=None, lines=[line], title=title[2].decode(errors="replace")), cost)
            return outer is None
        if hit.file.import_rules in ("python", "go", "node") and not _TEST_NAME.search(outer.qualified):
            return False
        self._add(replace(hit, symbol=outer), cost)
        return True

    def _add(self, hit: GraphHit, cost: float) -> None:
        key = hit.file.path, hit.symbol.qualified if hit.symbol else hit.title
        if key not in self._tests or cost < self._tests[key][0]:
            self._tests[key] = cost, hit


def _outermost(file: OutlinedFile, line: int) -> Symbol | None:
    """The function that holds the line, not one nested in it. Else the innermost symbol."""
    return next(iter(file.enclosing(line)), None) or file.around(line)


def _in_tests(file: OutlinedFile, symbol: Symbol | None) -> bool:
    beside_source = symbol is not None and (
        "tests" in symbol.container.split(".") or symbol.signature.startswith('test "')
    )
    return beside_source or main_role(file.path, file.language) == "test"
