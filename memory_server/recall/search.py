"""A search, top to bottom: a memory's odds are the sum of its evidence times the product of its factors."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, NamedTuple

from memory_server.anchoring.anchors import Anchors
from memory_server.learning.decay import ActiveHours, confidence
from memory_server.learning.measures import Measurer, boost
from memory_server.model.dates import date_terms, named_dates
from memory_server.model.memory import Memory
from memory_server.recall.evidence import EvidenceCollector, Signals, total
from memory_server.recall.identities import NameGroups
from memory_server.recall.messages import message_factors
from memory_server.recall.rarity import IdfCache
from memory_server.recall.selection import Selection, to_filter
from memory_server.recall.spelling import corrections
from memory_server.recall.symbols import named_symbols, symbol_evidence
from memory_server.recall.weak_links import WeakLinks
from memory_server.storage.filters import unexpired
from memory_server.storage.links import LinkGraph
from memory_server.storage.points import embedded_text, happened_at, is_message, turn_key
from memory_server.storage.pool import SearchPool
from memory_server.storage.repository import Repository
from moorings_core import clock, lexical, limits
from moorings_core.embedding import Model
from moorings_core.engine import Engine
from moorings_core.errors import UnavailableError
from moorings_core.memory_schema import KEYS
from moorings_core.model_languages import SWITCH_MODEL, readable_part
from moorings_core.repos.scope import Scope
from moorings_core.store.filters import AllOf, Filter, HasId, In

Mode = Literal["hybrid", "keyword", "semantic"]
Intent = Literal["focus", "explore", "recent"]

_FAINT = 0.2
"""Below this score, a memory that shares no keyword with the query has nothing to do with it."""
_SPARE = 12
"""Candidates beyond the limit, which their priority, outcomes or freshness may yet lift into it."""
_MODEL_WAIT_SECONDS = 20
_CONVINCING = 2.0
"""With this much keyword evidence for some memory, the query is taken to be spelled as meant."""
_PRIORITY_RANGE = 2.0
"""The ratio of the factor at priority 1 to that at 0."""
_MOST_TRUST, _LEAST_TRUST = 20.0, 0.1
"""Bounds on the factor from outcomes, which outweighs priority: what happened counts for more than a guess."""
_TRUST_POWER = 2.0
"""Of the odds of its confidence. Five outcomes then outweigh a rival that repeats the query word for word."""
_DECAYED = 0.75
"""The factor of a memory that has decayed wholly: it ranks lower, and is still found."""
_WELL_LINKED, _LINKS_FOR_HALF, _LINKERS_READ = 0.1, 2.0, 100
"""The most that links add, the weight of links that adds half of that, and how many incoming ones are counted."""
_RECENT_BOOST, _RECENT_HALF_LIFE_DAYS, _NOT_RECENT = 1.5, 7.0, 0.5
_NEIGHBOUR_SHARES = {-2: 0.1, -1: 0.25, 1: 0.2, 2: 0.1}
"""By its place, the share of a neighbouring message's evidence that a message gets. An answer follows its question."""
_DATE = 2.0
"""The factor for an event at a date that the query names."""
_LINKED_SHARE, _LINK_SEEDS = 0.8, 5
"""When exploring, the share of its evidence that each of the best few passes along a link of full weight."""
_SAMENESS_PENALTY = 0.7
_SHARED_WORD, _SHARED_WORDS = 0.5, 3
"""What each telling word that a memory shares with the query adds to the factor `words`, and how many count."""


@dataclass(frozen=True)
class MemorySearch:
    """What a search for memories asks."""

    queries: Sequence[str]
    selection: Selection = field(default_factory=Selection)
    limit: int = 10
    mode: Mode = "hybrid"
    intent: Intent = "focus"
    min_score: float | None = None
    include_private: bool = False


class ScoredMemory(NamedTuple):
    """A memory with the evidence and factors behind its score."""

    memory: Memory
    evidence: Signals
    factors: Signals
    shared_words: float = 0.0
    """How many telling words it has of the query's."""

    @property
    def score(self) -> float:
        odds = total(self.evidence) * math.prod(self.factors.values())
        return odds / (1 + odds)

    def reaches(self, min_score: float | None) -> bool:
        if min_score is None:
            return self.score >= _FAINT or self.evidence.get("keywords", 0) > 0
        return self.score >= min_score


class SearchOutcome(NamedTuple):
    """The memories that a search found, best first."""

    matches: Sequence[ScoredMemory] = ()
    suggestion: str | None = None
    warnings: Sequence[str] = ()


