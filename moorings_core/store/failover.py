"""Sending a request to Qdrant again while a cluster gets over the loss of a node. Each of ours can be repeated."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import httpx
from qdrant_client import QdrantClient
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

_PATIENCE_SECONDS = 20.0
"""Long enough for the nodes to elect a leader and agree that one is gone."""
_PAUSE_SECONDS = 0.2
_PROBE_TIMEOUT = httpx.Timeout(2).as_dict()

Send = Callable[[httpx.Request], httpx.Response]


class Failover:
    """qdrant-client middleware. Requests stay with one node until it fails, and then go to the next that is ready."""

    def __init__(self, urls: Sequence[str]) -> None:
        """The client must have been made for the first."""
        self._nodes = [httpx.URL(url) for url in urls]
        self._current = 0

    def __call__(self, request: httpx.Request, send: Send) -> httpx.Response:
        """A lone server that fails is reported at once. Only a replicated collection's requests have these options."""
        if len(self._nodes) == 1 and not {"ordering", "consistency"} & request.url.params.keys():
            return send(request)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            node, is_last = self._current, time.monotonic() > deadline
            try:
                response = send(self._addressed(request, node))
                if not response.is_server_error or is_last:
                    return response
                self._move_on(node, request, send)
            except ResponseHandlingException:
                if is_last or not self._move_on(node, request, send):
                    raise
            time.sleep(_PAUSE_SECONDS)

    def _move_on(self, failed: int, request: httpx.Request, send: Send) -> bool:
        """Whether any node answers. One that has just started is not ready until it knows what it has missed."""
        answered = False
        for step in range(1, len(self._nodes) + 1):
            node = (failed + step) % len(self._nodes)
            url = self._nodes[node].copy_with(path=self._nodes[node].path.rstrip("/") + "/readyz")
            with suppress(ResponseHandlingException):
                ready = send(httpx.Request("GET", url, extensions={"timeout": _PROBE_TIMEOUT})).is_success
                answered = True
                if ready:
                    self._current = node
                    break
        return answered

    def _addressed(self, request: httpx.Request, node: int) -> httpx.Request:
        if node == 0:
            return request
        first, other = self._nodes[0], self._nodes[node]
        path = other.raw_path.rstrip(b"/") + request.url.raw_path.removeprefix(first.raw_path.rstrip(b"/"))
        headers = {name: value for name, value in request.headers.items() if name != "host"}
        url = other.copy_with(raw_path=path)
        return httpx.Request(
            request.method, url, headers=headers, content=request.content, extensions=request.extensions
        )


def await_ready(client: QdrantClient) -> None:
    """Wait until requests go to a node that is ready. The client's own `readyz` takes the answer for JSON."""
    api = client.http.client
    url, extensions = f"{str(api.host).rstrip('/')}/readyz", {"timeout": _PROBE_TIMEOUT}
    request = httpx.Request("GET", url, params={"consistency": "quorum"}, extensions=extensions)
    if not (response := api.middleware(request, api.send_inner)).is_success:
        raise UnexpectedResponse.for_response(response)
