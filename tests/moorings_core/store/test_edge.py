import shutil

import pytest

from moorings_core import schema
from moorings_core.errors import UnavailableError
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


def test_a_full_disk_is_named_before_the_engine_can_crash_on_it(tmp_path, monkeypatch):
    store, point = EdgeStore(tmp_path / "shard", Layout(["terms"], {})), Point(schema.point_id("a"), {})
    store.prepare()
    store.upsert([point])
    full = shutil.disk_usage(tmp_path)._replace(free=0)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda folder: full)
        with pytest.raises(UnavailableError, match="is full"):
            store.delete(AllOf())
        assert store.count(AllOf()) == 1
        store.close()
        store = EdgeStore(tmp_path / "shard", Layout(["terms"], {}))
        with pytest.raises(UnavailableError, match="is full"):
            store.count(AllOf())
    assert store.count(AllOf()) == 1
    store.close()
