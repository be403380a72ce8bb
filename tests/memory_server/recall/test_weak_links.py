from moorings_core.repos.scope import Caller, Principal
from tests.indexer.project import SHOP, Project
from tests.support import make_repo


def test_a_rare_entity_leads_to_a_memory_that_is_not_similar(agent):
    seed = agent.add("Invoices are rounded down since PAY-77", type="decision")
    related = agent.add("PAY-77 needs a sign-off from the lawyers")
    assert agent.found("invoices rounded", mode="keyword") == [seed]
    assert agent.found("invoices rounded", mode="keyword", intent="explore") == [seed, related]
    assert agent.memory_context(frame="task", depth=1)["ids"] == [seed, related]
    assert agent.memory_context(frame="task", depth=1, since="1h", type="decision")["ids"] == [seed]
    agent.backdate(seed, 3)
    assert not agent.memory_context(frame="task", since="1d").get("ids")
    agent.memory_update(id=related, metadata={"scope": "user"})
    guest = Caller(repo=agent.repo, principal=Principal("guest", named=True))
    assert agent.tools.call("memory_context", {"frame": "task", "depth": 1}, guest)["ids"] == [seed]
    agent.memory_store_batch(memories=[{"information": f"Note {at} on PAY-77"} for at in range(6)])
    assert not agent.memory_related(id=seed, weak=True)["results"]


def test_an_anchor_links_memories_and_a_workspace_limits_those_beside_code(host, tmp_path):
    project = Project(host, make_repo(tmp_path / "shop", SHOP)).check()
    notes = [
        {"information": text, "anchors": ["src/retry.go:Backoff"], "metadata": {"workspace": workspace}}
        for text, workspace in [("zebras dislike rain", "a"), ("zebras like hay", "b")]
    ]
    one, other = (each["id"] for each in project.call("memory_store_batch", memories=notes)["results"])
    [step] = project.call("memory_related", id=one, weak=True)["results"]
    assert (step["id"], step["link"]["type"]) == (other, "same_anchor")
    for arguments in ({"query": "Backoff"}, {"query": "Backoff", "match": "literal"}, {"query": "zebras"}):
        reply = str(project.call("context_search", workspace="b", **arguments))
        assert other in reply and one not in reply
