import pytest

from moorings_core.errors import MooringsError
from tests.memory_server.clients import Client, days_ago

METADATA = {
    "a": {"topic": "db", "tags": ["sql", "slow"], "n": 1, "done": True, "team": {"name": "core api"}, "my key": "x"},
    "b": {"topic": "db", "tags": ["mysql"], "n": 2.5, "type": "todo", "workspace": "w", "due": "2030-01-05"},
    "c": {"n": 3, "done": False, "scope": "user", "scope_id": "u1", "created_at": days_ago(10), "priority": 0.9},
}


@pytest.fixture(scope="module")
def filled(shared_memories):
    client = Client(shared_memories, "selection")
    for name, metadata in METADATA.items():
        client.add(f"fact {name}", **metadata)
    return client


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"topic": "db"}, "ab"),
        ({"tags": "sql,slow"}, "a"),
        ({"tags": ["sql", "mysql"]}, ""),
        ({"type": "TODO"}, "b"),
        ({"workspace": ["w", "default"]}, "abc"),
        ({"workspace": "w"}, "b"),
        ({"scope": "user", "scope_id": "u1"}, "c"),
        ({"since": "7d"}, "ab"),
        ({"since": "30d", "until": "24h"}, "c"),
        ({"filter": {"n": 1}}, "a"),
        ({"filter": {"n": {"eq": 2.5}}}, "b"),
        ({"filter": {"n": {"gt": 1, "lte": 3}}}, "bc"),
        ({"filter": {"n": {"in": [1, 3]}}}, "ac"),
        ({"filter": {"done": True}}, "a"),
        ({"filter": {"done": {"ne": True}}}, "bc"),
        ({"filter": {"topic": None}}, "c"),
        ({"filter": {"team.name": {"contains": "api"}}}, "a"),
        ({"filter": {"my key": "x"}}, "a"),
        ({"filter": {"tags": {"contains": "sql"}}}, "a"),
        ({"filter": {"due": {"lt": "2030-02-01"}}}, "b"),
        ({"filter": '{"OR": [{"priority": {"gte": 0.8}}, {"and": [{"topic": "db"}, {"n": {"lt": 2}}]}]}'}, "ac"),
    ],
)
def test_filters_apply_to_lists_and_searches(filled, arguments, expected):
    for reply in (filled.memory_list(**arguments), filled.memory_find(query="fact", **arguments)):
        assert "".join(sorted(each["information"][-1] for each in reply["results"])) == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"filter": {"n": {"like": 1}}}, "no operator"),
        ({"filter": {"n": {"gt": "many"}}}, "number"),
        ({"filter": {"or": {"n": 1}}}, "list"),
        ({"filter": {"a..b": 1}}, "not a metadata key"),
        ({"since": "lately"}, "24h"),
        ({"cursor": "2"}, "next_cursor"),
    ],
)
def test_a_bad_filter_is_explained(filled, arguments, cause):
    with pytest.raises(MooringsError, match=cause):
        filled.memory_list(**arguments)


@pytest.mark.parametrize("arguments", [{"limit": 4}, {"budget_tokens": 300}, {"limit": 3, "order": "timeline"}])
def test_pages_cover_every_memory_once_even_where_times_are_equal(agent, arguments):
    times = [days_ago(day) for day in (1, 2, 3)]
    batch = [{"information": f"note {at}", "metadata": {"created_at": times[at % 3]}} for at in range(17)]
    ids = [each["id"] for each in agent.memory_store_batch(memories=batch)["results"]]
    seen, page = [], {"next_cursor": ""}
    while "next_cursor" in page:
        page = agent.memory_list(cursor=page["next_cursor"], **arguments)
        seen += page["results"]
    assert sorted(each["id"] for each in seen) == sorted(ids)
    order = [each["metadata"]["created_at"] for each in seen]
    assert order == sorted(order, reverse="order" not in arguments)


def test_a_timeline_goes_by_when_things_happened(agent):
    later = agent.add("The outage ended", type="episodic", event_at="2024-03-02")
    earlier = agent.add("The outage began\nat night", type="episodic", event_at="2024-03-01")
    results = agent.memory_list(type="episodic", order="timeline", compact=True)["results"]
    assert [(each["id"], each["preview"]) for each in results] == [
        (earlier, "The outage began at night"),
        (later, "The outage ended"),
    ]
    assert agent.listed(type="episodic", until="2024-03-01") == [earlier]


def test_labels_match_in_any_letter_case_and_digits_match_a_number(agent):
    memory = agent.add("Probes are required", topic="Ops", tags=["K8s"], replicas=3)
    agent.add("Something else", topic="dev", replicas=4)
    assert agent.listed(topic="ops") == agent.listed(tags="k8S") == agent.listed(filter={"replicas": "3"}) == [memory]
