"""Having the language model read clusters of related memories, and keeping what it proposes."""

import logging
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field
from functools import partial

from memory_server.learning.decay import decay_class
from memory_server.memories import Memories
from memory_server.model.memory import ANY, PRIVATE_MARK, Memory, Policy
from memory_server.organising import questions
from memory_server.organising.conflicts import conflict
from memory_server.organising.language_model import LanguageModel, MalformedError
from memory_server.organising.proposals import ASKED, PROPOSAL, Kind, Proposal, fingerprint, listed
from memory_server.organising.retention import covered_by, days_ago, policies
from memory_server.organising.review import by_age, settled
from memory_server.storage.filters import live
from moorings_core import schema
from moorings_core.errors import MooringsError
from moorings_core.memory_schema import UPDATED_AT
from moorings_core.records import records_where
from moorings_core.repos.scope import Scope
from moorings_core.settings import Settings
from moorings_core.store.filters import AllOf, Between

log = logging.getLogger(__name__)

SET_A_MODEL = "Set MOORINGS_CAPTURE_MODEL, and MOORINGS_CAPTURE_URL unless it is a local Ollama, then restart Moorings."
_RELATED = 0.5
"""Below the review's own threshold, as the model is there for what is said in other words."""
_COMPARED = 2
"""A memory is compared with so many of its closest neighbours, since each pair costs a request."""
_FEWEST, _MOST = 3, 5
"""The memories in a cluster that is worth a tag or a summary."""
_LONGEST = 1_200
"""Characters of a memory. The model reads it whole or not at all."""
_RUN_SECONDS = 30.0
"""No cluster is begun after this, as many clients give up on a call after a minute."""
_EVERY_SECONDS = 6 * 3600
_NOT_SUMMARISED = ("convention", "preference", "pattern", "decision", "procedural", "todo", "issue", "summary")
"""Hooks and contexts choose these by their type, which a summary would lose."""


def is_scheduled(settings: Settings) -> bool:
    """Whether the user has turned capture on or named its model. The default model alone starts nothing."""
    return settings.moorings_capture or "moorings_capture_model" in settings.model_fields_set


@dataclass
class ProposalRun:
    """What came of one run."""

    proposals: list[tuple[Proposal, Sequence[Memory]]] = field(default_factory=list)
    discarded: int = 0
    """Answers that failed the checks against their sources."""
    failures: list[str] = field(default_factory=list)
    more: bool = False


