import pytest

from memory_server.organising.curation import Curator
from moorings_core.errors import MooringsError
from tests.memory_server.clients import Client, days_ago


def test_decay_archives_only_what_may_fade_and_that_can_be_undone(offline):
    runbook, scratch = offline.add("yearly runbook"), offline.add("scratch note", decay="ephemeral")
    captured = offline.add("captured remark", source="capture")
    offline.session_index(session_id="s", messages=[{"content": "hello"}])
    [message] = offline.listed(type="transcript")
    for each in (runbook, scratch, captured, message):
        offline.backdate(each, 400)
    assert offline.memory_curate()["archived"] == 0
    offline.work(320)
    assert offline.memory_curate(dry_run=True)["archived"] == len(offline.listed()) == 3
    assert {each["id"] for each in offline.memory_curate()["results"]} == {scratch, captured, message}
    assert (offline.found("runbook"), offline.found("scratch")) == ([runbook], [])
    assert offline.found("scratch", state="archived") == [scratch]
    offline.memory_update(id=scratch, state="active")
    assert (offline.memory_curate()["archived"], offline.found("scratch")) == (0, [scratch])
    offline.memory_retention(action="set", type="note", min_strength=0.2)
    assert [each["id"] for each in offline.memory_curate()["results"]] == [runbook]


def test_an_expired_memory_is_archived_and_deleted_thirty_days_later(agent):
    stored = agent.add("gone soon", expires_at=days_ago(40))
    assert agent.memory_curate()["archived"] == 1
    agent.backdate(stored, 29)
    assert agent.memory_curate()["deleted"] == 0
    agent.backdate(stored, 31)
    assert agent.memory_curate()["deleted"] == 1
    assert agent.listed(state="any") == []


def test_policies_by_count_and_age_keep_to_their_repo_workspace_and_type(agent):
    todos = [agent.add(f"todo {day}", type="todo", workspace="w", created_at=days_ago(day)) for day in (1, 2, 3)]
    old = agent.add("old", type="log", created_at=days_ago(50))
    spared = [agent.add("kept", type="log", created_at=days_ago(50), decay="permanent"), agent.add("t", type="todo")]
    other = Client(agent.memories, agent.repo + "-other")
    foreign = other.add("old", type="log", created_at=days_ago(50))
    agent.memory_retention(action="set", workspace="w", type="todo", max_count=2)
    agent.memory_retention(action="set", type="log", max_age_days=30, then="delete")
    assert other.memory_curate()["results"] == other.memory_retention()["results"] == []
    assert {each["id"]: each["action"] for each in agent.memory_curate()["results"]} == {
        todos[2]: "archive",
        old: "delete",
    }
    assert (set(agent.listed()), other.listed()) == ({*todos[:2], *spared}, [foreign])
    assert len(agent.memory_retention(action="remove", type="log")["results"]) == 1
    with pytest.raises(MooringsError, match="max_age_days"):
        agent.memory_retention(action="set", type="log")


def test_weak_links_are_pruned_and_an_edit_after_the_plan_spares_a_memory(agent):
    one, other = agent.add("one"), agent.add("other", expires_at=days_ago(1))
    agent.memory_link(source=one, target=other, weight=0.05)
    agent.memory_link(source=one, target=other, type="blocks")
    curator = Curator(agent.memories)
    plan = curator.plan(agent.scope)
    agent.memory_update(id=other, permanent=True)
    curator.apply(plan)
    assert [link["type"] for link in agent.memory_get(id=one)["links"]] == ["blocks"]
    assert other in agent.listed()


def test_the_schedule_runs_once_among_processes(offline):
    first = offline.add("first", expires_at=days_ago(1))
    Curator(offline.memories).run_if_due()
    offline.add("second", expires_at=days_ago(1))
    Curator(offline.memories).run_if_due()
    assert offline.listed(state="archived") == [first]
