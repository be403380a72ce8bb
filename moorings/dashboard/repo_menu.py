"""The entries of the repo menu, with names that tell repos and checkouts apart in words."""

from collections import Counter
from typing import NamedTuple

from moorings_core.repos.identity import FOLDER, REMOTE
from moorings_core.repos.registry import Checkout, Repo
from moorings_core.repos.scope import Scope
from moorings_core.schema import EVERY_REPO
from moorings_core.serving.tools import Reply


class Choice(NamedTuple):
    """An entry of the repo menu: all repos, one, or one of its several checkouts."""

    value: str
    label: str
    scope: Scope
    repo_label: str = ""
    """The repo's alone, where the entry is one of its checkouts."""


ALL = Choice(EVERY_REPO, "All repos", Scope())


def repo_choices(listed: list[Reply]) -> list[Choice]:
    """From the results of `repo_list`."""
    choices = []
    for each, label in zip(listed, _labels(listed), strict=True):
        repo = Repo(each["id"], each["name"], merged=each.get("merged", []))
        checkouts = [Checkout(**{"prefix": "", **fields}) for fields in each.get("checkouts", [])]
        if len(checkouts) < 2:
            choices.append(Choice(repo.id, label, Scope(repo, next(iter(checkouts), None)), label))
            continue
        roots = Counter(one.root for one in checkouts)
        for one in checkouts:
            place = one.root if roots[one.root] == 1 else f"{one.root} on {one.machine}"
            choices.append(Choice(one.id, f"{repo.name} ({place})", Scope(repo, one), label))
    return choices


def _labels(listed: list[Reply]) -> list[str]:
    """A name that several have is followed by where each is from, and by a number if even that is the same."""
    names = Counter(each["name"] for each in listed)
    labels = [each["name"] if names[each["name"]] == 1 else f"{each['name']} ({_origin(each)})" for each in listed]
    return [
        f"{label} {labels[:at].count(label) + 1}" if label in labels[:at] else label for at, label in enumerate(labels)
    ]


def _origin(repo: Reply) -> str:
    aliases = repo.get("aliases", [])
    remotes = [each.removeprefix(REMOTE) for each in aliases if each.startswith(REMOTE)]
    roots = [each["root"] for each in repo.get("checkouts", [])]
    folders = [each.split(":", 2)[-1] for each in aliases if each.startswith(FOLDER)]
    return str(next(iter(remotes or roots or folders), "no code here"))
