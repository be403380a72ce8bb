from moorings_core import schema
from moorings_core.store.base import Layout, Point, Query, Sparse
from moorings_core.store.edge import EdgeStore
from moorings_core.store.filters import AllOf, Eq, Not


def test_removed_points_give_their_room_back(tmp_path):
    store = EdgeStore(tmp_path / "shard", Layout(["terms"], {"round": "integer"}))
    store.prepare()
    store.add_dense_vector("dense", 384)
    vectors, sizes = {"dense": [1.0] * 384, "terms": Sparse([1], [1.0])}, []
    for number in range(12):
        store.upsert([Point(schema.point_id(f"{number} {n}"), {"round": number}, vectors) for n in range(1000)])
        store.delete(Not(Eq("round", number)))
        # Most files are sparse and of a fixed length, so the bytes that are not zero are counted.
        [written] = (tmp_path / "shard").glob("segments/*/vector_storage-dense/vectors/chunk_0.mmap")
        content = written.read_bytes()
        sizes.append(len(content) - content.count(0))
    assert max(sizes[6:]) <= max(sizes[:6])
    found = store.search([Query(name, vector, AllOf(), 2000) for name, vector in vectors.items()])
    assert [len(hits) for hits in found] == [1000, 1000]
    store.close()
