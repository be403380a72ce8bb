"""A memory service without background work, what it holds, and random things to do with it."""

from contextlib import ExitStack
from dataclasses import asdict, replace

from memory_server.backup.entries import stored_record
from memory_server.backup.service import backup_service
from memory_server.memories import Memories
from memory_server.model import BACKUP_RECORDS
from memory_server.service import memory_service
from moorings_core import schema
from moorings_core.engine import Engine
from moorings_core.repos.scope import Caller
from moorings_core.serving.tools import Toolbox
from moorings_core.store.base import scan
from tests.support import fresh_settings

WORDS = ["pnpm", "cache", "Qdrant", "naïve", "部署", "🚢", 'a "quote"', "back\\slash", "two\nlines", "nul\0", "\u2028"]
REPOS = ["*", "https://example.com/team/api.git", "web"]


class Machine(ExitStack):
    def __init__(self, home, **settings):
        super().__init__()
        self.engine = Engine(self.enter_context(fresh_settings(home, **settings)))
        self.callback(self.engine.close)
        self.engine.embedder.model = lambda wait=0: None  # keywords are enough here, and a model takes seconds
        self.engine.collection.open()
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

    def history(self, memory_id):
        return [each.information for each in self.repository.versions(self.memories.get(memory_id))]

    def contents(self):
        """The stored payloads themselves, so that a field which a backup forgets shows as a difference."""
        store = self.repository.store
        found = {point.id: point.payload for point in scan(store, schema.IS_MEMORY)}
        for payload in found.values():
            payload["state"] = {key: value for key, value in payload["state"].items() if key not in ("write", "writes")}
        records = map(stored_record, scan(store, schema.IS_RECORD))
        found |= {(each.type, each.key): each.value for each in records if each.type in BACKUP_RECORDS}
        self.engine.registry.reload()
        return found | {("repo", repo.id): asdict(repo) for repo in self.engine.registry.repos()}


def act(machine, random):
    """One random operation, as a client would make it."""
    ids = [each.id for each in sorted(machine.repository.scan(), key=lambda each: each.information)]
    one, other = random.sample(ids, 2) if len(ids) > 1 else (None, None)
    text = f"{' '.join(random.sample(WORDS, 3))} {random.randrange(10**9)}"
    text += random.choice(["", "", " <private>for my eyes</private>"])
    metadata = {
        "type": random.choice(["note", "decision", "preference", "episodic"]),
        "workspace": random.choice(["default", "ops"]),
        "tags": random.sample(["a", "b", "c"], random.randrange(3)),
        "priority": random.random(),
        "own": random.choice(
            [{"deep": [1, None, {"x": round(random.random() / 1e4, 9)}]}, 2**63 + 1, 1.0, True, "", []]
        ),
    }
    call, repo = machine.call, random.choice(REPOS)

    def anchor():
        anchors = [{"id": "a1", "path": "src/auth.py", "symbol": "refresh", "fingerprints": [text]}]
        machine.repository.update(one, lambda memory: replace(memory, anchors=anchors, anchor_keys=["src/auth.py"]))

    def recall():
        machine.memories.recalled([one])
        machine.memories.save_usage()

    adding = [lambda: call("memory_store", information=text, metadata=metadata, repo=repo)]
    others = [
        lambda: call("memory_store", information=text, supersedes=[one], repo=repo, ttl_seconds=10**6),
        lambda: call("memory_update", id=one, information=text),
        lambda: call("memory_update", id=one, information=text, metadata=metadata),
        lambda: call("memory_update", id=one, state=random.choice(["active", "archived"])),
        lambda: call("memory_delete", ids=[one]),
        lambda: call("memory_link", source=one, target=other, weight=random.uniform(0.1, 1)),
        lambda: call("memory_unlink", source=one, target=other),
        lambda: call("memory_outcome", ids=[one, other], signal=random.random(), weight=random.uniform(0.1, 3)),
        lambda: call("memory_identities", action="add", name="Postgres", aliases=[f"pg{random.randrange(5)}"]),
        lambda: call("memory_retention", action="set", workspace="ops", max_count=random.randrange(900, 999), repo="*"),
        lambda: call("session_index", session_id="s", messages=[{"content": text}], repo=repo),
        anchor,
        recall,
    ]
    random.choice(adding * 3 + others if one else adding)()
