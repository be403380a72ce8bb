import pytest

from tests.editors import isolate


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    return isolate(tmp_path, monkeypatch)
