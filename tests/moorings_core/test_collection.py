import pytest

from moorings_core import schema
from moorings_core.collection import Collection
from moorings_core.errors import MooringsError
from moorings_core.store.base import Point, scan
from moorings_core.store.filters import AllOf


def refused_untouched(settings, message):
    collection = Collection(settings)
    before = list(scan(collection.memories, AllOf()))
    with pytest.raises(MooringsError, match=message):
        collection.open()
    assert list(scan(collection.memories, AllOf())) == before
    collection.close()


def test_a_newer_format_is_refused_untouched(settings):
    collection = Collection(settings)
    collection.open()
    collection.records.modify(
        "format", "collection", lambda found: found | {"format_version": schema.FORMAT_VERSION + 1}
    )
    collection.close()
    refused_untouched(settings, "Upgrade")


def test_a_collection_that_is_not_ours_is_refused_untouched(settings):
    collection = Collection(settings)
    collection.memories.prepare()
    collection.memories.upsert([Point(schema.point_id("theirs"), {"document": "someone else's"})])
    collection.close()
    refused_untouched(settings, "not from Moorings")


def test_a_lease_has_one_holder_until_it_ends(engine):
    turns = [("ours", 60), ("theirs", 60), ("ours", 0), ("theirs", 60)]
    assert [engine.collection.records.lease("job", *turn) for turn in turns] == [True, False, True, True]
