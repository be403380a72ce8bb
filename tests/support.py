"""Helpers that several test modules share."""

import os
import subprocess
import time
import uuid
from contextlib import contextmanager

from moorings_core.records import record_id
from moorings_core.settings import Settings

QDRANT_URL = os.environ.get("TEST_QDRANT_URL")
QDRANT_API_KEY = os.environ.get("TEST_QDRANT_API_KEY")


@contextmanager
def fresh_settings(home, **more):
    """A fresh embedded store, or a fresh collection on the server that TEST_QDRANT_URL names."""
    if not QDRANT_URL:
        yield Settings(moorings_home=home, **more)
        return
    from moorings_core.store.server import connect

    name = f"test-{uuid.uuid4().hex}"
    yield Settings(
        moorings_home=home, qdrant_url=QDRANT_URL, qdrant_api_key=QDRANT_API_KEY, collection_name=name, **more
    )
    client = connect(QDRANT_URL, QDRANT_API_KEY)
    if client.collection_exists(name):  # and those that MULTI_REPO_MODE made
        for record in client.retrieve(name, [record_id("partitions", "all")]):
            for each in record.payload["state"]["value"]:
                client.delete_collection(each)
    client.delete_collection(name)
    client.close()


def eventually(condition, timeout=60):
    """Wait for a true value, and return it."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still {value!r} after {timeout} s"
        time.sleep(0.05)
    return value


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always"]
    command = ["git", *identity, "-c", "commit.gpgsign=false", "-C", str(folder), *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def write(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())


def commit(folder, message="change"):
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", message)


def make_repo(folder, files, remote=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q", "-b", "main")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    write(folder, files)
    commit(folder, f"start {folder}")
    return folder.resolve()
