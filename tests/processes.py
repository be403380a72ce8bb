"""Running the product as its users do: real processes, and the MCP SDK's client."""

import json
import os
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import asynccontextmanager, contextmanager

from mcp import Client, StdioServerParameters

from tests.support import eventually, fresh_settings

COMMAND = [sys.executable, "-m", "moorings"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def http_status(url, headers=None, data=None):
    """0 if nothing listens."""
    try:
        with urllib.request.urlopen(urllib.request.Request(url, data, headers or {}), timeout=30) as response:
            return response.status
    except urllib.error.HTTPError as error:
        return error.code
    except OSError:
        return 0


class Installation:
    """One user's data folder and environment."""

    def __init__(self, settings):
        self.settings = settings
        self.home = settings.moorings_home
        self.env = os.environ | {"MOORINGS_HOME": str(self.home), "COLLECTION_NAME": settings.collection_name}
        self.env |= {"MOORINGS_IDLE_SECONDS": "120"}
        if settings.qdrant_url:
            self.env["QDRANT_URL"] = settings.qdrant_url
        if settings.qdrant_api_key:
            self.env["QDRANT_API_KEY"] = settings.qdrant_api_key.get_secret_value()

    def run(self, *arguments, cwd=None, check=True, input=None, **env):
        command = [*COMMAND, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=cwd or self.home.parent, env=self.env | env, input=input or "", capture_output=True, text=True
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == 0 or not check, done.stderr
        return done

    def json(self, *arguments, **more):
        return json.loads(self.run(*arguments, "--json", **more).stdout)

    def owner_pid(self):
        return next((json.loads(file.read_text())["pid"] for file in (self.home / "run").glob("*.json")), None)

    @asynccontextmanager
    async def editor(self, root, mode="auto", **env):
        parameters = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=self.env | env, cwd=root)
        async with Client(parameters, mode=mode) as client:
            yield client

    @contextmanager
    def serve(self, *arguments, ready=True, **env):
        """Yields the process, with the base URLs `memory` and `indexer`."""
        env = {"MOORINGS_MEMORY_PORT": str(free_port()), "MOORINGS_INDEXER_PORT": str(free_port())} | env
        command = [*COMMAND, "serve", *map(str, arguments)]
        process = subprocess.Popen(command, cwd=self.home.parent, env=self.env | env, stdin=subprocess.DEVNULL)
        process.memory = f"http://127.0.0.1:{env['MOORINGS_MEMORY_PORT']}"
        process.indexer = f"http://127.0.0.1:{env['MOORINGS_INDEXER_PORT']}"
        probe = (process.memory if "memory" in arguments else process.indexer) + ("/readyz" if ready else "/healthz")
        try:
            eventually(lambda: process.poll() is not None or http_status(probe) == 200)
            assert process.poll() is None
            yield process
        finally:
            process.terminate()
            process.wait(60)


@contextmanager
def installation(folder):
    """A background owner that it started is stopped afterwards."""
    folder.mkdir(parents=True, exist_ok=True)
    with fresh_settings(folder / "home") as settings:
        made = Installation(settings)
        try:
            yield made
        finally:
            if made.owner_pid():
                made.run("stop")


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    return json.loads(result.content[0].text)
