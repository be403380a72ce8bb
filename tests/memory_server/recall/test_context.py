import pytest

from moorings_core.errors import MooringsError
from moorings_core.text import tokens


def test_each_frame_shows_its_own_memories(agent):
    preference, todo = agent.add("Prefer small commits", type="preference"), agent.add("Upgrade Redis", type="todo")
    decision, note = agent.add("We chose Postgres", type="decision"), agent.add("Thumbnails are cached for a day")
    agent.add("Write the changelog", type="todo", status="done")
    assert agent.memory_context()["context"] == f"## Preferences\n\n- Prefer small commits ({preference[:8]})"
    assert agent.memory_context(frame="task")["ids"] == [todo, decision]
    assert agent.memory_context(query="thumbnail caching")["ids"] == [note]
    with pytest.raises(MooringsError, match="query"):
        agent.memory_context(frame="attention")


@pytest.mark.parametrize("budget", [50, 200])
def test_the_budget_holds_and_goes_to_the_most_important(agent, budget):
    first = agent.add("Never force-push. " * 20, type="preference", priority=1)
    batch = [{"information": f"Preference {at} " * 9, "metadata": {"type": "preference"}} for at in range(12)]
    agent.memory_store_batch(memories=batch)
    reply = agent.memory_context(budget_tokens=budget)
    assert tokens(reply["context"]) <= budget
    assert (reply["ids"][0], reply["truncated"]) == (first, True)
