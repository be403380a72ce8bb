import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from memory_server.sync.addresses import open_log
from moorings_core.errors import MooringsError
from tests.memory_server.sync.peers import settle
from tests.support import eventually


def test_a_transaction_that_commits_late_is_not_passed_over(home, laptop, peer, postgres, monkeypatch):
    reader = peer("work")
    settle(home, laptop, reader)
    log, inserted, go_on = home.replica.exchange.log, threading.Event(), threading.Event()
    writing = log.writing

    @contextmanager
    def slow_to_commit():
        with writing() as connection:
            connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            yield connection
            inserted.set()
            go_on.wait(60)

    monkeypatch.setattr(log, "writing", slow_to_commit)
    home.store("begun first")
    laptop.store("begun second")
    with ThreadPoolExecutor(2) as pool:
        slow = pool.submit(home.sync)
        assert inserted.wait(60)
        quick = pool.submit(laptop.sync)
        eventually(lambda: quick.done() or postgres.run("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone())
        reader.sync()
        go_on.set()
        slow.result(), quick.result()
    reader.sync()
    assert reader.texts() == ["begun first", "begun second"]


def test_a_database_put_back_to_an_earlier_day_is_filled_again(home, laptop, postgres):
    home.store("old")
    settle(home, laptop)
    [[last]] = postgres.run("SELECT max(position) FROM moorings_changes")
    home.store("lost with the database")
    settle(home)
    postgres.run("DELETE FROM moorings_changes WHERE position > %s", [last])
    postgres.run(f"ALTER TABLE moorings_changes ALTER position RESTART {last + 1}")
    laptop.store("under a position that home has passed")
    settle(laptop, home)
    assert home.texts() == laptop.texts() == ["lost with the database", "old", "under a position that home has passed"]


def test_a_dropped_table_is_filled_again_and_revives_nothing(home, laptop, postgres):
    _, doomed = home.store("kept"), home.store("doomed")
    settle(home, laptop)
    home.call("memory_delete", ids=[doomed])
    settle(home)
    postgres.run("DROP TABLE moorings_changes")
    settle(laptop, home)
    assert home.texts() == laptop.texts() == ["kept"]
    assert "doomed" not in postgres.dump()


def test_an_unchanged_store_adds_nothing_after_a_restart(home, laptop, postgres):
    home.edit(home.store("one", "api"), "two")
    settle(home, laptop)
    rows = postgres.rows()
    for machine in (home, laptop):
        machine.start()
        machine.sync()
    assert postgres.rows() == rows


def test_a_row_that_cannot_be_read_stops_only_the_receiving(home, laptop, postgres):
    home.store("spoilt")
    home.sync()
    home.store("sound")
    postgres.run("UPDATE moorings_changes SET format = 2")
    with pytest.raises(MooringsError, match="Upgrade Moorings here"):
        laptop.sync()
    postgres.run("UPDATE moorings_changes SET format = 1, body = '{}'")
    laptop.store("sent all the same")
    with pytest.raises(MooringsError, match="cannot be read") as failure:
        laptop.sync()
    assert "sent all the same" in postgres.dump()
    postgres.run(str(failure.value).split("`")[1])
    settle(home, laptop)
    assert laptop.texts() == ["sent all the same", "sound"]


def test_a_role_needs_only_the_documented_rights(home, peer, postgres):
    home.sync()
    postgres.run("CREATE ROLE modest LOGIN")
    postgres.run("GRANT SELECT, INSERT, UPDATE (body) ON moorings_changes TO modest")
    work = peer("work", moorings_sync_url=postgres.url("modest"))
    work.store("kept")
    work.call("memory_delete", ids=[work.store("dropped")])
    settle(work, home)
    assert home.texts() == ["kept"]


@pytest.mark.parametrize("password", ["hun@ter2", "hun/ter2", "hun%ter2"])
def test_a_mistyped_url_is_refused_without_its_password(password, home, postgres):
    home.engine.settings = type(home.engine.settings)(moorings_sync_url=postgres.url(f"home:{password}"))
    with pytest.raises(MooringsError, match="is not of the form") as failure:
        open_log(home.memories)
    assert "ter2" not in str(failure.value)
