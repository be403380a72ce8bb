import uuid

import pytest

from memory_server.memories import Memories
from moorings_core.engine import Engine
from tests.memory_server.clients import Client
from tests.support import eventually, fresh_settings


@pytest.fixture(scope="session")
def shared_memories(tmp_path_factory):
    """One store with the model loaded. Tests keep apart by repo."""
    with fresh_settings(tmp_path_factory.mktemp("memories")) as settings:
        engine = Engine(settings)
        engine.collection.open()
        assert engine.embedder.model(200), engine.embedder.error
        yield Memories(engine)
        engine.close()


@pytest.fixture
def agent(shared_memories):
    return Client(shared_memories, f"repo-{uuid.uuid4().hex[:8]}")


@pytest.fixture
def offline(tmp_path):
    """A store of the test's own, whose model cannot be loaded."""
    with fresh_settings(tmp_path / "offline", embedding_model="no/such-model") as settings:
        engine = Engine(settings)
        engine.collection.open()
        eventually(lambda: engine.embedder.model() or engine.embedder.error)
        yield Client(Memories(engine))
        engine.close()
