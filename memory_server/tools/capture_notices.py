"""What a client says about a conversation, and the route POST /notify that takes it."""

from collections.abc import Callable
from typing import Any, Literal

import orjson
from pydantic import Field

from memory_server.tools.arguments import Name, RepoArguments
from moorings_core.errors import MooringsError, UnavailableError
from moorings_core.repos.scope import Caller
from moorings_core.serving.arguments import validate
from moorings_core.serving.tools import Reply

_BODY_BYTES = 4 * 1024 * 1024
"""A client's event holds the prompt or the last reply."""
_STOPS = ("Stop", "SessionEnd", "PreCompact", "agent-turn-complete")


class NotifyArguments(RepoArguments):
    """A client's notice that a conversation has new turns."""

    transcript_path: Name | None = None
    session_id: Name | None = Field(None, description="Finds the transcript where its path is not given.")
    cwd: Name | None = Field(None, description="The conversation's folder, if the transcript does not say.")
    event: Literal["turn", "stop", "force"] = "turn"
    force: bool = Field(False, description="Capture the new turns now, however few.")
    reset: bool = Field(False, description="Force a run from the first turn.")

    @classmethod
    def _rearrange(cls, given: dict[str, Any]) -> dict[str, Any]:
        """The event of a Claude Code hook or of Codex's `notify` is taken as it is, with whatever else is in it."""
        if str(given.get("event")).strip().lower() == "force":
            given = given | {"force": True}
        if "hook_event_name" not in given and "thread-id" not in given:
            return given
        event = "stop" if given.get("hook_event_name", given.get("type")) in _STOPS else "turn"
        known = {name: value for name, value in given.items() if name in cls.model_fields}
        return {"session_id": given.get("thread-id"), "event": event} | known


def notify_route(notify: Callable[[NotifyArguments, Caller], Reply]) -> object:
    """Starlette is imported here, as a background owner serves no HTTP and should start quickly."""
    from starlette.concurrency import run_in_threadpool
    from starlette.requests import Request
    from starlette.responses import JSONResponse, Response
    from starlette.routing import Route

    from moorings_core.serving.authentication import principal_of

    async def endpoint(request: Request) -> Response:
        if (principal := principal_of(request)).role != "admin":
            return JSONResponse({"error": "/notify reads the server's own files, so it needs an admin's token."}, 403)
        try:
            body = orjson.loads((await request.body()).removeprefix(b"\xef\xbb\xbf"))
            caller = Caller(repo=request.query_params.get("repo") or None, principal=principal)
            reply = await run_in_threadpool(notify, validate(NotifyArguments, body, "/notify"), caller)
        except orjson.JSONDecodeError as error:
            return JSONResponse({"error": f"The body is not JSON: {error}"}, 400)
        except MooringsError as error:
            return JSONResponse({"error": str(error)}, 503 if isinstance(error, UnavailableError) else 400)
        return JSONResponse(reply, 200 if reply["status"] == "off" else 202)

    return Route("/notify", endpoint, methods=["POST"], max_body_size=_BODY_BYTES)
