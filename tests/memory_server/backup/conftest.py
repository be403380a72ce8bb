import pytest

from tests.memory_server.backup.machines import Machine


@pytest.fixture
def laptop(tmp_path_factory):
    with Machine.emptied(tmp_path_factory, "laptop") as machine:
        yield machine


@pytest.fixture
def server(tmp_path_factory):
    with Machine.emptied(tmp_path_factory, "server") as machine:
        yield machine


@pytest.fixture
def file(tmp_path):
    return tmp_path / "memories.json"
