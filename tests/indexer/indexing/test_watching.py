import errno
import os
import shutil
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from watchdog.observers import Observer

from indexer.indexing.watcher import Watcher
from moorings.host.assembly import Host
from tests.indexer.project import SHOP, Project
from tests.support import commit, eventually, git, make_repo, write


@pytest.fixture
def settings(settings):
    """Periodic checks are put off, so that only events can explain a change."""
    return settings.model_copy(update={"moorings_rescan_seconds": 3600})


@pytest.fixture
def project(host, tmp_path):
    return Project(host, make_repo(tmp_path / "shop", SHOP | {".gitignore": "build/\n", "build/x.py": ""})).check()


def test_saves_renames_and_new_folders_arrive_by_events(project):
    write(project.root, {"src/auth.py.tmp": "def zebra():\n    pass\n"})
    (project.root / "src/auth.py.tmp").replace(project.root / "src/auth.py")
    eventually(lambda: "zebra" in project.text() and "scrypt" not in project.text())
    write(project.root, {"new/deep/giraffe.py": "giraffe = 1\n"})
    eventually(lambda: "new/deep/giraffe.py" in project.files())
    (project.root / "new").rename(project.root / "moved")
    eventually(lambda: "new/deep/giraffe.py" not in project.files())
    write(project.root, {"moved/deep/giraffe.py": "okapi = 1\n"})
    eventually(lambda: "okapi" in project.text())
    shutil.rmtree(project.root / "moved")
    write(project.root, {"moved/again.py": "", "moved/a.log": "", ".gitignore": "*.log\n"})
    expected = {*SHOP, ".gitignore", "build/x.py", "moved/again.py"}
    eventually(lambda: project.files() == expected)
    assert project.points() == project.fresh_points()


def test_a_switch_of_branch_and_back_embeds_nothing(project):
    write(project.root, {f"m/f{n}.py": f"def first_{n}():\n    pass\n" for n in range(100)})
    commit(project.root)
    git(project.root, "checkout", "-q", "-b", "other")
    git(project.root, "rm", "-rq", "m")
    write(project.root, {f"m/f{n}.py": f"def second_{n}():\n    pass\n" for n in range(50, 150)})
    commit(project.root)
    before = project.embed().points()
    git(project.root, "checkout", "-q", "main")
    eventually(lambda: "m/f0.py" in project.files() and "m/f149.py" not in project.files())
    assert project.embed().points() == project.fresh_points()
    embedded = project.host.index.vectors.embedded
    git(project.root, "checkout", "-q", "other")
    assert project.embed().points() == before
    assert project.host.index.vectors.embedded == embedded


def test_a_worktree_embeds_only_what_differs(project, tmp_path):
    project.call("memory_store", information="Invoices are totalled with tax included")
    embedded = project.embed().host.index.vectors.embedded
    git(project.root, "worktree", "add", "-q", "inner")
    write(project.root, {"inner/src/retry.go": "package shop\n\nfunc Jitter() {}\n"})
    tree = Project(project.host, project.root / "inner").embed()
    assert project.host.index.vectors.embedded == embedded + 2  # the file, and its one symbol
    assert "Jitter" in tree.search("Jitter")[0]["snippet"]
    assert "Jitter" not in project.check().text()
    assert tree.call("memory_find", query="invoice tax")["results"]


def test_reading_files_writes_nothing(project):
    catalog = project.embed().host.index.watched()[0].sync.catalog
    before = catalog.version, project.host.index.vectors.embedded
    for path in SHOP:
        (project.root / path).read_bytes()
    project.embed()
    assert (catalog.version, project.host.index.vectors.embedded) == before


@pytest.mark.skipif(sys.platform != "linux", reason="reads inotify's state")
def test_ignored_folders_cost_no_watches(host, tmp_path):
    def watches():
        files = [each for each in Path("/proc/self/fdinfo").iterdir() if each.exists()]
        return sum(each.read_text().count("inotify wd:") for each in files if each.exists())

    root = make_repo(tmp_path / "r", SHOP | {".gitignore": "node_modules/\n"})
    for n in range(5000):
        (root / f"src/node_modules/{n}").mkdir(parents=True)
    before = watches()
    Project(host, root).check()
    assert 0 < watches() - before < 10


