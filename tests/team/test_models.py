"""EMBEDDING_URL, and changes of model."""

import pytest
from pydantic import SecretStr

from moorings.host import reembedding
from moorings_core import collection, model_prefixes, schema
from moorings_core.embedding import Model
from moorings_core.errors import UnavailableError
from moorings_core.models import load_model
from moorings_core.store.base import scan
from moorings_core.store.filters import IsEmpty, Not
from tests.indexer.project import SHOP, Project
from tests.support import QDRANT_URL, eventually, make_repo
from tests.team.hosts import found, running
from tests.team.servers import vector

NOTES = ["the automobile stalls", "deploy on fridays", "prefer tabs"]


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    monkeypatch.setattr(reembedding, "_CHECK_SECONDS", 0.3)
    monkeypatch.setattr(collection, "_REREAD_SECONDS", 0.1)
    monkeypatch.setattr("memory_server.service._FILL_SECONDS", 0.2)


def settled_on(host, name):
    """Whether the only dense vectors are that model's, and nothing lacks one."""
    stores, model = host.engine.collection, host.engine.embedder.model()
    if (
        not model
        or model.name != name
        or {*stores.code.dense_vectors(), *stores.memories.dense_vectors()} != {model.vector}
    ):
        return False
    where = Not(IsEmpty(schema.EMBED_KEY))
    points = [p for each in (stores.code, stores.memories) for p in scan(each, where, vectors=[model.vector])]
    return all(point.vectors for point in points)


@pytest.mark.parametrize(("second", "apart"), [("second-96", False), ("second-64", True)])
def test_a_change_of_model_embeds_everything_again_and_drops_the_old(settings, embeddings, tmp_path, second, apart):
    shop, unwatched = make_repo(tmp_path / "shop", SHOP), make_repo(tmp_path / "old", {"a.py": "def kept():\n  pass\n"})
    with running(settings, multi_repo_mode=apart) as host:
        project = Project(host, shop).embed()
        Project(host, unwatched).embed()
        ids = [project.call("memory_store", information=note)["id"] for note in NOTES]
        eventually(lambda: settled_on(host, "first-64"))
    (unwatched / "a.py").unlink()  # only the stored text is left
    embeddings.flowing.clear()
    with running(settings, multi_repo_mode=apart, embedding_model=second) as host:
        project = Project(host, shop).check()
        assert eventually(host.engine.embedder.model).name == second
        assert project.paths("backoff after a failed attempt")[0] == "src/retry.go"
        assert found(host, "deploy on fridays", repo="shop")[0] == ids[1]
        assert len(host.engine.collection.memories.dense_vectors()) == 2
        embeddings.flowing.set()
        eventually(lambda: settled_on(host, second))
        assert found(host, "the car", repo="shop", mode="semantic")[0] == ids[0]
        assert {each.id for each in scan(host.engine.collection.memories, schema.IS_MEMORY)} == set(ids)

        host.engine.collection.configure({"embedding_model": "first-64"})
        eventually(lambda: settled_on(host, "first-64"))
        assert found(host, "the car", repo="shop", mode="semantic")[0] == ids[0]


def test_a_wrong_model_costs_no_vectors_and_is_forgotten_once_put_right(settings):
    with running(settings) as host:
        kept = host.call("memory_store", information=NOTES[0])["id"]
        eventually(lambda: settled_on(host, "first-64"))
        host.engine.collection.configure({"embedding_model": "mistyped"})
        assert "model mistyped not found" in eventually(
            lambda: host.engine.embedder.model() or host.engine.embedder.error
        )
        reply = host.call("memory_find", query="automobile stalls")
        assert reply["results"][0]["id"] == kept
        assert "keywords only" in reply["warnings"][0]
        host.engine.collection.configure({"embedding_model": "first-64"})
        assert host.engine.embedder.error is None
        assert settled_on(host, "first-64")


@pytest.mark.skipif(not QDRANT_URL, reason="two services share a collection only on a server")
def test_services_that_disagree_follow_the_one_that_started_last(settings, tmp_path):
    with running(settings, "memory") as memory:
        kept = memory.call("memory_store", information=NOTES[0])["id"]
        eventually(lambda: settled_on(memory, "first-64"))
        with running(settings, "indexer", embedding_model="second-64") as indexer:
            Project(indexer, make_repo(tmp_path / "shop", SHOP)).embed()
            eventually(lambda: settled_on(memory, "second-64") and settled_on(indexer, "second-64"))
            assert found(memory, "the car", mode="semantic") == [kept]


def test_a_client_that_disagrees_is_warned_and_changes_nothing(settings, tmp_path):
    with running(settings) as host:
        project = Project(host, make_repo(tmp_path / "shop", SHOP), choices={"embedding_model": "second-64"}).embed()
        assert "second-64 here but first-64" in str(project.call("context_search", query="backoff")["warnings"])
        assert settled_on(host, "first-64")


def test_a_name_on_a_server_is_not_taken_for_the_same_name_in_fastembed():
    def encode(texts, queries):
        return [[1.0, 0.0] for _ in texts]

    assert Model("same", encode).vector != Model("same", encode, served=True).vector


def test_the_server_gets_its_key_and_may_answer_in_any_order(settings, embeddings):
    keyed = {"embedding_api_key": SecretStr("a-key"), "embedding_url": f"{embeddings.url}/v1/embeddings/"}
    encode = load_model("first-64", settings.model_copy(update=keyed))
    assert encode(NOTES, False) == [vector("first-64", 64, note) for note in NOTES]
    assert embeddings.keys == {"Bearer a-key"}


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ((500, {"error": "out of memory"}), "500.*out of memory"),
        ((200, b"<html>"), "OpenAI-style"),
        ((200, {"data": []}), "OpenAI-style"),
        ((200, {"data": [{"index": 0, "embedding": [1.0]}]}), "no longer 64 wide"),
    ],
)
def test_a_bad_answer_is_named(settings, embeddings, answer, said):
    encode = load_model("first-64", settings)
    encode(["fine"], True)
    embeddings.broken = answer
    with pytest.raises(UnavailableError, match=said):
        encode(["not fine"], True)


def test_memories_are_stored_and_found_while_the_server_is_away(settings, embeddings):
    with running(settings) as host:
        eventually(host.engine.embedder.model)
        embeddings.broken = 503, {"error": "restarting"}
        kept = host.call("memory_store", information=NOTES[0])["id"]
        assert found(host, "automobile stalls") == [kept]
        embeddings.broken = None
        eventually(lambda: settled_on(host, "first-64"))
        assert found(host, "the car", mode="semantic") == [kept]


def test_a_model_that_needs_prefixes_gets_them():
    seen = []
    model = Model("nomic-embed-text:latest", lambda texts, queries: seen.extend(texts) or [[1.0] for _ in texts])
    model.embed(["a note"])
    model.embed_query("a question")
    assert seen[1:] == ["search_document: a note", "search_query: a question"]


def test_vectors_that_were_stored_without_their_prefix_are_replaced(settings, monkeypatch):
    with running(settings) as host:
        kept = host.call("memory_store", information=NOTES[0])["id"]
        eventually(lambda: settled_on(host, "first-64"))
        before = host.engine.embedder.model().vector
    monkeypatch.setitem(model_prefixes._BY_NAME, "first-64", model_prefixes.Prefixes("query: ", "passage: "))
    with running(settings) as host:
        eventually(lambda: settled_on(host, "first-64"))
        assert before not in host.engine.collection.memories.dense_vectors()
        assert found(host, "the car", mode="semantic") == [kept]
