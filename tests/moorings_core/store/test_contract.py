"""One suite for both adapters. The client's runs on its local mode unless TEST_QDRANT_URL names a server."""

import os
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from qdrant_client import QdrantClient

from moorings_core.schema import point_id
from moorings_core.store.atomic import modify
from moorings_core.store.base import Layout, Order, Point, Query, Sparse, scan
from moorings_core.store.edge import EdgeStore
from moorings_core.store.filters import AllOf, AnyOf, Between, Contains, Eq, HasId, HasVector, In, IsEmpty, Not
from moorings_core.store.journaled import JournaledStore
from moorings_core.store.server import ServerStore, connect

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect")

LAYOUT = Layout(["terms"], {"m.tag": "keyword", "m.n": "integer", "m.at": "datetime"})
A, B, C, ABSENT = (point_id(name) for name in ("a", "b", "c", "absent"))
EVERYTHING = AllOf()
URL = os.environ.get("TEST_QDRANT_URL")


@pytest.fixture(params=["edge", "journaled", "client"])
def store(request, tmp_path):
    name = f"contract-{uuid.uuid4().hex}"
    client = None
    if request.param == "edge":
        store = EdgeStore(tmp_path / "shard", LAYOUT)
    elif request.param == "journaled":
        store = JournaledStore(tmp_path / "shard", LAYOUT, tmp_path / "aside", pytest.fail)
    else:
        client = connect(URL, os.environ.get("TEST_QDRANT_API_KEY")) if URL else QdrantClient(":memory:")
        store = ServerStore(client, name, LAYOUT)
    assert not store.exists()
    store.prepare()
    store.upsert(
        [
            point(A, {1: 1.0, 2: 1.0}, tag=["x", "y"], n=1, at="2026-01-01T00:00:00Z", note="blue whale"),
            point(B, {1: 1.0}, tag=["y"], n=2, at="2026-02-01T00:00:00Z", flag=True),
            point(C, {1: 0.5, 3: 1.0}, tag=[], n=3),
        ]
    )
    yield store
    if request.param == "journaled":
        store.mend(thorough=False)  # which fails the test if the journal and the shard differ
    if client:
        client.delete_collection(name)
    store.close()


def point(identifier, terms=None, **fields):
    vectors = {"terms": Sparse(list(terms), list(terms.values()))} if terms else {}
    return Point(identifier, {"text": "é\n文", "m": fields}, vectors)


def ids(store, where):
    return {each.id for each in scan(store, where)}


def test_filters(store):
    cases = [
        (EVERYTHING, {A, B, C}),
        (AnyOf(), set()),
        (Eq("m.tag", "y"), {A, B}),
        (Eq("m.flag", True), {B}),
        (In("m.n", [1, 3]), {A, C}),
        (In("m.tag", []), set()),
        (Between("m.n", gt=1, lte=2), {B}),
        (Between("m.at", lt="2026-01-15T00:00:00.000000Z"), {A}),
        (Not(Between("m.at", lt="2026-01-15T00:00:00Z")), {B, C}),
        (Contains("m.note", "whale"), {A}),
        (IsEmpty("m.tag"), {C}),
        (HasId([A, ABSENT]), {A}),
        (HasId([]), set()),
        (AllOf(Eq("m.tag", "y"), None, AnyOf(Eq("m.n", 2), Eq("m.n", 3))), {B}),
    ]
    for where, expected in cases:
        assert ids(store, where) == expected, where
        assert store.count(where) == len(expected), where


def test_preparing_again_keeps_the_points(store):
    store.prepare()
    assert store.exists()
    assert store.facet("m.tag", EVERYTHING) == {"x": 1, "y": 2}


def test_get_keeps_the_order_and_selects_fields(store):
    assert [each.id for each in store.get([C, ABSENT, A])] == [C, A]
    assert store.get([A], fields=["m.n"])[0].payload == {"m": {"n": 1}}
    assert store.get([A])[0].payload["text"] == "é\n文"
    assert store.get([B], vectors=["terms"])[0].vectors == {"terms": Sparse([1], [1.0])}
    assert store.get([]) == []