class Proposer:
    """One run of the model over what it has not read yet. It changes no memory."""

    def __init__(self, memories: Memories, *, dry_run: bool = False) -> None:
        settings = memories.engine.settings
        if not is_scheduled(settings) and "moorings_capture_url" not in settings.model_fields_set:
            raise MooringsError(f"Proposals need a language model. {SET_A_MODEL}")
        self._memories, self._records, self._dry_run = memories, memories.repository.records, dry_run
        self._model = LanguageModel(settings)
        self._run = ProposalRun()
        self._asked = {record.key for record in self._records.scan(records_where(ASKED))}
        self._waiting = [proposal for proposal, _ in listed(memories, Scope(), "waiting")]

    def run(self, scope: Scope) -> ProposalRun:
        """Raises UnavailableError while the model is away. What was proposed until then is kept."""
        deadline = None
        with closing(self._model), self._memories.engine.activity.waiting():
            for step in self._steps(scope):
                deadline = deadline or time.monotonic() + _RUN_SECONDS
                if time.monotonic() > deadline:
                    self._run.more = True
                    break
                self._memories.engine.activity.give_way()
                try:
                    step()
                except MalformedError as error:
                    self._run.failures.append(str(error))
        self._memories.repository.flush()
        return self._run

    def _steps(self, scope: Scope) -> Iterator[Callable[[], None]]:
        for memory in self._memories.repository.scan(live(scope)):
            if self._is_new("cluster", memory) and self._may_read(memory):
                yield partial(self._read_cluster, memory)
        for policy in policies(self._memories):
            if days := policy.compress_after_days:
                reason = f"A retention policy compresses memories that were last edited over {days:g} days ago."
                yield from (partial(self._summarise, each, reason) for each in self._old(scope, policy, days))

    def _read_cluster(self, memory: Memory) -> None:
        similarity = self._memories.similarity
        near = similarity.neighbours(memory, similarity.stored_vectors([memory]).get(memory.id), _RELATED)
        others = [each for each, _ in near if self._may_read(each) and self._place(each) == self._place(memory)]
        for other in others[:_COMPARED]:
            self._compare(*by_age(memory, other))
        cluster = [each for each in (memory, *others) if not self._is_claimed(each)][:_MOST]
        untagged = [each for each in cluster if not each.metadata.get("tags") and self._is_new("tags", each)]
        if len(untagged) >= _FEWEST:
            self._tag(untagged)
        loose = [each for each in cluster if each.type not in _NOT_SUMMARISED and self._may_summarise(each)]
        if len(loose) >= _FEWEST:
            self._summarise(loose, "They are separate notes on one subject.")
        self._note("cluster", memory)

    def _compare(self, newer: Memory, older: Memory) -> None:
        pair, texts = (newer, older), (newer.information, older.information)
        if not self._is_new("pair", *pair) or settled(*pair):
            return
        relation, rule = questions.relation(self._model, *texts), conflict(*texts)
        if relation == "contradiction":
            self._propose("contradiction", "The model finds that they cannot both be true.", pair)
        elif relation == "entailment" and rule:
            self._propose("contradiction", f"The model finds that they are about one fact, and {rule}.", pair)
        elif relation == "entailment":
            if text := questions.merged(self._model, *texts):
                self._propose("merge", "The model finds that they say the same.", pair, text)
            else:
                self._run.discarded += 1
        self._note("pair", *pair)

    def _tag(self, cluster: Sequence[Memory]) -> None:
        if tag := questions.tag(self._model, [each.information for each in cluster]):
            self._propose("tags", "They share a subject, and have no tags.", cluster, tags=[tag])
        else:
            self._run.discarded += 1
        for memory in cluster:
            self._note("tags", memory)

    def _summarise(self, cluster: Sequence[Memory], reason: str) -> None:
        if text := questions.summary(self._model, [each.information for each in cluster]):
            self._propose("summary", reason, cluster, text)
        else:
            self._run.discarded += 1
        for memory in cluster:
            self._note("summary", memory)

    def _old(self, scope: Scope, policy: Policy, days: float) -> list[list[Memory]]:
        """The memories that a policy would compress, in groups of one place, type and topic, in order of time."""
        where = AllOf(live(scope), covered_by(self._memories, policy), Between(UPDATED_AT, lte=days_ago(days)))
        alike = defaultdict[tuple[object, ...], list[Memory]](list)
        for memory in sorted(self._memories.repository.scan(where), key=lambda each: each.updated_at):
            wanted = policy.type != ANY or memory.type not in _NOT_SUMMARISED
            if wanted and self._may_read(memory) and self._may_summarise(memory):
                alike[*self._place(memory), memory.type, str(memory.metadata.get("topic"))].append(memory)
        groups = [each[at : at + _MOST] for each in alike.values() for at in range(0, len(each), _MOST)]
        return [group for group in groups if len(group) > 1]

    def _place(self, memory: Memory) -> tuple[object, ...]:
        repo = self._memories.engine.registry.repo(memory.repo)
        scope = memory.metadata["scope"], str(memory.metadata.get("scope_id"))
        return repo.id if repo else memory.repo, memory.workspace, *scope, memory.owner

    def _may_read(self, memory: Memory) -> bool:
        """Whether the model may have it: not if it has private text, or is a working state that ends by itself."""
        private = memory.private or PRIVATE_MARK in memory.information
        passing = memory.type == "checkpoint" or "expires_at" in memory.metadata or "key" in memory.metadata
        others = self._memories.repository.access.only_reads(memory)
        return not (private or passing or others) and len(memory.information) <= _LONGEST

    def _may_summarise(self, memory: Memory) -> bool:
        return decay_class(memory) != "permanent" and self._is_new("summary", memory) and not self._is_claimed(memory)

    def _is_claimed(self, memory: Memory) -> bool:
        """Whether a waiting proposal would replace it."""
        return any(memory.id in each.sources and each.kind != "tags" for each in self._waiting)

    def _is_new(self, question: str, *sources: Memory) -> bool:
        return _key(question, sources) not in self._asked

    def _note(self, question: str, *sources: Memory) -> None:
        self._asked.add(key := _key(question, sources))
        if not self._dry_run:
            self._records.put(ASKED, key, {"sources": [each.id for each in sources]})

    def _propose(
        self, kind: Kind, reason: str, sources: Sequence[Memory], text: str | None = None, tags: Sequence[str] = ()
    ) -> None:
        ids, fingerprints = [each.id for each in sources], list(map(fingerprint, sources))
        proposal = Proposal(_key(kind, sources), kind, reason, ids, fingerprints, text, list(tags))
        value = asdict(proposal)
        if not self._dry_run and self._records.modify(PROPOSAL, proposal.id, lambda it: None if it else value) != value:
            return  # another run was first
        self._waiting.append(proposal)
        self._run.proposals.append((proposal, sources))


class ProposalSchedule:
    """Proposes for every repo each six hours, in one of the processes that share a store."""

    def __init__(self, memories: Memories) -> None:
        self._memories, self._holder, self._due = memories, secrets.token_hex(8), 0.0

    def step(self) -> bool:
        """Do a run if one is due. True if there is more to read at once."""
        self._memories.engine.collection.open()
        records = self._memories.repository.records
        if time.time() < self._due or not records.lease("proposing", self._holder, _EVERY_SECONDS):
            return False
        run = Proposer(self._memories).run(Scope())
        more = run.more and not run.failures  # or a model that gives nothing usable would be asked without end
        self._due = 0.0 if more else time.time() + _EVERY_SECONDS
        if run.failures:
            log.warning("%d clusters are left for the next run: %s", len(run.failures), run.failures[-1])
        return more


def _key(question: str, sources: Sequence[Memory]) -> str:
    return schema.point_id(PROPOSAL, question, *sorted(map(fingerprint, sources)))
