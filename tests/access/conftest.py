import pytest

from tests.access.team import served
from tests.team.servers import Embeddings


@pytest.fixture(scope="package")
def team(tmp_path_factory):
    with Embeddings() as embeddings, served(tmp_path_factory.mktemp("team"), embeddings) as made:
        yield made
