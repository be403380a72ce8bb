"""What a release wrote, every later release must read. Mend the product when these fail, never the fixtures."""

import tarfile
from contextlib import closing

import pytest

from memory_server.backup.document import FORMAT_VERSION as BACKUP_FORMAT
from memory_server.backup.files import own_folder
from moorings.host.assembly import Host
from moorings_core.repos.scope import Caller
from moorings_core.schema import FORMAT_VERSION
from moorings_core.settings import Settings
from tests.formats.shop import FILES, PASSPHRASE, REMOTE, fixture_folder
from tests.memory_server.backup.machines import Machine, contents
from tests.support import eventually, make_repo


class Upgraded:
    """A fixture's store, opened by this version."""

    def __init__(self, version, host, root):
        self.version, self.host, self.root = version, host, root
        host.engine.collection.open()
        self.as_opened = contents(host.engine)

    def call(self, tool, **arguments):
        return self.host.tools.call(tool, arguments, Caller(root=self.root, local=True))

    def find(self, query, **more):
        return self.call("memory_find", query=query, **more)["results"][0]


@pytest.fixture(scope="module", params=range(1, FORMAT_VERSION + 1))
def store(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("upgraded")
    with tarfile.open(fixture_folder(request.param) / "store.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Python has it from 3.11.4
        archive.extractall(home)
    with closing(Host(Settings(moorings_home=home))) as host:
        upgraded = Upgraded(request.param, host, make_repo(tmp_path_factory.mktemp("clone"), FILES, REMOTE))
        host.start()
        assert host.engine.embedder.model(200), host.engine.embedder.error
        yield upgraded


def test_its_memories_are_found_with_all_that_belongs_to_them(store):
    assert not store.host.memories.embedder.waiting()
    cents = store.find("how is money represented in a sum?")
    assert cents["information"] == "Totals are whole cents"
    assert cents["metadata"].items() >= {"type": "decision", "tags": ["money"], "ticket": 7}.items()
    assert "Totals are floats" in repr(store.call("memory_history", id=cents["id"]))
    assert store.find("npm or pnpm")["information"] == "Use pnpm"
    assert store.find("warehouse", state="archived")["information"] == "The old warehouse closes at noon"
    assert store.find("taxed", type="transcript")["metadata"]["message_id"] == "m1"
    assert store.find("British")["information"].endswith("naïve, 部署, 🚢")
    pager = store.find("Zelda", include_private=True)
    assert pager["information"] == "Page <private>Zelda</private> when the shop is down"
    assert cents["id"] in repr(store.call("memory_related", id=pager["id"]))
    assert store.call("memory_retention")["results"][0]["max_count"] == 500
    assert store.call("memory_identities")["results"][0]["aliases"] == ["pg"]
    assert store.call("memory_store", information="Use pnpm")["status"] == "exists"


def test_its_anchor_is_current_in_a_new_clone(store):
    eventually(lambda: store.call("index_repo")["checkouts"][0]["state"] != "indexing")
    hits = store.call("context_search", query="price of everything in the cart")["results"]
    [memory] = next(hit for hit in hits if hit.get("path") == "cart.py")["memories"]
    assert [(each["symbol"], each["status"]) for each in memory["anchors"]] == [("Cart.total", "current")]


def test_a_backup_is_written_before_any_migration(store):
    written = list(own_folder(store.host.settings).glob("before-migration-*"))
    assert len(written) == (store.version < FORMAT_VERSION)


def test_its_backups_restore_to_what_the_store_holds(store, tmp_path_factory):
    folder = fixture_folder(store.version)
    sealed = {"passphrase": PASSPHRASE, "key_file": folder / "key.pub"}
    for name, secrets in [("backup.json", {}), ("backup.zip", sealed)]:
        with Machine.emptied(tmp_path_factory, "server") as machine:
            assert machine.restore(folder / name, **secrets)["created"] == 7
            assert machine.contents() == store.as_opened


def test_the_current_backup_format_has_a_fixture():
    assert (
        f'"format_version": {BACKUP_FORMAT},'.encode() in (fixture_folder(FORMAT_VERSION) / "backup.json").read_bytes()
    )
