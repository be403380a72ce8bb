import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_server.model.memory import Memory
from memory_server.model.private import split_private, whole_text


@pytest.mark.parametrize(
    ("text", "public", "spans"),
    [
        ("a <PRIVATE>b\nc</Private> d", "a [private] d", ("b\nc",)),
        ("a <private>never closed", "a [private]", ("never closed",)),
        ("<private>a<private>b</private>c</private>d", "[private]d", ("a<private>b</private>c",)),
        ("[private] and <private>x</private>", "[private] and [private]", ("", "x")),
        ("plain </private> [private]", "plain </private> [private]", ()),
    ],
)
def test_splitting(text, public, spans):
    assert split_private(text) == (public, spans)


@given(st.lists(st.sampled_from(["<private>", "</private>", "[private]", "a", " "]), max_size=10).map("".join))
def test_an_edit_made_from_the_public_text_keeps_the_private_spans(text):
    public, spans = split_private(text)
    assert split_private(public, spans) == (public, spans)
    assert all(span in whole_text(Memory("", public, {}, private=spans)) for span in spans)


def test_memories_that_differ_only_in_private_text_are_no_duplicates(agent):
    agent.add("Ask <private>Ann</private>")
    assert agent.memory_store(information="Ask <private>Bob</private>", dedup_mode="merge")["status"] == "created"
    assert agent.memory_review() == {"count": 0}


def test_private_text_is_in_no_public_reply_and_matches_no_public_search(agent):
    stored = agent.add("The outage was caused by <private>Zanzibar Quill</private> during a deploy", type="preference")
    agent.memory_update(id=stored, information=agent.memory_get(id=stored)["information"] + " on Friday")
    replies = [
        agent.memory_get(id=stored),
        agent.memory_find(query="outage", explain=True),
        agent.memory_find(query="zanzibra"),
        agent.memory_list(compact=True),
        agent.memory_history(id=stored),
        agent.memory_context(),
        agent.memory_store(information="The outage was caused by someone during a deploy"),
    ]
    assert "zanzibar" not in json.dumps(replies).lower()
    assert agent.found("Zanzibar") == agent.listed(entity="Zanzibar") == []
    [found] = agent.memory_find(query="Zanzibar", include_private=True)["results"]
    assert found["information"].endswith("<private>Zanzibar Quill</private> during a deploy on Friday")
