import os

import pytest
from hypothesis import settings as hypothesis_settings

from moorings_core.engine import Engine
from moorings_core.settings import Settings
from tests.support import fresh_settings

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

for name in Settings.model_fields.keys() - {"moorings_model_cache"}:  # the developer's own store is never touched
    os.environ.pop(name.upper(), None)
os.environ["GIT_ALLOW_PROTOCOL"] = "file"  # the remotes that tests make up are never asked


@pytest.fixture
def settings(tmp_path):
    with fresh_settings(tmp_path / "home") as settings:
        yield settings


@pytest.fixture
def engine(settings):
    engine = Engine(settings)
    engine.collection.open()
    yield engine
    engine.close()


@pytest.fixture
def host(settings):
    """Both services in this process. `host.tools.call(name, arguments, Caller(root=...))` runs a tool."""
    from moorings.host.assembly import Host

    host = Host(settings)
    host.start()
    yield host
    host.close()


@pytest.fixture
def moorings(tmp_path):
    """The real command, with a data folder of its own."""
    from tests.processes import installation

    with installation(tmp_path / "user") as made:
        yield made


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"
