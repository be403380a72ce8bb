import pytest

from moorings_core.errors import MooringsError

TALK = [
    {"role": "user", "content": "Which queue did we pick for billing events?", "id": "1"},
    {"role": "assistant", "content": "The second one, as it was cheaper.", "id": "2"},
    {"role": "user", "content": "Thanks", "id": "3"},
]


def message_ids(reply):
    return [each["metadata"]["message_id"] for each in reply["results"]]


def test_indexing_is_idempotent_and_takes_appended_and_edited_messages(agent):
    assert agent.session_index(session_id="s", messages=TALK[:2])["created"] == 2
    assert agent.session_index(session_id="s", messages=TALK[2:])["created"] == 1
    assert agent.session_index(session_id="s", messages=TALK)["unchanged"] == 3
    assert agent.session_index(session_id="s", messages=[TALK[1] | {"content": "Kafka"}])["updated"] == 1
    assert message_ids(agent.memory_list(session_id="s", order="timeline")) == ["1", "2", "3"]
    assert agent.session_index(session_id="another", messages=TALK)["created"] == 3


def test_messages_without_ids_are_known_by_their_text(agent):
    messages = [{"content": "ok"}, {"content": [{"type": "text", "text": "go"}]}, {"content": "ok"}, {"content": " "}]
    assert agent.session_index(session_id="s", messages=messages)["created"] == 3
    assert agent.session_index(session_id="s", messages=messages)["created"] == 0


def test_an_answer_is_found_through_its_question_and_only_on_request(agent):
    agent.session_index(session_id="s", messages=TALK)
    assert agent.found("billing queue") == agent.listed() == []
    assert message_ids(agent.memory_find(query="billing queue", type="transcript"))[:2] == ["1", "2"]


@pytest.mark.parametrize(("when", "expected"), [("in May 2023", "05"), ("on 2023-09-08", "09"), ("on 8 Sept", "09")])
def test_a_date_in_the_query_picks_the_conversation(agent, when, expected):
    for month in ("05", "07", "09"):
        message = {"content": "We rolled back the release", "id": month, "timestamp": f"2023-{month}-08T10:00:00Z"}
        agent.session_index(session_id=month, messages=[message])
    assert message_ids(agent.memory_find(query=f"release rollback {when}", type="transcript"))[0] == expected


def test_credentials_are_cut_out_and_a_bad_message_stores_nothing(agent):
    with pytest.raises(MooringsError, match=r"Message 2.*ISO 8601"):
        agent.session_index(session_id="s", messages=[TALK[0], TALK[1] | {"timestamp": "noon"}])
    reply = agent.session_index(session_id="s", messages=[{"content": "use ghp_" + "a1B2" * 9}])
    assert "Credentials" in reply["warnings"][0]
    assert [each["information"] for each in agent.memory_list(session_id="s")["results"]] == ["use [REDACTED]"]
