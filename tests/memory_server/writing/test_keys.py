from concurrent.futures import ThreadPoolExecutor

import pytest

from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Caller, Principal


def test_a_key_replaces_its_memory_and_keeps_the_history(agent):
    first = agent.memory_store(information="Step one <private>ask Zed</private>", key="plan", metadata={"tags": "a"})
    second = agent.memory_store(information="Step two [private]", key="plan")
    assert (first["status"], second["status"], second["id"]) == ("created", "replaced", first["id"])
    assert agent.memory_store(information="Step two [private]", key=" plan ")["status"] == "exists"
    [now] = agent.memory_list(key="plan", include_private=True)["results"]
    assert now["information"] == "Step two <private>ask Zed</private>" and "tags" not in now["metadata"]
    assert "Step one" in str(agent.memory_history(id=first["id"]))
    agent.memory_update(id=first["id"], state="archived")
    batch = agent.memory_store_batch(memories=[{"information": f"Step {at}", "key": "plan"} for at in (3, 4)])
    assert [each["id"] for each in batch["results"]] == agent.listed() * 2 == [first["id"]] * 2
    agent.memory_delete(ids=[first["id"]])
    assert agent.memory_store(information="Anew", key="plan")["status"] == "created"
    with pytest.raises(MooringsError, match="dedup_mode"):
        agent.memory_store(information="Anew", key="plan", dedup_mode="skip")


def test_a_key_never_takes_another_memory_with_it(agent):
    own = agent.add("Deploys wait for review", key="plan")
    keyed = agent.memory_store(information="Use pnpm", key="plan")["id"]
    lasting = agent.memory_store(information="Use pnpm", dedup_mode="skip")["id"]
    agent.memory_store(information="Use yarn", key="plan")
    assert sorted(agent.listed()) == sorted([own, keyed, lasting])


def test_a_key_belongs_to_its_place_and_owner(agent):
    def store(person, **metadata):
        caller = Caller(repo=agent.repo, principal=Principal(person, named=True) if person else Principal())
        return agent.tools.call(
            "memory_store", {"information": f"By {person}", "key": "k", "metadata": metadata}, caller
        )["id"]

    shared = store("one")
    others = [store("one", workspace="w"), store("one", repo=f"{agent.repo}-2")]
    others += [store(person, scope="user") for person in ("one", "two", None)]
    assert len({shared, *others}) == 6
    assert (store("two"), store("one", scope="user")) == (shared, others[2])
    agent.memory_workspaces(action="move", workspace="w", to="default")
    assert agent.listed(key="k", scope="global") == [others[0], shared]
    assert [store("two")] == agent.listed(key="k", scope="global")


def test_writers_at_once_leave_one_memory(agent):
    agent.add("The repo is known")
    with ThreadPoolExecutor(6) as threads:
        replies = list(threads.map(lambda at: agent.memory_store(information=f"State {at}", key="k"), range(6)))
    assert sorted(each["status"] for each in replies) == ["created"] + ["replaced"] * 5
    [only] = agent.listed(key="k")
    assert len(agent.memory_history(id=only)["results"]) == 6
