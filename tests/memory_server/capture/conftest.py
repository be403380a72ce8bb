import pytest

from tests.memory_server.capture.fakes import FakeModel, Transcript
from tests.support import make_repo


@pytest.fixture
def model():
    with FakeModel() as model:
        yield model


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "shop", {"billing.py": "def charge_card(amount):\n    return amount\n"})


@pytest.fixture
def transcript(tmp_path, repo, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    return Transcript(tmp_path / "claude", repo)
