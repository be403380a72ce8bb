"""Writing a file per memory, named by its id, and an index. Private text is left out."""

from collections import defaultdict
from pathlib import Path

from memory_server.anchoring.anchors import ResolvedAnchor
from memory_server.anchoring.showing import grouped
from memory_server.markdown.notes import CONFIRMED, Note, NoteLink, render, title
from memory_server.memories import Memories
from memory_server.recall.selection import Selection
from memory_server.storage.repository import pages
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Scope
from moorings_core.store.base import Payload

INDEX = "index.md"
INDEX_MARK = "<!-- Written by moorings memory export. -->"


def export_notes(memories: Memories, scope: Scope, selection: Selection, folder: Path) -> int:
    """Returns how many were written. The folder's other files stay."""
    where = memories.where(scope, selection)
    index = folder / INDEX
    entries: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    try:
        if index.exists() and INDEX_MARK.encode() not in index.read_bytes():
            raise MooringsError(f"{index} is not from an earlier export, and would be overwritten. Use another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        for page in pages(memories.repository.scan(where)):
            targets = memories.visible(scope, list({link.to for memory in page for link in memory.live_links}))
            titles = {each.id: title(each.information) for each in targets}
            anchors = defaultdict(list)
            for each in memories.anchors.resolve(scope, page, fresh=True):
                anchors[each.memory.id].append(_anchor(each))
            for memory, shown in zip(page, memories.present.whole(scope, page, anchors={}), strict=True):
                note = Note(
                    memory.information,
                    {key: value for key, value in shown["metadata"].items() if key != "kind"},
                    memory.id,
                    memory.revision,
                    memory.lifecycle,
                    anchors[memory.id],
                    [NoteLink(link.type, link.to, link.weight, titles.get(link.to, "")) for link in memory.live_links],
                )
                (folder / f"{memory.id}.md").write_text(render(note), encoding="utf-8", newline="\n")
                entries[memory.workspace, memory.type].append((title(memory.information), memory.id))
        index.write_text(_index(entries), encoding="utf-8", newline="\n")
    except OSError as error:
        raise MooringsError(f"Cannot write to {folder}: {error.strerror}.") from error
    return sum(map(len, entries.values()))


def _anchor(resolved: ResolvedAnchor) -> Payload:
    """Its place, and the code as it was confirmed, by which another store finds the same status."""
    [shown] = grouped([resolved])[resolved.memory.id]
    entry = {key: shown[key] for key in ("path", "symbol", "moved_from") if key in shown}
    return entry | ({CONFIRMED: resolved.with_doubts().payload()} if resolved.anchor.fingerprint else {})


def _index(entries: dict[tuple[str, str], list[tuple[str, str]]]) -> str:
    lines = [INDEX_MARK, "", "# Memories"]
    for (workspace, memory_type), listed in sorted(entries.items()):
        lines += ["", f"## {workspace}: {title(memory_type)}", ""]
        lines += [f"- [[{memory_id}|{text}]]" for text, memory_id in sorted(listed)]
    return "\n".join(lines) + "\n"
