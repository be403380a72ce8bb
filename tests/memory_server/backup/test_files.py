import os
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from memory_server.backup.coverage import BackupCoverage
from memory_server.backup.files import own_folder
from memory_server.backup.operations import back_up
from memory_server.memories import Memories
from memory_server.tools.backup import BackupTools
from moorings_core.engine import Engine
from moorings_core.errors import MooringsError, UnavailableError
from tests.memory_server.backup.machines import Machine, key_pair


@pytest.mark.parametrize("passphrase", [None, "open sesame"])
def test_a_failed_backup_leaves_the_earlier_file(passphrase, laptop, tmp_path, monkeypatch):
    file = tmp_path / "out" / "memories.json"
    laptop.store("kept")
    laptop.back_up(file)
    before = file.read_bytes()
    assert os.name == "nt" or file.stat().st_mode & 0o777 == 0o600

    def away(*arguments, **more):
        raise UnavailableError("Qdrant went away.")

    monkeypatch.setattr("memory_server.storage.repository.scan", away)
    with pytest.raises(UnavailableError, match="went away"):
        laptop.back_up(file, passphrase=passphrase)
    assert (list(file.parent.iterdir()), file.read_bytes()) == ([file], before)


def test_a_folder_keeps_the_newest_of_each_series_and_nothing_else_is_removed(laptop, tmp_path):
    folder, memory_id = tmp_path / "out", laptop.store("tagged", tags=["a"])
    folder.mkdir()
    (folder / "notes.json").write_text("mine")
    whole = [Path(laptop.back_up(folder, folder=True, keep=2)["path"]) for _ in range(3)]
    part = Path(laptop.back_up(folder, folder=True, keep=1, tags=["a"])["path"])
    assert set(folder.iterdir()) == {*whole[1:], part, folder / "notes.json"}
    laptop.call("memory_delete", ids=[memory_id])
    assert "removed" not in laptop.back_up(folder, folder=True, keep=1)


def test_daily_backups_roll_and_pass_over_an_empty_store(tmp_path_factory):
    with Machine.emptied(tmp_path_factory, "laptop", moorings_daily_backups=2) as machine:
        backups, folder = BackupTools(machine.memories), own_folder(machine.engine.settings)
        folder.mkdir(parents=True)
        old = [folder / f"daily-2020010{day}T120000Z.json" for day in (1, 2)]
        for each in old:
            machine.back_up(each)
        backups.back_up_daily()
        assert sorted(folder.iterdir()) == old
        machine.store("worth keeping")
        backups.back_up_daily()
        backups.back_up_daily()
        kept, today = sorted(folder.iterdir())
        assert kept == old[1]
        assert machine.restore(today)["unchanged"] == 1


def test_an_encrypted_backup_opens_only_with_its_passphrase(laptop, server, file):
    laptop.store("the vault is behind the painting")
    laptop.back_up(file, passphrase="open sesame")
    assert b"painting" not in file.read_bytes()
    for passphrase, cause in [(None, "It is encrypted"), ("guess", "passphrase does not open")]:
        with pytest.raises(MooringsError, match=cause):
            server.restore(file, passphrase=passphrase)
    server.restore(file, passphrase="open sesame")
    assert server.contents() == laptop.contents()


def test_a_signature_holds_only_for_its_key_and_its_file(laptop, tmp_path, file):
    (key, public), (_, stranger) = key_pair(tmp_path / "ours"), key_pair(tmp_path / "theirs")
    laptop.store("deploy on Monday")
    with pytest.raises(MooringsError, match="not an OpenSSH Ed25519 private key"):
        laptop.back_up(file, key_file=public)
    laptop.back_up(file, key_file=key)
    assert laptop.restore(file, key_file=public)["unchanged"] == 1
    with pytest.raises(MooringsError, match="not a signature of a backup by the key"):
        laptop.restore(file, key_file=stranger)
    file.write_bytes(file.read_bytes().replace(b"Monday", b"Friday"))
    with pytest.raises(MooringsError, match="changed since it was signed"):
        laptop.restore(file, key_file=public)


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="OpenSSH is not installed")
def test_ssh_keygen_makes_the_very_same_signature(laptop, tmp_path, file):
    key, _ = key_pair(tmp_path / "key")
    ours = Path(laptop.back_up(file, key_file=key)["signature"]).read_bytes()
    command = ["ssh-keygen", "-Y", "sign", "-n", "moorings-backup", "-f", key]
    assert (
        subprocess.run(command, input=file.read_bytes(), capture_output=True, check=True).stdout.split() == ours.split()
    )


def test_a_backup_covers_the_collections_of_every_repo(server, tmp_path, file):
    with Machine(tmp_path / "split", multi_repo_mode=True) as machine:
        machine.edit(machine.store("old", "api"), "in a collection of its own")
        machine.store("in the main one")
        saved, settings = machine.contents(), machine.engine.settings
        machine.engine.close()
        with closing(Engine(settings.model_copy(update={"multi_repo_mode": False}))) as unopened:
            back_up(Memories(unopened), file, BackupCoverage())
    server.restore(file)
    assert server.contents() == saved
