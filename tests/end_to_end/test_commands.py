import pytest

from tests.indexer.project import SHOP
from tests.support import make_repo, write


def test_a_first_session(moorings, tmp_path):
    markup = "[bold]Expired tokens[/bold] are exchanged once \x1b[31m"
    shop = make_repo(tmp_path / "shop", SHOP | {".env": "QDRANT_URL=http://127.0.0.1:9\n"})
    moorings.run("remember", markup, cwd=shop)
    shown = moorings.run("search", "exchange an expired token", "--explain", cwd=shop / "src").stdout
    assert "src/auth.py:" in shown
    assert "[bold]Expired tokens[/bold]" in shown
    assert "name_words" in shown
    assert "\x1b" not in shown

    [checkout] = moorings.json("index", cwd=shop)["checkouts"]
    assert checkout["vectors"]["done"] == checkout["vectors"]["total"] > 0
    assert "skipped: .env" in moorings.run("status", cwd=shop).stdout
    assert moorings.json("search", "Backoff", "--root", shop / "src")["results"][0]["path"] == "retry.go"

    differing = moorings.json("search", "Backoff", cwd=shop, INDEX_MICRO_CHUNKS="1")
    assert any("INDEX_MICRO_CHUNKS" in warning for warning in differing["warnings"])
    write(tmp_path, {"settings.env": "# saved on Windows\r\n\r\nindex_micro_chunks = True\r\n".encode("utf-16")})
    assert moorings.json("index", shop, "--env-file", tmp_path / "settings.env")["micro_chunks"] == 200

    moorings.run("remember", "Written under another name", cwd=shop, MOORINGS_REPO="store")
    moorings.run("repo", "merge", "store", "shop")
    moorings.run("repo", "forget", "shop")
    [repo] = moorings.json("repo", "list")["results"]
    assert (repo["memories"], repo.get("checkouts")) == (2, None)
    assert "Stopped" in moorings.run("stop").stdout
    assert "Nothing" in moorings.run("stop").stdout


@pytest.mark.parametrize(
    ("arguments", "env", "message"),
    [
        (["search", "x", "--root", "absent"], {}, "absent is not a folder"),
        (["status"], {"MOORINGS_MEMORY_PORT": "eighty"}, "MOORINGS_MEMORY_PORT"),
        (["status", "--env-file", "absent.env"], {}, "absent.env cannot be read"),
    ],
)
def test_errors_name_their_cause(moorings, arguments, env, message):
    done = moorings.run(*arguments, check=False, **env)
    assert done.returncode == 1
    assert message in done.stderr
