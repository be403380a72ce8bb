"""Input as agents and people really send it, and background work that fails."""

from contextlib import closing
from datetime import timedelta

import pytest

from memory_server.model.dates import date_terms, named_dates
from memory_server.model.periods import read_period
from memory_server.organising.curation import Curator
from moorings.host.assembly import Host
from moorings_core import clock
from moorings_core.embedding import Model
from moorings_core.errors import InputRefusedError, MooringsError, UnavailableError
from moorings_core.store.filters import HasId
from tests.indexer.project import SHOP, Project
from tests.support import fresh_settings, make_repo, write


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("safety")
    with fresh_settings(folder / "home") as settings, closing(Host(settings)) as host:
        host.start()
        assert host.engine.embedder.model(200)
        yield Project(host, make_repo(folder / "shop", SHOP, "git@example.com:acme/shop.git")).check()


def listed(shop, **filters):
    return [each["information"] for each in shop.call("memory_list", **filters)["results"]]


@pytest.mark.parametrize("twin", ["Invoices are numbered per calendar year.", "Parcels leave the depot at noon."])
def test_a_batch_with_a_duplicate_stores_nothing(shop, twin):
    shop.call("memory_store", information="Invoices are numbered per calendar year")
    texts = ["Parcels leave the depot at noon", twin, "Refunds take a week"]
    with pytest.raises(MooringsError, match="Memory 2 of the batch, so none was stored"):
        shop.call("memory_store_batch", memories=[{"information": text, "dedup_mode": "reject"} for text in texts])
    assert set(listed(shop)).isdisjoint(texts)


@pytest.mark.parametrize("repo", [".", "current", "acme/shop", "Shop", "example.com/acme/shop"])
def test_a_repo_that_means_the_callers_own(shop, repo):
    stored = shop.call("memory_store", information=f"Filed under {repo}", repo=repo)
    shop.call("memory_update", id=stored["id"], metadata={"repo": repo, "topic": "filing"})
    assert "warnings" not in stored
    assert f"Filed under {repo}" in listed(shop)


@pytest.mark.parametrize("repo", ["shpo", "rival/shop"])
def test_an_unknown_repo_is_warned_of(shop, repo):
    assert "nearest name is 'shop'" in shop.call("memory_store", information="Astray", repo=repo)["warnings"][0]


def test_a_broken_list_is_refused_by_name(shop):
    with pytest.raises(MooringsError, match="'tags'"):
        shop.call("memory_find", query="x", tags='["a","b"')


@pytest.mark.parametrize(
    "day", ["2026-03-10", "10th March 2026", "March 10, 2026", "2026/03/10", "2026-03", "Mar 2026"]
)
def test_a_date_covers_all_of_its_period(shop, day):
    shop.call("memory_store", information="That afternoon", metadata={"created_at": "2026-03-10T15:00:00Z"})
    assert listed(shop, since=day, until=day) == ["That afternoon"]
    assert listed(shop, filter={"created_at": day}) == listed(shop, filter={"created_at": {"lte": day}})
    assert "That afternoon" not in listed(shop, filter={"created_at": {"gt": day}})


def test_dates_as_people_say_them(shop):
    shop.call("memory_store", information="Just now")
    assert "Just now" in listed(shop, since="today", until="this week")
    assert "Just now" in listed(shop, since="3 days ago")
    assert "Just now" not in listed(shop, until="yesterday")
    assert read_period("01/02/2030") is None
    assert named_dates("what broke yesterday?") == date_terms(clock.iso(clock.utc_now() - timedelta(1)))
    assert set(named_dates("what broke on 25.03.2026?")) == set(date_terms("2026-03-25"))


def test_a_guessed_encoding_is_named(shop, tmp_path):
    write(tmp_path, {"note.md": "Le cache est vidé après chaque déploiement".encode("cp1252")})
    assert "note.md is not UTF-8, and was read as" in shop.call("memory_import", folder=str(tmp_path))["warnings"][0]


def test_card_and_identity_numbers_are_warned_of(shop):
    warnings = shop.call("memory_store", information="Paid with 4111 1111 1111 1111, SSN 536-90-4399")["warnings"]
    assert ["card" in warnings[0], "Social Security" in warnings[1]] == [True, True]
    assert "warnings" not in shop.call("memory_store", information="Order 4111 1111 1111 1112 of 2026-03-10")


def test_history_is_bounded(shop):
    stored = shop.call("memory_store", information="Edit 0")["id"]
    for number in range(1, 24):
        shop.call("memory_update", id=stored, metadata={"round": number})
    repository = shop.host.memories.repository
    assert [each.revision for each in repository.versions(repository.require(stored))] == list(range(23, 3, -1))


def test_failed_curation_and_usage_counts_are_tried_again(shop, monkeypatch):
    def fail(*_):
        raise UnavailableError("away")

    memories, curator = shop.host.memories, Curator(shop.host.memories)
    stored = shop.call("memory_store", information="Counted once")["id"]
    memories.recalled([stored])
    with monkeypatch.context() as patch:
        patch.setattr(shop.host.engine.collection.memories, "set_fields", fail)
        with pytest.raises(UnavailableError):
            curator.run_if_due()
    assert curator.last_run() is None
    curator.run_if_due()
    assert curator.last_run()
    assert memories.repository.require(stored).usage.recalls == 1


def test_a_text_that_a_server_refuses_affects_no_other():
    def encode(texts, queries):
        if max(map(len, texts)) > 100:
            raise InputRefusedError("too long")
        return [[float(len(text))] for text in texts]

    assert Model("served", encode).embed(["a", "b" * 400, "cc"]) == [[1], [100], [2]]


def test_a_rolling_backup_keeps_the_last_one_that_has_a_lost_memory(shop, tmp_path):
    def back_up():
        return shop.call("backup_write", path=tmp_path, folder=True, keep=1)

    lost, deleted = (shop.call("memory_store", information=text)["id"] for text in ("Will be lost", "Will be deleted"))
    first = back_up()["path"]
    shop.call("memory_delete", ids=[deleted])
    second = back_up()
    assert second["removed"] == [first]
    shop.host.engine.collection.memories.delete(HasId([lost]))
    third = back_up()
    assert "removed" not in third
    assert second["path"] in third["warnings"][0]
