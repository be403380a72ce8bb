import pytest

from moorings_core.errors import MooringsError


def paged(client, **arguments):
    reply = client.memory_list(limit=1, **arguments)
    more = paged(client, **arguments | {"cursor": reply["next_cursor"]}) if "next_cursor" in reply else []
    return reply["results"] + more


def test_measures_order_and_filter(offline):
    good, bad, old = (offline.add(text) for text in ("Cache the builds", "Cache the tokens", "Zebras dislike rain"))
    offline.memory_outcome(ids=[good], signal=1)
    offline.memory_outcome(ids=[bad], signal=0)
    offline.backdate(old, 3)
    offline.work(48)
    offline.found("zebras")
    for order, expected in [
        ("strongest", [bad, good, old]),
        ("weakest", [old, good, bad]),
        ("most_recalled", [old, bad, good]),
    ]:
        assert [each["id"] for each in paged(offline, order=order)] == expected
    for conditions, expected in [
        ({"success_rate": {"gte": 0.5}}, {good}),
        ({"success_rate": None}, {old}),
        ({"recalls": "0", "confidence": {"lt": 0.5}}, {bad}),
        ({"or": [{"strength": {"lt": 0.9}}, {"and": [{"type": "note"}, {"success_rate": 0}]}]}, {old, bad}),
        ({"created_at": {"lte": "now"}, "recalls": {"ne": 0}}, {old}),
    ]:
        assert set(offline.listed(filter=conditions)) == expected, conditions
    assert offline.found("cache", filter={"confidence": {"gt": 0.6}}) == [good]
    with pytest.raises(MooringsError, match="compared with numbers"):
        offline.listed(filter={"strength": "high"})
    with pytest.raises(MooringsError, match="cursor"):
        offline.listed(order="weakest", cursor=offline.memory_list(limit=1)["next_cursor"])
    own = offline.add("Rated by its writer", confidence=0.9)
    assert set(offline.listed(filter={"confidence": {"gt": 0.6}})) == {good, own}


def test_a_boost_lifts_a_memory_until_it_ends(agent):
    low, high = agent.add("Deploy on Mondays", priority=0.2), agent.add("Deploy on Fridays", priority=0.8)
    agent.memory_update(id=low, boost_hours=2)
    assert agent.found("deploy") == agent.memory_context(type="note")["ids"] == [low, high]
    agent.memory_update(id=low, metadata={"boosted_until": "2020-01-01"})
    assert agent.found("deploy") == [high, low]
    assert "boosted_until" not in agent.memory_update(id=low, boost_hours=0)["metadata"]


def test_conversations_are_listed_with_their_summaries(agent):
    for name in ("one", "two"):
        agent.session_index(session_id=name, messages=[{"content": f"Hello {name}"}, {"content": "Bye"}])
    agent.add("In no conversation")
    agent.add("We said hello", type="summary", session_id="one")
    rows = paged(agent, group_by="session")
    assert [(each["session_id"], each["messages"], each["opening"], each.get("summary")) for each in rows] == [
        ("one", 2, "Hello one", "We said hello"),
        ("two", 2, "Hello two", None),
    ]
    with pytest.raises(MooringsError, match="recent or timeline"):
        agent.memory_list(group_by="session", order="weakest")


def test_event_time_is_read_and_expired_memories_are_counted_apart(agent):
    dated = agent.add("The outage", event_time="3 May 2023")
    assert agent.memory_get(id=dated)["metadata"]["event_at"].startswith("2023-05-03")
    assert "event_time" in agent.memory_store(information="Lunch", metadata={"event_time": "noon"})["warnings"][0]
    agent.add("Over", expires_at="2020-01-01")
    assert agent.memory_workspaces(action="stats", workspace="default")["states"] == {"active": 2, "expired": 1}
