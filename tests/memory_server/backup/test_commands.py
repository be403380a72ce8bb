import json
import subprocess
import sys
from pathlib import Path

import pytest

from moorings_core.collection import Collection
from moorings_core.settings import Settings
from tests.processes import installation
from tests.support import make_repo

SCRIPTS = Path(__file__).parents[3] / "scripts"


def script(user, name, *arguments):
    command = [sys.executable, SCRIPTS / name, *arguments]
    return subprocess.run(
        command, cwd=user.home.parent, env=user.env, capture_output=True, text=True, check=True
    ).stdout


@pytest.mark.slow
def test_the_scripts_move_memories_between_stores_in_use(moorings, tmp_path, file):
    make_repo(moorings.home.parent, {".gitignore": "home"}, "https://example.com/team/api.git")
    memory_id = moorings.json("remember", "Releases are cut on Tuesdays")["id"]
    name = moorings.env.pop("COLLECTION_NAME")
    try:
        said = script(moorings, "memory_backup.py", "--collection", name, "--output", file)
    finally:
        moorings.env["COLLECTION_NAME"] = name
    assert "1 memory" in said and f"collection {name}" in said
    piped = moorings.run("backup", "--output", "-").stdout
    assert json.loads(piped)["memories"] == json.loads(file.read_bytes())["memories"]
    assert json.loads(moorings.run("backup", "inspect", "-", "--json", input=piped).stdout)["by_type"] == {"note": 1}
    with installation(tmp_path / "other") as other:
        said = script(other, "memory_restore.py", "--input", file, "--collection", other.env["COLLECTION_NAME"])
        assert "1 created" in said
        assert other.json("recall", "releases", "--root", moorings.home.parent)["results"][0]["id"] == memory_id


def test_a_refusal_or_a_dry_run_creates_nothing(moorings, laptop, file):
    assert "There is no" in moorings.run("backup", file, check=False).stderr
    assert "QDRANT_URL" in moorings.run("backup", file, check=False, MOORINGS_URL="http://127.0.0.1:1").stderr
    assert not file.exists()
    laptop.store("one")
    laptop.back_up(file)
    assert moorings.json("restore", file, "--dry-run")["created"] == 1
    file.write_bytes(file.read_bytes()[:-5])
    assert "cut off" in moorings.run("restore", file, check=False).stderr
    names = ("MOORINGS_HOME", "COLLECTION_NAME", "QDRANT_URL", "QDRANT_API_KEY")
    assert not Collection(Settings(**{name.lower(): moorings.env.get(name) for name in names})).exists()
    assert not moorings.owner_pid()
