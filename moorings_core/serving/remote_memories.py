"""A `MemorySource` for a memory server in another process."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

from moorings_core.repos.scope import Caller
from moorings_core.serving.memory_source import CodeRange, MemoryAnswer, MemoryQuery, ShownMemory
from moorings_core.serving.team_client import NoAnswerError, Sender, TeamClient
from moorings_core.serving.tools import Reply

_PATIENCE_SECONDS = 0.25
"""How long a search waits to learn whether a server that hung is back."""


class RemoteMemorySource:
    """Asks a memory server. Once a call has timed out, searches do without it until it has answered a probe."""

    def __init__(self, client: TeamClient, timeout: float) -> None:
        self._client, self._timeout = client, timeout
        self._threads = ThreadPoolExecutor(64, "memory server")
        self._probe: Future[Reply] | None = None

    def find(self, caller: Caller, query: MemoryQuery) -> Callable[[], MemoryAnswer]:
        arguments = {"query": query.queries[0], "phrasings": query.queries[1:], "repo": query.scope.argument}
        more = {"limit": query.limit, "min_score": query.min_score, "explain": query.explain}
        return self._threads.submit(
            self._ask, caller, "memory_matching", arguments | more | _within(query.workspaces)
        ).result

    def anchored(self, caller: Caller, ranges: Sequence[CodeRange], workspaces: Sequence[str] = ()) -> MemoryAnswer:
        return self._ask(
            caller, "memory_anchored", {"places": [each._asdict() for each in ranges]} | _within(workspaces)
        )

    def recalled(self, caller: Caller, ids: Sequence[str]) -> None:
        """Counts are approximate, so a failure is not reported."""
        self._threads.submit(self._ask, caller, "memory_recalled", {"ids": ids})

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._client.close()

    def _ask(self, caller: Caller, tool: str, arguments: Reply) -> MemoryAnswer:
        if (probe := self._probe) and probe.done() and isinstance(probe.exception(), NoAnswerError):
            probe = self._start_probe()
        if probe and not wait([probe], _PATIENCE_SECONDS).done:
            raise NoAnswerError("The memory server has stopped answering. Searches go on without it until it is back.")
        sender = Sender(caller.tier, checkout=caller.checkout, credential=caller.principal.credential)
        try:
            reply = self._client.call(tool, arguments, sender, self._timeout)
        except NoAnswerError:
            self._start_probe()
            raise
        found = [ShownMemory(each["id"], each, each.get("score", 0), each.pop("place", 0)) for each in reply["results"]]
        return MemoryAnswer(found, reply.get("warnings", ()))

    def _start_probe(self) -> Future[Reply]:
        self._probe = self._threads.submit(self._client.call, "memory_anchored", {}, Sender("essential"), self._timeout)
        return self._probe


def _within(workspaces: Sequence[str]) -> Reply:
    """The argument is left out unless it is needed, as an older server refuses it."""
    return {"workspace": list(workspaces)} if workspaces else {}
