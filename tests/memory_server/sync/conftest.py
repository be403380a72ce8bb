import shutil
from contextlib import ExitStack

import pytest

from tests.memory_server.sync.peers import ROLES, Peer, Teammate
from tests.memory_server.sync.places import BucketPlace, FolderPlace, RemotePlace, running_s3
from tests.memory_server.sync.postgres import find_programs, running_postgres


@pytest.fixture(scope="package")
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


@pytest.fixture(scope="package")
def s3_server(tmp_path_factory):
    pytest.importorskip("boto3", reason="the s3 extra is not installed")
    program = shutil.which("weed") or pytest.skip("SeaweedFS is not installed: no weed on PATH")
    with running_s3(program, tmp_path_factory.mktemp("s3")) as url:
        yield url


@pytest.fixture
def place(request, tmp_path, monkeypatch):
    """Where the machines meet: PostgreSQL, unless the test is parametrized with another."""
    kind = getattr(request, "param", "postgres")
    monkeypatch.setattr("memory_server.sync.sealing._SCRYPT_COST", 2**4)
    if kind == "postgres":
        return request.getfixturevalue("postgres")
    if kind == "git":
        return RemotePlace(tmp_path)
    more = {"moorings_sync_passphrase": "correct horse"} if "encrypted" in kind else {}
    if "folder" in kind:
        return FolderPlace(tmp_path, more)
    return BucketPlace(request.getfixturevalue("s3_server"), monkeypatch, more)


@pytest.fixture
def peer(place, tmp_path_factory):
    """Makes the machine of a role. Its store is embedded: those that sync must have one collection name."""
    with ExitStack() as stack:

        def make(role, **settings):
            kind, settings = Teammate if isinstance(place, RemotePlace) else Peer, place.settings(role) | settings
            machine = stack.enter_context(kind.emptied(tmp_path_factory, role, embedded=True, **settings))
            machine.engine.registry.reload()
            if kind is Teammate:
                machine.clone = place.clone(role)
                machine.start()
            return machine

        yield make


@pytest.fixture
def home(peer):
    return peer("home")


@pytest.fixture
def laptop(peer):
    return peer("laptop")
