"""With stand-ins for the nodes. benchmarks/node_loss.py kills those of a real cluster."""

import json
import threading
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from qdrant_client.http.exceptions import ResponseHandlingException

from moorings_core.store.server import connect
from tests.processes import free_port


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        node, is_probe = self.server, self.path.endswith("/readyz")
        node.paths += [] if is_probe else [self.path]
        status = (200 if node.ready else 503) if is_probe else (node.statuses.pop() if node.statuses else 200)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps({"result": {"exists": True}}).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def node():
    with ExitStack() as stack:

        def start(ready=True, statuses=()):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.ready, server.statuses, server.paths = ready, list(statuses), []
            server.url = f"http://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start


def test_a_request_passes_over_a_dead_node_and_one_that_is_not_ready(node):
    starting, sound = node(ready=False), node(statuses=[500])
    with closing(connect(f"http://127.0.0.1:{free_port()},{starting.url},{sound.url}/behind", None)) as client:
        assert client.collection_exists("c")
    assert (starting.paths, sound.paths) == ([], ["/behind/collections/c/exists"] * 2)


def test_a_cluster_of_which_no_node_answers_is_reported():
    urls = f"http://127.0.0.1:{free_port()},http://127.0.0.1:{free_port()}"
    with closing(connect(urls, None)) as client, pytest.raises(ResponseHandlingException):
        client.collection_exists("c")
