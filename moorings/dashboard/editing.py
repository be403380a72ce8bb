"""The form that creates and edits a memory. A refusal shows it again with what was typed."""

from collections.abc import Mapping

from starlette.responses import Response

from moorings.dashboard.page_request import PageRequest
from moorings.dashboard.rendering import place
from moorings_core.errors import MooringsError
from moorings_core.serving.tools import Reply

_METADATA = ("type", "topic", "tags", "priority", "workspace", "link", "expires_at")


def create(visit: PageRequest) -> Response:
    if not (form := visit.form):
        fresh = {"type": "note", "priority": "0.5", "repo": visit.repo.value, "anchors": visit.query.get("at", "")}
        return visit.page("edit.html", fields=fresh)
    try:
        stored = visit.call(
            "memory_store",
            repo=visit.choice(form.get("repo") or visit.repo.value).scope.argument,
            information=form.get("information"),
            metadata={name: form[name] for name in _METADATA if form.get(name)} | {"source": "dashboard"},
            anchors=_lines(form.get("anchors", "")),
        )
    except MooringsError as error:
        return visit.page("edit.html", 400, fields=form, error=error)
    similar = stored.get("similar") if stored["status"] == "created" else None
    page = visit.url(f"/memories/{stored['id']}")
    return visit.done("similar", page, similar[0]["id"]) if similar else visit.done(stored["status"], page)


def edit(visit: PageRequest) -> Response:
    form = visit.form
    try:
        memory = visit.scoped("memory_get", id=visit.id, include_private=True)
    except MooringsError as error:
        if not form:
            raise
        return visit.page("edit.html", 400, fields=form, editing=visit.id, error=error)
    if not form:
        return visit.page("edit.html", fields=_fields(memory), editing=visit.id)
    if form.get("revision") != str(memory["revision"]):
        fields = {**form, "revision": memory["revision"]}
        return visit.page("edit.html", 409, fields=fields, editing=visit.id, newer=memory)
    try:
        if changes := _changes(_fields(memory), form):
            visit.scoped("memory_update", id=memory["id"], if_revision=memory["revision"], **changes)
    except MooringsError as error:
        return visit.page("edit.html", 400, fields=form, editing=visit.id, error=error)
    return visit.done("saved", visit.url(f"/memories/{memory['id']}"))


def _fields(memory: Reply) -> dict[str, str]:
    metadata = memory["metadata"]
    anchors = "\n".join(map(place, memory.get("anchors", [])))
    return {name: str(metadata.get(name, "")) for name in _METADATA} | {
        "information": memory["information"],
        "tags": ", ".join(metadata.get("tags", [])),
        "expires_at": metadata.get("expires_at", "")[:10],
        "anchors": anchors,
        "anchors_before": anchors,
        "revision": str(memory["revision"]),
    }


def _changes(before: Mapping[str, str], form: Mapping[str, str]) -> Reply:
    """Only what was changed is sent: binding an anchor again would vouch for code that nobody has looked at."""
    changed = {name: form[name] for name in before if name in form and form[name] != before[name].strip()}
    changes: Reply = {}
    if "information" in changed:
        if not changed["information"]:
            raise MooringsError("A memory needs some text. To remove this one, archive or delete it.")
        changes["information"] = changed["information"]
    if metadata := {name: changed[name] or None for name in _METADATA if name in changed}:
        changes["metadata"] = metadata
    if (anchors := _lines(form.get("anchors", ""))) != _lines(form.get("anchors_before", "")):
        changes["anchors"] = anchors
    if "confirm" in form:
        changes["confirm"] = True
    return changes


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]
