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

    listed = moorings.run("review", cwd=root).stdout
    assert "missing: Cart.java:Cart.add" in listed
    assert "changed: a.py:parse (line 1)" in listed
    checked = moorings.run("review", "--diff", "main", "--format", "markdown", "--check", cwd=root, check=False)
    assert checked.returncode == 1
    assert "````text\nAsk @everyone ``` <b>first</b>\n````" in checked.stdout
    assert "+    return [float(word)" in checked.stdout
    assert "Untouched" not in checked.stdout + listed

    moorings.run("memory", "update", edited, "--confirm", cwd=root)
    moorings.run("memory", "archive", gone, cwd=root)
    [memory] = moorings.json("review", "--diff", "main", "--check", cwd=root)["results"]
    assert (memory["id"], memory["anchors"][0]["status"]) == (edited, "current")
    assert "no branch or commit 'nope'" in moorings.run("review", "--diff", "nope", cwd=root, check=False).stderr
