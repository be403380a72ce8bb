"""Bringing a repo's memories into line with its instruction files and decision records.

A section's memory has an id that follows from its repo, file and headings. So every machine that scans makes the same
memories, and one that the user deleted is known by its tombstone. Its metadata holds the rest of what a scan needs:

    source     "project_scan"
    file       the path from the repo's top
    section    its headings
    applies_to the patterns of the files that a rule is for, unless it is for all
    scanned    a hash of the text that the scan wrote; the user has edited a memory whose text has another
    gone       true while it is archived because its section is gone, and not because the user archived it
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from memory_server.memories import Memories
from memory_server.model.memory import PRIVATE_MARK, Memory
from memory_server.model.private import split_private
from memory_server.project.rules import APPLIES_TO, patterns
from memory_server.project.sections import Section, read_document
from memory_server.project.sources import Sources, kind_of, read_sources
from memory_server.writing.writer import Draft, Edit
from moorings_core import schema
from moorings_core.credentials import REDACTED, find_credential, redact
from moorings_core.errors import MooringsError
from moorings_core.repos.registry import Checkout, Repo
from moorings_core.repos.scope import Scope
from moorings_core.store.base import Payload
from moorings_core.store.filters import AllOf, Eq, In

SOURCE = "project_scan"
FROM_A_SCAN = Eq("metadata.source", SOURCE)
MOST_SECTIONS = 5_000
_METADATA: dict[str | None, Payload] = {
    # Below the default, so that what people said themselves comes first where room is short.
    "instructions": {"type": "convention", "priority": 0.4, "decay": "durable"},
    "decisions": {"type": "decision"},
}
_BACKGROUND = re.compile(
    r"(?:context|background|consequences|(?:considered )?(?:options|alternatives)|pros and cons|decision drivers"
    r"|links|references|more information)\b",
    re.IGNORECASE,
)
"""The headings in a record under which nothing is decided. An option that lost must not pass for a decision."""


class Remark(NamedTuple):
    """Why a scan kept or skipped something."""

    path: str
    section: str
    reason: str


@dataclass
class ScanReport:
    """What a scan did."""

    files: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    """Of the memories created, updated, unchanged and archived."""
    kept: list[Remark] = field(default_factory=list)
    """Where the user's edit or delete holds against the file."""
    skipped: list[Remark] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    complete: bool = True


class _Found(NamedTuple):
    path: str
    section: Section
    metadata: Payload
    credential: str | None


