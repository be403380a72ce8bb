"""A memory service without background work, what it holds, and random things to do with it."""

import os
import shutil
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import asdict, replace
from random import Random

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from memory_server.memories import Memories
from memory_server.model.memory import BACKUP_RECORDS
from memory_server.service import memory_service
from memory_server.tools.backup import backup_service
from moorings_core import schema
from moorings_core.anchors.model import Anchor
from moorings_core.engine import Engine
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Caller
from moorings_core.serving.tools import Toolbox
from moorings_core.settings import Settings
from moorings_core.store.base import scan
from moorings_core.store.filters import Eq, Not
from tests.support import fresh_settings

SEEDS = range(int(os.environ.get("TEST_SEEDS", 1)))
WORDS = ["pnpm", "cache", "Qdrant", "naïve", "部署", "🚢", 'a "quote"', "back\\slash", "two\nlines", "nul\0", "\u2028"]
REPOS = ["*", "https://example.com/team/api.git", "web"]


class Machine(ExitStack):
    def __init__(self, home, *, embedded=False, **settings):
        super().__init__()
        chosen = nullcontext(Settings(moorings_home=home, **settings)) if embedded else fresh_settings(home, **settings)
        self.engine = Engine(self.enter_context(chosen))
        self.callback(self.engine.close)
        self.engine.embedder.model = lambda wait=0: None  # keywords are enough here, and a model takes seconds
        self.engine.collection.memories.flush = lambda: None  # no power is cut here, and it is most of a write's time
        self.engine.collection.open()
        self.start()

    @classmethod
    def emptied(cls, tmp_path_factory, name, **settings):
        """In a folder that tests use in turn, because making a store takes ten times as long as opening one."""
        home = tmp_path_factory.getbasetemp() / "machines" / name
        shutil.rmtree(home / "backups", ignore_errors=True)
        machine = cls(home, moorings_machine=name, **settings)
        machine.engine.collection.memories.delete(Not(Eq(schema.RECORD_TYPE, "format")))
        return machine

    def start(self):
        """Again, it forgets all that is not in the store."""
        self.memories = Memories(self.engine)
        self.repository = self.memories.repository
        self._tools = Toolbox([memory_service(self.memories), backup_service(self.memories)])

    def call(self, tool, **arguments):
        return self._tools.call(tool, arguments, Caller(local=True))

    def store(self, text, repo="*", **metadata):
        return self.call("memory_store", information=text, repo=repo, metadata=metadata)["id"]

    def edit(self, memory_id, text):
        self.call("memory_update", id=memory_id, information=text)

    def back_up(self, path, **more):
        return self.call("backup_write", path=path, **more)

    def restore(self, path, **more):
        return self.call("backup_restore", path=path, **more)

    def texts(self):
        return sorted(memory.information for memory in self.repository.scan())

    def whole_text(self, memory_id):
        return self.call("memory_get", id=memory_id, include_private=True)["information"]

    def history(self, memory_id):
        return [each.information for each in self.repository.versions(self.memories.get(memory_id))]

    def contents(self):
        self.memories.save_usage()
        return contents(self.engine)


def contents(engine):
    """The stored payloads themselves, so that a field which a backup forgets shows as a difference."""
    store = engine.collection.memories
    found = {point.id: point.payload for point in scan(store, schema.IS_MEMORY)}
    for payload in found.values():
        payload["state"] = {key: value for key, value in payload["state"].items() if key not in ("write", "writes")}
    records = engine.collection.records.scan(schema.IS_RECORD)
    found |= {(each.type, each.key): each.value for each in records if each.type in BACKUP_RECORDS}
    engine.registry.reload()
    return found | {("repo", repo.id): asdict(repo) for repo in engine.registry.repos()}


def key_pair(path):
    key = Ed25519PrivateKey.generate()
    path.touch(0o600)
    path.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()))
    path.with_suffix(".pub").write_bytes(key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH))
    return path, path.with_suffix(".pub")


def seeded(seed, monkeypatch):
    """Ids and revision ids follow the seed too, as they decide which of two edits wins."""
    tokens = Random(f"tokens {seed}")
    monkeypatch.setattr("secrets.token_hex", lambda size: tokens.randbytes(size).hex())
    return Random(seed)


def act(machine, random, repos=REPOS):
    """One random operation, as a client would make it. Its numbers are short: Qdrant keeps only 15 digits exactly."""
    ids = [each.id for each in sorted(machine.repository.scan(), key=lambda each: each.information)]
    one, other = random.sample(ids, 2) if len(ids) > 1 else (None, None)
    text = f"{' '.join(random.sample(WORDS, 3))} {random.randrange(10**9)}"
    text += random.choice(["", "", " <private>for my eyes</private>"])
    metadata = {
        "type": random.choice(["note", "decision", "preference", "episodic"]),
        "workspace": random.choice(["default", "ops"]),
        "tags": random.sample(["a", "b", "c"], random.randrange(3)),
        "priority": random.randrange(101) / 100,
        "own": random.choice(
            [{"deep": [1, None, {"x": round(random.random() / 1e4, 9)}]}, 2**63 + 1, 1.0, True, "", []]
        ),
    }
    call, repo = machine.call, random.choice(repos)

    def anchor():
        anchors = [{"id": "a1", "path": "src/auth.py", "symbol": "refresh", "fingerprints": [text[:9]]}]
        machine.repository.update(one, lambda memory: replace(memory, anchors=list(map(Anchor.read, anchors))))

    def recall():
        machine.memories.recalled([one])
        machine.memories.save_usage()

    def merge():
        if all(each.live for each in machine.repository.get([one, other])):
            with suppress(MooringsError):  # they may belong to different repos
                call("memory_merge", ids=[one, other], information=text, repo="*")

    def merge_repos():
        if len(repos := machine.engine.registry.repos()) > 1:
            machine.engine.registry.merge(*random.sample(repos, 2))

    adding = [lambda: call("memory_store", information=text, metadata=metadata, repo=repo)]
    others = [
        lambda: call("memory_store", information=text, supersedes=[one], repo=repo, ttl_seconds=10**6),
        lambda: call("memory_update", id=one, information=text),
        lambda: call("memory_update", id=one, information=text, metadata=metadata),
        lambda: call("memory_update", id=one, state=random.choice(["active", "archived"])),
        lambda: call("memory_delete", ids=[one]),
        lambda: call("memory_link", source=one, target=other, weight=random.randrange(1, 101) / 100),
        lambda: call("memory_unlink", source=one, target=other),
        lambda: call("memory_outcome", ids=[one, other], signal=random.randrange(9) / 8, weight=random.randrange(1, 4)),
        lambda: call("memory_identities", action="add", name="Postgres", aliases=[f"pg{random.randrange(5)}"]),
        lambda: call("memory_retention", action="set", workspace="ops", max_count=random.randrange(900, 999), repo="*"),
        lambda: call("session_index", session_id="s", messages=[{"content": text}], repo=repo),
        lambda: call("memory_retention", action="set", type="episodic", max_count=2, repo="*"),
        lambda: call("memory_curate", repo="*"),
        lambda: call("memory_review", action="archive", ids=[one], repo="*"),
        merge,
        merge_repos,
        anchor,
        recall,
    ]
    random.choice(adding * 5 + others if one else adding)()
