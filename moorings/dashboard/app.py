"""The routes under /ui, and what every response has in common."""

from collections.abc import Callable
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from moorings.dashboard import actions, editing, files, memories, review, search, status
from moorings.dashboard.operations import Operations
from moorings.dashboard.page_request import PageRequest
from moorings.dashboard.rendering import STATIC_FOLDER
from moorings.dashboard.signing_in import SignIn
from moorings_core.errors import MooringsError, UnavailableError
from moorings_core.serving.authentication import PRINCIPAL, Authenticator, principal_of
from moorings_core.serving.sessions import STATIC, UI
from moorings_core.serving.tools import Tools
from moorings_core.settings import Settings

_FORM_BYTES = 1024 * 1024
"""Well above the largest memory, so that one that is too long comes back in its form with the reason."""
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def dashboard_routes(tools: Tools, settings: Settings, door: SignIn | None = None) -> list[BaseRoute]:
    """They must stand behind the guard, which checks the origin, and the token or its cookie."""
    operations = Operations(tools, settings)
    door = door or SignIn(Authenticator.of(settings))

    def route(path: str, page: Callable[[PageRequest], Response], methods: str = "GET", *, repo: bool = True) -> Route:
        def answer(visit: PageRequest) -> Response:
            try:
                if repo:
                    visit.choose_repo()
                if repo and "POST" in methods:
                    principal_of(visit.request).require("write", "This page")
                return page(visit)
            except MooringsError as error:
                return visit.page("error.html", 503 if isinstance(error, UnavailableError) else 400, error=error)

        async def endpoint(request: Request) -> Response:
            request.state.can_sign_out = door.authenticator.secret and not door.by_link
            request.state.read_only = PRINCIPAL in request.scope and principal_of(request).role == "read"
            return await run_in_threadpool(answer, PageRequest(operations, request, await _form(request)))

        return Route(path, endpoint, methods=methods.split())

    routes = [
        route("/", search.search),
        route("/file", files.file),
        route("/file/lines", files.lines),
        route("/file/remember", files.remember),
        route("/memories", memories.listing),
        route("/memories/new", editing.create, "GET POST"),
        route("/memories/{id}", memories.detail),
        route("/memories/{id}/edit", editing.edit, "GET POST"),
        route("/review", review.review),
        route("/index", status.index),
        route("/index/skipped", status.skipped),
        route("/index/events", status.events),
        route("/do/{action}", actions.act, "POST"),
        route("/sign-in", door.sign_in, "GET POST", repo=False),
        route("/sign-out", door.sign_out, "POST", repo=False),
        Route("/ping", Response(status_code=204)),
        Mount("/static", StaticFiles(directory=STATIC_FOLDER)),
        route("/{other:path}", lambda visit: visit.page("error.html", 404, error="There is no such page.")),
    ]
    return [
        Route(UI, lambda request: RedirectResponse(f"{UI}/?{request.url.query}".removesuffix("?"))),
        Mount(UI, routes=routes, middleware=[Middleware(_with_headers)], max_body_size=_FORM_BYTES),
    ]


async def _form(request: Request) -> dict[str, str]:
    body = await request.body() if request.method == "POST" else b""
    fields = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
    return {name: value.replace("\r\n", "\n").strip() for name, value in fields}


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        caching = "max-age=86400" if scope["path"].startswith(STATIC) else "no-store"

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS | {"Cache-Control": caching})
            await send(message)

        await app(scope, receive, sending)

    return wrapped
