import pytest

from moorings.host.assembly import Host
from tests.memory_server.anchoring.workspaces import Workspace
from tests.support import fresh_settings, make_repo


@pytest.fixture(scope="module")
def shared_host(tmp_path_factory):
    with fresh_settings(tmp_path_factory.mktemp("home")) as settings:
        host = Host(settings)
        host.start()
        yield host
        host.close()


@pytest.fixture
def workspace(shared_host, tmp_path):
    """Makes a repo of its own from some files, or opens a folder."""

    def make(files=None, *, at=None):
        return Workspace(shared_host, at or make_repo(tmp_path / "repo", files))

    yield make
    for live in shared_host.index.watched():
        shared_host.index.forget(live.sync.checkout)
