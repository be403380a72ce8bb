"""The form that creates and edits a memory. A refusal shows it again with what was typed."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from starlette.responses import Response

from moorings.dashboard.actions import ticked
from moorings.dashboard.page_request import PageRequest
from moorings_core.errors import MooringsError
from moorings_core.serving.tools import Reply

_METADATA = ("type", "topic", "tags", "priority", "workspace", "link", "expires_at")
_FIELDS = ("information", *_METADATA)
"""The form carries each a second time, as `was_NAME`, with the value that it was opened with."""


def create(visit: PageRequest) -> Response:
    if not (form := visit.form):
        fresh = {"type": "note", "priority": "0.5", "repo": visit.repo.value, "anchors": visit.query.get("at", "")}
        return visit.page("edit.html", fields=fresh)
    try:
        stored = visit.call(
            "memory_store",
            repo=visit.choice(form.get("repo") or visit.repo.value).scope.argument,
            information=form.get("information"),
            metadata=_metadata({name: value for name, value in form.items() if value}) | {"source": "dashboard"},
            anchors=_lines(form.get("anchors", "")),
        )
    except MooringsError as error:
        return visit.page("edit.html", 400, fields=form, error=error)
    similar = stored.get("similar") if stored["status"] == "created" else None
    page = visit.url(f"/memories/{stored['id']}")
    return visit.done("similar", page, similar[0]["id"]) if similar else visit.done(stored["status"], page)


def edit(visit: PageRequest) -> Response:
    """Only what was edited is sent, so whatever someone else changed meanwhile stays."""
    form = visit.form
    try:
        memory = visit.scoped("memory_get", id=visit.id, include_private=True)
    except MooringsError as error:
        if not form:
            raise
        return visit.page("edit.html", 400, fields=form, editing=visit.id, error=error)
    now = _fields(memory)
    edited, clashes = _edits(form, now)
    fields = {**form, **now, **edited} | {f"was_{name}": value for name, value in now.items()}

    def again(status: int, **context: object) -> Response:
        return visit.page("edit.html", status, fields=fields, editing=visit.id, memory=memory, **context)

    if not form or clashes:
        return again(409 if clashes else 200, clashes={name: now[name] for name in clashes})
    try:
        if changes := _changes(visit, edited):
            visit.scoped("memory_update", id=memory["id"], if_revision=memory["revision"], **changes)
    except MooringsError as error:
        return again(400, error=error)
    return visit.done("saved", visit.url(f"/memories/{memory['id']}", back=visit.query.get("back")))


def _fields(memory: Reply) -> dict[str, str]:
    metadata = memory["metadata"]
    fields = {name: str(metadata.get(name, "")) for name in _METADATA} | {
        "information": memory["information"],
        "tags": ", ".join(metadata.get("tags", [])),
        "expires_at": _last_day(metadata["expires_at"]) if "expires_at" in metadata else "",
    }
    return {name: value.strip() for name, value in fields.items()}


def _last_day(expiry: str) -> str:
    return (datetime.fromisoformat(expiry) - timedelta(microseconds=1)).date().isoformat()


def _edits(form: Mapping[str, str], now: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """The fields that were edited, and the names of those that someone else has given another value since."""
    was = {name: form.get(f"was_{name}", "") for name in _FIELDS}
    edited = {name: form[name] for name in _FIELDS if name in form and form[name] not in (was[name], now[name])}
    if "tags" in edited:
        mine, before, theirs = ([tag.strip() for tag in each["tags"].split(",")] for each in (form, was, now))
        tags = [tag for tag in theirs if tag in mine or tag not in before] + [tag for tag in mine if tag not in before]
        edited["tags"] = ", ".join(dict.fromkeys(filter(None, tags)))
    return edited, [name for name in edited if name != "tags" and was[name] != now[name]]


def _changes(visit: PageRequest, edited: Mapping[str, str]) -> Reply:
    """The arguments of `memory_update`."""
    if edited.get("information") == "":
        raise MooringsError("A memory needs some text. To remove this one, archive or delete it.")
    changes = {
        "information": edited.get("information"),
        "metadata": _metadata(edited),
        "add_anchors": _lines(visit.form.get("anchors", "")),
        "drop_anchors": ticked(visit, "drop"),
    }
    confirming = {"confirm": True, "seen": visit.form.get("seen", "").split()} if "confirm" in visit.form else {}
    return {name: value for name, value in changes.items() if value} | confirming


def _metadata(fields: Mapping[str, str]) -> Reply:
    """An empty field removes its key, and a memory lasts through the day that is given as its expiry."""
    metadata = {name: fields[name] or None for name in _METADATA if name in fields}
    return metadata | ({"expires_at": f"end of {day}"} if (day := metadata.get("expires_at")) else {})


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]
