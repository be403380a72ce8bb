"""A repo's commits as points, which all its checkouts share. A record lists those that each checkout has."""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from indexer.history.log import read_commits, top_folder
from moorings_core import lexical, schema
from moorings_core.commits import Commit
from moorings_core.engine import Engine
from moorings_core.git import git
from moorings_core.repos.registry import Checkout
from moorings_core.store.base import Point, Query, Sparse, scan
from moorings_core.store.filters import AllOf, Eq, Filter, HasId, In

NO_GIT = "This folder has no git history."
SHALLOW = "This is a shallow clone, so earlier commits are not covered. `git fetch --unshallow` brings them."
_NOT_UPLOADED = "Commits are not uploaded, so only those of the team's own checkout are covered."
_RECORD = "history"
_DIGITS = 12
"""Of a commit's hash, in its point's id and in the record."""
_BATCH = 100
_MESSAGE_LENGTH = 20
_CANDIDATES = 60
_LEAST_COVERAGE = 0.3
"""The share of a query's words, weighted by their rarity among the candidates, that a commit must have."""
_SWEEPING_PATHS, _COMMITS_OF_A_FILE, _LEAST_SHARE = 30, 200, 0.1
"""A commit of more files says nothing of any two. A file counts if it is in this share of another's commits."""


class Companion(NamedTuple):
    """A file that has changed together with another."""

    path: str
    together: int
    of: int


