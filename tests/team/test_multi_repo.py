"""MULTI_REPO_MODE."""

import re

import pytest

from moorings_core import schema
from moorings_core.partitioning.partitions import collection_of
from moorings_core.store.base import scan
from moorings_core.store.filters import AllOf, In
from tests.indexer.project import SHOP, Project
from tests.support import make_repo
from tests.team.hosts import found, running

CONTENT = In(schema.KIND, ["file", "code", "memory"])


@pytest.fixture
def host(settings):
    with running(settings, multi_repo_mode=True) as host:
        yield host


def repos_by_collection(store):
    return [set(each.facet(schema.REPO, CONTENT)) for each in store.partitions.matching(AllOf())]


def test_each_repo_has_its_own_collection_and_sees_what_is_for_all(host, tmp_path):
    shop = Project(host, make_repo(tmp_path / "shop", SHOP)).embed()
    blog = Project(host, make_repo(tmp_path / "blog", {"wait.py": "def backoff(attempt):\n    pass\n"})).embed()
    anchors = [{"path": "src/retry.go", "symbol": "Backoff"}]
    own = shop.call("memory_store", information="The backoff doubles after each attempt", anchors=anchors)["id"]
    other = blog.call("memory_store", information="The backoff is fixed for each attempt")["id"]
    common = blog.call("memory_store", information="Log each backoff attempt", metadata={"repo": "*"})["id"]

    collection, ids = host.engine.collection, [repo.id for repo in host.engine.registry.repos()]
    assert repos_by_collection(collection.memories) == [{"*"}, *({each} for each in ids)]
    assert repos_by_collection(collection.code)[1:] == [{each} for each in ids]
    assert re.fullmatch("shop-[0-9a-f]{8}", collection_of(ids[1], "codebase"))
    assert collection_of(ids[1], "codebase") != collection_of(ids[1], "another-team")

    results = shop.search("backoff attempt")
    assert own in str(results)
    assert other not in str(results)
    assert "wait.py" not in str(results)
    assert set(found(host, "backoff attempt", repo="shop")) == {own, common}
    assert set(found(host, "backoff attempt", repo="*")) == {own, other, common}
    assert {"src/retry.go", "wait.py"} <= set(shop.paths("backoff attempt", repo="*"))

    (shop.root / "src/retry.go").write_text("package shop\n")
    assert shop.check().points() == shop.fresh_points()


def test_a_search_in_one_repo_asks_no_other(host):
    for repo in ("a", "b", "c"):
        host.call("memory_store", information=f"a note in {repo}", metadata={"repo": repo})
    _, a, _, c = host.engine.collection.memories.partitions.matching(AllOf())
    a.search = c.search = None
    assert len(found(host, "note", repo="b")) == 1


def test_lists_page_through_every_collection_in_order(host):
    ids = [host.call("memory_store", information=f"note {n}", metadata={"repo": "ab*"[n % 3]})["id"] for n in range(11)]
    listed, cursor = [], None
    while True:
        page = host.call("memory_list", repo="*", limit=3, cursor=cursor)
        listed += [each["id"] for each in page["results"]]
        if not (cursor := page.get("next_cursor")):
            break
    assert listed == ids[::-1]
    scrolled, start = host.engine.collection.memories.scroll(schema.IS_MEMORY, 4)
    assert [*(point.id for point in scrolled), start] == sorted(ids)[:5]


def test_a_memory_that_is_given_to_another_repo_is_found_there_once(host):
    moved = host.call("memory_store", information="use pnpm", metadata={"repo": "a"})["id"]
    host.call("memory_store", information="something else", metadata={"repo": "b"})
    host.call("memory_update", id=moved, metadata={"repo": "b"})
    assert (found(host, "pnpm", repo="a"), found(host, "pnpm", repo="b", mode="keyword")) == ([], [moved])
    host.call("memory_delete", ids=[moved])
    assert host.engine.collection.memories.count(schema.IS_MEMORY) == 1


@pytest.mark.slow
def test_turning_the_mode_on_and_off_hides_nothing(settings, tmp_path):
    shop, ids = make_repo(tmp_path / "shop", SHOP), set()
    for number, apart in enumerate([False, True, False]):
        with running(settings, multi_repo_mode=apart) as host:
            (shop / f"new{number}.py").write_text(f"def added{number}():\n    pass\n")
            (shop / "grown.py").write_text("".join(f"def part{n}():\n" + "    pass\n" * 90 for n in range(number + 1)))
            project = Project(host, shop).check()
            ids.add(project.call("memory_store", information=f"note {number}")["id"])
            assert sorted(point.id for point in scan(host.engine.collection.memories, schema.IS_MEMORY)) == sorted(ids)
            assert len(project.stored()) == len(project.points())
            assert project.points() == project.fresh_points()
            assert project.call("backup_write", path=str(tmp_path / "backup.json"))["memories"] == len(ids)
