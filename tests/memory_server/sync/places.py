"""A folder, a bucket and a git remote of the tests' own. Each can cut one machine off, as the tests' PostgreSQL can."""

import os
import shutil
import socket
import subprocess
import uuid
from contextlib import ExitStack, contextmanager

from memory_server.sync.git_ref import REF
from tests.processes import http_status
from tests.support import eventually, git, make_repo

KEYS = {"AWS_ACCESS_KEY_ID": "tests", "AWS_SECRET_ACCESS_KEY": "for-tests-only"}


class _Linked:
    """Each machine reaches the target through a link of its own."""

    def link(self, role):
        return self.target.with_name(f"{role}-link")

    def let_in(self, role):
        if not self.link(role).exists():
            self.link(role).symlink_to(self.target)

    def cut_off(self, role):
        self.link(role).unlink(missing_ok=True)


class FolderPlace(_Linked):
    def __init__(self, folder, more):
        self.target, self._more = folder / "drive", more
        self.target.mkdir()

    def settings(self, role):
        self.let_in(role)
        return {"moorings_sync_url": self.link(role).as_uri()} | self._more

    def dump(self):
        return "\n".join(each.read_text("latin-1") for each in self.target.rglob("*") if each.is_file())

    def wipe(self):
        shutil.rmtree(self.target / "codebase")


class RemotePlace(_Linked):
    def __init__(self, folder, files=None):
        self.target = folder / "api.git"
        git(folder, "clone", "-q", "--bare", make_repo(folder / "first", files or {"a.py": ""}), self.target)

    def settings(self, role):
        return {}

    def clone(self, role, *options):
        self.let_in(role)
        git(self.target.parent, "clone", "-q", *options, self.link(role).as_uri(), role)
        return self.target.with_name(role)

    def dump(self):
        return git(self.target, "log", "--patch", REF)

    def wipe(self):
        git(self.target, "update-ref", "-d", REF)


class BucketPlace:
    """All machines use one endpoint, so one is cut off in its client, where a request is about to be sent."""

    def __init__(self, url, monkeypatch, more):
        import boto3

        from memory_server.sync.bucket import Bucket

        apart = {"AWS_CONFIG_FILE": os.devnull, "AWS_SHARED_CREDENTIALS_FILE": os.devnull}
        for name, value in (KEYS | apart | {"AWS_ENDPOINT_URL": url, "AWS_EC2_METADATA_DISABLED": "true"}).items():
            monkeypatch.setenv(name, value)
        monkeypatch.delenv("AWS_PROFILE", raising=False)
        self._client, self._prefix, self._more = boto3.Session().client("s3"), uuid.uuid4().hex, more
        self._away = set()
        self.cut_off, self.let_in = self._away.add, self._away.discard
        if not self._client.list_buckets()["Buckets"]:
            self._client.create_bucket(Bucket="team")
        opened = Bucket.__init__

        def open_bucket(bucket, name, prefix, machine):
            opened(bucket, name, prefix, machine)
            bucket._client.meta.events.register("before-call", lambda **_: self._reach(machine))

        monkeypatch.setattr(Bucket, "__init__", open_bucket)

    def settings(self, role):
        return {"moorings_sync_url": f"s3://team/{self._prefix}"} | self._more

    def dump(self):
        bodies = (self._client.get_object(Bucket="team", Key=key)["Body"].read() for key in self._keys())
        return b"\n".join(bodies).decode("latin-1")

    def wipe(self):
        for key in self._keys():
            self._client.delete_object(Bucket="team", Key=key)

    def _keys(self):
        return [each["Key"] for each in self._client.list_objects_v2(Bucket="team", Prefix=self._prefix)["Contents"]]

    def _reach(self, machine):
        from botocore.exceptions import EndpointConnectionError

        if machine in self._away:
            raise EndpointConnectionError(endpoint_url="the tests' server")


@contextmanager
def running_s3(program, folder):
    """SeaweedFS on loopback. Yields its S3 endpoint."""
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3", "admin") for kind in ("", ".grpc")]
    with ExitStack() as held:
        ports = {name: held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in names}
    off = ["-master.telemetry=false", "-admin.ui=false", "-webdav=false", "-s3.port.iceberg=0"]
    command = [program, "mini", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", *off]
    with (folder / "log").open("wb") as log:
        options = [f"-{name}={port}" for name, port in ports.items()]
        server = subprocess.Popen([*command, *options], cwd=folder, env=os.environ | KEYS, stdout=log, stderr=log)
    try:
        url = f"http://127.0.0.1:{ports['s3.port']}"
        eventually(lambda: server.poll() is not None or http_status(f"{url}/status") == 200, 120)
        assert server.poll() is None, (folder / "log").read_text()
        yield url
    finally:
        server.kill()
        server.wait()
