from dataclasses import replace

import pytest

from moorings_core import schema
from moorings_core.text import tokens


@pytest.mark.slow
def test_a_list_of_ten_thousand_memories_fits_its_budget_and_says_how_to_go_on(offline):
    first = offline.memories.get(offline.add("Fact number 0"))
    others = [replace(first, id=schema.point_id(str(n)), information=f"Fact number {n}") for n in range(1, 10_000)]
    offline.memories.repository.put(others)
    assert offline.memory_status()["total"] == 10_000

    seen, cursor = set(), None
    for budget in (300, 1_000, 4_000):
        page = offline.memory_list(limit=100, budget_tokens=budget, cursor=cursor)
        ids, cursor = {each["id"] for each in page["results"]}, page["next_cursor"]
        assert tokens(page) <= budget
        assert page["truncated"]
        assert "next_cursor" in page["warnings"][0]
        assert ids
        assert seen.isdisjoint(ids)
        seen |= ids

    found = offline.memory_find(query="fact", limit=100, budget_tokens=1_000, mode="keyword")
    assert tokens(found) <= 1_000
    assert found["truncated"]
