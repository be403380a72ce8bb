"""Laptops that upload their checkouts. Each is the owner's proxy in this process, and the server a real one."""

import re
import shutil
from contextlib import ExitStack, closing, contextmanager

import pytest

from indexer.indexing.points import content_hash
from moorings.host.remote import Proxy
from moorings_core import limits, schema
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Caller, Principal
from moorings_core.settings import Settings
from moorings_core.store.filters import Eq
from tests.processes import Installation, free_port, installation
from tests.support import eventually, git, make_repo, write
from tests.team.hosts import running

REMOTE = "https://git.example.com/team/shop.git"
TOKEN = "one-token-for-every-laptop"
SHARED = Principal()
KEY = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"
FILES = {
    **{f"shop/part{n}.py": f"def part{n}():\n    return {n}\n" for n in range(70)},
    "shop/pay.py": "def charge(amount):\n    return amount\n",
    "shop/windows.py": b"def one():\r\n    return 1\r\n  \r\n\r\ndef two():\r\n    return 2\r\n",
    "shop/config.py": f'TOKEN = "{KEY}"\n',
    "shop/__init__.py": "",
    ".gitignore": "build/\n",
}


class Laptop:
    def __init__(self, url, home, root):
        self.root = root
        self.proxy = Proxy(url, Settings(moorings_home=home, moorings_url=url, moorings_token=TOKEN))

    def call(self, tool, **arguments):
        return self.proxy.tools.call(tool, arguments, Caller(root=self.root, local=True))

    def upload(self, **arguments):
        self.call("index_upload", check=True, **arguments)
        eventually(lambda: self.call("index_upload")["state"] == "current")
        return self.call("index_upload")

    def holding(self, text, **more):
        return {hit["path"] for hit in self.call("context_search", query=text, match="literal", **more)["results"]}

    def close(self):
        self.proxy.close()


@contextmanager
def serving(settings, root, port):
    """Yields the memory server's URL. On a Qdrant server, the services run apart."""
    team, url, indexer = Installation(settings), f"http://127.0.0.1:{port}", free_port()
    team.env |= {"EMBEDDING_URL": str(settings.embedding_url), "EMBEDDING_MODEL": settings.embedding_model}
    team.env |= {"MOORINGS_TOKEN": TOKEN, "MOORINGS_MACHINE": "server"}
    ports = {"MOORINGS_MEMORY_PORT": str(port), "MOORINGS_INDEXER_PORT": str(indexer)}
    with ExitStack() as stack:
        if settings.qdrant_url:
            team.env |= {"MOORINGS_INDEXER_URL": f"http://127.0.0.1:{indexer}"}
            team.env |= {"MEMORY_MCP_URL": url, "MEMORY_SSE_ENABLED": "true"}
            stack.enter_context(team.serve("--only", "memory", **ports))
        stack.enter_context(team.serve(*(["--only", "indexer"] if settings.qdrant_url else []), root, **ports))
        yield url


def clone(shop, folder):
    git(shop, "clone", "-q", shop, folder)
    git(folder, "remote", "set-url", "origin", REMOTE)
    return folder.resolve()


@pytest.fixture
def shop(tmp_path):
    return make_repo(tmp_path / "served" / "shop", FILES, REMOTE)


