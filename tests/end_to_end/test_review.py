from tests.memory_server.anchoring.workspaces import CART, EDITED, PARSE, RENDER
from tests.support import commit, git, make_repo, write


def test_reviewing_a_branch(moorings, tmp_path):
    root = make_repo(tmp_path / "repo", {"a.py": PARSE + RENDER, "Cart.java": CART})
    edited = moorings.json("remember", "Ask @everyone ``` <b>first</b>", "--at", "a.py:parse", cwd=root)["id"]
    gone = moorings.json("remember", "Counts units", "--at", "Cart.java:3", cwd=root)["id"]
    moorings.run("remember", "Untouched", "--at", "a.py:render", cwd=root)
    git(root, "switch", "-qc", "feature")
    write(root, {"a.py": EDITED + RENDER})
    commit(root)
    (root / "Cart.java").unlink()

    brief = moorings.run("review", cwd=root).stdout
    assert "high: Its code is gone." in brief
    assert "High attention: 1. Low: 1." in brief
    assert "@everyone" not in brief
    assert moorings.run("review", "--fail-on", "high", cwd=root, check=False).returncode == 1
    listed = moorings.run("review", "--all", cwd=root).stdout
    assert "missing: Cart.java:Cart.add" in listed
    assert "changed: a.py:parse (line 1)" in listed
    checked = moorings.run("review", "--diff", "main", "--format", "markdown", "--check", cwd=root, check=False)
    assert checked.returncode == 1
    assert "````text\nAsk @everyone ``` <b>first</b>\n````" in checked.stdout
    assert "+    return [float(word)" in checked.stdout.partition("<details>")[2]
    assert "Untouched" not in checked.stdout + listed

    moorings.run("memory", "archive", gone, cwd=root)
    assert moorings.run("review", "--check", cwd=root, check=False).returncode == 1
    assert moorings.json("review", "--check", "--fail-on", "high", cwd=root)["anchors"][0]["attention"] == "low"
    moorings.run("memory", "update", edited, "--confirm", cwd=root)
    [memory] = moorings.json("review", "--diff", "main", "--check", cwd=root)["results"]
    assert (memory["id"], memory["anchors"][0]["status"]) == (edited, "current")
    assert "no branch or commit 'nope'" in moorings.run("review", "--diff", "nope", cwd=root, check=False).stderr


def test_the_commands_show_tests_impact_and_commits(moorings, tmp_path):
    test = "from a import rate\n\n\ndef test_rate():\n    assert rate()\n"
    root = make_repo(tmp_path / "r", {"a.py": "def rate():\n    return 1\n", "test_a.py": test})
    moorings.run("remember", "It is one", "--at", "a.py:rate", cwd=root)
    write(root, {"a.py": "def rate():\n    return 2\n"})
    commit(root, "Double the levy\n\nThe law changed.")
    review = moorings.run("review", "--diff", "HEAD~1", cwd=root).stdout
    assert "test_a.py:test_rate" in review
    assert "Double the levy" in review
    assert "test_rate" in moorings.run("graph", "rate", "impact", cwd=root).stdout
    for command in (["graph", "rate", "history"], ["search", "levy", "--commits"]):
        assert "The law changed." in moorings.run(*command, cwd=root).stdout