class Scan:
    """One run of project_scan over a checkout."""

    def __init__(self, memories: Memories, repo: Repo, checkout: Checkout, *, dry_run: bool) -> None:
        self._memories = memories
        self._repo = repo
        self._checkout = checkout
        self._scope = Scope(repo, checkout)
        self._dry_run = dry_run
        self._report = ScanReport()

    def run(self) -> ScanReport:
        repository, report = self._memories.repository, self._report
        sources = read_sources(self._memories.engine, self._checkout)
        report.files, report.complete = sorted(sources.texts), sources.complete
        report.warnings += sources.warnings
        report.skipped += [Remark(path, "", reason) for path, reason in sources.skipped.items()]
        found = []
        for each in self._sections(sources):
            found.append(each)
            if len(found) > MOST_SECTIONS:
                raise MooringsError(f"A scan is limited to {MOST_SECTIONS:,} sections. List some in .mooringsignore.")
        with repository.batch():
            present = {memory_id for each in found for memory_id in self._take(each)}
            for memory in list(repository.scan(AllOf(In(schema.REPO, self._repo.ids), FROM_A_SCAN))):
                if memory.id not in present:
                    self._let_go(memory, sources)
        return report

    def _sections(self, sources: Sources) -> Iterator[_Found]:
        """Teams copy the same rules into each editor's file. Those are taken once, from CLAUDE.md if it has them."""
        seen = set()
        for path in sorted(sources.texts, key=lambda path: (path != "CLAUDE.md", path.count("/"), path)):
            kind, text = kind_of(path) or "instructions", sources.texts[path]
            placed = path.rpartition("/")[2] if path in sources.named else path
            # Before it is cut, as a private key spans lines and a section may end within it.
            document = read_document(placed, kind, redact(text, thorough=True))
            holds_any = sources.redacted or find_credential(text)
            if document.retired:
                self._report.skipped.append(Remark(path, "", f"its status is {document.retired}"))
            only = patterns(self._checkout.prefix, document.folder, document.globs)
            for section in document.sections:
                applies = section.text.partition("\n")[0].partition("(applies to ")[2]
                same = (path if kind == "decisions" else applies, section.label, section.body)
                if same not in seen:
                    seen.add(same)
                    metadata = {
                        "source": SOURCE,
                        "file": self._checkout.prefix + path,
                        "section": section.label or None,
                        APPLIES_TO: only or None,
                    }
                    metadata |= _METADATA[kind] | {"created_at": document.decided_on}
                    if kind == "decisions" and _BACKGROUND.match(section.label):
                        metadata |= {"type": "context", "decay": "durable"}
                    secret = "a credential" if holds_any and REDACTED in section.text else None
                    yield _Found(path, section, metadata, secret or find_credential(section.text))

    def _take(self, found: _Found) -> list[str]:
        """Returns the ids that the section may have: one for each repo that was merged into this one."""
        repository, section = self._memories.repository, found.section
        ids = [schema.point_id("memory", SOURCE, repo, found.metadata["file"], section.key) for repo in self._repo.ids]
        memory = next(iter(repository.get(ids)), None)
        information, private = split_private(section.text)
        scanned, only = schema.embed_key(information), found.metadata[APPLIES_TO]
        if found.credential:
            reason = f"it holds {found.credential}; refer to that by name instead"
            self._report.skipped.append(Remark(found.path, section.label, reason))
        elif memory is None and repository.tombstoned(ids):
            self._report.kept.append(Remark(found.path, section.label, "you deleted its memory"))
        elif memory is None:
            self._report.counts["created"] += 1
            if not self._dry_run:
                draft = Draft(section.text, found.metadata | {"scanned": scanned})
                repository.create(replace(self._memories.writer.prepare(self._scope, draft), id=ids[0]))
        elif memory.lifecycle != "active" and not _is_gone(memory):
            self._report.kept.append(Remark(found.path, section.label, f"its memory {memory.id} is {memory.lifecycle}"))
        elif _is_edited(memory) and memory.information != information:
            self._report.kept.append(Remark(found.path, section.label, f"you edited its memory {memory.id}"))
        elif private and PRIVATE_MARK in memory.information and not repository.access.owns(memory.owner):
            self._report.kept.append(Remark(found.path, section.label, "its private text is another person's"))
        elif (scanned, private, only) == _as_scanned(memory) and not _is_gone(memory):
            self._report.counts["unchanged"] += 1
        else:
            metadata = {"scanned": scanned, "section": found.metadata["section"], "gone": None, APPLIES_TO: only}
            self._edit(memory, "updated", Edit(section.text, metadata, lifecycle="active"))
        return [memory.id] if memory else ids

    def _let_go(self, memory: Memory, sources: Sources) -> None:
        file, prefix = str(memory.metadata.get("file", "")), self._checkout.prefix
        path = file.removeprefix(prefix)
        unseen = path not in sources.texts and (
            not sources.complete or any(f"{path}/".startswith(f"{each}/") for each in sources.skipped)
        )
        if memory.lifecycle != "active" or not file.startswith(prefix) or unseen or "scanned" not in memory.metadata:
            return
        if _is_edited(memory) or memory.metadata.get("gone"):
            reason = f"it is gone, but you {'edited' if _is_edited(memory) else 'restored'} its memory {memory.id}"
            self._report.kept.append(Remark(path, memory.metadata.get("section", ""), reason))
        else:
            self._edit(memory, "archived", Edit(metadata={"gone": True}, lifecycle="archived"))

    def _edit(self, memory: Memory, outcome: str, edit: Edit) -> None:
        self._report.counts[outcome] += 1
        if not self._dry_run:
            self._memories.update(self._scope, memory.id, replace(edit, if_revision=memory.revision))


def _as_scanned(memory: Memory) -> tuple[object, ...]:
    return memory.metadata.get("scanned"), tuple(memory.private), memory.metadata.get(APPLIES_TO)


def _is_edited(memory: Memory) -> bool:
    return schema.embed_key(memory.information) != memory.metadata.get("scanned")


def _is_gone(memory: Memory) -> bool:
    return memory.lifecycle == "archived" and bool(memory.metadata.get("gone"))
