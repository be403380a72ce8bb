from concurrent.futures import ThreadPoolExecutor

import pytest

from memory_server.memories import Memories
from moorings_core.errors import MooringsError
from tests.memory_server.clients import Client, days_ago

TOKEN = "ghp_" + "a1B2" * 9


def test_a_stored_memory_has_its_metadata_and_is_found_by_a_word_in_it(agent):
    text = "Run full reset: INDEX_MICRO_CHUNKS=1 MAX_MICRO_CHUNKS_PER_FILE=200 make reset-dev"
    stored = agent.add(text, kind="memory", topic="dev-env", tags=["make", "reset"], source="chat", mine={"a": []})
    [found] = agent.memory_find(query="reset-dev")["results"]
    assert (found["id"], found["information"]) == (stored, text)
    expected = {"kind": "memory", "type": "note", "repo": agent.repo, "tags": ["make", "reset"], "priority": 0.5}
    assert {key: found["metadata"][key] for key in expected} == expected
    assert found["metadata"]["mine"] == {"a": []}


def test_metadata_is_read_generously(agent):
    stored = agent.add(
        "x", kind="Decision", Tags="a, b,a", priority="0.9", expires_at="2100-01-01T02:00+02:00", topic=""
    )
    metadata = agent.memory_get(id=stored[:8].upper())["metadata"]
    assert (metadata["kind"], metadata["type"], metadata["tags"]) == ("memory", "decision", ["a", "b"])
    assert (metadata["priority"], metadata["expires_at"]) == (0.9, "2100-01-01T00:00:00.000000Z")
    assert "topic" not in metadata


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"information": " \n"}, "empty"),
        ({"information": "é" * 17_000}, "32 KB"),
        ({"information": f"the token is {TOKEN}"}, "GitHub token.*reference"),
        ({"information": f"<private>{TOKEN}</private>"}, "GitHub token"),
        ({"metadata": {"deep": [{"password": "hunter2x9"}]}}, "metadata holds"),
        ({"metadata": {"note": "<private>x</private>"}}, "public"),
        ({"metadata": {"big": "x" * 17_000}}, "16 KB"),
        ({"metadata": {"a": [[[[[[[[1]]]]]]]]}}, "8 levels"),
        ({"metadata": {"a": float("nan")}}, "NaN"),
        ({"metadata": {"priority": 3}}, "priority"),
        ({"metadata": {"workspace": "_x"}}, "workspace"),
        ({"metadata": {"scope": "team"}}, "global, user"),
        ({"metadata": {"expires_at": "01/02/2030"}}, "ISO 8601"),
        ({"supersedes": ["nonsense"]}, "No memory has the id"),
    ],
)
def test_bad_input_is_refused_with_its_cause(agent, arguments, cause):
    with pytest.raises(MooringsError, match=cause) as refusal:
        agent.memory_store(**{"information": "fine"} | arguments)
    assert TOKEN not in str(refusal.value)
    assert agent.listed(state="any") == []


def test_only_an_exact_repeat_in_the_same_place_is_dropped(agent):
    first = agent.add("Use pnpm to install dependencies", tags=["js"])
    again = agent.memory_store(information="Use pnpm to install dependencies\r\n", metadata={"tags": ["tools"]})
    assert (again["id"], again["status"]) == (first, "exists")
    assert agent.memory_get(id=first)["metadata"]["tags"] == ["js", "tools"]
    assert agent.add("Use pnpm to install dependencies", type="procedural", trigger="a fresh clone") == first
    similar = agent.memory_store(information="Use pnpm to install the dependencies")
    assert (similar["status"], similar["similar"][0]["id"]) == ("created", first)
    assert agent.add("Use pnpm to install dependencies", workspace="other") != first


def test_a_repeat_lasts_as_long_as_it_was_asked_to(agent):
    stored = agent.memory_store(information="brief", ttl_seconds=60)["id"]
    assert agent.add("brief") == stored
    assert "expires_at" not in agent.memory_get(id=stored)["metadata"]


def test_a_text_that_was_edited_away_or_deleted_can_be_stored_again(agent):
    first = agent.add("original")
    agent.memory_update(id=first, information="edited")
    second = agent.add("original")
    agent.memory_delete(ids=[second])
    assert len({first, second, agent.add("original")}) == 3
    assert agent.add("edited") == first


