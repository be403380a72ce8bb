"""Reading a folder of Markdown files back, matched by id. Every file is checked before anything is written."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_args

from pydantic import ValidationError

from memory_server.markdown.exporting import INDEX_MARK
from memory_server.markdown.notes import CONFIRMED, Note, parse
from memory_server.memories import Memories
from memory_server.model.checks import checked_time
from memory_server.model.memory import Lifecycle, Memory
from memory_server.model.private import split_private
from memory_server.storage.links import with_link
from memory_server.writing.personal_numbers import personal_numbers
from memory_server.writing.writer import Draft
from moorings_core.anchors.model import Anchor, AnchorRequest, SymbolSnapshot
from moorings_core.credentials import redact
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Scope
from moorings_core.text import decode_with_warning

_FILE_BYTES = 4 * 1024 * 1024
"""Room for the largest memory with all its links and anchors, in any encoding."""
_KEPT = ("repo", "created_at", "updated_at")
"""A file cannot change these in a memory that exists."""
_Snapshot = TypeVar("_Snapshot", bound=SymbolSnapshot)


@dataclass
class Imported:
    """The report of an import."""

    counts: Counter[str] = field(default_factory=Counter)
    """Files by what became of them: created, updated, unchanged or skipped."""
    warnings: list[str] = field(default_factory=list)


class _File(NamedTuple):
    name: str
    note: Note
    memory: Memory
    scope: Scope
    warnings: list[str]
    confirmed: list[Anchor]
    wanted: list[AnchorRequest]
    """The anchors that are only named, and so take the code as it is now."""


def import_notes(memories: Memories, scope: Scope, path: Path, *, force: bool = False) -> Imported:
    """With `force`, a file also replaces a memory that was edited after the export."""
    files = _read_all(memories, scope, path)
    report = Imported(warnings=list(dict.fromkeys(warning for file in files for warning in file.warnings)))
    with memories.repository.batch():
        for file in files:
            report.counts[_take(memories, file, force, report.warnings)] += 1
    return report


def _read_all(memories: Memories, scope: Scope, path: Path) -> list[_File]:
    paths = [path] if path.is_file() else sorted(path.rglob("*.[mM][dD]"))
    paths = [each for each in paths if each.is_file() and not any(p[0] == "." for p in each.relative_to(path).parts)]
    if not paths:
        raise MooringsError(f"There is no Markdown file at {path}.")
    files: dict[str, _File] = {}
    for each in paths:
        try:
            file = _read(memories, scope, each)
            if file and file.memory.id in files:
                raise MooringsError(f"{files[file.memory.id].name} has the same id. Remove the id from one of them.")
        except MooringsError as error:
            raise type(error)(f"{each}: {error} Nothing was imported.") from None
        if file:
            files[file.memory.id or str(each)] = file
    return list(files.values())


def _read(memories: Memories, scope: Scope, path: Path) -> _File | None:
    try:
        if path.stat().st_size > _FILE_BYTES:
            raise MooringsError(f"A file is limited to {_FILE_BYTES // 1024} KB.")
        text, warnings = decode_with_warning(path.read_bytes(), path.name)
    except OSError as error:
        raise MooringsError(f"It cannot be read: {error.strerror}.") from error
    if text is None:
        raise MooringsError("It is not text.")
    if not text.strip() or text.lstrip().startswith(INDEX_MARK):
        return None
    note = parse(text)
    state: Any = note.state
    if state not in get_args(Lifecycle):
        raise MooringsError(f"The state must be one of {', '.join(get_args(Lifecycle))}.")
    repo = note.metadata.get("repo")
    if repo and not (scope.repo and scope.repo.name == repo):
        own = scope.repo and memories.engine.registry.save(scope.repo)
        scope = memories.seen_by(replace(memories.caller, root=None, repo=own.id if own else None)).scope(
            str(repo), create=True
        )
        warnings += scope.warnings
    memory = memories.writer.prepare(scope, Draft(note.text, note.metadata, lifecycle=state), anchor=False)
    if updated_at := note.metadata.get("updated_at"):
        memory = replace(memory, metadata=memory.metadata | {"updated_at": checked_time(updated_at, "updated_at")})
    warnings += [f"{path.name}: {warning}" for warning in personal_numbers(memory.information)]
    full_id = memories.repository.full_id
    note = note._replace(links=[link._replace(to=full_id(link.to)) for link in note.links])
    anchors = [(entry, _confirmed(entry)) for entry in note.anchors]
    confirmed = [anchor for _, anchor in anchors if anchor]
    wanted = _places([entry for entry, anchor in anchors if not anchor])
    memory = replace(memory, id=full_id(note.id) if note.id else "")
    return _File(path.name, note, memory, scope, warnings, confirmed, wanted)


def _confirmed(entry: object) -> Anchor | None:
    """The anchor as it was exported, unless the file has since been edited to name other code."""
    if not isinstance(entry, dict) or CONFIRMED not in entry:
        return None
    try:
        anchor = Anchor.model_validate(entry[CONFIRMED], extra="ignore")
    except ValidationError:
        anchor = Anchor()
    if not (anchor.id and anchor.path and anchor.fingerprint):
        raise MooringsError(f"An anchor's '{CONFIRMED}' is damaged. Export it again, or remove that key.")
    [named] = _places([entry])
    same = (named.symbol or "") == anchor.symbol and anchor.path.endswith((named.path or "").lstrip("./"))
    if not same and "moved_from" not in entry:
        return None
    return _redacted(anchor).model_copy(update={"earlier": tuple(map(_redacted, anchor.earlier))})


def _redacted(seen: _Snapshot) -> _Snapshot:
    texts = {"source": seen.source, "signature": seen.signature, "comment": seen.comment}
    return seen.model_copy(update={name: redact(text) for name, text in texts.items() if text})


def _take(memories: Memories, file: _File, force: bool, warnings: list[str]) -> str:
    repository, memory = memories.repository, file.memory
    if not memory.id:
        stored = memories.writer.store(file.scope, Draft(file.note.text, memory.metadata, lifecycle=memory.lifecycle))
        anchors = _bound(memories, file, warnings)
        repository.update(stored.memory.id, lambda now: _linked(now, file.note).with_anchors(anchors))
        return "created" if stored.status == "created" else "unchanged"
    if repository.tombstoned([memory.id]):
        warnings.append(f"{file.name} is of a deleted memory. Remove its id to store it again.")
        return "skipped"
    current = next(iter(repository.get([memory.id])), None)
    if current is None:
        fresh = replace(_linked(memory, file.note), revision=file.note.revision or 1)
        repository.merge([fresh.with_anchors(_bound(memories, file, warnings))])
        return "created"
    outdated = file.note.revision not in (None, current.revision)
    if outdated and not force and not _edited(current, file).same_content(current):
        warnings.append(f"{file.name} was skipped: its memory has changed since the export. --force imports it anyway.")
        return "skipped"
    shown = memories.present.whole(file.scope, [current])[0]["anchors"] or ()
    if set(_places(file.note.anchors)) != set(_places(shown)):
        warnings.append(f"{file.name} names other anchors than its memory has. `memory update --at` changes them.")
    after = repository.update(memory.id, lambda stored: _linked(_edited(stored, file), file.note))
    return "unchanged" if after.payload() == current.payload() else "updated"


def _edited(current: Memory, file: _File) -> Memory:
    information, private = split_private(file.note.text, current.private)
    metadata = file.memory.metadata | {key: current.metadata[key] for key in _KEPT}
    anchors = tuple(anchor.joined(file.confirmed) for anchor in current.anchors)
    edited = replace(current, information=information, private=private, metadata=metadata, anchors=anchors)
    return replace(edited, lifecycle=file.memory.lifecycle)


def _linked(memory: Memory, note: Note) -> Memory:
    """Links are added. A file cannot remove one, because it may be older than the link."""
    known = {(link.to, link.type) for link in memory.links}
    for link in note.links:
        if (link.to, link.type) not in known and link.to != memory.id:
            memory = with_link(link.to, link.type, link.weight)(memory)
    return memory


def _places(anchors: Sequence[object]) -> list[AnchorRequest]:
    given = [each for each in anchors if isinstance(each, dict)]
    return [AnchorRequest(str(each.get("path") or "") or None, str(each.get("symbol") or "") or None) for each in given]


def _bound(memories: Memories, file: _File, warnings: list[str]) -> list[Anchor]:
    try:
        return file.confirmed + (memories.anchors.bind(file.scope, file.wanted, "") if file.wanted else [])
    except MooringsError as error:
        warnings.append(f"{file.name} was stored without {'some of ' * bool(file.confirmed)}its anchors: {error}")
        return file.confirmed
