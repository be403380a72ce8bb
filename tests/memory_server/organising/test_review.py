import pytest

from memory_server.memories import StatusSection
from memory_server.organising.conflicts import conflict
from memory_server.writing.writer import Draft
from moorings_core.errors import MooringsError


def pairs(reply, section):
    return [{memory["id"] for memory in pair["memories"]} for pair in reply.get(section, [])]


@pytest.mark.parametrize(
    ("one", "other", "reason"),
    [
        ("Always rebase before merging", "Don't rebase before merging", "negates"),
        ("The timeout is 30 seconds", "The timeout is 60 seconds", "numbers"),
        ("Install packages with npm", "Install packages with pnpm", "tools"),
        ("Caching is enabled in staging", "Caching is disabled in staging", "opposite"),
        ("The timeout is 30 seconds", "The timeout is 30 seconds for uploads", None),
        ("Never push to main", "Do not push to main", None),
    ],
)
def test_conflicts(one, other, reason):
    assert reason in conflict(one, other) if reason else conflict(one, other) is None


def test_duplicates_and_contradictions_are_listed_until_they_are_settled(agent):
    twins = [agent.add("Run the linter before every commit", tags=["a"])]
    twins.append(agent.add("Before every commit, run the linter", tags=["b"], priority=0.9))
    rivals = [agent.add(f"The request timeout is {seconds} seconds") for seconds in (30, 60)]
    declared = [agent.add("Bananas are fine"), agent.add("Invoices go out monthly")]
    agent.memory_link(source=declared[0], target=declared[1], type="contradicts")
    agent.memory_link(source=rivals[1], target=twins[1], type="references")
    reply = agent.memory_review()
    assert pairs(reply, "duplicates") == [set(twins)]
    assert pairs(reply, "contradictions") == [set(declared), set(rivals)]
    assert "contradict" in agent.memory_status()["next_step"]

    merged = agent.memory_merge(ids=twins, information="Lint before committing")
    assert (merged["metadata"]["tags"], merged["metadata"]["priority"]) == (["a", "b"], 0.9)
    assert twins[0] in [each["id"] for each in agent.memory_related(id=rivals[1])["results"]]
    agent.memory_link(source=rivals[1], target=rivals[0], type="supersedes")
    agent.memory_review(action="keep_both", ids=declared)
    assert agent.memory_review() == {"count": 0}
    status = agent.memory_status()
    assert (status["counts"]["active"], status["counts"]["superseded"], status["health"]) == (4, 2, "ok")


def test_a_candidate_stays_out_of_search_until_it_is_accepted(agent):
    good, bad = (
        agent.memories.store(agent.scope, Draft(text, lifecycle="candidate")).memory.id
        for text in ("Builds need Java", "Builds said hello")
    )
    assert agent.found("builds") == []
    assert {each["id"] for each in agent.memory_review(section="candidates")["candidates"]} == {good, bad}
    agent.memory_review(action="accept", ids=[good])
    agent.memory_review(action="reject", ids=[bad])
    assert agent.found("builds") == [good]
    with pytest.raises(MooringsError, match="not a candidate"):
        agent.memory_review(action="reject", ids=[good])


def test_other_features_add_to_the_status(offline):
    offline.memories.status_sections["extra"] = lambda *_: StatusSection({"queue": 3}, ["The queue is stuck."])
    status = offline.memory_status()
    assert status["extra"] == {"queue": 3} and "The queue is stuck." in status["warnings"]
