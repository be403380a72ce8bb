import codecs
import os
import sys

import pytest

from indexer.indexing.disk import DiskSource
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Caller
from moorings_core.walking import Walker
from tests.indexer.project import SHOP, Project
from tests.support import commit, git, make_repo, write

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links and special files")


def listing(root):
    return DiskSource(root, root / "no-home").everything()


@pytest.mark.parametrize(
    "saved", [lambda text: text.encode(), lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n\r\n").encode()]
)
def test_the_files_are_those_that_git_lists(tmp_path, saved):
    names = "plugins/app/a.py plugins/other/b.py x.log sub/keep.log sub/y.tmp .hidden/c.py forced.log local.py .ignore"
    root = make_repo(tmp_path / "r", {".gitignore": saved("plugins/*\n!plugins/app\n*.log\n")})
    write(root, dict.fromkeys(names.split(), "*.py\n") | {"sub/.gitignore": saved("*.tmp\n!keep.log\n")})
    write(root, {".git/info/exclude": "local.py\n"})
    git(root, "add", "--force", "forced.log")
    assert set(listing(root).files) == set(git(root, "ls-files", "-co", "--exclude-standard").split())
    assert set(listing(root / "sub").files) == {".gitignore", "keep.log"}

    write(root, {".mooringsignore": saved("forced.log\nplugins/\n"), "sub/.mooringsignore": saved("keep.*\n")})
    assert not {"forced.log", "plugins/app/a.py", "sub/keep.log"} & set(listing(root).files)


@pytest.mark.parametrize(
    ("rules", "config"),
    [
        ("# caf\xe9\n*.log\n".encode("latin-1"), []),
        ("*.{js,ts}\n{{name}}/\n[[:digit:]].*\n", []),
        ("*.LOG\n", ["core.ignorecase", "true"]),
        ("", ["core.excludesFile", "mine"]),
        ("*\n!*/\n!*.js\n", []),
    ],
)
def test_rules_mean_what_they_mean_to_git(tmp_path, rules, config):
    names = ["a.log", "b.js", "1.txt", "[id].ts", "{{name}}/c.js", "logs/d.log"]
    git(tmp_path, "init")
    write(tmp_path, dict.fromkeys(names, "") | {".gitignore": rules, "mine": "*.js\n"})
    if config:
        git(tmp_path, "config", *config)
    expected = set(git(tmp_path, "ls-files", "-co", "--exclude-standard").split())
    discovery = DiskSource(tmp_path, tmp_path / "no-home")
    found = discovery.everything()
    assert set(found.files) == expected
    assert "logs" in found.folders  # to be watched, even where all that it holds is ignored
    assert set(discovery.named("", names[:4]).files) == expected.intersection(names[:4])


def test_our_own_rules_and_a_named_root_can_bring_back_what_git_ignores(tmp_path):
    root = make_repo(tmp_path / "r", {".gitignore": "*.md\nout/\n", ".mooringsignore": "!/docs/a.md\n"})
    write(root, dict.fromkeys(["docs/a.md", "docs/b.md", "out/c.py", "out/d.md", "out/in/e.py"], ""))
    assert set(listing(root).files) == {".gitignore", ".mooringsignore", "docs/a.md"}
    assert set(listing(root / "docs").files) == {"a.md"}
    assert set(listing(root / "out").files) == {"c.py", "in/e.py"}
    assert set(listing(root / "out/in").files) == {"e.py"}


def test_an_ignored_file_that_is_made_during_a_walk_is_left_out(tmp_path):
    root = make_repo(tmp_path / "r", {".gitignore": "*.log\nout/\n", "a/b/c.py": ""})

    def build(entry):
        if entry.name == "a":
            write(root, {"a/b/late.log": "", "a/b/out/late.py": ""})
        return False

    assert set(Walker(root, build).everything().paths) == {"", ".gitignore", "a", "a/b", "a/b/c.py"}


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
@pytest.mark.parametrize("name", [".mooringsignore", ".gitignore"])
def test_rules_that_cannot_be_read_are_reported(tmp_path, name, encoding):
    write(tmp_path, {name: "# café\na.py\n".encode(encoding), "a.py": ""})
    assert "UTF-8" in listing(tmp_path).unreadable[name]


def test_without_git_ignore_files_still_count(tmp_path):
    write(tmp_path, {".gitignore": "out/\n", "out/a.js": "", "node_modules/b.js": "", "c.js": ""})
    assert set(listing(tmp_path).files) == {".gitignore", "c.js"}


@posix
def test_links_and_special_files_are_listed_and_not_read(tmp_path):
    root = make_repo(tmp_path / "r", {"a/b.py": "x = 1\n"})
    write(tmp_path, {"outside.py": "y = 2\n"})
    (root / "a/up").symlink_to("..")
    (root / "out.py").symlink_to(tmp_path / "outside.py")
    os.mkfifo(root / "pipe")
    found = listing(root)
    assert set(found.files) == {"a/b.py"}
    assert found.skipped == {"a/up": "a link", "out.py": "a link", "pipe": "not a regular file"}


def test_submodules_count_and_nested_worktrees_do_not(host, tmp_path):
    library = make_repo(tmp_path / "library", {"lib.gen": "zebra\n", "kept.log": ""})
    write(library, {".gitignore": "*.log\n"})
    commit(library)
    root = make_repo(tmp_path / "r", {"a.py": "", ".gitignore": "*.gen\n"})
    for name in ("full", "empty"):
        git(root, "submodule", "add", library.as_uri(), name)
    commit(root)
    git(root, "submodule", "deinit", "empty")
    git(root, "worktree", "add", "trees/b")
    write(root, {"full/run.log": ""})
    project = Project(host, root).check()
    assert project.files() == {"a.py", ".gitignore", ".gitmodules", "full/.gitignore", "full/lib.gen", "full/kept.log"}
    assert project.paths("zebra")[0] == "full/lib.gen"
    status = project.status()
    assert [each["path"] for each in status["skipped"]] == ["trees/b"]
    assert not status.get("unreadable")


def test_what_cannot_be_indexed_is_listed_with_its_reason(host, tmp_path):
    key = "ghp_" + "a1B2" * 9
    odd = {"big.js": "x" * 5_000_000, "a.py": bytes(range(256)) * 8, ".env": f"T={key}\n", "c.py": f'\nT = "{key}"\n'}
    project = Project(host, make_repo(tmp_path / "r", SHOP | odd)).check()
    reasons = {each["path"]: each["reason"] for each in project.status()["skipped"]}
    assert reasons == {"big.js": "larger than 2 MB", "a.py": "binary", ".env": "may hold secrets"}
    assert project.files() == {*SHOP, "c.py"}
    assert key not in str(project.stored())
    assert 'T = "[REDACTED]"' in project.text()


def test_every_encoding_gives_the_same_lines(host, tmp_path):
    source = '# Café\n\n\ndef réchauffer_crème(café):\n    """Réchauffe la crème déjà préparée."""\n    return café\n'
    saved = {
        "plain.py": source.encode(),
        "latin.py": source.encode("latin-1"),
        "wide.py": source.encode("utf-16"),
        "windows.py": source.replace("\n", "\r\n").encode("utf-8-sig"),
    }
    hits = Project(host, make_repo(tmp_path / "r", saved)).search("rechauffer")
    assert {hit["path"] for hit in hits} == set(saved)
    assert {hit["end_line"] for hit in hits} == {6}
    assert len({hit["snippet"] for hit in hits if hit["path"] != "latin.py"}) == 1


def test_the_home_folder_is_never_scanned(host, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    write(tmp_path, {"diary.txt": "private thoughts\n"})
    for root in (tmp_path, tmp_path.parents[-1]):
        caller = Caller(root=root, local=True)
        host.add_root(caller)
        reply = host.tools.call("context_search", {"query": "thoughts"}, caller)
        assert reply["results"] == []
        assert "--root" in reply["warnings"][0]
    assert host.engine.registry.checkouts() == []


def test_an_agent_cannot_name_a_new_root(host, tmp_path):
    other = make_repo(tmp_path / "other", {"a.py": "x = 1\n"})
    project = Project(host, make_repo(tmp_path / "r", SHOP)).check()
    for caller in (project.caller, Caller()):
        with pytest.raises(MooringsError):
            host.tools.call("index_repo", {"repo": str(other)}, caller)
    assert [checkout.root for checkout in host.engine.registry.checkouts()] == [str(project.root)]
