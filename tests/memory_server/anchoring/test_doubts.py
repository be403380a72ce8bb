from contextlib import contextmanager

import pytest

from moorings.host.assembly import Host
from moorings_core.errors import MooringsError
from tests.memory_server.anchoring.workspaces import EDITED, PARSE, RENDER, Workspace
from tests.support import commit, fresh_settings, git, make_repo

SEND = "package a\n\n// Send never retries a failed request.\nfunc Send(r Request) error {\n\treturn post(r)\n}\n"
RETRYING = SEND.replace("never retries", "retries")


@contextmanager
def elsewhere(project, tmp_path):
    """A second store, on a clone of the project as it is now."""
    commit(project.root)
    git(tmp_path, "clone", "-q", project.root, "clone")
    git(tmp_path / "clone", "remote", "set-url", "origin", git_url(tmp_path))
    with fresh_settings(tmp_path / "other-home") as settings:
        host = Host(settings)
        host.start()
        try:
            yield Workspace(host, tmp_path / "clone")
        finally:
            host.close()


def git_url(tmp_path):
    return f"https://example.com/a/{tmp_path.name}"


@pytest.fixture
def doubted(workspace, tmp_path):
    """A project, and its memories by the status that each should keep."""
    files = {"a.py": PARSE, "b.py": RENDER, "c.py": "def gone():\n    return 1\n", "send.go": SEND}
    project = workspace(at=make_repo(tmp_path / "repo", files, git_url(tmp_path)))
    ids = {
        project.remember("a.py:parse", text="Gives whole numbers"): "changed",
        project.remember("b.py:render", text="Braces mark the gaps"): "current",
        project.remember("c.py:gone", text="Always one"): "missing",
        project.remember("send.go:Send", text="A failed request is not retried"): "changed",
    }
    project.change({"a.py": EDITED, "c.py": None, "send.go": RETRYING})
    return project, ids


def statuses(project, ids):
    return {each: project.anchor(each)["status"] for each in ids}


def test_flags_travel_through_markdown(doubted, tmp_path):
    project, ids = doubted
    project.call("memory_export", folder=str(tmp_path / "notes"))
    project.call("memory_import", folder=str(tmp_path / "notes"))
    assert statuses(project, ids) == ids
    with elsewhere(project, tmp_path) as clone:
        assert clone.call("memory_import", folder=str(tmp_path / "notes"))["created"] == 4
        assert statuses(clone, ids) == ids
        assert "+    return [float(word)" in clone.anchor(next(iter(ids)))["diff"]
        note = tmp_path / "notes" / f"{next(iter(ids))}.md"
        note.write_text(note.read_text().replace("fingerprint:", "other:"))
        with pytest.raises(MooringsError, match="'confirmed' is damaged"):
            clone.call("memory_import", folder=str(note))


def test_flags_travel_through_a_backup_and_make_no_revision(doubted, tmp_path):
    project, ids = doubted
    project.call("backup_write", path=str(tmp_path / "backup.json"))
    assert {project.call("memory_get", id=each)["revision"] for each in ids} == {1}
    with elsewhere(project, tmp_path) as clone:
        clone.call("backup_restore", path=str(tmp_path / "backup.json"))
        assert statuses(clone, ids) == ids


def test_no_edit_clears_a_flag_and_confirming_does(doubted):
    project, ids = doubted
    for number, each in enumerate(ids):
        project.call("memory_update", id=each, information=f"Zebra {number}", anchors=[project.where(each)[1]])
    assert statuses(project, ids) == ids
    project.call("memory_review", action="confirm", ids=list(ids))
    assert list(statuses(project, ids).values()) == ["current", "current", "missing", "current"]


def test_code_that_came_back_is_not_missing_where_it_never_was(workspace, tmp_path):
    main = workspace({"b.py": RENDER})
    git(main.root, "worktree", "add", "-q", tmp_path / "branch")
    branch = workspace(at=tmp_path / "branch")
    branch.change({"a.py": PARSE})
    memory = branch.remember("a.py:parse")
    for text, status in ((None, "missing"), (PARSE, "unverified")):
        branch.change({"a.py": text})
        branch.call("backup_write", path=str(tmp_path / f"{status}.json"))
        assert main.anchor(memory)["status"] == status


def test_a_docstring_that_says_the_opposite_is_raised_until_it_is_reverted(workspace):
    code = PARSE.replace("Read a list of numbers.", "Read numbers. Blank entries are skipped.")
    project = workspace({"a.py": code})
    memory = project.remember("a.py:parse", text="It skips blank entries")
    unrelated = project.remember("a.py:parse", text="Hot path of the importer")
    project.change({"a.py": code.replace("are skipped", "are an error")})
    [entry] = project.call("memory_review", section=["anchors"])["anchors"]
    assert (entry["id"], entry["attention"]) == (memory, "high")
    assert "documentation" in entry["reason"]
    assert "are an error" in entry["anchors"][0]["relevant_diff"]
    assert project.anchor(unrelated)["status"] == "current"
    project.change({"a.py": code})
    assert project.anchor(memory)["status"] == "current"


def test_the_review_puts_high_first_and_counts_what_it_leaves_out(workspace):
    project = workspace({"a.py": PARSE, "z.py": "LIMIT = 30\n"})
    project.remember("a.py:parse")
    wrong = project.remember("z.py:LIMIT", text="The vendor allows 30 calls")
    project.change({"a.py": PARSE.replace("(text,", "(text: str,"), "z.py": "LIMIT = 60\n"})
    reply = project.call("memory_review", section=["anchors"], limit=1)
    assert [each["id"] for each in reply["anchors"]] == [wrong]
    assert reply["attention_counts"] == {"high": 1, "low": 1}
