"""The buttons. Each is one form that names an action, and the page to come back to."""

from collections.abc import Callable

from starlette.responses import Response

from moorings.dashboard.page_request import PageRequest
from moorings.dashboard.rendering import place
from moorings_core.errors import MooringsError

Action = Callable[[PageRequest, str, str], object]
"""Takes a memory's id and, for some, that of another."""


def act(visit: PageRequest) -> Response:
    name, memory_id = visit.request.path_params["action"], visit.form.get("id", "")
    if name not in _ACTIONS:
        raise MooringsError(f"There is no action {name[:100]!r}.")
    _ACTIONS[name](visit, memory_id, visit.form.get("other", ""))
    return visit.done(name, visit.back, None if name == "delete" else memory_id)


def _review(action: str) -> Action:
    return lambda visit, one, other: visit.scoped("memory_review", action=action, ids=[one, other] if other else [one])


def _outcome(signal: float) -> Action:
    return lambda visit, one, _: visit.call("memory_outcome", ids=[one], signal=signal, source="dashboard")


def _supersede(visit: PageRequest, memory_id: str, other: str) -> None:
    visit.call("memory_link", source=memory_id, target=other, type="supersedes")


def _replace(visit: PageRequest, candidate: str, other: str) -> None:
    visit.scoped("memory_get", id=other)  # if it is gone, nothing is done
    _review("accept")(visit, candidate, "")
    _supersede(visit, candidate, other)


def _move_anchor(visit: PageRequest, memory_id: str, _: str) -> None:
    """From the form's `was` to its `to`, or to nowhere."""
    places = [place(anchor) for anchor in visit.scoped("memory_get", id=memory_id).get("anchors", [])]
    moved = [visit.form.get("to") if each == visit.form.get("was") else each for each in places]
    if moved == places:
        raise MooringsError("That anchor has changed since this page was loaded. Go back and reload it.")
    visit.scoped("memory_update", id=memory_id, anchors=[each for each in moved if each])


_ACTIONS: dict[str, Action] = {
    **{name: _review(name) for name in ("confirm", "archive", "restore", "accept", "reject", "keep_both")},
    "helped": _outcome(1),
    "misled": _outcome(0),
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