class CommitIndex:
    """Indexes the latest commits of checkouts on this machine, and searches those of any."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._store, self._records = engine.collection.code, engine.collection.records
        self._lock = threading.Lock()
        self._done: dict[str, tuple[str, str]] = {}

    def update(self, checkout: Checkout, seconds: float = math.inf) -> bool:
        """Index for so long at most. Returns whether all is indexed."""
        deadline, top, most = (
            time.monotonic() + seconds,
            top_folder(checkout),
            self._engine.settings.moorings_history_commits,
        )
        head = git(top, "rev-parse", "--is-shallow-repository", "HEAD") or ""
        if self._done.get(checkout.id) == (checkout.repo, head):
            return True
        if not self._lock.acquire(timeout=min(seconds, threading.TIMEOUT_MAX)):
            return False
        try:
            listed = (git(top, "rev-list", "--no-merges", f"--max-count={most + 1}", "HEAD", "--") or "").split()
            record = {"commits": " ".join(each[:_DIGITS] for each in listed[:most]), "shallow": head.startswith("true")}
            record |= {"git": bool(head), "more": len(listed) > most}
            stored = {point.id for point in scan(self._store, _of_repo([checkout.repo]), fields=False)}
            missing = [each for each in listed[:most] if _id(checkout, each) not in stored]
            while missing and time.monotonic() < deadline:
                self._engine.activity.give_way()
                self._store.upsert([_point(checkout, each) for each in read_commits(top, missing[:_BATCH])])
                del missing[:_BATCH]
            if (record := record | {"complete": not missing}) != self._records.get(_RECORD, checkout.id):
                self._records.put(_RECORD, checkout.id, record)
            if not missing:
                self._prune(checkout, stored)
                self._done[checkout.id] = checkout.repo, head
            return not missing
        finally:
            self._lock.release()

    def forget(self, checkout: Checkout) -> None:
        with self._lock:
            self._done.pop(checkout.id, None)
            self._records.delete(_RECORD, checkout.id)
            self._prune(checkout, {point.id for point in scan(self._store, _of_repo([checkout.repo]), fields=False)})

    def gaps(self, checkout: Checkout) -> list[str]:
        """A warning for each part of the history that is not covered."""
        if checkout.owner:
            return [_NOT_UPLOADED, *(gap for each in self._teams(checkout) for gap in self.gaps(each))]
        record = self._records.get(_RECORD, checkout.id) or {"git": True}
        if not record["git"]:
            return [NO_GIT]
        count = len(record.get("commits", "").split())
        return [
            *([] if record.get("complete") else ["Commits are still being indexed, so some are missing."]),
            *([SHALLOW] if record.get("shallow") else []),
            *(
                [f"Only the latest {count:,} commits are indexed (MOORINGS_HISTORY_COMMITS)."]
                if record.get("more")
                else []
            ),
        ]

    def search(self, checkout: Checkout, query: str) -> list[tuple[float, Commit]]:
        """By the words of their messages, best first, with scores from 0 to 1."""
        words = set(lexical.terms(query))
        found = self._find(checkout, lexical.query_vector(words), _CANDIDATES) if words else []
        shared = [words.intersection(lexical.terms(commit.message)) for _, commit in found]
        counts = Counter(word for each in shared for word in each)
        weights = {word: math.log(1 + (len(found) + 1) / (counts[word] or len(found) + 1)) for word in words}
        coverages = [sum(map(weights.__getitem__, each)) / sum(weights.values()) for each in shared]
        scored = [
            (0.6 * coverage + 0.3 * coverage * score / found[0][0], commit)
            for coverage, (score, commit) in zip(coverages, found, strict=True)
            if coverage >= _LEAST_COVERAGE
        ]
        return sorted(scored, key=lambda each: -each[0])

    def touching(self, checkout: Checkout, path: str) -> list[Commit]:
        """Newest first. The path is from the checkout's root."""
        vector = lexical.query_vector([checkout.prefix + path], schema.PATH_FIELD)
        commits = [commit for _, commit in self._find(checkout, vector, _COMMITS_OF_A_FILE)]
        return sorted(commits, key=lambda commit: commit.date, reverse=True)

    def companions(self, checkout: Checkout, path: str) -> list[Companion]:
        """The files that usually change with this one, the most often first."""
        commits = [each for each in self.touching(checkout, path) if len(each.paths) <= _SWEEPING_PATHS]
        counts = Counter(other for commit in commits for other in commit.paths if other.startswith(checkout.prefix))
        del counts[checkout.prefix + path]
        often = (each for each in counts.most_common() if each[1] >= max(2, _LEAST_SHARE * len(commits)))
        return [Companion(other.removeprefix(checkout.prefix), together, len(commits)) for other, together in often]

    def _find(self, checkout: Checkout, vector: Sparse, limit: int) -> list[tuple[float, Commit]]:
        """Another checkout's commits, as on its own branch, are left out."""
        own = {
            commit
            for each in (self._teams(checkout) if checkout.owner else [checkout])
            for commit in self._listed(each)
        }
        [hits] = self._store.search([Query(schema.COMMIT_TERMS, vector, _of_repo([checkout.repo]), limit, True)])
        found = [(hit.score, Commit.of(Point(hit.id, hit.payload))) for hit in hits]
        return [(score, commit) for score, commit in found if commit.commit[:_DIGITS] in own]

    def _teams(self, uploaded: Checkout) -> list[Checkout]:
        """The checkout whose history stands in for an uploaded one's, if there is any."""
        return [each for each in self._engine.registry.checkouts() if each.repo == uploaded.repo and not each.owner][:1]

    def _listed(self, checkout: Checkout) -> list[str]:
        return str((self._records.get(_RECORD, checkout.id) or {}).get("commits", "")).split()

    def _prune(self, checkout: Checkout, stored: set[str]) -> None:
        """Remove what no checkout has any more, as after a rebase."""
        siblings = [each for each in self._engine.registry.checkouts() if each.repo == checkout.repo]
        if unused := stored - {_id(each, commit) for each in siblings for commit in self._listed(each)}:
            self._store.delete(HasId(unused))


def _of_repo(ids: Iterable[str]) -> Filter:
    return AllOf(Eq(schema.KIND, "commit"), In(schema.REPO, list(ids)))


def _id(checkout: Checkout, commit: str) -> str:
    return schema.point_id("commit", checkout.repo, commit[:_DIGITS])


def _point(checkout: Checkout, commit: Commit) -> Point:
    weights = dict(zip(*lexical.bm25(lexical.count_terms(commit.message), _MESSAGE_LENGTH), strict=True))
    weights |= {lexical.term_id(schema.PATH_FIELD + path): 1.0 for path in commit.paths}
    metadata = {"kind": "commit", "repo": checkout.repo, **commit._asdict()}
    payload = {"information": metadata.pop("message"), "metadata": metadata, "state": {}}
    return Point(
        _id(checkout, commit.commit), payload, {schema.COMMIT_TERMS: Sparse(list(weights), list(weights.values()))}
    )
