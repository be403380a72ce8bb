import pytest

from memory_server.model.memory import POLICY
from memory_server.organising import proposing
from memory_server.organising.proposals import PROPOSAL
from memory_server.service import memory_service
from memory_server.storage.entries import read_record
from moorings_core.errors import MooringsError, UnavailableError
from tests.memory_server.capture.fakes import FakeProposer

TWINS = "The integration tests need a running Redis.", "Start Redis before the integration tests."
HOOKS = "Webhooks are signed with a secret.", "Failed webhooks are retried 5 times.", "Webhooks are sent by a worker."


@pytest.fixture
def model(shared_memories, monkeypatch):
    with FakeProposer(shared_memories.engine, monkeypatch) as model:
        yield model


def propose(agent, **more):
    return agent.memory_curate(propose=True, **more).get("proposals", [])


def waiting(agent, section="proposals"):
    return [each["id"] for each in agent.memory_review(section=section).get(section, [])]


def settle(agent, action, proposal):
    return agent.memory_review(action=action, ids=[proposal["id"][:8]])


def test_a_merge_changes_nothing_until_accepted_and_can_be_undone(agent, model):
    ids = {agent.add(TWINS[0], tags=["ci"]), agent.add(TWINS[1], priority=0.9)}
    [proposal] = propose(agent)
    assert (proposal["kind"], {each["id"] for each in proposal["memories"]}) == ("merge", ids)
    assert (set(agent.listed()), waiting(agent)) == (ids, [proposal["id"]])
    assert "proposals" in agent.memory_status()["next_step"]
    [created] = settle(agent, "accept", proposal)["created"]
    [merged] = agent.memory_list()["results"]
    assert (merged["id"], merged["information"]) == (created, proposal["text"])
    assert (merged["metadata"]["tags"], merged["metadata"]["priority"]) == (["ci"], 0.9)
    assert (waiting(agent), waiting(agent, "accepted")) == ([], [proposal["id"]])
    with pytest.raises(MooringsError, match="already accepted"):
        settle(agent, "accept", proposal)
    settle(agent, "undo", proposal)
    assert (set(agent.listed()), waiting(agent)) == (ids, [proposal["id"]])
    with pytest.raises(MooringsError, match="waiting, not accepted"):
        settle(agent, "undo", proposal)


def test_the_newer_side_of_a_contradiction_supersedes_the_older(agent, model):
    older, newer = agent.add("The request timeout is 30 seconds."), agent.add("The request timeout is 10 seconds.")
    [proposal] = propose(agent)  # the model calls them a repeat, but the numbers differ
    assert proposal["kind"] == "contradiction"
    settle(agent, "accept", proposal)
    assert agent.listed() == [newer]
    settle(agent, "undo", proposal)
    assert set(agent.listed()) == {older, newer}
    assert not agent.memory_get(id=newer).get("links")


def test_a_cluster_gets_a_tag_and_a_summary(agent, model):
    model.relation, ids = "neutral", set(map(agent.add, HOOKS))
    tags, summary = propose(agent)
    settle(agent, "accept", tags)
    assert set(agent.listed(tags=["webhooks"])) == ids
    settle(agent, "undo", tags)
    assert agent.listed(tags=["webhooks"]) == []
    assert settle(agent, "accept", summary)["created"] == agent.listed(type="summary") == agent.listed()
    settle(agent, "undo", summary)
    assert set(agent.listed()) == ids


def test_a_rejected_proposal_is_not_made_again_and_an_outdated_one_is_refused(agent, model):
    first, _ = map(agent.add, TWINS)
    assert (len(propose(agent, dry_run=True)), waiting(agent)) == (1, [])
    settle(agent, "reject", *propose(agent))
    asked = len(model.requests)
    assert (propose(agent), waiting(agent), len(model.requests)) == ([], [], asked)
    agent.memory_update(id=first, information="The integration tests need Redis.")
    [proposal] = propose(agent)
    agent.memory_update(id=first, information="The integration tests need Redis 7.")
    assert waiting(agent) == []
    with pytest.raises(MooringsError, match="have changed since"):
        settle(agent, "accept", proposal)
    agent.memory_delete(ids=[first])
    agent.memory_curate()
    assert agent.memories.repository.records.get(PROPOSAL, proposal["id"]) is None


