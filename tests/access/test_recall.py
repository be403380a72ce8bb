"""Keys, lists and workspaces, for named tokens and between services that run apart."""


def test_a_workspace_limits_the_memories_that_a_remote_indexer_shows(team):
    person = team.holder()
    wanted, other = (person.store("Okapis wait longer", "retry.py:backoff", workspace=each) for each in ("wa", "wb"))
    for query in ("backoff", "okapis wait longer"):
        reply = str(person.call("context_search", query=query, workspace="wa"))
        assert wanted in reply and other not in reply
    person.call("memory_delete", ids=[wanted, other])


def test_a_personal_key_and_its_conversation_are_their_holders_alone(team):
    one, other = team.holder(), team.holder()
    metadata = {"scope": "user", "type": "summary", "session_id": "talk", "workspace": "keyed"}
    for person in (one, other, one):
        person.call("memory_store", information=f"State of {person.name}", key="state", metadata=metadata)
    for arguments in ({"group_by": "session"}, {"order": "weakest"}, {"filter": {"recalls": 0}}, {"key": "state"}):
        [row] = other.call("memory_list", workspace="keyed", **arguments)["results"]
        assert other.name in str(row) and one.name not in str(row)