def test_replicas_in_parallel_make_one_memory_of_repeats_and_lose_no_update(agent):
    replicas = [Client(Memories(agent.memories.engine), agent.repo) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        [stored] = set(pool.map(lambda at: replicas[at % 4].add("said by all", tags=[f"t{at}"]), range(8)))
        list(pool.map(lambda at: replicas[at % 4].memory_update(id=stored, metadata={f"k{at}": at}), range(8)))
    metadata = agent.memory_get(id=stored)["metadata"]
    assert sorted(metadata["tags"]) == [f"t{at}" for at in range(8)]
    assert [metadata[f"k{at}"] for at in range(8)] == list(range(8))
    assert [each["revision"] for each in agent.memory_history(id=stored)["results"]] == list(range(16, 0, -1))


def test_dedup_modes(agent):
    first = agent.add("The API listens on port 8080 in development")
    twin = {"information": "In development the API listens on port 8080", "metadata": {"tags": ["api"]}}
    with pytest.raises(MooringsError, match=first):
        agent.memory_store(**twin, dedup_mode="reject")
    assert agent.memory_store(**twin, dedup_mode="skip")["status"] == "skipped"
    assert agent.memory_store(**twin, dedup_mode="merge") == {"id": first, "status": "merged"}
    new, old = agent.memory_history(id=first)["results"]
    assert (new["information"], new["metadata"]["tags"]) == (twin["information"], ["api"])
    assert old["information"].startswith("The API")
    strict = agent.memory_store(information="The API is on port 8080 in dev", dedup_mode="skip", dedup_threshold=0.999)
    assert strict["status"] == "created"


def test_an_update_merges_metadata_replaces_lists_and_is_searched_anew(agent):
    stored = agent.add("Deploy on Tuesdays", topic="ops", tags=["a", "b"], owner="platform")
    reply = agent.memory_update(id=stored, information="Bake bread", metadata={"tags": ["c"]}, clear=["owner"])
    assert (reply["metadata"]["topic"], reply["metadata"]["tags"], reply["revision"]) == ("ops", ["c"], 2)
    assert "owner" not in reply["metadata"]
    assert (agent.found("deploy tuesdays"), agent.found("sourdough loaf")) == ([], [stored])
    assert agent.memory_update(id=stored, metadata={"topic": "ops"})["revision"] == 2
    with pytest.raises(MooringsError, match="revision 2"):
        agent.memory_update(id=stored, information="late", if_revision=1)


def test_a_superseded_memory_leaves_search_but_not_history(agent):
    old = agent.add("Use npm")
    new = agent.memory_store(information="Use pnpm", supersedes=old)["id"]
    assert agent.found("use npm") == [new]
    assert agent.memory_history(id=new)["supersedes"][0]["information"] == "Use npm"
    assert agent.memory_history(id=old)["superseded_by"][0]["id"] == new
    with pytest.raises(MooringsError, match="itself superseded"):
        agent.memory_link(source=old, target=new, type="supersedes")
    agent.memory_unlink(source=new, target=old)
    assert old in agent.found("use npm")


def test_an_expired_memory_is_hidden_until_made_permanent(agent):
    stored = agent.add("The freeze lasts a week", expires_at=days_ago(1))
    assert agent.found("freeze") == agent.found("freeze", state="any") == agent.listed() == []
    assert agent.memory_get(id=stored)["state"] == "expired"
    agent.memory_update(id=stored, permanent=True)
    assert (agent.found("freeze"), agent.memory_get(id=stored)["decay"]) == ([stored], "permanent")


def test_a_batch_is_checked_whole_before_anything_is_stored(agent):
    with pytest.raises(MooringsError, match="Memory 2 of the batch"):
        agent.memory_store_batch(memories=[{"information": "one"}, {"information": TOKEN}])
    assert agent.listed() == []
    results = agent.memory_store_batch(memories=[{"information": text} for text in ("one", "two", "one")])["results"]
    assert [each["status"] for each in results] == ["created", "created", "exists"]
    assert len(agent.memory_delete(ids=[each["id"] for each in results])["deleted"]) == 2
    assert agent.memory_delete(ids=results[0]["id"]) == {"not_found": [results[0]["id"]]}


def test_a_repo_sees_its_own_memories_and_those_for_all(offline):
    shared = offline.add("lint everything")
    one, other = Client(offline.memories, "one"), Client(offline.memories, "other")
    own, foreign = one.add("lint with ruff"), one.add("lint with eslint", repo="other")
    assert (set(one.found("lint")), set(other.found("lint"))) == ({shared, own}, {shared, foreign})
    assert len(one.found("lint", repo="*")) == 3
    assert "suggestion" not in one.memory_find(query="eslitn")
    one.memory_link(source=own, target=foreign)
    assert one.memory_related(id=own)["results"] == []
    one.memory_update(id=foreign, metadata={"repo": "one"})
    assert other.found("lint") == [shared]
