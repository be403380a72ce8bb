"""Write tests/fixtures/format-N for the current format: a small embedded store, and backups of it.

python -m tests.formats.make_fixture

Run it before a format's first release, and never afterwards. It needs the default model and GNU tar.
"""

import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import orjson

from moorings.host.assembly import Host
from moorings_core import schema
from moorings_core.engine import Engine
from moorings_core.memory_schema import MEMORY_LAYOUT
from moorings_core.repos.scope import Caller
from moorings_core.settings import Settings
from moorings_core.store.base import scan
from moorings_core.store.filters import AllOf
from tests.formats.shop import FILES, PASSPHRASE, REMOTE, fixture_folder
from tests.memory_server.backup.machines import key_pair
from tests.support import eventually, make_repo

MACHINE, ROOT = "example", "/example/shop"


def fill(host, root):
    def call(tool, **arguments):
        return host.tools.call(tool, arguments, Caller(root=root, local=True))

    def store(text, **more):
        return call("memory_store", information=text, **more)["id"]

    model = host.engine.embedder.model(600)
    assert model, host.engine.embedder.error
    eventually(lambda: call("index_repo")["checkouts"][0]["state"] == "ready", 600)
    anchors = [{"path": "cart.py", "symbol": "Cart.total"}]
    cents = store("Totals are floats", anchors=anchors, metadata={"type": "decision", "tags": ["money"], "ticket": 7})
    call("memory_update", id=cents, information="Totals are whole cents")
    pnpm = store("Use pnpm", supersedes=[store("Use npm")])
    pager = store("Page <private>Zelda</private> when the shop is down", metadata={"workspace": "ops"})
    store("Reply in British English: naïve, 部署, 🚢", repo="*", metadata={"expires_at": "2999-01-01"})
    call("memory_update", id=store("The old warehouse closes at noon"), state="archived")
    call("memory_delete", ids=[store("A mistake")])
    call("memory_link", source=pager, target=cents, weight=0.5)
    call("memory_outcome", ids=[cents, pnpm], signal=1, source="tests passed")
    call("memory_identities", action="add", name="PostgreSQL", aliases=["pg"])
    call("memory_retention", action="set", workspace="ops", max_count=500)
    call("session_index", session_id="first", messages=[{"role": "user", "content": "Is the cart taxed?", "id": "m1"}])
    host.memories.recalled([pnpm])
    eventually(lambda: host.memories.embedder.waiting() == 0)


def copy_store(source, target, root):
    """Point by point with another root, so that no path of this machine is left, even in a write-ahead log."""
    target.open()
    stores = [(source.code, target.code, schema.CODE_LAYOUT), (source.memories, target.memories, MEMORY_LAYOUT)]
    for old, new, layout in stores:
        for name, size in old.dense_vectors().items():
            new.add_dense_vector(name, size)
        for point in scan(old, AllOf(), vectors=[*layout.sparse_vectors, *old.dense_vectors()]):
            payload = orjson.loads(orjson.dumps(point.payload).replace(bytes(root), ROOT.encode()))
            new.upsert([point._replace(payload=payload)])
        new.flush()


def main():
    folder = fixture_folder(schema.FORMAT_VERSION)
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        root = make_repo(scratch / "shop", FILES, REMOTE)
        first, second = (
            Settings(
                moorings_home=scratch / home, moorings_machine=MACHINE, collection_name="codebase", qdrant_url=None
            )
            for home in ("first", "second")
        )
        key, public = key_pair(scratch / "key")
        with closing(Host(first)) as host, closing(Engine(second)) as copy:
            host.start()
            fill(host, root)
            local = Caller(local=True)
            host.tools.call("backup_write", {"path": folder / "backup.json"}, local)
            sealed = {"path": folder / "backup.zip", "passphrase": PASSPHRASE, "key_file": key}
            host.tools.call("backup_write", sealed, local)
            copy_store(host.engine.collection, copy.collection, root)
        (folder / "key.pub").write_bytes(public.read_bytes())
        anonymous = ["--owner=0", "--group=0", "--numeric-owner", "--mtime=@0", "--sort=name"]
        packing = ["--format=gnu", "--sparse", "--hole-detection=raw", "--xz", "--file", folder / "store.tar.xz"]
        subprocess.run(["tar", "--create", *anonymous, *packing, "-C", second.moorings_home, "collections"], check=True)
        packed = subprocess.run(["xz", "-dc", folder / "store.tar.xz"], capture_output=True, check=True).stdout
        assert scratch.name.encode() not in packed + (folder / "backup.json").read_bytes()
    for file in sorted(folder.iterdir()):
        file.chmod(0o644)
        print(f"{file.stat().st_size:>8,} {file.name}")


if __name__ == "__main__":
    main()
