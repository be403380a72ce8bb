from contextlib import ExitStack

import pytest

from tests.memory_server.sync.postgres import ROLES, Peer, find_programs, running_postgres


@pytest.fixture(scope="session")
def postgres_server():
    pytest.importorskip("psycopg", reason="the sync extra is not installed")
    programs = find_programs() or pytest.skip(
        "PostgreSQL is not installed: no initdb on PATH or in /usr/lib/postgresql"
    )
    with running_postgres(programs) as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    postgres_server.run("DROP TABLE IF EXISTS moorings_changes")
    for role in ROLES:
        postgres_server.let_in(role)
    return postgres_server


@pytest.fixture
def peer(postgres, tmp_path_factory):
    """Makes the machine of a role. Its store is embedded: those that sync must have one collection name."""
    with ExitStack() as stack:

        def make(role, **settings):
            settings = {"moorings_sync_url": postgres.url(role)} | settings
            return stack.enter_context(Peer.emptied(tmp_path_factory, role, embedded=True, **settings))

        yield make


@pytest.fixture
def home(peer):
    return peer("home")


@pytest.fixture
def laptop(peer):
    return peer("laptop")
