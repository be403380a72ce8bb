from itertools import pairwise

import pytest

from moorings_core.errors import MooringsError


def related(agent, **arguments):
    return [(each["id"], each["depth"]) for each in agent.memory_related(**arguments)["results"]]


def test_walks_paths_and_the_whole_graph(agent):
    a, b, c, d = ids = [agent.add(name) for name in ("alpha", "bravo", "charlie", "delta")]
    for source, target in pairwise(ids):
        agent.memory_link(source=source, target=target, type="Depends-On", weight=0.8)
    assert related(agent, id=a, depth=2) == [(b, 1), (c, 2)]
    assert related(agent, id=c, direction="in", depth=5) == [(b, 1), (a, 2)]
    assert related(agent, id=a, to=d) == [(b, 1), (c, 2), (d, 3)]
    agent.memory_link(source=d, target=a, type="my_own")
    assert related(agent, id=a, to=d) == related(agent, id=a, type="my_own", depth=9) == [(d, 1)]
    graph = agent.memory_related()
    assert (len(graph["nodes"]), len(graph["edges"])) == (4, 4)
    assert {"source": a, "target": b, "type": "depends_on", "weight": 0.8} in graph["edges"]
    assert agent.memory_related(id=a, limit=1)["truncated"]

    assert agent.memory_unlink(source=a, target=d) == {"removed": 1}
    agent.memory_delete(ids=[b])
    assert "links" not in agent.memory_get(id=a)
    assert "No path" in agent.memory_related(id=a, to=d)["warnings"][0]
    with pytest.raises(MooringsError, match="itself"):
        agent.memory_link(source=a, target=a)
