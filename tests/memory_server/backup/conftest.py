import pytest

from tests.memory_server.backup.machines import Machine


@pytest.fixture
def laptop(tmp_path):
    with Machine(tmp_path / "laptop") as machine:
        yield machine


@pytest.fixture
def server(tmp_path):
    with Machine(tmp_path / "server") as machine:
        yield machine


@pytest.fixture
def file(tmp_path):
    return tmp_path / "memories.json"
