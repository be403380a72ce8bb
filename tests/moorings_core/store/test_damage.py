"""A few of the cases that `benchmarks.faults damage` goes through in full."""

import random
from contextlib import closing

import pytest

from benchmarks.faults.damage import HARMS
from moorings_core import schema
from moorings_core.collection import Collection
from moorings_core.errors import UnavailableError
from moorings_core.settings import Settings
from moorings_core.store.base import Point, Query, Sparse, scan
from moorings_core.store.filters import HasId
from moorings_core.store.shard_files import copy_folder

POINTS = [
    Point(
        schema.point_id(str(n)),
        {"information": f"note number {n}", "metadata": {"kind": "memory", "weight": 1 / (n + 3)}, "state": {}},
        {schema.MEMORY_TERMS: Sparse([1], [1.0]), "dense": [1.0, n]},
    )
    for n in range(21)
]
*KEPT, DELETED = POINTS


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    home = tmp_path_factory.mktemp("original")
    with closing(Collection(Settings(moorings_home=home))) as collection:
        collection.open()
        collection.memories.add_dense_vector("dense", 2)
        collection.memories.upsert(POINTS)
        collection.memories.flush()
        collection.memories.delete(HasId([DELETED.id]))
        collection.code.upsert([Point(schema.point_id("code"), {"metadata": {"kind": "code"}})])
    return home


@pytest.fixture
def folder(original, tmp_path):
    copy_folder(original, tmp_path / "home")
    return tmp_path / "home/collections/codebase"


def opened(folder):
    collection = Collection(Settings(moorings_home=folder.parents[1]))
    collection.open()
    return closing(collection)


def assert_whole(collection):
    assert {each.id for each in scan(collection.memories, schema.IS_MEMORY)} == {each.id for each in KEPT}
    queries = [Query(name, vector, schema.IS_MEMORY, 50) for name, vector in KEPT[0].vectors.items()]
    assert list(map(len, collection.memories.search(queries))) == [20, 20]


def harm(folder, pattern, name):
    HARMS[name](next(folder.glob(pattern)), random.Random(0))


def as_after_a_kill(folder):
    for seal in folder.glob("*.checksums"):
        seal.unlink()


@pytest.mark.parametrize(
    ("pattern", "name", "killed"),
    [
        ("memories/segments/*/mutable_id_tracker.mappings", "halved", False),
        ("memories/segments/*/version.info", "removed", False),
        ("memories/segments/*/version.info", "removed", True),
        ("memories/wal/first-index", "emptied", False),
        ("memories/segments/*/payload_storage/page_0.dat", "overwritten", True),
        ("memories.journal", "halved", True),
        ("memories.journal", "removed", False),
    ],
)
def test_memories_come_back_and_the_user_is_told(folder, pattern, name, killed):
    harm(folder, pattern, name)
    if killed:
        as_after_a_kill(folder)
    with opened(folder) as collection:
        assert_whole(collection)
        [notice] = collection.fresh_notices()
        assert "No memory was lost" in notice
        assert collection.kept_notices() == [notice]
    assert pattern.startswith("memories.") or list(folder.parents[1].glob("damaged/*/memories/segments/*/segment.json"))


def test_a_kill_alone_is_no_damage(folder):
    as_after_a_kill(folder)
    with opened(folder) as collection:
        assert_whole(collection)
        assert (collection.fresh_notices(), collection.code.count(schema.IS_CODE)) == ([], 1)
        with pytest.raises(UnavailableError, match="Another process"):
            opened(folder)


@pytest.mark.parametrize(
    ("pattern", "killed"), [("code/segments/*/segment.json", True), ("code/edge_config.json", False)]
)
def test_damaged_code_begins_again(folder, pattern, killed):
    harm(folder, pattern, "emptied")
    if killed:
        as_after_a_kill(folder)
    with opened(folder) as collection:
        assert_whole(collection)
        assert collection.code.count(schema.IS_CODE) == 0


@pytest.mark.parametrize("pattern", ["memories/segments/*/version.info", "memories.journal"])
def test_damage_to_an_open_store_is_mended(folder, pattern):
    with opened(folder) as collection:
        harm(folder, pattern, "removed")
        collection.mend(thorough=True)
        assert_whole(collection)
    with opened(folder) as collection:
        assert_whole(collection)
    assert (folder / "memories.journal").exists()


def test_the_journal_keeps_nothing_of_what_was_deleted(folder):
    journal = (folder / "memories.journal").read_bytes()
    assert b"note number 19" in journal
    assert b"note number 20" not in journal


def test_a_damaged_store_without_a_journal_is_kept_aside(folder):
    as_after_a_kill(folder)
    harm(folder, "memories.journal", "removed")
    harm(folder, "memories/segments/*/version.info", "removed")
    with opened(folder) as collection:
        assert "memories may be missing" in collection.fresh_notices()[0]
    assert list(folder.parents[1].glob("damaged/*/memories/segments/*/segment.json"))
