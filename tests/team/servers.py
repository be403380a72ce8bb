"""Stand-ins on loopback: an embeddings server, a model hub, and a relay that can be cut."""

import contextlib
import hashlib
import json
import socket
import socketserver
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.processes import free_port


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self, status, body, headers=(), cut=False):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in [("Content-Length", len(body)), *headers]:
            self.send_header(name, str(value))
        with contextlib.suppress(OSError):  # its client was killed
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body[: len(body) // 2] if cut else body)


class _Served(ThreadingHTTPServer):
    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.flowing = threading.Event()
        """While it is clear, answers wait."""
        self.flowing.set()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *failure):
        self.flowing.set()
        self.shutdown()
        self.server_close()


class Embeddings(_Served):
    """The model `NAME-WIDTH` counts words, each model in places of its own. To it, a car is an automobile."""

    def __init__(self):
        super().__init__(_EmbeddingsHandler)
        self.texts, self.keys = [], set()
        self.broken = None
        """A status and a body to answer with."""
        self.allowance = None
        """After so many texts, it stops flowing."""


class _EmbeddingsHandler(_Handler):
    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model, texts = request["model"], request["input"]
        if server.allowance is not None and len(server.texts) >= server.allowance:
            server.allowance = None
            server.flowing.clear()
        if len(texts) > 1:  # queries pass
            server.flowing.wait()
        width = model.rpartition("-")[2]
        if server.broken or self.path != "/v1/embeddings" or not width.isdigit():
            return self.answer(*server.broken or (404, {"error": {"message": f"model {model} not found"}}))
        server.texts += texts
        server.keys.add(self.headers["Authorization"])
        rows = [{"index": at, "embedding": vector(model, int(width), text)} for at, text in enumerate(texts)]
        return self.answer(200, {"data": rows[::-1]})


def vector(model, width, text):
    values = [0.001] * width
    for word in text.lower().replace("automobile", "car").split():
        values[zlib.crc32(f"{word} {model}".encode()) % width] += 1
    return values


class Hub(_Served):
    """As much of the Hugging Face API as a download uses, for the files of one folder."""

    def __init__(self, folder):
        super().__init__(_HubHandler)
        self.files = {f.relative_to(folder).as_posix(): f.read_bytes() for f in folder.rglob("*") if f.is_file()}
        self.cuts = []
        """Files whose next download ends halfway."""


class _HubHandler(_Handler):
    def do_GET(self):
        hub, path, commit = self.server, urlsplit(self.path).path, "c" * 40
        hub.flowing.wait()
        if "/resolve/" in path:
            name = path.partition("/resolve/")[2].partition("/")[2]
            headers = [("X-Repo-Commit", commit), ("ETag", hashlib.sha256(name.encode()).hexdigest()[:40])]
            if cut := self.command == "GET" and name in hub.cuts:
                hub.cuts.remove(name)
            self.answer(200, hub.files[name], headers, cut)
        elif "/tree/" in path:
            oids = {name: hashlib.sha256(name.encode()).hexdigest()[:40] for name in hub.files}
            self.answer(200, [{"type": "file", "path": n, "size": len(hub.files[n]), "oid": oids[n]} for n in oids])
        else:
            self.answer(200, {"id": "model", "sha": commit, "siblings": [{"rfilename": name} for name in hub.files]})

    do_HEAD = do_GET


class Relay:
    """Passes connections on to the test's Qdrant while it is open."""

    def __init__(self, url):
        self._target = urlsplit(url).hostname, urlsplit(url).port
        self._port = free_port()
        self._server, self._sockets = None, []
        self.url = f"http://127.0.0.1:{self._port}"

    def open(self):
        class Server(socketserver.ThreadingTCPServer):
            allow_reuse_address = daemon_threads = True
            request_queue_size = 128

        self._server = Server(("127.0.0.1", self._port), lambda client, *_: self._join(client))
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        if server := self._server:
            self._server = None
            server.shutdown()
            server.server_close()
        while self._sockets:
            with contextlib.suppress(OSError):
                self._sockets.pop().shutdown(socket.SHUT_RDWR)

    def _join(self, client):
        with socket.create_connection(self._target) as upstream:
            self._sockets += [client, upstream]
            if self._server:
                threading.Thread(target=self._pump, args=[upstream, client], daemon=True).start()
                self._pump(client, upstream)

    @staticmethod
    def _pump(source, sink):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)
