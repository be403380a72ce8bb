"""What the deployment files must say. .ci/check-deploy has Compose and Kubernetes' own tools read them."""

import re
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from dotenv import dotenv_values

from moorings_core.settings import Settings
from tests.support import commit, git, make_repo, write

TOP = Path(__file__).parents[2]
COMPOSE = yaml.safe_load((TOP / "compose.yaml").read_text())
OBJECTS = [each for file in (TOP / "k8s").glob("*.yaml") for each in yaml.safe_load_all(file.read_text())]
SETTINGS = {name.upper() for name in Settings.model_fields}
with_a_shell = pytest.mark.skipif(sys.platform == "win32", reason="needs make and sh")


def pod_of(name):
    [spec] = [
        o["spec"] for o in OBJECTS if o["kind"] in ("Deployment", "StatefulSet") and o["metadata"]["name"] == name
    ]
    return spec["template"]["spec"]


def test_the_example_names_every_setting_with_its_default(monkeypatch):
    named = dict(re.findall(r"^#?([A-Z_]+)=(.*)$", (TOP / ".env.example").read_text(), re.MULTILINE))
    assert set(named) == SETTINGS | set(re.findall(r"\$\{(\w+)", (TOP / "compose.yaml").read_text()))
    defaults = Settings()
    for name, value in named.items():
        if value:
            monkeypatch.setenv(name, value)
    assert Settings().model_dump() == defaults.model_dump()


def test_the_services_are_given_only_settings_that_exist():
    [shared, _] = next(each for each in OBJECTS if each["kind"] == "Kustomization")["configMapGenerator"]
    given = {literal.partition("=")[0] for literal in shared["literals"]}
    given |= {each["name"] for name in ("memory", "indexer") for each in pod_of(name)["containers"][0]["env"]}
    given |= {each for name in ("mcp", "mcp_indexer") for each in COMPOSE["services"][name]["environment"]}
    assert given <= SETTINGS


def test_the_volumes_are_where_qdrant_writes():
    service, [container] = COMPOSE["services"]["qdrant"], pod_of("qdrant")["containers"]
    volumes = dict(reversed(each.split(":")) for each in service["volumes"])
    env = {each["name"]: each.get("value") for each in container["env"]}
    [claimed] = [each["mountPath"] for each in container["volumeMounts"] if each["name"] == "data"]
    for name in ("QDRANT__STORAGE__STORAGE_PATH", "QDRANT__STORAGE__SNAPSHOTS_PATH"):
        assert volumes[service["environment"][name]] in COMPOSE["volumes"]
        assert env[name].startswith(claimed + "/")
    assert container["image"] == service["image"]
    assert not re.search(r"down .*(-v|--volumes)|volume rm", (TOP / "stack.mk").read_text())


def test_ports_stay_on_loopback_and_the_code_is_read_only():
    assert all(port.startswith("127.0.0.1:") for each in COMPOSE["services"].values() for port in each["ports"])
    [code] = [each for each in COMPOSE["services"]["mcp_indexer"]["volumes"] if isinstance(each, dict)]
    assert code["read_only"]
    assert code["target"] == COMPOSE["services"]["mcp_indexer"]["command"][-1]


@pytest.fixture
def make(tmp_path):
    """With a script in place of Compose."""
    for name in ("stack.mk", ".env.example"):
        shutil.copy(TOP / name, tmp_path)

    def run(target, script="true"):
        (tmp_path / "compose").write_text(script)
        command = ["make", "-s", "-f", "stack.mk", target, "COMPOSE=sh compose"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True).returncode

    return run


@with_a_shell
def test_up_makes_fresh_secrets_once(make, tmp_path):
    assert make("up") == 0
    first = dotenv_values(tmp_path / ".env")
    assert set(first) == {"MOORINGS_TOKEN", "QDRANT_API_KEY"}
    assert len({value for value in first.values() if len(value) == 48}) == 2
    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600
    assert make("up") == 0
    assert dotenv_values(tmp_path / ".env") == first


@with_a_shell
def test_up_completes_a_file_of_the_users(make, tmp_path):
    (tmp_path / ".env").write_bytes(b'\xef\xbb\xbfQDRANT_API_KEY="mine"\r\nMOORINGS_TOKEN=\r\nCODE_DIR=../shop')
    assert make("up") == 0
    values = dotenv_values(tmp_path / ".env", encoding="utf-8-sig")
    assert (values["QDRANT_API_KEY"], values["CODE_DIR"], len(values["MOORINGS_TOKEN"])) == ("mine", "../shop", 48)


@with_a_shell
def test_a_backup_that_fails_leaves_no_file(make, tmp_path):
    assert make("backup", "echo half; exit 1") != 0
    assert not list((tmp_path / "backups").iterdir())
    assert make("backup", "echo whole") == 0
    assert [file.read_text() for file in (tmp_path / "backups").iterdir()] == ["whole\n"]


@with_a_shell
def test_the_sidecar_follows_a_branch_in_place(tmp_path):
    origin, listed = make_repo(tmp_path / "origin", {"kept.py": "1", "gone.py": "1"}), tmp_path / "list"

    def fetch(text):
        listed.write_text(text, encoding="utf-8", newline="")
        command = ["sh", TOP / "k8s/fetch-repositories.sh", listed, tmp_path / "repos"]
        return subprocess.run(command, capture_output=True, text=True)

    done = fetch(f"\ufeff# a comment\r\n\r\nshop {origin.as_uri()} main\r\n")
    assert (done.returncode, done.stderr) == (0, "")
    clone = tmp_path / "repos/shop"
    stamp = (clone / "kept.py").stat().st_mtime_ns
    (origin / "gone.py").unlink()
    write(origin, {"new.py": "2"})
    commit(origin)
    done = fetch(f"absent {tmp_path / 'absent'}\n{origin.as_uri()}\nshop {origin.as_uri()}")
    assert done.returncode == 1
    assert "absent was not updated" in done.stderr
    assert "NAME URL" in done.stderr
    assert sorted(file.name for file in clone.glob("*.py")) == ["kept.py", "new.py"]
    assert (clone / "kept.py").stat().st_mtime_ns == stamp
    assert git(clone, "config", "remote.origin.url") == origin.as_uri()
