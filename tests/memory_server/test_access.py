"""A caller's view of the memories."""

import re
from pathlib import Path

import pytest

import memory_server
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Principal
from tests.indexer.project import SHOP, Project
from tests.support import make_repo


def test_a_principal_meets_no_memory_of_another_repo(host, tmp_path):
    owner = Project(host, make_repo(tmp_path / "shop", SHOP)).check()
    hidden = owner.call("memory_store", information="The backoff doubles", anchors=["src/retry.go:Backoff"])["id"]
    general = owner.call("memory_store", information="A backoff needs jitter", repo="*")["id"]
    owner.call("memory_link", source=hidden, target=general)
    guest = Project(host, owner.root, principal=Principal("guest", frozenset()))
    for tool, arguments in [
        ("context_search", {"query": "Backoff"}),
        ("symbol_graph", {"symbol": "Backoff"}),
        ("memory_find", {"query": "backoff doubles", "intent": "explore"}),
        ("memory_list", {"path": "src"}),
        ("memory_get", {"id": general}),
        ("memory_related", {"id": general}),
    ]:
        assert hidden in str(owner.call(tool, **arguments))
        assert hidden not in str(guest.call(tool, **arguments))
    assert guest.call("memory_status")["total"] == 1
    assert guest.call("memory_delete", ids=[hidden])["not_found"] == [hidden]
    with pytest.raises(MooringsError, match="No memory has the id"):
        guest.call("memory_update", id=hidden[:8], information="Mine now")
    with pytest.raises(MooringsError, match="may not write"):
        guest.call("memory_store", information="Into another's repo")


def test_only_storage_reaches_the_store():
    files = Path(memory_server.__file__).parent.rglob("*.py")
    assert {file.parent.name for file in files if re.search(r"collection\.(memories|records)", file.read_text())} == {
        "storage"
    }
