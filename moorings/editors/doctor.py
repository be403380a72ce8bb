"""The checks of `moorings doctor`. Each finding that is not good says how to mend it."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from moorings.editors.clients import clients, unit
from moorings.editors.files import Original, installed_commands
from moorings.editors.parts import Part
from moorings.owner.address import Address
from moorings.owner.client import attach
from moorings_core.errors import MooringsError
from moorings_core.model_languages import SWITCH_MODEL, is_english, readable_part
from moorings_core.models import load_model
from moorings_core.settings import Settings, load_settings

Reply = dict[str, Any]


class Finding(NamedTuple):
    """The result of one of doctor's checks."""

    check: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    remedy: str = ""


def examine(root: Path | None) -> Iterator[Finding]:
    """`root` is the project, if there is one here. It is indexed, as by any other command."""
    try:
        settings = load_settings()
    except MooringsError as error:
        yield Finding("settings", "failed", str(error), "Correct the variable, or unset it.")
    else:
        yield from _services(settings, root)
    yield from _editors(root)


def _services(settings: Settings, root: Path | None) -> Iterator[Finding]:
    try:
        with attach(root) as owner:
            damage = [] if settings.moorings_url else owner.call("store_check").get("warnings", [])
            latest = owner.call("memory_list", compact=True)["results"]
            status = owner.call("index_status")
            capture = {} if settings.moorings_url else owner.call("capture_status")
            sharing = {} if settings.moorings_url else owner.call("share_status")
            process = f"process {owner.announcement.pid}"
    except MooringsError as error:
        yield Finding("store", "failed", str(error), _store_remedy(settings))
        return
    for notice in damage:
        yield Finding("store", "warning", notice, "This is shown for as long as that folder is there.")
    if not damage:
        yield Finding("store", "ok", f"{status['store']}, through {process}")
    yield _model(settings, status, [each.get("preview", "") for each in latest])
    yield from _capture(settings, capture)
    yield from _sharing(sharing)
    if root is None:
        yield Finding("watcher", "warning", "This is no project.", "Run `moorings doctor` in one, or give it --root.")
        return
    for checkout in status.get("checkouts", []):
        yield from _checkout(checkout)
    for warning in status.get("warnings", []):
        if warning not in damage and (not status.get("embedding_error") or status["embedding_error"] not in warning):
            yield Finding("index", "warning", warning, f"The log has details: {Address().log}")


def _store_remedy(settings: Settings) -> str:
    if settings.moorings_url:
        return "Check MOORINGS_URL and MOORINGS_TOKEN, and that the team's services are running."
    if settings.qdrant_url:
        return "Start Qdrant and check QDRANT_URL and QDRANT_API_KEY, then run `moorings stop`."
    return f"Check that {settings.moorings_home} can be written and has room, then run `moorings repair`."


def _model(settings: Settings, status: Reply, texts: list[str]) -> Finding:
    name, problem = status["model"], status.get("embedding_error")
    if not problem and not settings.moorings_url:
        try:
            load_model(name, settings)(["Does it answer?"], True)  # the owner loads it only once it has work for it
        except MooringsError as error:
            problem = str(error)
    if not problem:
        if unread := sum(not readable_part(name, text) for text in texts if text):
            detail = f"{name} reads only English, so {unread} of the latest memories can be found only by keywords."
            return Finding("model", "warning", detail, SWITCH_MODEL)
        return Finding("model", "ok", f"{name}, for English. {SWITCH_MODEL}" if is_english(name) else name)
    if settings.embedding_url:
        remedy = f"Start the server at EMBEDDING_URL, and check that it offers {name}."
    else:
        remedy = (
            f"Go online once, or copy {settings.moorings_model_cache} from another machine. "
            "If the name is wrong, set EMBEDDING_MODEL and run `moorings index`."
        )
    return Finding("model", "failed", problem, f"{remedy} Until then, search uses keywords only.")


def _capture(settings: Settings, status: Reply) -> Iterator[Finding]:
    """Nothing while it is off and meant to be. The language model is not tried, as that may cost money."""
    state = status.get("state")
    if state == "off" and settings.moorings_capture:
        remedy = "Install your editors with the same --env-file, then run `moorings stop`."
        yield Finding("capture", "failed", "The running process was started without MOORINGS_CAPTURE.", remedy)
    elif state not in (None, "off") and (warnings := status.get("warnings")):
        remedy = "Check the server at MOORINGS_CAPTURE_URL. `moorings capture status` has details."
        yield Finding("capture", "failed" if state == "failing" else "warning", " ".join(warnings), remedy)
    elif state not in (None, "off"):
        yield Finding("capture", "ok", f"{state}, with {status['model']}")