def test_scroll_pages_by_id_or_orders_by_a_field(store):
    first, start = store.scroll(EVERYTHING, 2)
    rest, end = store.scroll(EVERYTHING, 2, start=start)
    assert [each.id for each in first + rest] == sorted([A, B, C])
    assert end is None
    assert [each.id for each in store.scroll(EVERYTHING, 5, order=Order("m.at", descending=True))[0]] == [B, A]


def test_sparse_search_is_filtered_and_favours_rare_terms(store):
    terms = Sparse([3, 1], [1.0, 1.0])
    every, filtered, nothing = store.search(
        [
            Query("terms", terms, EVERYTHING, 5),
            Query("terms", terms, Eq("m.n", 2), 5, ["m.n"]),
            Query("terms", Sparse([], []), EVERYTHING, 5),
        ]
    )
    assert every[0].id == C
    assert every[0].score > 4 * every[1].score
    assert [(hit.id, hit.payload) for hit in filtered] == [(B, {"m": {"n": 2}})]
    assert nothing == []


def test_dense_vectors_come_later_and_go_with_an_upsert(store):
    store.add_dense_vector("dense", 2)
    store.add_dense_vector("dense", 2)
    assert store.dense_vectors() == {"dense": 2}
    store.set_vectors({A: {"dense": [3.0, 0.0]}, B: {"dense": [0.0, 1.0]}, ABSENT: {"dense": [1.0, 1.0]}})
    store.set_vectors({C: {"dense": [1.0, 1.0]}}, only_if=Eq("m.n", 0))
    [hits] = store.search([Query("dense", [1.0, 0.0], EVERYTHING, 5)])
    assert [(hit.id, round(hit.score, 2)) for hit in hits] == [(A, 1), (B, 0)]
    assert ids(store, HasVector("terms")) == {A, B, C}
    store.upsert([point(A, {1: 1.0})])
    assert ids(store, HasVector("dense")) == {B}
    store.drop_dense_vector("dense")
    assert store.dense_vectors() == {}


def test_conditional_writes(store):
    store.upsert([point(A, n=10), point(B, n=20), point(ABSENT, n=1)], only_if=Eq("m.n", 1))
    assert [each.payload["m"]["n"] for each in store.get([A, B, ABSENT])] == [10, 2]
    store.insert([point(B, n=30), point(ABSENT, n=40)])
    assert [each.payload["m"]["n"] for each in store.get([B, ABSENT])] == [2, 40]


def test_set_fields_merges_and_delete_removes(store):
    store.set_fields(HasId([C, ABSENT]), "m", {"n": 9})
    assert store.get([C])[0].payload["m"] == {"tag": [], "n": 9}
    store.delete(Eq("m.tag", "y"))
    store.flush()
    assert ids(store, EVERYTHING) == {C}


def test_modify_loses_no_update(store):
    def increment(current):
        return point(ABSENT, n=current.payload["m"]["n"] + 1 if current else 1)

    threads = 4 if URL or isinstance(store, EdgeStore) else 1  # the client's local mode is not thread-safe
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda _: modify(store, ABSENT, increment), range(40)))
    assert store.get([ABSENT])[0].payload["m"]["n"] == 40


def test_preparing_adds_a_sparse_vector_that_the_store_lacks(store):
    store._layout = LAYOUT._replace(sparse_vectors=["terms", "later"])
    store.prepare()
    store.upsert([Point(ABSENT, {"m": {}}, {"later": Sparse([7], [1.0])})])
    new, old = store.search(
        [Query("later", Sparse([7], [1.0]), EVERYTHING, 5), Query("terms", Sparse([2], [1.0]), EVERYTHING, 5)]
    )
    assert ([hit.id for hit in new], [hit.id for hit in old]) == ([ABSENT], [A])


def test_a_copy_that_missed_a_write_catches_up_with_the_next(store, monkeypatch):
    def count(current):
        return current._replace(payload=current.payload | {"count": current.payload.get("count", 0) + 1})

    missed, latest = (modify(store, A, count) for _ in range(2))
    store.upsert([missed])
    answers, get = [[latest]], store.get  # as another copy would answer
    monkeypatch.setattr(store, "get", lambda *given, **more: answers.pop() if answers else get(*given, **more))
    assert modify(store, A, count).payload["count"] == store.get([A])[0].payload["count"] == 3
