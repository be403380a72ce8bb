"""`backup`, `backup inspect` and `restore`."""

import getpass
import os
import shutil
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import App, Parameter, validators

from moorings.cli.common import Flag, Json, Many, Reply, err, out, plain, print_json, print_warnings
from moorings.owner.client import attach
from moorings_core.errors import MooringsError

if TYPE_CHECKING:
    from memory_server.memories import Memories
    from moorings_core.settings import Settings

_Collection = Annotated[str | None, Parameter(help="The collection, in place of `COLLECTION_NAME`.")]
_Input = Annotated[str, Parameter(allow_leading_hyphen=True, help="The backup, or `-` for standard input.")]
_Verify = Annotated[Path | None, Parameter(help="An OpenSSH Ed25519 public key that must have signed the file.")]
_PIPE = "-"
_OUTCOMES = {
    "created": "created",
    "updated": "updated",
    "unchanged": "unchanged",
    "kept_newer": "kept as they are newer here",
    "kept_deleted": "left out as they were deleted here (the strategies replace and isolate bring them back)",
    "deleted": "deleted",
}


def register(app: App) -> None:
    group = App(name="backup")
    group.default(backup)
    group.command(inspect)
    app.command(group)
    app.command(restore)


def backup(
    output: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    *,
    collection: _Collection = None,
    repo: Many = None,
    workspace: Many = None,
    tag: Many = None,
    keep: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    encrypt: Flag = False,
    sign: Path | None = None,
    json: Json = False,
) -> None:
    """Write the memories, with all that belongs to them, to a file.

    Args:
        output: A file; a folder, for a dated name; or `-` for standard output. Default: the data folder's `backups`.
        repo: Only this repo's own memories: a name, id, remote URL or folder, or `*` for those of every repo.
        workspace: Only this workspace.
        tag: Only memories with this tag.
        keep: In a folder, remove all but this many of the dated backups.
        encrypt: Encrypt with `MOORINGS_BACKUP_PASSPHRASE`, or a passphrase that is asked for.
        sign: An OpenSSH Ed25519 private key. The signature goes beside the file, as `.sig`.
    """
    from memory_server.backup.files import own_folder

    settings = _settings(collection)
    path = _absolute(output) if output else own_folder(settings)
    folder = output != _PIPE and (not output or output.endswith(("/", os.sep)) or os.path.isdir(path))  # noqa: PTH112
    if keep and not folder:
        raise MooringsError("--keep needs a folder as the output. End its name with a slash.")
    if output == _PIPE and (sign or json):
        raise MooringsError("--sign and --json need a file as the output.")
    with _direct(settings) as memories:
        if not memories.engine.collection.exists():
            raise MooringsError(f"There is no {memories.engine.collection.description}, so nothing was written.")
        passphrase = _passphrase(settings, twice=True) if encrypt else None
        if encrypt and not passphrase:
            raise MooringsError("--encrypt needs a passphrase. Set MOORINGS_BACKUP_PASSPHRASE, or use a terminal.")
        repos = [str(_absolute(each)) if each.startswith((".", "~")) else each for each in repo or []]
        chosen: Reply = {"repos": repos, "workspaces": workspace or [], "tags": tag or []}
        if output == _PIPE:
            reply = _to_standard_output(memories, chosen, passphrase)
        else:
            place: Reply = {"path": path, "folder": folder, "keep": keep, "key_file": sign and _absolute(sign)}
            reply = _call(memories, "backup_write", passphrase=passphrase, **place, **chosen)
    if json:
        print_json(reply)
        return
    said = f"Backed up {_count(reply['memories'])} from the {reply['store']} to {reply.get('path', 'standard output')}"
    (err if output == _PIPE else out).print(plain(said))
    for each in reply.get("removed", []):
        out.print(plain(f"Removed {each}", "dim"))
    print_warnings(reply)


def restore(
    input: _Input,
    *,
    collection: _Collection = None,
    strategy: Literal["merge", "replace", "isolate"] = "merge",
    workspace: str | None = None,
    dry_run: Flag = False,
    verify: _Verify = None,
    json: Json = False,
) -> None:
    """Bring memories back from a backup. The whole file is checked before anything is written.

    Args:
        strategy: `merge` keeps newer edits and deletions. `replace` makes what the backup covers equal to it, after a
            safety backup. `isolate` makes copies in a new workspace.
        workspace: The new workspace for `isolate`. Default: `restored-` and the time.
        dry_run: Only count what would change.
    """
    from memory_server.backup.reading import open_backup

    if workspace and strategy != "isolate":
        raise MooringsError("--workspace names the new workspace of `--strategy isolate`.")
    settings = _settings(collection)
    with _source(input, settings, verify) as source, _direct(settings) as memories:
        absent = not memories.engine.collection.exists()
        if absent and not dry_run and not settings.qdrant_url:  # an owner would create it, whatever the file holds
            with open_backup(**source):
                pass
        choices = {"strategy": strategy, "workspace": workspace, "dry_run": dry_run}
        reply = _call(memories, "backup_restore", here=absent and dry_run, **source, **choices)
        if warnings := [*reply.get("warnings", []), *_unverified(source).get("warnings", [])]:
            reply["warnings"] = warnings
    if json:
        print_json(reply)
        return
    place = f"the workspace {reply['workspace']} of " if "workspace" in reply else ""
    verb = "Dry run: would restore" if dry_run else "Restored"
    out.print(plain(f"{verb} {_count(reply['memories'])} ({strategy}) into {place}the {reply['store']}"))
    for name, label in _OUTCOMES.items():
        if reply[name]:
            out.print(f"  {reply[name]:,} {label}")
    if "safety_backup" in reply:
        out.print(plain(f"The store as it was is in {reply['safety_backup']}"))
    print_warnings(reply)


