"""`install`, `uninstall`, `doctor` and `hook`."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cyclopts import App

from moorings.cli.common import Flag, Json, Root, err, out, plain, print_json
from moorings.owner.address import project_root, setting
from moorings_core.errors import MooringsError

if TYPE_CHECKING:
    from moorings.editors.files import Change
    from moorings.editors.parts import Part

Editor = Literal["claude-code", "cursor", "vscode", "codex", "windsurf", "gemini"]

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_STATUS_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}
_STORE_SETTINGS = ("MOORINGS_HOME", "MOORINGS_URL", "QDRANT_URL", "COLLECTION_NAME", "MULTI_REPO_MODE")
"""An editor that lacks one of these would use another store than this shell does."""


def register(app: App) -> None:
    for command in (install, uninstall, doctor, hook):
        app.command(command)


def install(
    *editors: Editor,
    root: Root = None,
    user: Flag = False,
    hooks: Flag = False,
    service: Flag = False,
    dry_run: Flag = False,
) -> None:
    """Set up editors to use Moorings, and show each change. The rest of each file stays as it is.

    Args:
        editors: Default: those that are found on this machine.
        user: For all your projects. Codex and Windsurf are always set up that way.
        hooks: Add the editors' hooks, which bring in memories unasked. Without names, Claude Code is always among them.
        service: Write a systemd user unit for `moorings serve`.
        dry_run: Show the changes and make none.
    """
    from moorings.editors import clients, command, files

    if service and sys.platform != "linux":
        raise MooringsError("--service needs systemd, which only Linux has. Editors start Moorings without it.")
    known = clients.clients()
    names: list[str] = list(dict.fromkeys(editors))
    project = None if user else _project(root)
    if not names and (hooks or not service):
        names = [name for name, client in known.items() if client.present(project) or (hooks and name == "claude-code")]
        if not names:
            raise MooringsError(f"No editor was found. Name yours: {', '.join(known)}.")
    if not user and project is None and any(known[name].project_file for name in names):
        raise MooringsError("This folder is not a project. Run it in one, or add --user for all your projects.")
    servers = [known[name].server(project) for name in names]
    parts: list[tuple[str, Part]] = [(known[name].title, each) for name, each in zip(names, servers, strict=True)]
    parts += _hooks(names, project) if hooks else []
    parts += [("The service", clients.unit())] if service else []
    changed, failed = _change_each(parts, files.installing, "already set up", dry_run)

    notes = [known[name].note for name, each in zip(names, servers, strict=True) if each.path in changed]
    if hooks:
        notes += [
            f"{known[name].title} has no hooks that can bring in memories."
            for name in editors
            if not known[name].hook_files
        ]
    if (codex := known["codex"].hooks(project)) and codex.path in changed:
        notes.append("Codex runs new or changed hooks only once you have approved them, under /hooks.")
    local = [each for each in servers if project and each.path in changed and each.path.is_relative_to(project)]
    if any(each.command[0] != "moorings" for each in local):
        notes.append("The project's files name a path on this machine. With `moorings` on PATH, they can be shared.")
    if (own := [name for name in _STORE_SETTINGS if setting(name)]) and changed and not command.settings_option():
        notes.append(
            f"This shell sets {', '.join(own)}, which editors and systemd may not see. "
            "Put your settings in a file, and install with --env-file FILE."
        )
    if changed and not dry_run:
        if changed - {clients.unit().path}:
            notes.append("Restart the editor, and approve the server if it asks. `moorings doctor` checks the set-up.")
        if clients.unit().path in changed:
            notes.append("Start it: systemctl --user daemon-reload && systemctl --user enable --now moorings")
    _finish(notes, failed)


def uninstall(
    *editors: Editor,
    root: Root = None,
    user: Flag = False,
    hooks: Flag = False,
    service: Flag = False,
    dry_run: Flag = False,
) -> None:
    """Take back what `install` did with the same options. Memories and the index stay.

    Args:
        editors: Default: all. An editor's hooks go with it.
        user: From the files for all your projects.
        hooks: Remove only the hooks, unless editors are named.
        service: Remove only the systemd unit.
        dry_run: Show the changes and make none.
    """
    from moorings.editors import clients, files

    known, unit = clients.clients(), clients.unit()
    names: list[str] = list(dict.fromkeys(editors)) or ([] if hooks or service else list(known))
    project = None if user else _project(root)
    if not user and project is None and ((hooks and not names) or any(known[name].project_file for name in names)):
        raise MooringsError("This folder is not a project. Run it in one, or add --user for all your projects.")
    parts = _hooks(names or (list(known) if hooks else []), project)  # first, as they were added last
    parts += [(known[name].title, known[name].server(project)) for name in names]
    parts += [("The service", unit)] if service else []
    changed, failed = _change_each(parts, files.uninstalling, "", dry_run)

    notes = [] if changed or failed else [f"Nothing to remove{'' if user or service else ' without --user'}."]
    if unit.path in changed and not dry_run:
        (unit.path.parent / "default.target.wants" / unit.path.name).unlink(missing_ok=True)
        notes.append("If it is running: systemctl --user stop moorings && systemctl --user daemon-reload")
    elif unit.path.exists() and not (editors or hooks or service):
        notes.append("The systemd unit stays. `moorings uninstall --service` removes it.")
    _finish(notes, failed)


def doctor(*, root: Root = None, json: Json = False) -> None:
    """Check the store, the model, the watcher and the editors, and say how to mend each. Exits with 1 on a failure."""
    from moorings.editors.doctor import examine

    project, findings = _project(root), []
    for finding in examine(project if project and (root or (project / ".git").exists()) else None):
        findings.append(finding)
        if not json:
            status = plain(f"{finding.status:<8}", _STATUS_STYLES[finding.status])
            out.print(status, plain(f"{finding.check:<12}", "bold"), plain(finding.detail))
            if finding.remedy:
                out.print(plain(f"{'':<22}{finding.remedy}"))
    if json:
        print_json({"results": [{key: text for key, text in each._asdict().items() if text} for each in findings]})
    _finish([], any(finding.status == "failed" for finding in findings))


def hook() -> None:
    """Answer an editor's hook, given on standard input. `install --hooks` sets it up."""
    from moorings.hooks.process import run_hook

    run_hook()


