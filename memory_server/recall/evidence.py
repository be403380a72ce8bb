"""Evidence that a memory answers a query, from its keywords and its meaning.

Evidence adds up, and is on the same scale whatever else the store holds: 0 is none, 1 gives a score of a half.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field

from memory_server.model.dates import named_dates
from memory_server.recall.everyday import telling_terms
from memory_server.recall.rarity import IdfCache
from memory_server.storage.points import private_field
from memory_server.storage.pool import SearchPool
from moorings_core import lexical, schema
from moorings_core.embedding import Model
from moorings_core.model_languages import readable_part
from moorings_core.store.base import Dense, Query, Sparse
from moorings_core.store.filters import HasId

Signals = dict[str, float]

_KEYWORDS, _MEANING = 3.0, 9.0
"""The evidence in a match of every keyword, and in each unit of cosine above that of unrelated texts."""
_UNRELATED_COSINE = 0.16
_ALONE = 1.2
"""Keywords count this many times for a memory that has no vector to speak for it."""
_IN_CONVERSATION = 3.0
"""And this many times among messages, whose vectors say as much of their small talk as of their subject."""
_COVERAGE_POWER = 2
"""Above 1, so that one word in common out of several is little evidence."""
_FULLEST = 1.2
"""A short memory that repeats the words has a BM25 score above that of a plain match, up to this."""
_BASE_WEIGHT = 1.0
"""Added to each term's inverse document frequency, which in a store of one memory is near 0 for all its words."""
_LEAST_ABSENT_WEIGHT = 2.0
"""A word that no memory has counts against a match as the rarest of the query does, and at least this much."""
_MOST_TERMS = 48
"""Each costs a lookup. No question has more; a pasted page is searched by its start."""
_CORRECTED = 0.8
"""How much a word counts where it is a guess at what was meant."""
_RARE = 4.5
"""The weight of a term that one memory in fifty has. A telling word that is as rare counts in full."""
_USUAL_TELLING = 6
"""A query with more telling words than this shares some by chance, so each counts for less."""


@dataclass
class Phrasing:
    """One phrasing of a query, and what the store has answered for it."""

    text: str
    sparse: Sparse | None = None
    """Weighted so that the store's score is the share of the query that a memory covers."""
    dense: Dense | None = None
    telling: Sparse | None = None
    """Weighted so that the store's score is the number of telling words that a memory shares."""
    weights: dict[str, float] = field(default_factory=dict)
    """Of its words that some memory has, by their rarity."""
    absent: Collection[str] = ()
    coverage: dict[str, float] = field(default_factory=dict)
    cosines: dict[str, float] = field(default_factory=dict)
    measured: set[str] = field(default_factory=set)

    def signals(self, memory_id: str, keyword_weight: float) -> Signals:
        keywords = keyword_weight * min(self.coverage.get(memory_id, 0.0), _FULLEST) ** _COVERAGE_POWER
        if memory_id not in self.cosines:
            return {"keywords": keywords * _ALONE}
        meaning = _MEANING * max(0.0, self.cosines[memory_id] - _UNRELATED_COSINE)
        return {"keywords": keywords, "meaning": meaning}


