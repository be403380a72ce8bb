from memory_server.model.memory import DEFAULT_METADATA, Memory
from memory_server.storage import pool
from memory_server.storage.filters import live
from moorings_core import clock, schema
from tests.memory_server.clients import Client


def test_a_search_without_its_filter_still_returns_only_what_the_filter_allows(offline, monkeypatch):
    monkeypatch.setattr(pool, "_MANY", 20)
    mine = Client(offline.memories, "mine")
    wanted = mine.add("a long and winding remark that mentions a walrus only once")
    metadata = {"kind": "memory", **DEFAULT_METADATA, "created_at": clock.now(), "updated_at": clock.now()}
    bulk = [(mine.scope.repo.id, "filler")] * 200 + [("theirs", "walrus walrus")] * 100
    offline.memories.repository.put(
        Memory(schema.point_id(str(at)), text, metadata | {"repo": repo}) for at, (repo, text) in enumerate(bulk)
    )
    assert pool.SearchPool(offline.memories.repository, live(mine.scope)).broad
    assert mine.found("walrus") == [wanted]
    assert len(mine.found("filler")) == 10
