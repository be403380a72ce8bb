import pytest

from tests.support import fresh_settings
from tests.team.servers import Embeddings


@pytest.fixture
def embeddings():
    with Embeddings() as server:
        yield server


@pytest.fixture
def settings(tmp_path, embeddings):
    """With the stand-in for a model, which loads at once."""
    with fresh_settings(tmp_path / "home", embedding_url=f"{embeddings.url}/v1", embedding_model="first-64") as made:
        yield made