def _hooks(names: Sequence[str], project: Path | None) -> "list[tuple[str, Part]]":
    from moorings.editors.clients import clients

    known = clients()
    return [(f"{known[name].title}'s hooks", hooks) for name in names if (hooks := known[name].hooks(project))]


def _project(root: Path | None) -> Path | None:
    from moorings_core.folders import is_project

    folder = project_root(root)
    if not folder.is_dir():
        raise MooringsError(f"{folder} is not a folder.")
    return folder if is_project(folder) else None


def _change_each(
    parts: "Sequence[tuple[str, Part]]", plan: "Callable[[Part], Change]", unchanged: str, dry_run: bool
) -> tuple[set[Path], bool]:
    """The files that changed, and whether any was refused. That does not keep the others from their change."""
    changed, failed = set(), False
    for title, part in parts:
        try:
            change = plan(part)
            if not change.needed:
                if unchanged:
                    out.print(plain(f"{title}:", "bold"), plain(f"{unchanged} in {part.path}"))
                continue
            if not dry_run:
                change.apply()
        except MooringsError as error:
            err.print(plain(f"{title}: {error} The file was left as it is.", "red"))
            failed = True
            continue
        changed.add(part.path)
        verb = "delete" if change.text is None else "create" if change.file.data is None else "change"
        linked = f", a link to {change.file.target}" if part.path.is_symlink() else ""
        out.print(
            plain(f"{title}:", "bold"), plain(f"{f'would {verb}' if dry_run else f'{verb}d'} {part.path}{linked}")
        )
        for line in change.diff():
            out.print(plain("  " + line.encode(errors="replace").decode(), _DIFF_STYLES.get(line[0], "dim")))
    return changed, failed


def _finish(notes: list[str], failed: bool) -> None:
    for note in filter(None, notes):
        out.print(plain(note))
    if failed:
        sys.exit(1)
