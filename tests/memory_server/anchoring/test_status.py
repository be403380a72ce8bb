import errno
import os
from unittest.mock import ANY

from memory_server.anchoring.last_seen import SEEN
from memory_server.memories import Memories
from memory_server.service import memory_service
from moorings.host.assembly import Host
from moorings_core.serving.tools import Toolbox
from tests.memory_server.anchoring.workspaces import EDITED, PARSE, RENDER, Workspace
from tests.support import commit, eventually, fresh_settings, git, make_repo, write

MOVED = {"a.py": RENDER, "b.py": EDITED.replace("parse", "read")}


def test_lines_added_then_an_edit_then_a_revert(workspace):
    project = workspace({"a.py": PARSE})
    memory = project.remember("a.py:parse")
    write(project.root, {"a.py": "import os\n\n# Why.\n" + PARSE.replace("a list of", "some").replace(", 10", ",10")})
    assert project.anchor(memory) == {
        "id": ANY,
        "path": "a.py",
        "symbol": "parse",
        "start_line": 4,
        "end_line": 9,
        "status": "current",
    }
    write(project.root, {"a.py": EDITED})
    for _ in range(2):
        anchor = project.anchor(memory)
        assert anchor["status"] == "changed"
        assert "-    return [int(word, 10)" in anchor["diff"]
        assert "+    return [float(word)" in anchor["diff"]
    project.change({"a.py": None})
    assert project.anchor(memory)["last_source"] == EDITED.strip()
    project.change({"a.py": PARSE})
    assert project.where(memory) == ("current", "a.py:parse")


def test_only_confirming_clears_a_flag_and_never_that_of_missing_code(workspace):
    project = workspace({"a.py": PARSE})
    memory = project.remember("a.py:parse")
    project.change({"a.py": EDITED})
    assert project.call("memory_update", id=memory, metadata={"topic": "x"})["anchors"][0]["status"] == "changed"
    assert project.call("memory_update", id=memory, confirm=True)["anchors"][0]["status"] == "current"
    project.change({"a.py": RENDER})
    assert project.call("memory_update", id=memory, confirm=True)["anchors"][0]["status"] == "missing"
    project.call("memory_update", id=memory, anchors=["a.py:render"])
    assert project.where(memory) == ("current", "a.py:render")


def test_worktrees_do_not_disturb_each_other(workspace, tmp_path):
    main = workspace({"a.py": PARSE})
    git(main.root, "worktree", "add", "-q", tmp_path / "branch")
    branch, memory = workspace(at=tmp_path / "branch"), main.remember("a.py:parse")
    untouched = main.anchor(memory)
    branch.change(MOVED)
    new = branch.remember("a.py:render", text="Other")
    assert (branch.where(memory), main.anchor(memory)) == (("changed", "b.py:read"), untouched)
    assert main.where(new) == ("unverified", "a.py:render")
    branch.call("memory_review", action="confirm", ids=[memory])
    assert (branch.where(memory), main.anchor(memory)) == (("current", "b.py:read"), untouched)
    main.change({"a.py": PARSE.replace("10", "8")})
    assert "-    return [int(word, 10)" in main.anchor(memory)["diff"]
    main.change(MOVED)
    assert (main.where(memory), main.where(new)) == (("current", "b.py:read"), ("current", "a.py:render"))


def test_a_change_late_in_a_long_file_is_named(workspace):
    filler = "".join(RENDER.replace("render", f"render_{at}") for at in range(100))
    project = workspace({"a.py": filler + PARSE})
    memory = project.remember("a.py")
    project.change({"a.py": filler + EDITED})
    assert project.anchor(memory)["diff"].endswith("These members differ: parse.")


def test_an_unreadable_folder_loses_no_anchor(workspace, monkeypatch):
    project = workspace({"lib/a.py": PARSE})
    memory, folder, listdir = project.remember("lib/a.py:parse"), project.root / "lib", os.listdir

    def refusing(path="."):
        if str(path) == str(folder):
            raise PermissionError(errno.EACCES, "Permission denied")
        return listdir(path)

    folder.chmod(0)
    try:
        if os.access(folder, os.R_OK):  # permissions do not bind root, so it is made to look as it would to others
            monkeypatch.setattr(os, "listdir", refusing)
            project.settle()
            (folder / "a.py").unlink()
        project.settle()
        assert project.call("index_status")["checkouts"][0]["unreadable"][0]["path"] == "lib"
        assert project.where(memory) == ("current", "lib/a.py:parse")
        assert project.listed(anchor_status="missing") == set()
    finally:
        folder.chmod(0o755)


def test_a_memory_service_without_the_indexer_gives_the_same_answers(workspace, shared_host, monkeypatch):
    engine = shared_host.engine
    monkeypatch.setattr(engine.collection, "shared", True)
    project = workspace({"a.py": PARSE})
    apart = Toolbox([memory_service(Memories(engine))])

    def call(tool, **arguments):
        return apart.call(tool, arguments, project.caller)

    place = {"checkout": engine.registry.checkout_id(project.root), "path": "b.py", "start_line": 2, "end_line": 3}
    own = call("memory_store", information="Zebras", anchors=["a.py:parse"])["id"]
    other = project.remember("a.py:parse", text="Written by another replica")
    project.change(MOVED)
    assert {each["id"] for each in call("memory_anchored", places=[place])["results"]} == {own, other}
    project.call("memory_outcome", ids=[other], signal=1)
    first = call("memory_anchored", places=[place])["results"][0]
    assert (first["id"], first["confidence"]) == (other, 0.667)
    project.call("memory_delete", ids=[other])
    assert [each["id"] for each in call("memory_anchored", places=[place])["results"]] == [own]
    project.change({"b.py": None})
    assert call("memory_get", id=own)["anchors"][0]["status"] == "missing"
    project.change({"a.py": PARSE})
    assert call("memory_get", id=own)["anchors"][0]["status"] == "current"


def test_changes_while_stopped_and_a_restore_into_another_clone(settings, tmp_path):
    root = make_repo(
        tmp_path / "repo", {"a.py": PARSE, "c.py": "def gone():\n    return 1\n"}, "https://example.com/a/b"
    )

    def started(settings, root):
        host = Host(settings)
        host.start()
        return Workspace(host, root)

    project = started(settings, root)
    moved, gone = project.remember("a.py:parse"), project.remember("c.py:gone", text="Other")
    project.call("backup_write", path=str(tmp_path / "backup.json"))
    project.host.close()
    write(root, MOVED | {"c.py": ""})
    commit(root)

    project = started(settings, root)
    try:
        assert (project.where(moved), project.where(gone)) == (("changed", "b.py:read"), ("missing", "c.py:gone"))
        trails = project.host.engine.collection.records
        eventually(lambda: any("seen" in trail for trail in trails.all(SEEN, of=moved)))
        project.call("memory_delete", ids=[moved])
        assert not list(trails.all(SEEN, of=moved))
    finally:
        project.host.close()

    git(tmp_path, "clone", "-q", root, "clone")
    git(tmp_path / "clone", "remote", "set-url", "origin", "https://example.com/a/b")
    with fresh_settings(tmp_path / "other-home") as other:
        clone = started(other, tmp_path / "clone")
        try:
            clone.call("backup_restore", path=str(tmp_path / "backup.json"))
            assert (clone.where(moved), clone.where(gone)) == (("changed", "b.py:read"), ("unverified", "c.py:gone"))
            assert clone.attached("read") == {"b.py": [moved]}
        finally:
            clone.host.close()