@dataclass
class MemoryFinder:
    """Runs searches over the memories that one caller sees."""

    engine: Engine
    repository: Repository
    graph: LinkGraph
    identities: NameGroups
    hours: ActiveHours
    anchors: Anchors
    rarity: IdfCache
    measurer: Measurer

    def find(self, scope: Scope, search: MemorySearch) -> SearchOutcome:
        current = None if search.selection.lifecycle == "expired" else unexpired()
        where = AllOf(to_filter(scope, search.selection, self.anchors, self.identities, self.measurer), current)
        pool = SearchPool(self.repository, where)
        if pool.empty:
            return SearchOutcome()
        search = replace(search, queries=[query[: limits.MEMORY_QUERY_CHARACTERS] for query in search.queries])
        model, warnings = self._model(search)
        keywords, messages = search.mode != "semantic", search.selection.with_transcripts
        evidence = EvidenceCollector(
            pool, self.rarity, model, keywords=keywords, private=search.include_private, messages=messages
        )
        depth = search.limit + _SPARE
        for query in dict.fromkeys([*search.queries, *self.identities.rewordings(search.queries[0])]):
            evidence.add(query, depth)
        signals = evidence.measure()
        if suggestion := self._respell(evidence, signals, pool, depth):
            signals = evidence.measure()
        if keywords and not messages and (named := self._named(search, where, depth)):
            signals = evidence.measure(named)
            for each, value in named.items():
                signals[each]["symbol"] = value
        memories = self.repository.get(_best(signals)[:depth])
        if model and (not memories or any("meaning" not in signals[each.id] for each in memories)):
            warnings.append("Some memories are still being embedded, and were searched by keywords only.")
        if any(map(is_message, memories)):
            memories, signals = self._with_neighbours(memories, evidence, where)
        if search.intent == "explore":
            memories = self._with_linked(scope, memories, signals, where)
        shared = {} if messages else evidence.shared_words([each.id for each in memories])
        context = message_factors(evidence.wordings, list(filter(is_message, memories)), signals)
        weighed = self._weigh(scope, memories, signals, shared, context, search)
        matches = [each for each in weighed if each.reaches(search.min_score)]
        matches.sort(key=lambda each: (each.score, each.memory.updated_at), reverse=True)
        chosen = _diverse(matches, search.limit) if search.intent == "explore" else matches[: search.limit]
        return SearchOutcome(chosen, suggestion, warnings)

    def _model(self, search: MemorySearch) -> tuple[Model | None, list[str]]:
        if search.mode == "keyword":
            return None, []
        embedder, needed = self.engine.embedder, search.mode == "semantic"
        model = embedder.model(_MODEL_WAIT_SECONDS if needed else 0)
        if model is None:
            if needed:
                reason = embedder.error or "It is still loading."
                raise UnavailableError(f"A semantic search needs the embedding model. {reason} Use mode 'hybrid'.")
            return None, [embedder.absence()]
        readable = [part for query in search.queries if (part := readable_part(model.name, query))]
        if not readable:
            outcome = "Nothing was searched" if needed else "Memories were searched by keywords only"
            return None, [f"{outcome}: the model {model.name} reads only English. {SWITCH_MODEL}"]
        try:
            model.embed_query(readable[0])
        except UnavailableError as error:
            if needed:
                raise
            return None, [f"Searched by keywords only. {error}"]
        return model, []

    def _named(self, search: MemorySearch, where: Filter, limit: int) -> dict[str, float]:
        """The evidence for the memories that are anchored to a symbol which the query names."""
        if not (names := named_symbols(" ".join(search.queries))):
            return {}
        if not (found := symbol_evidence(names, self.anchors.coordinator.memories().values())):
            return {}
        covered = [point.id for point in self.repository.select(AllOf(HasId(found), where), ["state.revision_id"])]
        return {each: found[each] for each in sorted(covered, key=lambda each: -found[each])[:limit]}

    def _respell(
        self, evidence: EvidenceCollector, signals: dict[str, Signals], pool: SearchPool, depth: int
    ) -> str | None:
        typed = evidence.wordings[0]
        if not typed.absent or any(found["keywords"] >= _CONVINCING for found in signals.values()):
            return None
        guesses = corrections(pool, typed.text, typed.absent, _best(signals))
        if not guesses:
            return None
        meant = re.sub(r"\w+", lambda word: guesses.get(word[0], word[0]), typed.text)
        evidence.add(meant, depth, lexical.terms(" ".join(guesses.values())))
        return meant

    def _with_neighbours(
        self, memories: list[Memory], evidence: EvidenceCollector, where: Filter
    ) -> tuple[list[Memory], dict[str, Signals]]:
        """A message often makes sense only with those around it: "Yes, last May" shares no word with any query."""
        turns = {turn_key(each): each for each in memories if is_message(each)}
        around = {turn_key(each, offset) for each in turns.values() for offset in _NEIGHBOUR_SHARES} - turns.keys()
        others = list(self.repository.scan(AllOf(In(KEYS, around), where)))
        turns |= {turn_key(each): each for each in others}
        signals = evidence.measure([each.id for each in others])
        own = {key: total(signals[each.id]) for key, each in turns.items()}
        for each in turns.values():
            shared = sum(share * own.get(turn_key(each, offset), 0) for offset, share in _NEIGHBOUR_SHARES.items())
            signals[each.id]["neighbours"] = shared
        return [*memories, *others], signals

    def _with_linked(
        self, scope: Scope, memories: list[Memory], signals: dict[str, Signals], where: Filter
    ) -> list[Memory]:
        known, weak = {memory.id: memory for memory in memories}, WeakLinks(self.anchors, scope)
        for seed in memories[:_LINK_SEEDS]:
            own = sum(value for name, value in signals[seed.id].items() if name != "linked")
            for step in self.graph.walk([seed], 1, where, implied=weak.of):
                found = signals.setdefault(step.memory.id, {})
                lift = _LINKED_SHARE * step.edge.weight * own - total(found)
                if lift > 0:
                    found["linked"] = found.get("linked", 0) + lift
                    known[step.memory.id] = step.memory
        return list(known.values())

    def _weigh(
        self,
        scope: Scope,
        memories: list[Memory],
        signals: dict[str, Signals],
        shared: dict[str, float],
        context: dict[str, Signals],
        search: MemorySearch,
    ) -> list[ScoredMemory]:
        by_anchors = self.anchors.rank_factors(scope, memories)
        linked: dict[str, float] = {each.id: sum(link.weight for link in each.live_links) for each in memories}
        for edge in self.graph.incoming(linked, _LINKERS_READ):
            linked[edge.target] += edge.weight
        dates = set(named_dates(" ".join(search.queries)))
        matches = []
        for memory in memories:
            factors = {
                "priority": _PRIORITY_RANGE ** (memory.metadata["priority"] - 0.5),
                "confidence": _trust(memory, total(signals[memory.id])),
                "freshness": _DECAYED + (1 - _DECAYED) * self.hours.strength(memory),
                "links": 1 + _WELL_LINKED * linked[memory.id] / (linked[memory.id] + _LINKS_FOR_HALF),
                "anchors": by_anchors.get(memory.id, 1.0),
            }
            if (lift := boost(memory)) > 1:
                factors["boost"] = lift
            if memory.id in shared:
                factors["words"] = 1 + _SHARED_WORD * min(shared[memory.id], _SHARED_WORDS)
            if memory.id in context:
                factors |= context[memory.id]
            elif dates:
                own = date_terms(memory.metadata.get("event_at") or memory.metadata["created_at"])
                factors["date"] = _DATE ** (len(dates.intersection(own)) / min(len(dates), len(own)))
            if search.intent == "recent":
                factors["recency"] = _recency(memory)
            matches.append(ScoredMemory(memory, signals[memory.id], factors, shared.get(memory.id, 0.0)))
        return matches


