import pytest

from moorings_core.errors import MooringsError
from tests.memory_server.anchoring.workspaces import Workspace
from tests.memory_server.backup.machines import Machine, contents
from tests.support import make_repo

TOKEN = "ghp_" + "q7Zp" * 9
PROSE = "The password is rotated every 90 days."


def test_a_backup_holds_no_token_and_restores_twice_under_another_model(host, tmp_path, file, monkeypatch):
    files = {".env": f"GITHUB={TOKEN}\n", "deploy.py": f'def deploy(site):\n    return push(site, "{TOKEN}")\n'}
    project = Workspace(host, make_repo(tmp_path / "repo", files, f"https://ci:{TOKEN}@example.com/team/api.git"))
    anchored = project.remember({"path": "deploy.py", "symbol": "deploy"}, {"path": "deploy.py"}, text=PROSE)
    project.call("memory_link", source=project.remember(), target=anchored)
    project.call("session_index", session_id="s", messages=[{"role": "user", "content": f"Try {TOKEN}"}])
    for refused in [{"text": TOKEN}, {"text": f"It is <private>{TOKEN}</private>"}, {"metadata": {"key": TOKEN}}]:
        with pytest.raises(MooringsError, match="reference"):
            project.remember(**refused)
    project.call("backup_write", path=file)
    text = file.read_text(encoding="utf-8")
    assert "q7Zp" not in text
    assert PROSE in text and "return push(site" in text

    def tiny_model(name, settings):
        return lambda texts, queries: [[float("Zebra" in text or "horse" in text), 0.1, 0.0] for text in texts]

    monkeypatch.setattr("moorings_core.embedding.load_model", tiny_model)
    with Machine(tmp_path / "other", embedding_model="another/model") as other:
        del other.engine.embedder.model
        assert (other.restore(file)["created"], other.restore(file)["unchanged"]) == (3, 3)
        assert other.engine.embedder.model(60).size == 3
        while other.memories.embedder.step():
            pass
        assert other.memories.embedder.waiting() == 0
        assert other.contents() == contents(host.engine)
        assert other.call("memory_find", query="horse")["results"][0]["information"] == "Zebras dislike this."
