import math

import pytest

from moorings_core.errors import MooringsError


def test_good_outcomes_bring_the_weaker_match_first_within_five(agent):
    wrong, right = agent.add("The API listens on port 8080"), agent.add("The API is served on port 9090")
    assert agent.found("which port does the API listen on") == [wrong, right]
    for _ in range(5):
        agent.memory_outcome(ids=[right], signal=1)
    assert agent.found("which port does the API listen on") == [right, wrong]


def test_good_outcomes_do_not_make_an_unrelated_memory_relevant(agent):
    stored = agent.add("The staging database is restored from backup every Sunday night")
    agent.memory_outcome(ids=stored, signal=1, weight=10)
    assert agent.found("how are routes registered", min_score=0.35) == []


def test_evidence_dominates_after_ten_outcomes_and_makes_no_revision(agent):
    stored = agent.add("Restart the worker", type="procedural", trigger="the queue is stuck")
    for signal in [1] * 9 + [0]:
        agent.memory_outcome(ids=stored, signal=signal, source="tests")
    memory = agent.memory_get(id=stored)
    assert (memory["success_rate"], memory["outcomes"], memory["revision"]) == (0.9, 10, 1)
    assert memory["confidence"] == pytest.approx(0.9, abs=0.07)
    assert agent.found("stuck queue", mode="keyword") == [stored]
    with pytest.raises(MooringsError, match="No memory"):
        agent.memory_outcome(ids=[stored, "0" * 32], signal=0)
    assert agent.memory_get(id=stored)["outcomes"] == 10


def test_helping_together_strengthens_a_link_and_links_lift_a_rank(agent):
    one, other, alone = (agent.add("Pin the compiler", workspace=name) for name in "abc")
    weights = []
    for _ in range(2):
        agent.memory_outcome(ids=[one, other], signal=0.9)
        [link] = agent.memory_get(id=one)["links"]
        weights.append(link["weight"])
    assert 0 < weights[0] < weights[1] < 1
    results = agent.memory_find(query="compiler", explain=True)["results"]
    factors = {each["id"]: each["explain"]["factors"]["links"] for each in results}
    assert factors[one] == factors[other] > factors[alone] == 1


def test_decay_counts_hours_of_use_and_follows_outcomes_and_recalls(offline):
    kinds = {"note": {}, "decision": {"type": "decision"}, "scratch": {"decay": "ephemeral"}}
    ids = {name: offline.add(name, **metadata) for name, metadata in kinds.items()}
    ids |= {name: offline.add(name) for name in ("helped", "misled", "recalled")}
    for each in ids.values():
        offline.backdate(each, 400)

    def strengths():
        return {name: offline.memory_get(id=each)["strength"] for name, each in ids.items()}

    assert set(strengths().values()) == {1}  # a holiday
    offline.work(20)
    offline.memory_outcome(ids=ids["helped"], signal=0.8)
    offline.memory_outcome(ids=ids["misled"], signal=0.1)
    for _ in range(30):
        offline.found("recalled")
    assert offline.memories.get(ids["recalled"]).usage.recalls == 0  # a read writes nothing
    assert offline.memory_get(id=ids["recalled"])["recalls"] == 30
    offline.memories.save_usage()
    exponents = {"note": 0.2, "decision": 0.02, "scratch": 1, "helped": 0, "misled": 0.4, "recalled": 0.14}
    assert strengths() == pytest.approx({name: math.exp(-each) for name, each in exponents.items()}, abs=0.05)
    assert strengths()["note"] < strengths()["recalled"] < 1
    assert offline.memory_get(id=ids["recalled"])["recalls"] == 30
