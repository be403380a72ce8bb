"""Two indexers on one collection, as on a Qdrant server."""

import pytest

from indexer.index import CodeIndex
from moorings_core.catalog import Catalog
from tests.indexer.project import SHOP, Project
from tests.support import eventually, make_repo, write


@pytest.fixture
def pair(host, tmp_path):
    host.engine.collection.shared = True
    project, second = Project(host, make_repo(tmp_path / "r", SHOP)).check(), CodeIndex(host.engine)
    yield project, second, host.index.watched()[0].sync.checkout
    second.close()


def test_a_checkout_has_one_writer_and_the_next_takes_over(pair):
    project, second, checkout = pair
    assert second.add_root(project.root) is None
    second.renew_leases()
    assert second.watched() == []
    project.host.index.close()
    second.renew_leases()
    write(project.root, {"later.py": "x = 1\n"})
    eventually(lambda: "later.py" in second.live(checkout).sync.catalog.by_path)
    project.host.index.renew_leases()
    assert project.host.index.watched() == []
    assert project.status()["watcher"] == "another process"
    assert project.paths("x = 1", match="literal") == ["later.py"]


def test_the_other_reads_only_the_files_that_changed(pair, monkeypatch):
    project, second, checkout = pair
    assert second.catalog(checkout).by_path.keys() == SHOP.keys()
    asked, reread = [], Catalog.reread
    monkeypatch.setattr(Catalog, "reread", lambda self, paths=None: (asked.append(paths), reread(self, paths)))
    write(project.root, {"new.py": "x = 1\n"})
    (project.root / "README.md").unlink()
    project.check()
    assert second.catalog(checkout).by_path.keys() == SHOP.keys() - {"README.md"} | {"new.py"}
    second.catalog(checkout)
    assert [sorted(paths) for paths in asked] == [["README.md", "new.py"]]