def test_polling_takes_over_at_the_limit_of_watches(host, tmp_path, monkeypatch):
    def refuse(*arguments, **more):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr(Observer, "schedule", refuse)
    project = Project(host, make_repo(tmp_path / "r", SHOP)).check()
    assert project.status()["watcher"] == "polling (inotify watch limit reached)"
    write(project.root, {"late.py": "x = 1\n"})
    eventually(lambda: "late.py" in project.files())


def test_without_events_a_hit_is_refreshed_and_a_check_finds_the_rest(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(Watcher, "on_any_event", lambda self, event: None)
    host = Host(settings.model_copy(update={"moorings_rescan_seconds": 1.5}))
    project = Project(host, make_repo(tmp_path / "r", SHOP)).check()
    write(project.root, {"src/retry.go": "package shop\n\n\n\nfunc Backoff() int { return 42 }\n", "late.py": ""})
    hit = project.search("Backoff")[0]
    assert (hit["start_line"], "42" in hit["snippet"]) == (5, True)
    eventually(lambda: "late.py" in project.files())
    host.close()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_nothing_is_removed_under_a_folder_that_cannot_be_read(project, monkeypatch):
    folder = project.root / "src/billing"
    if os.geteuid() == 0:  # permissions do not bind root, so the folder is made to look as it would to others
        real = os.listdir

        def listdir(path="."):
            if str(path) == str(folder):
                raise PermissionError(errno.EACCES, "Permission denied")
            return real(path)

        monkeypatch.setattr(os, "listdir", listdir)
        project.check()
        (folder / "invoice.ts").unlink()
    else:
        folder.chmod(0)
    project.check()
    folder.chmod(0o755)
    assert "src/billing/invoice.ts" in project.files()
    assert project.status()["unreadable"] == [{"path": "src/billing", "reason": "Permission denied"}]
    assert "cannot be read" in str(project.call("context_search", query="token")["warnings"])


def test_changes_while_stopped_and_new_settings_are_caught_up(settings, tmp_path):
    root = make_repo(
        tmp_path / "r", SHOP | {"long.py": "".join(f"def f{n}():\n    return {'1 + ' * 60}1\n" for n in range(40))}
    )
    host = Host(settings)
    Project(host, root).check()
    host.close()
    (root / "README.md").unlink()
    (root / "src/retry.go").rename(root / "retry.go")
    write(root, {"long.py": "def f0():\n    return 1\n"})
    host = Host(settings)
    project = Project(host, root).check()
    assert project.points() == project.fresh_points()
    plain = project.points()
    host.engine.collection.configure({"index_micro_chunks": True})
    eventually(lambda: len(project.points()) > len(plain))
    host.engine.collection.configure({"index_micro_chunks": False})
    eventually(lambda: project.points() == plain)
    host.close()


def test_a_checkout_that_is_gone_is_kept_for_a_day(project):
    index, registry = project.host.index, project.host.engine.registry
    memory = project.call("memory_store", information="Deploys happen on Tuesdays")
    project.root.rename(project.root.with_name("elsewhere"))
    index.sweep()
    [checkout] = registry.checkouts()
    assert checkout.gone_since
    assert project.files()
    registry.save_checkout(replace(checkout, gone_since="2020-01-01T00:00:00Z"))
    index.sweep()
    assert (registry.checkouts(), project.files()) == ([], set())
    moved = Project(project.host, project.root.with_name("elsewhere"))
    assert [each["id"] for each in moved.call("memory_list")["results"]] == [memory["id"]]


def test_files_are_embedded_first_then_source_then_tests(settings, tmp_path, monkeypatch):
    seen = []

    def encode(texts, queries):
        seen.extend(texts)
        return [[1.0, len(text)] for text in texts]

    monkeypatch.setattr("moorings_core.embedding.load_model", lambda *_: encode)
    files = {f"tests/test_{n}.py": f"def test_zebra_{n}():\n    pass\n" for n in "abcdef"}
    files |= {f"src/{n}.py": f"def zebra_{n}():\n    pass\n" for n in "abcdef"}
    with closing(Host(settings)) as host:
        host.start()
        Project(host, make_repo(tmp_path / "r", files)).check().embed()
    units = [text.split()[0] for text in seen if text.startswith(("zebra", "test zebra"))]
    assert units == ["zebra"] * 6 + ["test"] * 6
    assert seen[-12].startswith("zebra")
