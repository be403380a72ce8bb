import pytest


def index(agent, session, *turns, day="2023-05-08"):
    messages = [
        {"role": role, "content": text, "id": f"{session}{at}", "timestamp": f"{day}T10:00:00Z"}
        for at, (role, text) in enumerate(turns)
    ]
    agent.session_index(session_id=session, messages=messages)


def find(agent, query, **options):
    results = agent.memory_find(query=query, type="transcript", explain=True, **options)["results"]
    return {each["metadata"]["message_id"]: each for each in results}


@pytest.mark.parametrize("mode", ["hybrid", "keyword", "semantic"])
def test_the_first_person_named_is_the_subject(agent, mode):
    index(agent, "a", ("Ann", "I adopted a kitten, Bob."))
    index(agent, "b", ("Bob", "I adopted a kitten, Ann."))
    assert list(find(agent, "What did Ann tell Bob about a kitten?", mode=mode)) == ["a0", "b0"]
    assert list(find(agent, "What did Bob tell Ann about a kitten?", mode=mode)) == ["b0", "a0"]


def test_a_role_counts_for_less_than_a_name(agent):
    index(agent, "a", ("Ann", "The table needs an index."), ("user", "The table needs an index."))
    found = find(agent, "the user table that Ann wants")
    assert 1 < found["a1"]["explain"]["factors"]["speaker"] < found["a0"]["explain"]["factors"]["speaker"]


def test_words_in_the_turns_around_lift_a_message(agent):
    index(agent, "a", ("Ann", "We went to Lisbon."), ("Bob", "Nice."), ("Ann", "The hotel was noisy."))
    index(agent, "b", ("Ann", "We went to Oslo."), ("Bob", "Nice."), ("Ann", "The hotel was noisy."))
    for city, first, second in (("Lisbon", "a2", "b2"), ("Oslo", "b2", "a2")):
        found = find(agent, f"hotel in {city}")
        assert found[first]["score"] > found[second]["score"]


def test_an_event_is_told_in_the_days_after_it(agent):
    index(agent, "before", ("Ann", "I ran a marathon."), day="2023-05-08")
    index(agent, "after", ("Ann", "I ran a marathon."), day="2023-05-16")
    found = find(agent, "marathon on 12 May 2023")
    assert found["after0"]["score"] > found["before0"]["score"]


def test_context_does_not_make_an_unrelated_query_score_high(agent):
    index(agent, "a", ("Ann", "Yesterday I met Carl in New York."), ("Bob", "How was it?"))
    assert all(each["score"] < 0.3 for each in find(agent, "When is the TLS certificate rotated?").values())


def test_messages_are_ranked_without_a_model(offline):
    index(offline, "a", ("Ann", "Which queue did we pick?"), ("Bob", "The second one."))
    assert set(find(offline, "queue")) == {"a0", "a1"}
