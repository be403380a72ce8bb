"""A team's server in this process. Searches and pages reach the memories over HTTP, as when the services run apart."""

import itertools
import socket
import threading
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import httpx2
import uvicorn

from moorings.host.assembly import Host
from moorings.host.serve import service_apps
from moorings_core.collection import shared_choices
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Caller
from moorings_core.serving import http
from tests.support import eventually, fresh_settings, make_repo

TOKEN = "a-token-for-tests"
RETRY = "def backoff(attempt):\n    return min(2**attempt, 60)\n"
VAULT = 'def backoff(attempt):\n    return "SECRET-code"\n'


class Holder:
    """Whoever has one token."""

    def __init__(self, team, name, token):
        self.team, self.name, self.token = team, name, token
        self.headers = {"Authorization": f"Bearer {token}"}
        self.checkout = None

    def request(self, method, path, **more):
        return self.team.http.request(method, self.team.urls["memory"] + path, headers=self.headers, **more)

    def post(self, tool, arguments):
        call = {"tool": tool, "arguments": arguments, "tier": "all", "repo": "shop", "checkout": self.checkout}
        return self.request("POST", "/team", json=call)

    def call(self, tool, /, **arguments):
        answer = self.post(tool, arguments).json()
        if "error" in answer:
            raise MooringsError(answer["error"])
        return answer["reply"]

    def store(self, text, *anchors, repo=None, **metadata):
        return self.call("memory_store", information=text, anchors=anchors, repo=repo, metadata=metadata)["id"]

    def upload(self, files):
        opened = self.call("upload_open", machine="laptop", root="/src/shop")
        self.checkout = opened["checkout"]
        self.call("upload_files", checkout=self.checkout, revision=opened["revision"], files=files)
        self.call("index_status")

    @contextmanager
    def browser(self):
        url = self.team.urls["memory"]
        with httpx2.Client(base_url=url, headers={"Origin": url}, timeout=60) as client:
            assert client.post("/ui/sign-in", data={"token": self.token}).status_code == 303
            yield client


class Team:
    """It has indexed the repos shop and vault."""

    def __init__(self, host, urls, routes, client):
        self.host, self.urls, self.routes, self.http = host, urls, routes, client
        self.shared = Holder(self, "the owner", TOKEN)
        self._numbers = itertools.count()

    def local(self, tool, /, **arguments):
        return self.host.tools.call(tool, arguments, Caller(local=True))

    def holder(self, **allowed):
        name = f"person{next(self._numbers)}@example.com"
        return Holder(self, name, self.shared.call("token_create", name=name, **allowed)["token"])


@contextmanager
def served(folder, embeddings):
    with ExitStack() as stack:
        listeners = {n: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for n in ("memory", "indexer")}
        urls = {name: f"http://127.0.0.1:{each.getsockname()[1]}" for name, each in listeners.items()}
        chosen = {"embedding_url": f"{embeddings.url}/v1", "embedding_model": "first-64", "moorings_token": TOKEN}
        chosen |= {"memory_sse_enabled": True, "memory_mcp_url": urls["memory"], "memory_mcp_timeout": 60}
        host = Host(stack.enter_context(fresh_settings(folder / "home", **chosen)))
        stack.callback(host.close)
        host.engine.collection.configure(shared_choices(host.settings))
        host.start()
        with patch.object(http, "Starlette", wraps=http.Starlette) as made:
            apps = service_apps(host)
        for name, app in apps.items():
            listeners[name].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
            thread = threading.Thread(target=server.run, args=[[listeners[name]]])
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            eventually(lambda: server.started)  # noqa: B023
        routes = [route for call in made.call_args_list for route in call.kwargs["routes"]]
        team = Team(host, urls, routes, stack.enter_context(httpx2.Client(timeout=60)))
        team.shop = make_repo(folder / "shop", {"retry.py": RETRY})
        host.index.add_root(team.shop)
        host.index.add_root(make_repo(folder / "SECRET-folder" / "vault", {"SECRET_file.py": VAULT}))
        team.local("index_repo", repo="*")
        yield team
