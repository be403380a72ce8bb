import pytest

from tests.moorings.dashboard.sites import BEARER, served


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    with served(tmp_path_factory.mktemp("dashboard")) as site:
        yield site


@pytest.fixture
def project(site, request):
    return site.project(request.node.originalname.removeprefix("test_")[:40])


@pytest.fixture
def client(site):
    with site.client(headers=BEARER) as client:
        yield client
