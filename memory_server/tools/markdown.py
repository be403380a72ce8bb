"""Tools that write memories to a folder of Markdown files, and read them back."""

from pathlib import Path

from memory_server.memories import Memories
from memory_server.tools.arguments import RepoArguments, SelectionArguments
from moorings_core.serving.tools import Reply


class _ExportArguments(SelectionArguments):
    folder: Path


class _ImportArguments(RepoArguments):
    folder: Path
    force: bool = False


def memory_export(arguments: _ExportArguments, memories: Memories) -> Reply:
    """Write memories to a folder as Markdown."""
    from memory_server.markdown.exporting import export_notes

    scope = memories.scope(arguments.repo)
    count = export_notes(memories, scope, arguments.selection(), arguments.folder)
    return {"exported": count, "folder": str(arguments.folder)}


def memory_import(arguments: _ImportArguments, memories: Memories) -> Reply:
    """Read memories from a Markdown file, or a folder of them."""
    from memory_server.markdown.importing import import_notes

    scope = memories.scope(arguments.repo, create=True)
    report = import_notes(memories, scope, arguments.folder, force=arguments.force)
    counts = {name: report.counts[name] for name in ("created", "updated", "unchanged", "skipped")}
    return counts | {"warnings": [*scope.warnings, *report.warnings]}
