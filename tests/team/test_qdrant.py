"""What only a Qdrant server can show. All but the first need TEST_QDRANT_URL."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from pydantic import SecretStr

from moorings.host.assembly import Host
from moorings_core.engine import Engine
from moorings_core.errors import MooringsError, UnavailableError
from moorings_core.repos.scope import Caller
from moorings_core.serving.team_client import Sender, TeamClient
from moorings_core.store.server import connect
from tests.indexer.project import SHOP
from tests.processes import free_port, http_status
from tests.support import QDRANT_API_KEY, QDRANT_URL, eventually, make_repo, write
from tests.team.hosts import found, running
from tests.team.servers import Relay

PROBES = ("/healthz", "/readyz")
on_a_server = pytest.mark.skipif(not QDRANT_URL, reason="needs TEST_QDRANT_URL")


@pytest.fixture
def qdrant():
    with closing(connect(QDRANT_URL, QDRANT_API_KEY)) as client:
        yield client


def test_the_services_start_without_qdrant_and_say_what_is_wrong(settings):
    with closing(Host(settings.model_copy(update={"qdrant_url": f"http://127.0.0.1:{free_port()}"}))) as host:
        host.start()
        assert host.tools.listed("essential")
        for attempt in (host.check, lambda: host.tools.call("memory_store", {"information": "x"}, Caller())):
            with pytest.raises(UnavailableError, match="QDRANT_URL cannot be reached"):
                attempt()


@pytest.mark.skipif(not QDRANT_API_KEY, reason="needs TEST_QDRANT_API_KEY")
@pytest.mark.parametrize("key", [None, SecretStr("wrong")])
def test_a_missing_or_wrong_key_is_named(settings, key):
    with (
        closing(Engine(settings.model_copy(update={"qdrant_api_key": key}))) as engine,
        pytest.raises(MooringsError, match="QDRANT_API_KEY"),
    ):
        engine.collection.open()


@on_a_server
def test_services_create_the_collection_at_the_same_moment(settings, qdrant):
    together = threading.Barrier(4)

    def start(number):
        chosen = {"qdrant_shard_number": 2, "qdrant_replication_factor": 2}
        with closing(Engine(settings.model_copy(update=chosen))) as engine:
            together.wait()
            engine.collection.open()
            return engine.embedder.model(60).vector

    with ThreadPoolExecutor(4) as pool:
        vectors = set(pool.map(start, range(4)))
    made = qdrant.get_collection(settings.collection_name)
    assert (made.points_count, set(made.config.params.vectors)) == (1, vectors)
    assert (made.config.params.shard_number, made.config.params.replication_factor) == (2, 2)


@on_a_server
@pytest.mark.parametrize("apart", [False, True])
def test_two_replicas_lose_no_update_to_one_memory(settings, apart):
    with (
        running(settings, "memory", multi_repo_mode=apart) as one,
        running(settings, "memory", multi_repo_mode=apart) as other,
    ):

        def store(host):
            return host.call("memory_store", information="shared by both", metadata={"repo": "shop"})["id"]

        def update(number):
            (one, other)[number % 2].call("memory_update", id=shared, metadata={f"key{number}": number})

        with ThreadPoolExecutor(4) as pool:
            [shared] = set(pool.map(store, [one, other]))
            list(pool.map(update, range(20)))
        metadata = other.call("memory_get", id=shared)["metadata"]
        assert [metadata.get(f"key{number}") for number in range(20)] == list(range(20))


@on_a_server
def test_qdrant_is_down_at_the_start_and_goes_away_later(moorings, embeddings, tmp_path):
    shop, relay = make_repo(tmp_path / "shop", SHOP), Relay(QDRANT_URL)
    env = {"QDRANT_URL": relay.url, "EMBEDDING_URL": f"{embeddings.url}/v1", "EMBEDDING_MODEL": "first-64"}
    with closing(relay), moorings.serve(shop, ready=False, **env) as server:
        client = TeamClient(server.memory, "the test", moorings.settings)

        def call(tool, **arguments):
            return client.call(tool, arguments, Sender("all"))

        def health():
            return [http_status(base + path) for base in (server.memory, server.indexer) for path in PROBES]

        for number in range(2):
            assert health() == [200, 503] * 2
            with pytest.raises(UnavailableError, match="Qdrant at QDRANT_URL cannot be reached"):
                call("memory_store", information="never acknowledged")
            write(shop, {f"new{number}.py": f"def written_meanwhile{number}():\n    pass\n"})
            relay.open()
            eventually(lambda: health() == [200] * 4)
            eventually(lambda number=number: f"new{number}.py" in str(call("context_search", query="meanwhile")))
            eventually(lambda: call("index_status")["checkouts"][0]["state"] == "ready")
            call("memory_store", information=f"note {number}")
            assert len(call("memory_list")["results"]) == number + 1
            relay.close()
        code = [text for text in embeddings.texts if ":" in text]
        assert len(code) == len(set(code)) > 0
        server.terminate()
        assert server.wait(60) == 0


@on_a_server
def test_a_qdrant_that_comes_back_empty_can_be_used(settings, qdrant):
    with running(settings, "memory") as host:
        eventually(host.engine.embedder.model)
        qdrant.delete_collection(settings.collection_name)
        eventually(lambda: qdrant.collection_exists(settings.collection_name))
        eventually(lambda: qdrant.get_collection(settings.collection_name).config.params.vectors)
        kept = host.call("memory_store", information="the automobile stalls")["id"]
        assert found(host, "the car", mode="semantic") == [kept]