def _best(signals: dict[str, Signals]) -> list[str]:
    return sorted(signals, key=lambda each: (-total(signals[each]), each))


def _trust(memory: Memory, evidence: float) -> float:
    """A good record lifts only a memory that is related to the query in the first place."""
    odds: float = (confidence(memory) / (1 - confidence(memory))) ** _TRUST_POWER
    return max(odds, _LEAST_TRUST) if odds <= 1 else 1 + (min(odds, _MOST_TRUST) - 1) * min(evidence, 1) ** 3


def _recency(memory: Memory) -> float:
    moment = happened_at(memory) if "event_at" in memory.metadata else memory.updated_at
    days = max(0.0, (clock.utc_now() - datetime.fromisoformat(moment)).total_seconds() / 86_400)
    return _NOT_RECENT + (_RECENT_BOOST - _NOT_RECENT) / (1 + days / _RECENT_HALF_LIFE_DAYS)


def _diverse(matches: list[ScoredMemory], limit: int) -> list[ScoredMemory]:
    """Take the best in turn, marking down each of the rest by the terms that it shares with one already taken."""
    terms = {each.memory.id: set(lexical.terms(embedded_text(each.memory))) for each in matches}
    overlap = dict.fromkeys(terms, 0.0)
    chosen: list[ScoredMemory] = []
    while matches and len(chosen) < limit:
        best = max(matches, key=lambda each: each.score * (1 - _SAMENESS_PENALTY * overlap[each.memory.id]))
        chosen.append(best)
        matches = [each for each in matches if each is not best]
        taken = terms[best.memory.id]
        for key, own in terms.items():
            overlap[key] = max(overlap[key], len(own & taken) / (min(len(own), len(taken)) or 1))
    return chosen
