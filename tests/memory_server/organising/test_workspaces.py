import pytest

from moorings_core.errors import MooringsError


def test_list_statistics_move_and_confirmed_delete(agent):
    kept, moved = agent.add("kept"), agent.add("moved", workspace="spike")
    agent.memory_update(id=agent.add("archived", workspace="spike", type="todo"), state="archived")
    assert agent.memory_workspaces()["results"] == [
        {"workspace": "default", "memories": 1},
        {"workspace": "spike", "memories": 2},
    ]
    statistics = agent.memory_workspaces(action="stats", workspace="spike")
    assert (statistics["states"], statistics["types"]) == ({"active": 1, "archived": 1}, {"note": 1, "todo": 1})
    assert agent.memory_workspaces(action="move", workspace="spike", to="old") == {"moved": 2}
    assert agent.listed(workspace="old") == [moved]
    with pytest.raises(MooringsError, match=r"2 memories.*confirm"):
        agent.memory_workspaces(action="delete", workspace="old")
    assert agent.memory_workspaces(action="delete", workspace="old", confirm=True) == {"deleted": 2}
    assert agent.listed(state="any") == [kept]
    with pytest.raises(MooringsError, match="workspaces are: default"):
        agent.memory_workspaces(action="stats", workspace="old")
