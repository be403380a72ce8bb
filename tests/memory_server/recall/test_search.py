import pytest

from moorings_core.errors import MooringsError
from moorings_core.text import tokens
from tests.memory_server.clients import days_ago


@pytest.mark.parametrize(
    ("text", "least", "most"),
    [
        ("Register routes through blueprints, never on the app object", 0.5, 0.95),
        ("URL rules must be added before the first request is handled", 0.5, 0.95),
        ("The office coffee machine is descaled on Fridays", 0, 0.3),
        ("The staging database is restored from backup every Sunday night", 0, 0.3),
    ],
)
def test_the_score_means_something_with_a_single_memory(agent, text, least, most):
    agent.add(text)
    [found] = agent.memory_find(query="how are routes registered", min_score=0, explain=True)["results"]
    assert least <= found["score"] <= most
    odds = sum(found["explain"]["evidence"].values()) * found["explain"]["factors"].get("words", 1)
    assert found["score"] == pytest.approx(odds / (1 + odds), abs=0.002)


def test_modes_and_phrasings(agent):
    meaning, word = agent.add("Puppies and kittens must be kept outside"), agent.add("Set XJQ_FLAG before the build")
    assert agent.found("are pets allowed", mode="keyword") == []
    assert agent.found("are pets allowed", mode="semantic") == [meaning]
    assert agent.found("xjq", mode="keyword") == [word]
    assert set(agent.found(["are pets allowed", "xjq"])) == {meaning, word}


def test_priority_decides_between_equals(agent):
    ids = [agent.add("Squash commits", priority=each, workspace=f"w{at}") for at, each in enumerate((0.5, 1, 0))]
    assert agent.found("squash") == [ids[1], ids[0], ids[2]]


@pytest.mark.parametrize("typed", ["kuberentes", "kubrnetes", "kubernetess"])
def test_a_typo_is_forgiven_with_a_suggestion(agent, typed):
    stored = agent.add("Staging runs on Kubernetes")
    reply = agent.memory_find(query=typed, mode="keyword")
    assert (reply["results"][0]["id"], reply["suggestion"]) == (stored, "kubernetes")
    assert "suggestion" not in agent.memory_find(query="kubernetes")


def test_exploring_follows_links_and_prefers_variety(agent):
    twins = [agent.add(f"The cache is cleared on every deploy{ending}") for ending in ("", " now", " too")]
    other, linked = agent.add("Cache keys include the locale"), agent.add("Invoices are numbered per fiscal year")
    agent.memory_link(source=linked, target=twins[0])
    assert linked not in agent.found("cache cleared")
    assert set(agent.found("cache cleared", limit=3)) == set(twins)
    assert set(agent.found("cache cleared", intent="explore", limit=3)) > {other, linked}


def test_the_recent_intent_favours_what_is_new(agent):
    old = agent.add("Releases are cut weekly", created_at=days_ago(90))
    new = agent.add("Releases are now cut weekly by a bot")
    assert agent.found("releases are cut weekly") == [old, new]
    assert agent.found("releases are cut weekly", intent="recent") == [new, old]


def test_a_search_for_one_name_of_an_identity_finds_the_others(agent):
    stored = agent.add("Billing is owned by Wexford")
    assert agent.found("qzteam") == []
    agent.memory_identities(action="add", name="Wexford", aliases=["qzteam", "the money people"])
    assert agent.found("QZteam") == agent.listed(entity="qzteam") == [stored]
    with pytest.raises(MooringsError, match="already names"):
        agent.memory_identities(action="add", name="Else", aliases=["qzteam"])
    assert agent.memory_identities(action="remove", name="wexford") == {"results": []}
    assert agent.found("qzteam") == []


def test_entities_can_be_searched(agent):
    stored = agent.add("Ask Ada Lovelace why `parse()` and load_config hit redis; see OPS-142 and #77. Nothing else.")
    for entity in ("ada lovelace", "parse", "load_config", "Redis", "ops-142", "#77"):
        assert agent.listed(entity=entity) == [stored], entity
    assert agent.listed(entity="nothing") == []


def test_a_reply_fits_its_budget_and_a_word_deep_in_a_long_memory_is_found(agent):
    for at in range(4):
        agent.add(f"Runbook {at}. " + " ".join(f"step{n} check" for n in range(900)) + " zeppelin")
    reply = agent.memory_find(query="zeppelin", budget_tokens=1_000)
    assert reply["truncated"] and "budget_tokens" in reply["warnings"][0]
    assert tokens(reply["results"]) <= 1_000
    assert reply["results"][0]["clipped"] and reply["results"][0]["score"] > 0.5
    assert agent.memory_get(id=reply["results"][0]["id"])["information"].endswith("zeppelin")
