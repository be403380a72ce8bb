from moorings_core.repos.scope import Caller
from tests.support import eventually


def state(machine):
    report = machine.service.report(None, None)
    return report.details | {"warnings": report.problems}


def test_a_notification_brings_a_change_and_an_outage_is_caught_up(peer, postgres, monkeypatch):
    monkeypatch.setattr("memory_server.tools.sync._POLL_SECONDS", 3600)
    home, laptop = peer("home"), peer("laptop")
    assert state(laptop)["state"] == "starting"
    home.start_jobs()
    laptop.start_jobs()
    eventually(lambda: state(laptop)["state"] == "ok")
    home.store("at once")
    eventually(lambda: laptop.texts() == ["at once"])

    postgres.cut_off("laptop")
    laptop.store("on the train")
    home.store("meanwhile")
    eventually(lambda: state(laptop)["state"] == "failing" and state(laptop)["pending"])
    assert "PostgreSQL" in state(laptop)["warnings"][0]
    postgres.let_in("laptop")
    eventually(lambda: home.texts() == laptop.texts() == ["at once", "meanwhile", "on the train"])
    eventually(lambda: state(laptop)["state"] == "ok")


def test_polling_finds_what_no_notification_announced(peer, monkeypatch):
    monkeypatch.setattr("memory_server.tools.sync._POLL_SECONDS", 0.1)
    home, laptop = peer("home"), peer("laptop")
    del laptop.service.jobs[1:]
    laptop.start_jobs()
    eventually(lambda: state(laptop)["state"] == "ok")
    home.store("unannounced")
    home.sync()
    eventually(lambda: laptop.texts() == ["unannounced"])


def test_the_commands_sync_and_show_its_state(moorings, peer, postgres):
    home = peer("home", collection_name=moorings.env["COLLECTION_NAME"])
    home.store("from home")
    home.sync()
    assert "Sync is off" in moorings.run("sync", check=False).stderr
    moorings.env["MOORINGS_SYNC_URL"] = postgres.url("laptop")
    assert "Memories: 1." in moorings.run("sync").stdout
    assert "sync ok; last in step at 2" in moorings.run("status").stdout


def test_the_status_says_when_the_owner_was_started_without_the_url(host, monkeypatch):
    from moorings.cli.sync import sync_status

    class Owner:
        def call(self, tool):
            return host.tools.call(tool, {}, Caller())

    assert Owner().call("sync_status") == {"state": "off"}
    assert sync_status(Owner()) == {}
    monkeypatch.setenv("MOORINGS_SYNC_URL", "dbname=unused")
    assert "started without MOORINGS_SYNC_URL" in sync_status(Owner())["sync"]["warnings"][0]