def _sharing(status: Reply) -> Iterator[Finding]:
    if remote := status.get("available"):
        yield Finding("sharing", "warning", f"{remote} has the team's memories.", "Run `moorings share` to fetch them.")
    elif warnings := status.get("warnings"):
        remedy = f"Check that `git push {status['remote']}` works without a prompt, then run `moorings sync`."
        yield Finding("sharing", "warning", " ".join(warnings), remedy)
    elif "remote" in status:
        yield Finding("sharing", "ok", f"through {status['remote']}")


def _checkout(checkout: Reply) -> Iterator[Finding]:
    if "error" in checkout:
        yield Finding("index", "failed", checkout["error"], f"Run `moorings index`, and see {Address().log}")
    elif unreadable := checkout.get("unreadable"):
        detail = "; ".join(f"{each['path']}: {each['reason']}" for each in unreadable)
        yield Finding("index", "warning", detail, "Make these readable, or list them in .mooringsignore.")
    else:
        yield Finding("index", "ok", f"{checkout['root']}: {checkout['state']}, {checkout['files']:,} files")
    watcher = checkout["watcher"]
    if watcher.startswith("polling"):
        remedy = "Edits take longer to show. On Linux, raise fs.inotify.max_user_watches and max_user_instances."
        yield Finding("watcher", "warning", watcher, f"{remedy} Then run `moorings stop`.")
    else:
        yield Finding("watcher", "ok", watcher)


def _editors(root: Path | None) -> Iterator[Finding]:
    any_client = False
    for name, client in clients().items():
        servers = {server.path: server for server in (client.server(root), client.server(None))}
        found = []
        for path, server in servers.items():
            flag = " --user" if path == client.user_file and client.project_file else ""
            if finding := _part(client.title, server, f"moorings install {name}{flag}"):
                found.append(finding)
            elif server.url(Original(path).text):
                found.append(Finding(client.title, "ok", f"{path} connects to a URL, which was not tried"))
        if not found and client.present(root):
            remedy = f"Run `moorings install {name}{'' if root else ' --user'}`."
            found.append(Finding(client.title, "warning", "It does not use Moorings here.", remedy))
        any_client |= bool(found)
        yield from found
    if not any_client:
        yield Finding("editors", "warning", "None was found.", f"Run `moorings install` with: {', '.join(clients())}.")
    yield from _hooks(root)
    if finding := _part("service", unit(), "moorings install --service"):
        yield finding


def _hooks(root: Path | None) -> Iterator[Finding]:
    for name, client in clients().items():
        places = {hooks.path: (hooks, place) for place in (root, None) if (hooks := client.hooks(place))}
        for hooks, place in places.values():
            mend = f"moorings install {name} --hooks" + ("" if place else " --user")
            if finding := _part("hooks", hooks, mend, len(hooks.format.events)):
                yield finding


def _part(check: str, part: Part, mend: str, expected: int = 1) -> Finding | None:
    """The command is looked for and never run: a project's files may come from anyone."""
    try:
        commands = installed_commands(part)
    except MooringsError as error:
        return Finding(check, "failed", str(error), "Correct the file. The editor may not be able to read it either.")
    for command in commands:
        if not shutil.which(command[0]):
            return Finding(check, "failed", f"{part.path} runs {command[0]}, which is not there.", f"Run `{mend}`.")
        if "--env-file" in command[:-1] and not Path(file := command[command.index("--env-file") + 1]).is_file():
            return Finding(check, "failed", f"{part.path} names {file}, which is not there.", f"Run `{mend}`.")
        if "${workspaceFolder}" in command and "${workspaceFolder}" not in part.command and check == "VS Code":
            detail = f"{part.path} names ${{workspaceFolder}}, which fails in a window without exactly one folder."
            return Finding(check, "warning", detail, f"Run `{mend}`.")
    if 0 < len(commands) < expected:
        return Finding(check, "warning", f"{part.path} has {len(commands)} of {expected}.", f"Run `{mend}`.")
    return Finding(check, "ok", str(part.path)) if commands else None
