"""Who sees and settles the model's proposals."""

import pytest

from moorings_core.errors import MooringsError
from tests.memory_server.capture.fakes import FakeProposer


def test_a_proposal_is_for_those_who_see_all_of_its_sources(team, monkeypatch):
    one, other = team.holder(workspaces=["tidy"]), team.holder(role="admin")
    reader = team.holder(role="read")
    for scope in ("user", "global"):
        for text in ("Kestrels hover above the meadow", "Kestrels hover above the meadow often"):
            one.store(text, scope=scope)
    other.store("Kestrels hover above the meadow daily", scope="user", workspace="tidy")
    with FakeProposer(team.host.engine, monkeypatch):
        made = one.call("memory_curate", propose=True)["proposals"]
    ids = {each["memories"][0]["metadata"]["scope"]: each["id"] for each in made}
    assert len(made) == len(ids) == 2

    def waiting(holder):
        return [each["id"] for each in holder.call("memory_review", section="proposals").get("proposals", [])]

    assert waiting(other) == waiting(reader) == waiting(team.shared) == [ids["global"]]
    assert waiting(team.holder(workspaces=["default"])) == waiting(team.holder(repos=["vault"], role="read")) == []
    [created] = one.call("memory_review", action="accept", ids=[ids["user"]])["created"]
    assert one.call("memory_get", id=created)["metadata"]["scope"] == "user"
    assert other.call("memory_review", section="accepted")["count"] == 0
    with pytest.raises(MooringsError, match="No memory"):
        other.call("memory_get", id=created)
    for action in ("accept", "reject", "undo"):
        with pytest.raises(MooringsError, match="has the id"):
            other.call("memory_review", action=action, ids=[ids["user"]])
        with pytest.raises(MooringsError, match="and the token"):
            reader.call("memory_review", action=action, ids=[ids["global"]])
    other.call("memory_review", action="reject", ids=[ids["global"]])