def test_a_checkout_is_followed_for_its_laptop_alone(settings, shop, tmp_path):
    with serving(settings, shop, free_port()) as url, ExitStack() as stack:
        mine, other = (
            stack.enter_context(closing(Laptop(url, tmp_path / name, clone(shop, tmp_path / f"{name}s/shop"))))
            for name in ("one", "two")
        )
        eventually(lambda: other.call("index_status")["checkouts"][0]["state"] == "ready")
        stored = other.call("memory_store", information="Amounts are in cents.", anchors=["shop/pay.py:charge"])
        write(mine.root, {f"shop/part{n}.py": f"def part{n}():\n    return 'unpushed'\n" for n in range(10)})
        write(mine.root, {".env": "unpushed=1", "build/out.py": "unpushed = 1", "big.py": "unpushed\n" * 300_000})
        (mine.root / "link.py").symlink_to(mine.root / ".env")
        progress = mine.upload(enable=True)
        assert (progress["sent"], progress["reused"]) == (10, len(FILES) - 10)
        edited = {f"shop/part{n}.py" for n in range(10)}
        assert mine.holding("unpushed") == mine.holding("unpushed", repo="shop") == edited
        assert mine.holding("unpushed", repo="*") == edited
        [status] = mine.call("index_status")["checkouts"]
        assert {each["path"] for each in status["skipped"]} == {".env", "big.py", "link.py"}

        write(
            mine.root,
            {"shop/pay.py": "from new.deep.fees import fee\n\ndef charge(amount):\n    return fee(amount) * 100\n"},
        )
        write(mine.root, {"new/deep/fees.py": f'def fee(amount):\n    return "{KEY}"\n'})
        (mine.root / "shop/part0.py").unlink()
        eventually(lambda: mine.holding("fee(") == {"shop/pay.py", "new/deep/fees.py"})
        eventually(lambda: not mine.holding("part0"))
        assert not mine.holding(KEY)
        assert [hit["symbol"] for hit in mine.call("symbol_graph", symbol="fee", query_type="callers")["results"]] == [
            "charge"
        ]
        history = mine.call("symbol_graph", symbol="charge", query_type="history")
        assert history["results"] and any("not uploaded" in each for each in history["warnings"])
        assert [each["id"] for each in mine.call("memory_review", section=["anchors"])["anchors"]] == [stored["id"]]

        for is_uploading in (False, True):
            if is_uploading:
                assert other.upload(enable=True)["sent"] == 0
            assert not any(other.holding("unpushed", repo=repo) for repo in (None, "shop", "*"))
            assert not other.call("memory_review", section=["anchors"]).get("anchors")
            assert str(mine.root) not in str(other.call("index_status", repo="*"))

        assert mine.call("index_upload", enable=False) == {"removed": True}
        assert not mine.holding("unpushed")
        assert mine.holding("part0") == {"shop/part0.py"}


@pytest.mark.slow
def test_it_is_right_after_a_restart_of_either_side(settings, shop, tmp_path):
    root, port = clone(shop, tmp_path / "shop"), free_port()
    url = f"http://127.0.0.1:{port}"
    with installation(tmp_path / "user") as user:
        assert "need MOORINGS_URL" in user.run("index", "--upload", cwd=root, check=False).stderr
        user.env = {key: value for key, value in user.env.items() if not key.startswith("QDRANT_")}
        user.env |= {"MOORINGS_URL": url, "MOORINGS_TOKEN": TOKEN}
        with serving(settings, shop, port):
            write(root, {"first.py": "unpushed = 1\n"})
            assert user.json("index", "--upload", cwd=root)["upload"]["sent"] == 1
            user.run("stop")
            (root / "first.py").rename(root / "moved.py")
            write(root, {"second.py": "unpushed = 2\n"})
            laptop = Laptop(url, user.home, root)
            progress = laptop.upload()
            assert (progress["sent"], progress["reused"]) == (1, 1)
    with closing(laptop):
        shutil.rmtree(settings.moorings_home if settings.qdrant_url else settings.moorings_home / "cache")
        write(root, {"third.py": "unpushed = 3\n"})
        eventually(lambda: laptop.call("index_upload")["state"] == "failed")
        with serving(settings, shop, port):
            eventually(lambda: laptop.holding("unpushed") == {"moved.py", "second.py", "third.py"})
            assert laptop.upload()["sent"] == 2


def call(host, tool, principal=SHARED, repo=REMOTE, **arguments):
    return host.tools.call(tool, arguments, Caller(repo=repo, remote=True, principal=principal))


def opened(host, principal=SHARED, repo=REMOTE, machine="laptop"):
    reply = call(host, "upload_open", principal, repo, machine=machine, root="/src/app")
    return {"checkout": reply["checkout"], "revision": reply["revision"]}


