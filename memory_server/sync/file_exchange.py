"""Exchanging memories as files, one for each bundle, named by its subject and its content.

A machine replaces the files of a subject that it has read by one that holds all that they and it know. Two that write
at once leave two files, which the next look joins. So no write needs a lock, and none can lose another's.
"""

import random
import re
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from memory_server.memories import Memories
from memory_server.storage.repository import pages, version_record
from memory_server.sync.bundles import MOST_BYTES, Bundle, decoded, joined
from memory_server.sync.coverage import Coverage
from memory_server.sync.files import Files, OvertakenError
from memory_server.sync.incoming import take_in
from memory_server.sync.replica import Progress
from memory_server.sync.sealing import Seal
from moorings_core.errors import MooringsError

_NAME = re.compile(
    r"memories/([0-9a-f]{2})/(?P<subject>(?=\1)(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16}))"
    r"\.[0-9a-f]{16}\.json"
)
_OTHER_SUBJECT = 16
"""The length of a subject that is no memory's id."""
_ATTEMPTS = 10


class _Settled(NamedTuple):
    """A subject's files, and the name that our own copy would have, when there was last nothing to do."""

    names: frozenset[str]
    own: str | None


@dataclass
class _Writes:
    new: dict[str, bytes] = field(default_factory=dict)
    replaced: set[str] = field(default_factory=set)
    erasing: bool = False
    settled: dict[str, _Settled] = field(default_factory=dict)


