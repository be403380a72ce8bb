import shutil

import pytest

from moorings_core import schema
from moorings_core.store.filters import Eq
from tests.indexer.project import Project
from tests.support import commit, eventually, git, make_repo, write

OTHER = "def other():\n    return 0\n\n\n"
BODY = "def {}(attempt, cap):\n    base = attempt * {}\n    return min(base, cap, 'x')\n"


@pytest.fixture
def shop(host, tmp_path):
    root = make_repo(tmp_path / "shop", {"a.py": OTHER, "use.py": "x = 1\n"})
    reformatted = 'def wait(\n    attempt,\n    cap,\n):\n    base = attempt * 3\n    return min(base, cap, "x")\n'
    for message, files in [
        ("Add a wait\n\nSigned-off-by: Test <test@example.com>", {"a.py": OTHER + BODY.format("wait", 2)}),
        ("Triple it, as the gateway throttles\n\nDB_PASS=q8Zr2LmX9vTb4KpW", {"a.py": OTHER + BODY.format("wait", 3)}),
        ("Reformat", {"a.py": OTHER + reformatted}),
        ("Change the other", {"a.py": OTHER.replace("0", "1") + reformatted}),
        ("Move it", {"a.py": OTHER.replace("0", "1"), "retry.py": reformatted}),
        ("Rename it", {"retry.py": reformatted.replace("wait", "backoff"), "use.py": "x = 2\n"}),
        ("Use it", {"retry.py": reformatted.replace("wait", "backoff") + "\n\nX = 1\n", "use.py": USE}),
    ]:
        write(root, files)
        commit(root, message)
    return Project(host, root).check()


USE = "from retry import backoff\n\n\ndef send():\n    backoff(1, 2)\n\n\ndef main():\n    send()\n"


def history(project, symbol="backoff"):
    reply = project.call("symbol_graph", symbol=symbol, query_type="history")
    return [each["subject"] for each in reply["results"]], str(reply.get("warnings"))


def commits(project, query):
    reply = project.call("context_search", query=query, include_commits=True)
    return [each for each in reply["results"] if each["source"] == "commit"]


def test_history_follows_renames_and_moves_and_passes_over_formatting(shop):
    assert history(shop)[0] == ["Rename it", "Move it", "Triple it, as the gateway throttles", "Add a wait"]
    assert history(shop, "use.py")[0][:2] == ["Use it", "Rename it"]
    write(shop.root, {"retry.py": "\n\n\n" + BODY.format("backoff", 9)})
    subjects, warnings = history(shop.check())
    assert subjects[0] == "Rename it"
    assert "not committed" in warnings


def test_commits_are_found_when_asked_for_without_addresses_or_credentials(shop):
    [found] = commits(shop, "why does the gateway throttle")
    assert (found["commit"], found["author"], found["paths"]) == (
        git(shop.root, "rev-parse", "HEAD~5"),
        "Test",
        ["a.py"],
    )
    assert "q8Zr2" not in found["message"]
    assert commits(shop, "add a wait")[0]["message"] == "Add a wait\n\nSigned-off-by: Test"
    assert all(each["source"] != "commit" for each in shop.search("gateway throttles"))


def test_checkouts_share_commits_and_a_rebase_leaves_none_behind(shop, tmp_path):
    def stored():
        return shop.host.engine.collection.code.count(Eq(schema.KIND, "commit"))

    eventually(lambda: stored() == 8)
    git(shop.root, "worktree", "add", "-q", tmp_path / "tree")
    tree = Project(shop.host, (tmp_path / "tree").resolve()).check()
    commit(tree.root, "Zebras cross here")
    assert (len(commits(tree, "zebras")), commits(shop, "zebras"), stored()) == (1, [], 9)
    git(tree.root, "commit", "-q", "--amend", "--allow-empty", "-m", "Giraffes cross here")
    assert (commits(tree, "zebras"), len(commits(tree, "giraffes")), stored()) == ([], 1, 9)
    for project in (tree, shop):
        shop.call("repo_forget", repo=str(project.root))
    assert stored() == 0


def test_what_is_not_covered_is_said(shop, tmp_path):
    git(tmp_path, "clone", "-q", "--depth", "3", shop.root.as_uri(), "shallow")
    subjects, warnings = history(Project(shop.host, (tmp_path / "shallow").resolve()).check())
    assert subjects == ["Rename it"]
    assert "shallow clone" in warnings
    shutil.copytree(shop.root, tmp_path / "plain", ignore=shutil.ignore_patterns(".git"))
    plain = Project(shop.host, (tmp_path / "plain").resolve()).check()
    assert history(plain) == ([], "['This folder has no git history.']")
    assert "no git history" in str(plain.call("context_search", query="wait", include_commits=True)["warnings"])


def test_impact_has_users_tests_companions_and_their_memories(shop):
    write(shop.root, {"test_use.py": "from use import main\n\n\ndef test_main():\n    main()\n"})
    memory = shop.check().call("memory_store", information="It must stay quick", anchors=["use.py:main"])["id"]
    for symbol in ("backoff", "retry.py"):
        reply = shop.call("symbol_graph", symbol=symbol, query_type="impact")
        users = {hit.get("symbol"): hit for hit in reply["results"]}
        assert (users["send"]["depth"], users["main"]["depth"], users["main"]["memories"][0]["id"]) == (1, 2, memory)
        assert [hit["symbol"] for hit in reply["tests"]] == ["test_main"]
        assert reply["changed_with"] == [{"path": "use.py", "together": 2, "of": 3}]


def test_a_memory_whose_code_changed_names_the_commit(shop):
    memory = shop.call("memory_store", information="It triples", anchors=["retry.py:backoff"])["id"]
    write(shop.root, {"retry.py": BODY.format("backoff", 9)})
    [anchor] = shop.check().call("memory_get", id=memory)["anchors"]
    assert (anchor["status"], anchor.get("changed_in")) == ("changed", None)
    commit(shop.root, "Wait far longer")
    assert shop.call("memory_review")["anchors"][0]["anchors"][0]["changed_in"]["subject"] == "Wait far longer"
