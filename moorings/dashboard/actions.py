"""The buttons. Each is one form that names an action, and the page to come back to."""

from collections.abc import Callable

from starlette.responses import Response

from moorings.dashboard.page_request import PageRequest
from moorings_core.errors import MooringsError

Action = Callable[[PageRequest, str, str], object]
"""Takes a memory's id and, for some, that of another."""

_ON_NO_MEMORY = ("delete", "accept_proposal", "reject_proposal", "undo_proposal")
"""After these, the form's id opens no page."""


def act(visit: PageRequest) -> Response:
    name, memory_id = visit.request.path_params["action"], visit.form.get("id", "")
    if name in _ON_SELECTED:
        return _act_on_selected(visit, name)
    if name == "confirm":
        return _confirm(visit, memory_id)
    if name not in _ACTIONS:
        raise MooringsError(f"There is no action {name[:100]!r}.")
    _ACTIONS[name](visit, memory_id, visit.form.get("other", ""))
    if name in ("helped", "misled"):
        return visit.done(name, visit.back, visit.form.get("report_id"))
    return visit.done(name, visit.back, None if name in _ON_NO_MEMORY else memory_id)


def ticked(visit: PageRequest, group: str) -> list[str]:
    """The values of a form's fields that are named GROUP:VALUE."""
    return [name.removeprefix(f"{group}:") for name in visit.form if name.startswith(f"{group}:")]


def split_tags(text: str) -> list[str]:
    """Tags as they are typed, `a, b`, or as they are shown, `#a #b`."""
    return [tag.strip() for tag in text.replace(" #", ",#").split(",") if tag.strip(" #")]


def _confirm(visit: PageRequest, memory_id: str) -> Response:
    """If the code is no longer what the page showed, the page comes back with the new difference."""
    seen = visit.form.get("seen", "").split()
    try:
        visit.scoped("memory_review", action="confirm", ids=[memory_id], seen=seen)
    except MooringsError:
        anchors = visit.scoped("memory_get", id=memory_id).get("anchors", [])
        if all(anchor["change"] in seen for anchor in anchors if "change" in anchor):
            raise
        return visit.done("changed_again", visit.back, memory_id)
    return visit.done("confirm", visit.back, memory_id)


def _act_on_selected(visit: PageRequest, name: str) -> Response:
    if not (ids := ticked(visit, "selected")):
        return visit.done("none_selected", visit.back)
    if name == "tag_selected" and not split_tags(visit.form.get("tags", "")):
        return visit.done("no_tag", visit.back)
    _ON_SELECTED[name](visit, ids)
    return visit.done(name, visit.back, str(len(ids)))


def _tag(visit: PageRequest, ids: list[str]) -> None:
    added = [tag.removeprefix("#") for tag in split_tags(visit.form["tags"])]
    for memory in [visit.scoped("memory_get", id=each) for each in ids]:  # if one is gone, nothing is done
        tags = [*memory["metadata"].get("tags", []), *added]
        visit.scoped("memory_update", id=memory["id"], metadata={"tags": tags}, if_revision=memory["revision"])


def _review(action: str) -> Action:
    return lambda visit, one, other: visit.scoped("memory_review", action=action, ids=[one, other] if other else [one])


def _outcome(signal: float) -> Action:
    return lambda visit, one, _: visit.call(
        "memory_outcome", ids=[one], signal=signal, source="dashboard", report_id=visit.form.get("report_id")
    )


def _undo_outcome(visit: PageRequest, memory_id: str, _: str) -> None:
    visit.scoped("memory_review", action="undo_outcome", ids=[memory_id], report_id=visit.form.get("report_id"))


def _supersede(visit: PageRequest, memory_id: str, other: str) -> None:
    visit.call("memory_link", source=memory_id, target=other, type="supersedes")


def _replace(visit: PageRequest, candidate: str, other: str) -> None:
    visit.scoped("memory_get", id=other)  # if it is gone, nothing is done
    _review("accept")(visit, candidate, "")
    _supersede(visit, candidate, other)


def _move_anchor(visit: PageRequest, memory_id: str, _: str) -> None:
    """Drop the anchor whose id is the form's `was`, and add its `to`. Either may be absent."""
    was, to = ([visit.form[name]] if visit.form.get(name) else [] for name in ("was", "to"))
    visit.scoped("memory_update", id=memory_id, drop_anchors=was, add_anchors=to)


_ACTIONS: dict[str, Action] = {
    **{name: _review(name) for name in ("archive", "restore", "accept", "reject", "keep_both")},
    **{f"{name}_proposal": _review(name) for name in ("accept", "reject", "undo")},
    "helped": _outcome(1),
    "misled": _outcome(0),
    "undo_outcome": _undo_outcome,
    "move_anchor": _move_anchor,
    "delete": lambda visit, one, _: visit.call("memory_delete", ids=[one]),
    "merge": lambda visit, one, other: visit.scoped("memory_merge", ids=[one, other]),
    "supersede": _supersede,
    "replace": _replace,
    "link": lambda visit, one, other: visit.call("memory_link", source=one, target=other, type=visit.form.get("type")),
    "unlink": lambda visit, one, other: visit.call(
        "memory_unlink", source=one, target=other, type=visit.form.get("type")
    ),
    "rescan": lambda visit, *_: visit.call("index_repo", repo=visit.form.get("checkout"), wait=False),
}
_ON_SELECTED: dict[str, Callable[[PageRequest, list[str]], object]] = {
    "archive_selected": lambda visit, ids: visit.scoped("memory_review", action="archive", ids=ids),
    "restore_selected": lambda visit, ids: visit.scoped("memory_review", action="restore", ids=ids),
    "delete_selected": lambda visit, ids: visit.call("memory_delete", ids=ids),
    "tag_selected": _tag,
}
