import pytest

from tests.indexer.project import SHOP, Project
from tests.support import make_repo


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("context_search", {"query": "Backoff"}),
        ("context_search", {"query": "zebras dislike rain"}),
        ("context_search", {"query": "Backoff", "match": "literal"}),
        ("symbol_graph", {"symbol": "Backoff"}),
        ("memory_find", {"query": "zebras"}),
        ("memory_context", {"query": "zebras dislike rain"}),
    ],
)
def test_only_the_memories_in_the_reply_count_as_recalled(host, tmp_path, tool, arguments):
    project = Project(host, make_repo(tmp_path / "shop", SHOP)).check()
    notes = [
        {"information": f"Zebras dislike rain {at}. " * 12, "anchors": ["src/retry.go:Backoff"]} for at in range(8)
    ]
    ids = [each["id"] for each in project.call("memory_store_batch", memories=notes)["results"]]
    reply = str(project.call(tool, budget_tokens=450, **arguments))
    host.memories.save_usage()
    counts = {each: project.call("memory_get", id=each)["recalls"] for each in ids}
    assert counts == {each: int(each[:8] in reply) for each in ids}
    assert set(counts.values()) == {0, 1}


def test_a_remote_indexer_says_which_memories_it_showed(offline):
    shown, cut = offline.add("Zebras dislike rain"), offline.add("Zebras dislike snow")
    assert len(offline.memory_matching(query="zebras", limit=5, min_score=0)["results"]) == 2
    offline.memory_recalled(ids=[shown])
    offline.memories.save_usage()
    assert [offline.memory_get(id=each)["recalls"] for each in (shown, cut)] == [1, 0]