def test_the_server_checks_what_arrives(settings, monkeypatch):
    with running(settings) as host:
        session = opened(host)
        for path in (
            "../a.py",
            "/a.py",
            "a/../../b.py",
            "a\\..\\b.py",
            "C:\\a.py",
            "a//b.py",
            ".git/config",
            "a\0",
            "",
            ".env",
        ):
            with pytest.raises(MooringsError, match="cannot be uploaded"):
                call(host, "upload_files", **session, files={path: "x = 1"})
        with pytest.raises(MooringsError, match="larger than 2 MB"):
            call(host, "upload_files", **session, files={"a.py": "x" * (limits.SOURCE_FILE_BYTES + 1)})
        call(host, "upload_files", **session, files={"a.py": f'TOKEN = "{KEY}"\n'})
        [hit] = call(host, "context_search", repo=session["checkout"], query="TOKEN", match="literal")["results"]
        assert hit["snippet"] == 'TOKEN = "[REDACTED]"'
        monkeypatch.setattr(limits, "UPLOADED_FILES", 2)
        with pytest.raises(MooringsError, match="is limited to"):
            call(host, "upload_files", **session, files={"b.py": "b = 1", "c.py": "c = 1"})
        monkeypatch.setattr(limits, "UPLOADS_PER_TOKEN", 1)
        with pytest.raises(MooringsError, match="limited to 1 uploaded"):
            opened(host, machine="another")


def test_a_hash_yields_only_what_the_token_may_read(settings, shop):
    with running(settings) as host:
        host.index.add_root(shop)
        other = host.engine.registry.save(host.engine.registry.provisional("other"))
        author, reader = Principal("author", named=True), Principal("reader", role="read", named=True)
        outsider = Principal("outsider", frozenset([other.id]), named=True)
        theirs = opened(host, author)
        call(host, "upload_files", author, **theirs, files={"plan.py": "plan = 1\n"})
        hashes = {"plan.py": content_hash(b"plan = 1\n"), "shop/pay.py": content_hash(FILES["shop/pay.py"].encode())}

        def missing(principal, repo=REMOTE, machine="desktop"):
            session = opened(host, principal, repo, machine)
            return call(host, "upload_offer", principal, repo, **session, hashes=hashes).get("missing", [])

        assert missing(author) == []
        assert missing(reader) == ["plan.py"]
        assert missing(outsider, "other") == ["plan.py", "shop/pay.py"]
        with pytest.raises(MooringsError):
            opened(host, outsider)
        assert call(host, "upload_files", reader, **theirs, removed=["plan.py"]) == {"reopen": True}


def test_lost_points_are_asked_for_again(settings):
    with running(settings, moorings_rescan_seconds=0.1) as host:
        session = opened(host)
        call(host, "upload_files", **session, files={"a.py": "a = 1\n"})
        host.engine.collection.code.delete(Eq(schema.CHECKOUT, session["checkout"]))
        eventually(lambda: call(host, "upload_offer", **session).get("reopen"))
        assert call(host, "upload_open", machine="laptop", root="/src/app")["hashes"] == {"a.py": "unknown"}


def test_an_idle_upload_expires(settings):
    with running(settings, moorings_upload_expiry_days=1 / 86_400) as host:
        session = opened(host)
        call(host, "upload_files", **session, files={"a.py": "a = 1\n"})
        eventually(lambda: not host.engine.registry.checkouts())
        assert not host.engine.collection.code.count(Eq(schema.CHECKOUT, session["checkout"]))
        assert call(host, "upload_offer", **session) == {"reopen": True}


def test_folders_of_one_name_get_a_collection_each(settings):
    with running(settings, multi_repo_mode=True) as host:
        names = set()
        for machine in ("one", "two"):
            repo = f"path:{machine}:/src/app"
            session = opened(host, repo=repo, machine=machine)
            call(host, "upload_files", repo=repo, **session, files={"a.py": f"{machine} = 1\n"})
            file = schema.file_id(session["checkout"], "a.py")
            names.add(host.engine.collection.code.partitions.locate([file])[file][0])
        assert [bool(re.fullmatch(r"app-[0-9a-f]{16}-[0-9a-f]{8}", name)) for name in names] == [True, True]