def inspect(input: _Input, *, verify: _Verify = None, json: Json = False) -> None:
    """Check a backup and say what it holds. No store is touched."""
    from memory_server.backup.reading import open_backup
    from moorings_core.settings import load_settings

    with _source(input, load_settings(), verify) as source, open_backup(**source) as checked:
        reply: Reply = checked.summary() | {"encrypted": bool(source["passphrase"]), "verified": bool(verify)}
        reply |= _unverified(source)
    if json:
        print_json(reply)
        return
    out.print(plain(f"{_count(reply['memories'])} from the collection {reply['collection']}, {reply['created_at']}"))
    marks = [f"format {reply['format_version']}", *(name for name in ("encrypted", "verified") if reply[name])]
    covers = [f"{name} {', '.join(values)}" for name, values in reply["covers"].items() if values]
    out.print(plain(f"  {', '.join(marks)}; covers {'; '.join(covers) or 'the whole store'}"))
    for name in ("by_repo", "by_workspace", "by_type", "records"):
        if counts := ", ".join(f"{key} {count:,}" for key, count in reply[name].items()):
            out.print(plain(f"  {name.replace('_', ' ')}: {counts}"))
    print_warnings(reply)


def _settings(collection: str | None) -> "Settings":
    from moorings_core.settings import load_settings

    if collection:
        os.environ["COLLECTION_NAME"] = collection  # which also picks the owner
    settings = load_settings()
    if settings.moorings_url:
        raise MooringsError(
            "MOORINGS_URL names a team's services, which do not read or write backups. Run `make backup` beside "
            "their stack, or unset MOORINGS_URL and set QDRANT_URL and QDRANT_API_KEY to the stack's Qdrant."
        )
    return settings


@contextmanager
def _direct(settings: "Settings") -> Iterator["Memories"]:
    """Opens no store until it is used, and writes no machine name, as the data folder may be read-only."""
    from memory_server.memories import Memories
    from moorings_core.engine import Engine

    named = settings.model_copy(update={"moorings_machine": settings.moorings_machine or socket.gethostname()})
    with closing(Engine(named)) as engine:
        yield Memories(engine)


def _call(memories: "Memories", tool: str, *, here: bool = False, **arguments: Any) -> Reply:
    """Only the embedded store needs its owner."""
    if not (here or memories.engine.settings.qdrant_url):
        with attach(index=False) as owner:
            return owner.call(tool, **arguments)
    from memory_server.tools.backup import backup_service
    from moorings_core.repos.scope import Caller
    from moorings_core.serving.tools import Toolbox

    return Toolbox([backup_service(memories)]).call(tool, arguments, Caller(local=True))


def _to_standard_output(memories: "Memories", chosen: Reply, passphrase: str | None) -> Reply:
    from memory_server.backup import coverage, document, files, operations

    engine = memories.engine
    if engine.settings.qdrant_url:
        content = document.BackupDocument(memories, coverage.BackupCoverage.named(engine.registry, **chosen))
        files.write_to(sys.stdout.buffer, content, passphrase)
        reply = operations.written(engine, content)
    else:
        with tempfile.TemporaryDirectory() as folder:
            reply = _call(memories, "backup_write", path=Path(folder, "backup"), passphrase=passphrase, **chosen)
            with Path(reply.pop("path")).open("rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)
    sys.stdout.buffer.flush()
    return reply


@contextmanager
def _source(given: str, settings: "Settings", verify: Path | None) -> Iterator[Reply]:
    """The arguments for opening a backup. A pipe is copied first, as the owner cannot read ours."""
    from memory_server.backup.reading import is_encrypted

    def arguments(path: Path) -> Reply:
        passphrase = _passphrase(settings) if is_encrypted(path) else None
        return {"path": path, "passphrase": passphrase, "key_file": verify and _absolute(verify)}

    if given != _PIPE:
        if os.path.exists(given) and not os.path.isfile(given):  # noqa: PTH110, PTH113  (no error on a long name)
            raise MooringsError(f"{given} is not a file. Name one backup, or `-` for standard input.")
        yield arguments(_absolute(given))
        return
    if verify:
        raise MooringsError("--verify needs a file, with its signature beside it.")
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "standard-input")).open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        yield arguments(path)


def _unverified(source: Reply) -> Reply:
    from memory_server.backup.files import signature_of

    if source["key_file"] or not signature_of(source["path"]).exists():
        return {}
    return {"warnings": ["Its signature was not checked. `--verify KEY.pub` does that."]}


def _passphrase(settings: "Settings", *, twice: bool = False) -> str | None:
    if settings.moorings_backup_passphrase:
        return settings.moorings_backup_passphrase.get_secret_value()
    if not sys.stdin.isatty():
        return None
    passphrase = getpass.getpass("Passphrase: ")
    if twice and passphrase != getpass.getpass("The same again: "):
        raise MooringsError("The two passphrases differ, so nothing was written.")
    return passphrase


def _absolute(path: str | Path) -> Path:
    return Path(path).expanduser().resolve()


def _count(memories: int) -> str:
    return "1 memory" if memories == 1 else f"{memories:,} memories"
