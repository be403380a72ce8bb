import pytest

from tests.indexer.project import SHOP
from tests.support import make_repo


@pytest.fixture
def shop(tmp_path):
    return make_repo(tmp_path / "shop", SHOP)