@pytest.mark.parametrize(
    "text",
    [
        "The integration tests need Redis 7 running.",
        "The integration tests need a running cache.",
        "The integration tests do not need Redis running.",
        "Redis.",
        "Start Redis: <private>integration tests run</private>",
    ],
)
def test_a_text_that_is_untrue_to_its_sources_is_discarded(agent, model, text):
    model.text = text
    list(map(agent.add, TWINS))
    reply = agent.memory_curate(propose=True)
    assert (reply["proposed"], reply["discarded"]) == (0, 1)


def test_the_model_reads_no_private_memory_and_no_pair_from_two_places(agent, model):
    agent.add(TWINS[0])
    agent.add(f"{TWINS[1]} <private>on host seven</private>")
    for place in ({"workspace": "other"}, {"scope": "user"}, {"repo": f"{agent.repo}-other"}):
        agent.add(TWINS[1], **place)
    assert (propose(agent), model.requests) == ([], [])


def test_a_failing_model_is_reported_and_asked_again_later(agent, model):
    list(map(agent.add, TWINS))
    model.script = [503, *["nonsense"] * 6]
    with pytest.raises(UnavailableError, match="503"):
        propose(agent)
    assert "not valid JSON" in agent.memory_curate(propose=True)["warnings"][0]
    assert len(propose(agent)) == 1


def test_a_policy_proposes_a_summary_of_old_memories(agent, model):
    model.relation = "neutral"
    old = {agent.add(HOOKS[0]), agent.add(TWINS[0])}
    recent = agent.add("Lunch is at noon in the canteen.")
    for each in old:
        agent.backdate(each, 100)
    assert agent.memory_retention(action="set", compress_after_days=90)["results"][0]["compress_after_days"] == 90
    assert agent.memory_curate()["archived"] == 0
    [created] = settle(agent, "accept", *propose(agent))["created"]
    links = agent.memory_get(id=created)["links"]
    assert {(each["type"], each["target"]) for each in links} == {("derived_from", each) for each in old}
    assert set(agent.listed()) == {created, recent}


@pytest.mark.parametrize("more", [{}, {"compress_after_days": 9.0}])
def test_a_policy_travels_as_it_was_written(more):
    value = {"repo": "*", "workspace": "*", "type": "*", "max_age_days": 1.0, "max_count": None, "min_strength": None}
    value |= {"then": "archive", "serial": 1, **more}
    assert read_record({"type": POLICY, "key": "*/*/*", "value": value}).value == value


def test_nothing_is_asked_until_a_model_is_set_and_then_on_schedule(offline, monkeypatch):
    def jobs():
        return [job.name for job in memory_service(offline.memories).jobs]

    list(map(offline.add, TWINS))
    assert "proposing" not in jobs()
    with pytest.raises(MooringsError, match="need a language model"):
        propose(offline)
    with FakeProposer(offline.memories.engine, monkeypatch) as model:
        assert "proposing" in jobs()
        schedule = proposing.ProposalSchedule(offline.memories)
        assert not schedule.step()
        assert len(waiting(offline)) == 1
        offline.add("The integration tests start a running Redis.")
        asked = len(model.requests)
        schedule.step()
        proposing.ProposalSchedule(offline.memories).step()
        assert len(model.requests) == asked


def test_quality_lists_each_problem_with_advice_and_only_on_request(agent):
    wanted = {
        agent.add("Restart the scheduler whenever the queue stalls."): "misleading",
        agent.add("Fix that thing later."): "too_vague",
        agent.add("The ledger reconciles invoices nightly. " * 60): "too_long",
        agent.add(HOOKS[0]): "never_recalled",
    }
    misleading, *_, unused = wanted
    used = agent.add("Use pnpm.")
    agent.memory_outcome(ids=[misleading], signal=0)
    agent.backdate(unused, 40)
    agent.backdate(used, 40)
    agent.memories.recalled([used])
    found = agent.memory_review(section="quality")["quality"]
    assert [(each["id"], one["problem"]) for each in found for one in each["problems"]] == list(wanted.items())
    assert "Split" in found[2]["problems"][0]["advice"]
    assert "quality" not in agent.memory_review()
