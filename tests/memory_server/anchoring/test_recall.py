from moorings.cli.branch import touched
from tests.memory_server.anchoring.workspaces import CART, EDITED, PARSE, RENDER
from tests.support import make_repo


def test_a_hit_carries_the_memories_of_its_symbol_and_its_file(workspace, tmp_path):
    project = workspace({"a.py": PARSE + "\n\n" + RENDER})
    file, own = project.remember("a.py", text="Giraffes"), project.remember("a.py:parse")
    project.remember("a.py:render", text="Elephants")
    project.call("memory_update", id=project.remember("a.py:parse", text="Lions"), state="archived")
    project.remember("a.py:parse", text="Tigers", metadata={"expires_at": "2001-01-01T00:00:00Z"})
    workspace(at=make_repo(tmp_path / "another", {"a.py": PARSE})).remember("a.py:parse", text="Another repo's")
    assert project.attached("parse") == {"a.py": [own, file]}
    assert str(project.call("context_search", query="parse zebras dislike")).count(own) == 1
    project.change({"a.py": RENDER, "b.py": EDITED})
    assert project.attached("parse")["b.py"] == [own]
    project.call("memory_update", id=own, information="Reworded")
    assert "Reworded" in str(project.call("context_search", query="parse"))


def test_places_take_turns_and_what_is_left_out_is_said(workspace):
    project = workspace({"Cart.java": CART})
    many = [
        {"information": f"Note {at}", "anchors": ["Cart.java:2"], "metadata": {"priority": at / 20}} for at in range(12)
    ]
    ids = [each["id"] for each in project.call("memory_store_batch", memories=many)["results"]]
    other = project.remember("Cart.java:7")
    checkout = project.host.engine.registry.checkout_id(project.root)
    places = [{"checkout": checkout, "path": "Cart.java", "start_line": line, "end_line": line} for line in (4, 8)]
    reply = project.call("memory_anchored", places=[places[0] | {"checkout": "unknown"}, *places])
    assert [(each["place"], each["id"]) for each in reply["results"]] == [
        *((1, each) for each in ids[:1:-1]),
        (2, other),
    ]
    assert "memory_list" in reply["warnings"][0]


def test_filters_ranking_and_review(workspace):
    project = workspace({"src/a.py": PARSE, "src/b.py": RENDER, "Cart.java": CART})
    changed = project.remember("src/a.py:parse", text="Zebras dislike rain.")
    current = project.remember("src/b.py:render", text="Zebras dislike rain!")
    missing = project.remember("Cart.java:2", text="Giraffes")
    project.change({"src/a.py": None, "lib/c.py": EDITED, "Cart.java": None})
    assert project.listed(path="src") == {changed, current}
    assert project.listed(path="lib/c.py") == project.listed(symbol="parse") == {changed}
    assert project.listed(anchor_status="missing") == project.listed(symbol="Cart.add") == {missing}
    assert project.listed(path="src/b.py", anchor_status="changed") == set()

    def found(**filters):
        return [
            each["id"] for each in project.call("memory_find", query="zebras", mode="keyword", **filters)["results"]
        ]

    assert (found(), found(anchor_status="changed")) == ([current, changed], [changed])
    assert [each["id"] for each in project.call("memory_review", section="anchors")["anchors"]] == [missing, changed]
    assert "memory_review" in str(project.call("memory_status"))
    project.call("memory_review", action="retire", ids=[missing])
    project.call("memory_review", action="confirm", ids=[changed])
    assert project.call("memory_review", section="anchors")["count"] == 0


def test_a_review_of_a_branch_that_the_index_does_not_hold(workspace):
    project = workspace({"a.py": PARSE + RENDER, "Cart.java": CART})
    edited, gone = project.remember("a.py:parse"), project.remember("Cart.java:2", text="Giraffes")
    project.remember("a.py:render", text="Elephants")
    project.change({"a.py": EDITED + RENDER, "Cart.java": None})
    before, after = touched(project.root, "main")
    project.change({"a.py": PARSE + RENDER, "Cart.java": CART})
    results = project.call("memory_touched", before=before, after=after)["results"]
    assert [(each["id"], each["anchors"][0]["status"]) for each in results] == [(gone, "missing"), (edited, "changed")]
