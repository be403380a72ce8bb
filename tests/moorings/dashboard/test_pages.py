"""Filters, forms and refusals, without a browser."""

import html
import re

import pytest

from moorings.dashboard.link_picture import draw
from moorings.dashboard.rendering import code_lines
from moorings_core import limits
from tests.moorings.dashboard.sites import RETRY
from tests.support import git, write


def listed(response):
    return re.findall(r'class="whole" href="/ui/memories/([\w-]+)', response.text)


def test_filters_and_paging(client, project):
    notes = [{"information": f"Note {number}", "metadata": {"tags": ["bulk"]}} for number in range(30)]
    bulk = {each["id"] for each in project.call("memory_store_batch", memories=notes)["results"]}
    anchored = project.remember("The cap matches the load balancer", "retry.py", type="decision", topic="network")
    for narrowing in ({"type": "decision"}, {"topic": "network"}, {"path": "retry.py"}, {"anchor_status": "current"}):
        assert listed(client.get(project.url("/memories", **narrowing))) == [anchored]
    assert listed(client.get(project.url("/memories", q="load balancer")))[0] == anchored
    assert "No memory matches" in client.get(project.url("/memories", state="archived")).text
    first = client.get(project.url("/memories", tags="bulk"))
    second = client.get(html.unescape(re.search(r'rel="next" href="([^"]+)', first.text)[1]))
    assert sorted(listed(first) + listed(second)) == sorted(bulk)
    assert anchored not in client.get("/ui/memories", params={"repo": project.site.project("another").root.name}).text
    assert anchored in client.get("/ui/memories").text


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/memories?since=soon", 400, "ISO 8601"),
        ("/memories?cursor=x", 400, "no longer valid"),
        ("/memories?state=odd", 400, "State"),
        ("/memories?repo=absent", 400, "No repo is known"),
        ("/memories/nobody", 400, "No memory has the id"),
        ("/review?tab=pairs&cursor=x", 400, "no longer valid"),
        ("/?q=" + "x" * (limits.QUERY_CHARACTERS + 1), 400, "32000"),
        ("/absent", 404, "no such page"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_address_names_its_cause(client, path, status, cause):
    response = client.get(f"/ui{path}")
    assert response.status_code == status
    assert cause in re.search(r'role="alert">(.*)', response.text)[1]


def test_a_refused_form_keeps_what_was_typed(client, project):
    for bad, cause in (({"priority": "7"}, "from 0 to 1"), ({"anchors": "../outside.py"}, "outside")):
        response = client.post(project.url("/memories/new"), data={"information": "Typed with care", **bad})
        assert response.status_code == 400
        assert cause in re.search(r'role="alert">(.*)', response.text)[1]
        assert "Typed with care</textarea>" in response.text
    assert client.post(project.url("/memories/new"), data={"information": "x" * 2**20}).status_code == 413
    assert not project.call("memory_list")["results"]


def test_an_edit_changes_only_what_was_edited(client, project):
    kept = {"tags": ["a, b"], "expires_at": "2999-01-02T03:04:05Z", "own": [1]}
    memory_id = project.remember("The cap is 60", "retry.py:backoff", topic="network", **kept)
    before = project.memory(memory_id)["metadata"]
    write(project.root, {"retry.py": RETRY.replace("60", "90")})
    form = {"information": "The cap\r\nis 90", "topic": "", "tags": "a, b", "expires_at": "2999-01-02"}
    form |= {"was_information": "The cap is 60", "was_topic": "network", "was_tags": "a, b"}
    assert "Saved" in client.post(project.url(f"/memories/{memory_id}/edit"), data=form).text
    memory = project.memory(memory_id)
    assert (memory["information"], memory["anchors"][0]["status"]) == ("The cap\nis 90", "changed")
    assert "topic" not in memory["metadata"]
    assert all(memory["metadata"][key] == before[key] for key in kept)

    late = client.post(project.url(f"/memories/{memory_id}/edit"), data=form | {"information": "From an old tab"})
    assert late.status_code == 409
    assert "From an old tab</textarea>" in late.text
    assert project.memory(memory_id)["revision"] == 2


def test_the_other_ways_to_settle(client, project):
    def do(action, one, other="", **more):
        response = client.post(project.url(f"/do/{action}"), data={"id": one, "other": other, **more})
        assert 'role="status"' in response.text

    texts = ("Use pnpm to install packages", "Use pnpm to install the packages", "Deploy on Fridays", "Lint first")
    kept, twin, old, linked = map(project.remember, texts)
    better, poor = project.propose("Deploy on Mondays", duplicate_of=old), project.propose("Thanks, that worked")
    assert "Accept in its place" in client.get(project.url("/review")).text
    assert "Merge into this one" in client.get(project.url("/review", tab="pairs")).text
    do("keep_both", kept, twin)
    assert "Merge into this one" not in client.get(project.url("/review", tab="pairs")).text
    do("merge", kept, twin)
    do("replace", better, old)
    do("reject", poor)
    do("link", linked, poor, type="blocks")
    assert "not active here" in client.get(project.url(f"/memories/{linked}")).text
    do("unlink", linked, poor, type="blocks")
    states = [project.memory(each).get("state") for each in (kept, twin, better, old, poor)]
    assert states == [None, "superseded", None, "superseded", "archived"]
    assert "links" not in project.memory(linked)
    assert "Superseded by" in client.get(project.url(f"/memories/{old}")).text


def test_each_checkout_has_its_own_view(client, project, site):
    project.remember("The cap is 60", "retry.py:backoff")
    git(project.root, "worktree", "add", "-q", site.folder / "branch")
    write(site.folder / "branch", {"retry.py": RETRY.replace("60", "90")})
    branch = type(project)(site, (site.folder / "branch").resolve())
    for each, flagged in ((project, False), (branch, True)):
        checkout = each.call("index_status")["checkouts"][0]["id"]
        assert ("It still holds" in client.get(each.url("/review", repo=checkout)).text) == flagged


def test_highlighting_keeps_every_line():
    source = '\n\ndef f():\n    """a\n\n    b"""\n\treturn "<\x0c>"'
    for path in ("a.py", "a.unknown", "Makefile"):
        assert ["".join(text for _, text in line) for line in code_lines(source, path)] == source.split("\n")


def test_a_crowded_picture_draws_the_strongest_links():
    links = [{"source": "own", "target": str(n), "type": "related_to", "weight": n / 20} for n in range(20)]
    picture = draw({"id": "own", "information": "x" * 999, "metadata": {"type": "note"}, "links": links}, {})
    assert [box.id for box in picture.boxes] == ["own", "19", "18", "17", "16", "15", "14"]
    assert picture.left_out == 14
    assert all(0 <= box.y <= picture.height - box.height for box in picture.boxes)