class FileExchange:
    """Brings a store and a place of files to the same state. What it remembers of the place only saves reading."""

    def __init__(
        self, memories: Memories, files: Files, coverage: Coverage, seal: Seal, *, sending: bool = True
    ) -> None:
        self._memories, self._files, self._coverage, self._seal, self._sending = (
            memories,
            files,
            coverage,
            seal,
            sending,
        )
        self._known: set[str] = set()
        self._names: dict[str, set[str]] = {}
        self._settled: dict[str, _Settled] = {}
        self._due: set[str] = set()
        """The subjects whose files have changed, until a round has ended well."""
        self._sweeping = False

    def run(self, changed: Collection[str] | None, progress: Progress) -> None:
        self._sweeping |= self._seal.open() or changed is None
        if self._sweeping:
            self._known, self._names, changed = set(), {}, None
        for attempt in range(_ATTEMPTS):
            try:
                return self._round(changed, progress)
            except OvertakenError:
                if attempt + 1 == _ATTEMPTS:
                    raise
                time.sleep(random.uniform(0, 0.1 * (attempt + 1)))
        return None

    def close(self) -> None:
        """It holds nothing open."""

    def _round(self, changed: Collection[str] | None, progress: Progress) -> None:
        self._due |= self._note(*self._files.changes(self._known))
        for name in list(progress.passed_over):  # tried again, as a file may have been on its way
            if found := _NAME.fullmatch(name):
                del progress.passed_over[name]
                self._due.add(found["subject"])
                self._settled.pop(found["subject"], None)
        own = self._coverage.offered(None if changed is None else _of_memories({*changed, *self._due}))
        writes, left = _Writes(), set(self._due)
        for page in pages(own):
            left.difference_update(each.subject for each in page)
            self._reconcile({each.subject: each for each in page}, writes, progress)
        for subjects in pages(sorted(_of_memories(left))):
            self._reconcile(dict.fromkeys(subjects), writes, progress)
        others = dict.fromkeys(left.difference(_of_memories(left))) | {
            each.subject: each for each in self._coverage.others()
        }
        self._reconcile(others, writes, progress)
        if self._sending and (writes.new or writes.replaced):
            self._files.write(writes.new, writes.replaced, erasing=writes.erasing)
            self._note(writes.new, writes.replaced)
            progress.sent += len(writes.new)
        self._sweeping = False
        self._settled |= writes.settled
        self._due = {subject for subject in others if subject in self._due and subject not in self._settled}

    def _note(self, added: Iterable[str], removed: Iterable[str]) -> set[str]:
        """Returns their subjects. Files of other names are someone else's."""
        subjects = set()
        for names, change in ((removed, set.discard), (added, set.add)):
            for name in names:
                change(self._known, name)
                if found := _NAME.fullmatch(name):
                    subjects.add(found["subject"])
                    change(self._names.setdefault(found["subject"], set()), name)
        return subjects

    def _reconcile(self, own: dict[str, Bundle | None], writes: _Writes, progress: Progress) -> None:
        self._memories.engine.activity.give_way()
        states = {each: _Settled(frozenset(self._names.get(each, ())), self._name(own[each])) for each in own}
        due = [
            each for each, state in states.items() if state.names != {state.own} and state != self._settled.get(each)
        ]
        theirs = self._read([name for subject in due for name in states[subject].names], progress)
        taken = list(self._coverage.taken([bundle for subject in due for bundle in theirs.get(subject, {}).values()]))
        progress.received += self._take(taken)
        received = {each.subject for each in taken}
        own |= {each.subject: each for each in self._coverage.offered(_of_memories(received))}
        for subject in due:
            progress.passed_over.pop(f"Memory {subject}", None)
            copies, ours = theirs.get(subject, {}), own[subject]
            state = states[subject]._replace(own=self._name(ours))
            if ours and copies.keys() != {state.own} and self._sending:
                try:
                    state = self._replace(copies, self._coverage.checked(ours), state, writes)
                except MooringsError as error:
                    progress.passed_over[f"Memory {subject}"] = str(error)
                    continue
            if ours or subject in received or len(subject) > _OTHER_SUBJECT:  # a repo may be needed later
                writes.settled[subject] = state

    def _replace(self, copies: dict[str, Bundle], ours: Bundle, state: _Settled, writes: _Writes) -> _Settled:
        whole = joined([*copies.values(), ours])
        if len(data := whole.encoded()) > MOST_BYTES:
            raise MooringsError(f"With its anchors it is over the limit of {MOST_BYTES >> 20} MB.")
        name = next((name for name, copy in copies.items() if copy.encoded() == data), None)
        if name is None:
            name = self._named(whole.subject, data)
            writes.new[name] = self._seal.sealed(name, data)
        writes.replaced |= copies.keys() - {name}
        writes.erasing |= bool(whole.tombstone) and any(copy.memory for copy in copies.values())
        return state._replace(names=state.names.difference(copies) | {name})

    def _read(self, names: Sequence[str], progress: Progress) -> dict[str, dict[str, Bundle]]:
        """By subject and name. A file that cannot be taken is left where it is."""
        found: dict[str, dict[str, Bundle]] = {}
        for name, data in self._files.read(sorted(names)) if names else ():
            try:
                bundle = self._coverage.checked(decoded(self._seal.opened(name, data)))
                if f"/{bundle.subject}." not in name:
                    raise MooringsError("Its name is of another memory.")
                found.setdefault(bundle.subject, {})[name] = bundle
            except MooringsError as error:
                progress.passed_over[name] = str(error)
        return found

    def _take(self, bundles: Sequence[Bundle]) -> int:
        if not bundles:
            return 0
        records = [version_record(version) for each in bundles for version in each.history]
        records += [each.record for each in bundles if each.record]
        copies, repos = [each.memory for each in bundles if each.memory], [each.repo for each in bundles if each.repo]
        return take_in(self._memories, copies, records, repos)

    def _name(self, bundle: Bundle | None) -> str | None:
        return self._named(bundle.subject, bundle.encoded()) if bundle else None

    def _named(self, subject: str, data: bytes) -> str:
        return f"memories/{subject[:2]}/{subject}.{self._seal.digest(data)}.json"


def _of_memories(subjects: Iterable[str]) -> list[str]:
    return [each for each in subjects if len(each) > _OTHER_SUBJECT]
