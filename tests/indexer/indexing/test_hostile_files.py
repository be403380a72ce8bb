"""Files that hang or crash a grammar, and damage to the index behind its back."""

import os
import random
import sys
import time
import tracemalloc
from importlib import import_module
from pathlib import Path

import pytest

from indexer.parsing import workers
from indexer.parsing.worker import ParseJob
from moorings_core import schema
from moorings_core.repos.scope import Caller
from tests.indexer.project import SHOP, Project
from tests.support import eventually, make_repo, write

HANGS = "val x = 1\n@Test"
CRASHES = "".join(f"{' ' * n}if x:\n" for n in range(520)) + " " * 520 + "'text'"


def status(project):
    return project.call("index_status")["checkouts"][0]


def test_a_file_that_brings_its_worker_down_is_indexed_by_lines_until_it_changes(host, tmp_path, caplog):
    project = Project(host, make_repo(tmp_path / "r", SHOP | {"A.kt": HANGS, "deep.py": CRASHES})).check()
    reasons = {each["path"]: each["reason"] for each in status(project)["chunked_by_lines"]}
    assert reasons["A.kt"].startswith("the parser did not finish")
    assert reasons["deep.py"].startswith("the parser crashed")
    assert project.paths("@Test", match="literal") == ["A.kt"]
    assert project.search("Backoff")[0]["symbol"] == "Backoff"

    caplog.clear()
    os.utime(project.root / "A.kt")
    project.check()
    assert "A.kt" not in caplog.text
    write(project.root, {"A.kt": "fun mended() = 1\n"})
    assert project.check().search("mended")[0]["symbol"] == "mended"
    assert [each["path"] for each in status(project)["chunked_by_lines"]] == ["deep.py"]


def swell(path, data, fault):
    """Runs in a worker."""
    if path == "swells" and not fault:
        held = b"x" * (300 << 20)
        time.sleep(60)
        return held
    return os._exit(3) if path == "dies" else fault


def test_a_worker_that_outgrows_its_memory_or_always_dies_spoils_no_other_file(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[3]))
    monkeypatch.setattr(workers, "_MOST_BYTES", 200 << 20)
    function = import_module("tests.indexer.indexing.test_hostile_files").swell
    results = workers.Workers().run([ParseJob(function, path, b"") for path in ("a", "swells", "dies", "b")])
    assert results == ["", "the parser ran out of memory", workers.Unreadable("the parser crashed"), ""]


def test_fixtures_that_are_cut_off_are_all_indexed(host, tmp_path):
    chance, fixtures = random.Random(0), sorted((Path(__file__).parents[2] / "fixtures/languages").glob("sample.*"))
    files = {
        f"{cut}/{path.name}": path.read_bytes()[:cut]
        for path in fixtures
        for cut in chance.sample(range(1, path.stat().st_size), 5)
    }
    assert status(Project(host, make_repo(tmp_path / "r", files)).check())["files"] == len(files)


def test_points_that_were_deleted_are_indexed_again(host, tmp_path):
    project = Project(host, make_repo(tmp_path / "r", SHOP)).check()
    before = project.points()
    host.engine.collection.code.delete(schema.IS_CODE)
    assert "being made again" in str(project.call("context_search", query="claims lifetime").get("warnings"))
    eventually(lambda: project.paths("claims lifetime"))
    host.engine.collection.code.delete(project.points_of("src/retry.go"))
    assert project.check().points() == before


def test_a_folder_that_is_renamed_keeps_its_index(host, tmp_path):
    project = Project(host, make_repo(tmp_path / "r", SHOP, "https://example.com/a/shop")).check()
    before = project.points()
    project.root.rename(tmp_path / "elsewhere")
    reply = host.tools.call("context_search", {"query": "Backoff", "repo": "shop"}, Caller())
    assert reply["results"][0]["symbol"] == "Backoff"
    assert "gone or was renamed" in str(reply["warnings"])
    reply = project.call("context_search", query="Backoff")
    assert reply["results"][0]["symbol"] == "Backoff"
    assert "gone or was renamed" in str(reply["warnings"])
    assert project.points() == before


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_is_listed(host, tmp_path):
    root = make_repo(tmp_path / "r", SHOP)
    write(root, {os.fsdecode(b"src/caf\xe9.py"): "x = 1\n"})
    assert {"path": "src/caf\ufffd.py", "reason": "its name is not UTF-8"} in status(Project(host, root).check())[
        "skipped"
    ]


def test_a_line_of_many_functions_costs_anchors_no_memory(host, tmp_path):
    script = "".join(f"function f{n}(a){{return a+{n}}};" for n in range(1500))
    project = Project(host, make_repo(tmp_path / "r", SHOP | {"app.js": script, "a.js": "function f7(a){return a}\n"}))
    stored = project.check().call("memory_store", information="It returns a", anchors=["a.js:f7"])
    tracemalloc.start()
    write(project.root, {"a.js": "function renamed(b){return b*2}\n"})
    assert project.check().call("memory_get", id=stored["id"])["anchors"][0]["status"] != "current"
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60 << 20