class EvidenceCollector:
    """Gathers candidates for the phrasings of one search."""

    def __init__(
        self, pool: SearchPool, rarity: IdfCache, model: Model | None, *, keywords: bool, private: bool, messages: bool
    ) -> None:
        self.wordings: list[Phrasing] = []
        self._pool = pool
        self._rarity = rarity
        self._model = model
        self._keywords = keywords
        self._weight = _KEYWORDS * (_IN_CONVERSATION if messages else 1)
        self._fields = ("", private_field(pool.repository.access.person)) if private else ("",)
        self._idf: dict[int, float] = {}

    def add(self, text: str, depth: int, guessed: Collection[str] = ()) -> None:
        """Search for one more phrasing, taking so many candidates from each signal."""
        wording = Phrasing(text)
        if self._model and (readable := readable_part(self._model.name, text)):
            wording.dense = self._model.embed_query(readable)
        if self._keywords:
            self._weigh(wording, guessed)
        searches = self._searches(wording)
        answers = self._pool.best([(using, vector) for using, vector, _ in searches], depth)
        for (_, _, scores), hits in zip(searches, answers, strict=True):
            scores.update((hit.id, hit.score) for hit in hits)
        self.wordings.append(wording)

    def measure(self, ids: Collection[str] = ()) -> dict[str, Signals]:
        """Every signal of every candidate and of these memories too, each by the phrasing that suits it best."""
        every = {each for wording in self.wordings for each in (*wording.coverage, *wording.cosines)} | set(ids)
        asked = [
            (Query(using, vector, HasId(unknown), len(unknown)), scores)
            for wording in self.wordings
            for using, vector, scores in self._searches(wording)
            if (unknown := every - scores.keys() - wording.measured)
        ]
        answers = self._pool.repository.search([query for query, _ in asked])
        for (_, scores), hits in zip(asked, answers, strict=True):
            scores.update((hit.id, hit.score) for hit in hits)
        for wording in self.wordings:
            wording.measured = every
        if len(self.wordings) == 1:
            return {each: self.wordings[0].signals(each, self._weight) for each in every}
        return {
            each: max((wording.signals(each, self._weight) for wording in self.wordings), key=total) for each in every
        }

    def shared_words(self, ids: Collection[str]) -> dict[str, float]:
        """How many telling words each of these memories shares with a phrasing. A common one counts in part."""
        vectors = [wording.telling for wording in self.wordings if wording.telling and ids]
        shared: dict[str, float] = {}
        queries = [Query(schema.MEMORY_TERMS, vector, HasId(ids), len(ids)) for vector in vectors]
        for hits in self._pool.repository.search(queries):
            shared |= {hit.id: max(hit.score, shared.get(hit.id, 0.0)) for hit in hits}
        return shared

    def _searches(self, wording: Phrasing) -> list[tuple[str, Sparse | Dense, dict[str, float]]]:
        """The vectors of a phrasing, each with its name and the place for its scores."""
        searches: list[tuple[str, Sparse | Dense, dict[str, float]]] = []
        if wording.sparse:
            searches.append((schema.MEMORY_TERMS, wording.sparse, wording.coverage))
        if self._model and wording.dense:
            searches.append((self._model.vector, wording.dense, wording.cosines))
        return searches

    def _weigh(self, wording: Phrasing, guessed: Collection[str]) -> None:
        words = list(dict.fromkeys(lexical.terms(wording.text)))[:_MOST_TERMS]
        ids = {word: [lexical.term_id(prefix + word) for prefix in self._fields] for word in words}
        dates = {term: [lexical.term_id(term)] for term in named_dates(wording.text)[:_MOST_TERMS]}
        wanted = {each for group in (ids | dates).values() for each in group}
        self._idf |= self._rarity.of(wanted - self._idf.keys(), self._pool)
        rarity = {term: max(self._idf[each] for each in group) for term, group in (ids | dates).items()}
        weights = {term: idf + _BASE_WEIGHT for term, idf in rarity.items() if idf}
        wording.weights = {word: weights[word] for word in words if word in weights}
        wording.absent = [word for word in words if word not in weights]
        if weights:
            whole = sum(weights.values()) + len(wording.absent) * max(_LEAST_ABSENT_WEIGHT, *weights.values())
            wording.sparse = self._vector({term: each / whole for term, each in weights.items()}, ids | dates, guessed)
        telling = [term for term in telling_terms(wording.text) if term in ids]
        if known := [term for term in telling if term in weights]:
            share = math.sqrt(min(_USUAL_TELLING / len(telling), 1))
            wording.telling = self._vector(
                {term: share * min(weights[term] / _RARE, 1) for term in known}, ids, guessed
            )

    def _vector(self, weights: dict[str, float], ids: dict[str, list[int]], guessed: Collection[str]) -> Sparse:
        """A query in which each term has this weight, once the store has multiplied it by its rarity."""
        values = {
            each: weight / self._idf[each] * (_CORRECTED if term in guessed else 1)
            for term, weight in weights.items()
            for each in ids[term]
            if self._idf[each]
        }
        return Sparse(list(values), list(values.values()))


def total(signals: Signals) -> float:
    return sum(signals.values())
