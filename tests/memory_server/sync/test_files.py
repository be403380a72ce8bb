import pytest

from moorings_core.errors import MooringsError
from tests.memory_server.sync.peers import API, settle


def through(*places):
    return pytest.mark.parametrize("place", places, indirect=True)


@through("folder", "encrypted bucket", "git")
def test_an_emptied_place_is_filled_again_and_revives_nothing(home, laptop, place):
    _, doomed = home.store("kept", API), home.store("doomed", API)
    settle(home, laptop)
    home.call("memory_delete", ids=[doomed])
    settle(home)
    assert "doomed" not in place.dump()
    place.wipe()
    laptop.store("meanwhile", API)
    settle(laptop, home)
    assert home.texts() == laptop.texts() == ["kept", "meanwhile"]
    assert "doomed" not in place.dump()


@through("folder", "bucket", "git")
def test_two_that_write_at_once_lose_nothing(home, laptop, monkeypatch):
    memory_id = home.store("draft", API)
    settle(home, laptop)
    home.edit(memory_id, "by home"), laptop.edit(memory_id, "by laptop")
    files, turns = home.replica.exchange._files, [laptop.sync]
    write = files.write
    monkeypatch.setattr(files, "write", lambda *given, **more: (turns and turns.pop()(), write(*given, **more)))
    settle(home, laptop)
    assert not turns and home.texts() == laptop.texts()
    assert {*laptop.texts(), *laptop.history(memory_id)} == {"draft", "by home", "by laptop"}


@through("folder", "git")
def test_an_unchanged_store_writes_nothing_after_a_restart(home, laptop, place):
    home.edit(home.store("one", API), "two")
    settle(home, laptop)
    before = place.dump()
    for machine in (home, laptop):
        machine.start()
        machine.sync()
    assert place.dump() == before


@through("encrypted folder")
def test_encrypted_files_open_only_with_the_passphrase(home, laptop, peer, place):
    home.store("the plan", "api")
    settle(home, laptop)
    assert laptop.texts() == ["the plan"] and "the plan" not in place.dump()
    for passphrase, said in [(None, "Set MOORINGS_SYNC_PASSPHRASE"), ("wrong", "does not open")]:
        with peer("work", moorings_sync_passphrase=passphrase) as work:
            work.store("in the clear")
            with pytest.raises(MooringsError, match=said):
                work.sync()
    assert "in the clear" not in place.dump()


@through("folder")
def test_a_damaged_file_is_reported_and_stops_nothing(home, laptop, place):
    spoilt, _ = home.store("spoilt"), home.store("sound")
    home.sync()
    [file] = place.target.rglob(f"{spoilt}.*")
    file.write_bytes(file.read_bytes()[:40])
    file.with_name(f"{file.stem} (conflicted copy).json").write_text("{")
    laptop.sync()
    assert laptop.texts() == ["sound"]
    assert f"{file.name} was passed over. It is not JSON" in laptop.replica.progress.warnings()[0]
    file.unlink()
    settle(home, laptop)
    assert laptop.texts() == ["sound", "spoilt"] and not laptop.replica.progress.warnings()


@through("folder")
def test_a_drive_that_is_not_mounted_is_not_made(home, place):
    place.cut_off("home")
    with pytest.raises(MooringsError, match="cannot be used"):
        home.sync()
    assert not place.link("home").exists()
