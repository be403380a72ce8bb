"""The dashboard as `moorings serve` puts it together, on a loopback port of this process."""

import socket
import threading
from contextlib import ExitStack, closing, contextmanager
from unittest.mock import patch

import httpx2
import uvicorn

from memory_server.writing.writer import Draft
from moorings.dashboard.app import dashboard_routes
from moorings.dashboard.signing_in import SignIn
from moorings.host import assembly
from moorings.host.assembly import Host
from moorings.host.gateway import gateway_routes
from moorings.host.serve import service_apps
from moorings_core.engine import Engine
from moorings_core.repos.scope import Caller
from moorings_core.serving.authentication import Authenticator
from moorings_core.serving.http import http_app
from tests.support import eventually, fresh_settings, make_repo

TOKEN = "a-token-for-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
RETRY = '''\
def backoff(attempt):
    """Seconds to wait before trying again."""
    return min(2**attempt, 60)
'''


class Site:
    def __init__(self, host, folder, url):
        self.host, self.folder, self.url = host, folder, url

    def project(self, name, files=None):
        return Project(self, make_repo(self.folder / name, files or {"retry.py": RETRY}))

    def client(self, **more):
        return httpx2.Client(base_url=self.url, timeout=60, follow_redirects=True, **more)


class Project:
    """An indexed repo of one test's own."""

    def __init__(self, site, root):
        self.site, self.root, self.caller = site, root, Caller(root=root)
        site.host.add_root(self.caller)
        self.call("index_repo")

    def call(self, tool, **arguments):
        return self.site.host.tools.call(tool, arguments, self.caller)

    def remember(self, text, *anchors, **metadata):
        return self.call("memory_store", information=text, anchors=list(anchors), metadata=metadata)["id"]

    def propose(self, text, **metadata):
        memories = self.site.host.memories
        draft = Draft(text, {"source": "capture", **metadata}, lifecycle="candidate")
        return memories.store(memories.seen_by(self.caller).scope(), draft).memory.id

    def memory(self, memory_id):
        return self.call("memory_get", id=memory_id, include_private=True)

    def url(self, page, **query):
        return str(httpx2.URL(f"{self.site.url}/ui{page}", params={"repo": self.root.name, **query}))


@contextmanager
def served(folder, only=None, **more):
    with (
        fresh_settings(folder / "home", moorings_token=TOKEN, **more) as settings,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        host = Host(settings, only)
        host.start()
        door = SignIn(Authenticator.of(settings, host.tokens))
        routes = [*dashboard_routes(host.tools, settings, door), *gateway_routes(host)]
        app = http_app("moorings", host.tools, settings, host.check, routes, host.tokens)
        with closing(host), serving(app, listener):
            yield Site(host, folder, url_of(listener))


@contextmanager
def served_apart(folder):
    """The memory server's site and the indexer's, which share a collection and reach each other only over HTTP."""
    with ExitStack() as stack:
        listeners = {
            name: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for name in ("memory", "indexer")
        }
        urls = {name: url_of(listener) for name, listener in listeners.items()}
        peers = {"memory_sse_enabled": True, "memory_mcp_url": urls["memory"], "moorings_indexer_url": urls["indexer"]}
        settings = stack.enter_context(
            fresh_settings(folder / "home", moorings_token=TOKEN, memory_mcp_timeout=60, **peers)
        )
        engine = Engine(settings)  # an embedded store opens only once, so one stands in for a server that both use
        engine.collection.shared = True
        with patch.object(assembly, "Engine", return_value=engine):
            hosts = {name: stack.enter_context(closing(Host(settings, name))) for name in listeners}
        for name, host in hosts.items():
            host.start()
            stack.enter_context(serving(service_apps(host)[name], listeners[name]))
        yield {name: Site(host, folder, urls[name]) for name, host in hosts.items()}


@contextmanager
def serving(app, listener):
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    thread = threading.Thread(target=server.run, args=[[listener]])
    thread.start()
    try:
        eventually(lambda: server.started)
        yield
    finally:
        server.should_exit = True
        thread.join()


def url_of(listener):
    return f"http://127.0.0.1:{listener.getsockname()[1]}"
