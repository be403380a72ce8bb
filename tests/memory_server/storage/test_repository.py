import json
from dataclasses import replace
from functools import reduce

from hypothesis import given
from hypothesis import strategies as st

from memory_server.model.memory import TOMBSTONE, Link, Memory, Outcomes
from memory_server.storage.merging import compare, merged
from memory_server.storage.repository import version_record
from moorings_core.records import StoredRecord
from moorings_core.store.base import scan
from moorings_core.store.filters import AllOf

LINKS = st.builds(
    Link, st.sampled_from("ab"), st.just("t"), st.sampled_from([0.1, 1.0]), st.integers(1, 3), st.booleans()
)
COPIES = st.builds(
    lambda revision, name, link, origin, reports: Memory(
        "id",
        name,
        {},
        revision=revision,
        revision_id=f"{revision}{name}",
        links=(link,),
        outcomes={origin: Outcomes(reports)},
    ),
    *(st.integers(1, 3), st.sampled_from("xy"), LINKS, st.sampled_from("mn"), st.integers(1, 3)),
)


@given(st.lists(COPIES, min_size=2, max_size=4), st.randoms())
def test_copies_converge_in_any_order(copies, rng):
    again = rng.sample(copies * 2, len(copies) * 2)
    assert reduce(merged, copies).payload() == reduce(merged, again).payload()


def test_merging_keeps_newer_edits_and_the_loser_of_concurrent_ones(agent):
    repository, stored = agent.memories.repository, agent.add("first")
    base = agent.memories.get(stored)
    for text in ("second", "third"):
        agent.memory_update(id=stored, information=text)
    rival = replace(base, information="rival", outcomes={"there": Outcomes(1, 1, 1)}).following(base, "there")
    assert [compare(agent.memories.get(stored), each) for each in (base, rival)] == ["newer", "concurrent"]
    assert repository.merge([base]).unchanged == repository.merge([rival]).updated == [stored]
    assert repository.merge([rival]).unchanged == [stored]
    history = [each["information"] for each in agent.memory_history(id=stored)["results"]]
    assert (history[0], sorted(history)) == ("third", ["first", "rival", "second", "third"])
    assert agent.memory_get(id=stored)["outcomes"] == 1


def test_deleting_leaves_no_text_and_nothing_revives_it_but_a_put(offline):
    repository, changes = offline.memories.repository, []
    stored = offline.add("quixotic one")
    old = offline.memories.get(stored)
    offline.memory_update(id=stored, information="quixotic two")
    repository.listeners.append(changes.append)
    offline.memory_delete(ids=[stored])
    assert [change.deleted for change in changes] == [[stored]]
    stone = offline.memories.engine.collection.records.get(TOMBSTONE, stored)
    assert repository.merge([old]).deleted == [stored]
    repository.merge_records([version_record(old)])
    assert "quixotic" not in json.dumps([point.payload for point in scan(repository._store, AllOf())])
    repository.put([old])
    assert (offline.found("quixotic"), repository.tombstoned([stored])) == ([stored], set())
    repository.merge_records([StoredRecord(TOMBSTONE, stored, stone, stored)])
    assert offline.found("quixotic") == []


def test_a_change_that_leaves_the_text_keeps_the_vector(agent):
    stored = agent.add("Puppies and kittens must be kept outside")
    agent.memory_outcome(ids=stored, signal=1)
    agent.memory_update(id=stored, metadata={"topic": "office"})
    assert agent.found("pets", mode="semantic") == [stored]
