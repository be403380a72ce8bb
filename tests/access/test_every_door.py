"""Every tool and route, with each kind of token. A new one fails here until it has a row.

Whatever a caller must not see holds the word SECRET, or is one of the hidden ids.
"""

from types import SimpleNamespace

import pytest
from starlette.routing import Mount

from tests.access.team import Holder
from tests.support import eventually

ROLES = ["read", "write", "admin", "local"]
KINDS = {
    "read-only": {"role": "read", "repos": ["shop"], "workspaces": ["default"]},
    "limited": {"repos": ["shop"], "workspaces": ["default"]},
    "writer": {},
    "admin": {"role": "admin"},
    "shared": None,
}
FOLDER = {"machine": "laptop", "root": "/src/other"}
PAGE_QUERY = "?q=backoff&repo=*&private=1&path=retry.py"


def tool_rows(seen, ids):
    """By tool, the least role and the calls to try. `ids` is every memory, hidden or not, also by its prefix."""
    everywhere = [{"repo": repo} for repo in ("*", "shop", "vault", *seen.scopes)]
    private = [{"id": each, "include_private": True} for each in ids]
    places = [{"checkout": c, "path": p, "start_line": 1, "end_line": 9} for c, p in seen.files]
    touched = [[path, "backoff", "", "0"] for _, path in seen.files]
    questions = [
        {"opening": True, "prompt": "how does the backoff work"},
        {"places": [{"path": path, "edited": True} for _, path in seen.files]},
    ]
    upload = {"checkout": seen.files[-1][0], "revision": "0"}

    def in_each(**arguments):
        return [arguments | each for each in everywhere]

    return {
        "context_search": (
            "read",
            in_each(query="backoff", include_commits=True) + in_each(query="return", match="literal"),
        ),
        "symbol_graph": ("read", in_each(symbol="backoff")),
        "repo_map": ("read", everywhere),
        "index_status": ("read", everywhere),
        "index_skipped": ("read", everywhere),
        "code_file": ("read", in_each(path="retry.py")),
        "index_repo": ("write", in_each(wait=False)),
        "repo_list": ("read", [{}]),
        "memory_find": ("read", in_each(query="backoff", intent="explore", include_private=True, min_score=0)),
        "memory_matching": ("read", in_each(query="backoff", limit=50, min_score=0)),
        "memory_list": ("read", in_each(include_private=True, state="any") + in_each(symbol="backoff")),
        "memory_get": ("read", private),
        "memory_history": ("read", private),
        "memory_related": ("read", [{"id": seen.open, "depth": 3}, {"repo": "*"}]),
        "memory_context": ("read", in_each(frame="self") + in_each(query="backoff")),
        "memory_status": ("read", everywhere),
        "memory_review": ("read", in_each(threshold=0.1) + in_each(section=["quality", "accepted"])),
        "memory_workspaces": ("read", everywhere),
        "memory_retention": ("read", everywhere),
        "memory_identities": ("read", [{}]),
        "memory_anchored": ("read", [{"places": places}]),
        "memory_touched": ("read", in_each(before=touched)),
        "memory_recalled": ("read", [{"ids": [seen.open, *seen.personal]}]),
        "session_notes": ("read", in_each(questions=questions)),
        "discover_tools": ("read", [{"run": "memory_list", "arguments": {"repo": "*", "include_private": True}}]),
        "call_tool": ("read", [{"name": "memory_list", "arguments": {"repo": "*", "include_private": True}}]),
        "memory_store": ("write", [{"information": "The backoff is about", "dedup_threshold": 0.1}]),
        "memory_store_batch": ("write", [{"memories": [{"information": "A backoff in a batch"}]}]),
        "memory_update": ("write", [{"id": each, "metadata": {"topic": "touched"}} for each in ids]),
        "memory_outcome": ("write", [{"ids": [each], "signal": 1} for each in ids]),
        "memory_link": ("write", [{"source": seen.masked, "target": each} for each in ids]),
        "memory_unlink": ("write", [{"source": seen.masked, "target": each} for each in ids]),
        "memory_merge": ("write", [{"ids": [seen.open, each]} for each in seen.personal]),
        "memory_delete": ("write", [{"ids": seen.personal}]),
        "memory_curate": ("write", [{"repo": "*"}]),
        "session_index": ("write", [{"session_id": "one", "messages": [{"content": "Hello"}]}]),
        "session_land": ("write", [{"summary": "Done with the backoff"}]),
        "project_scan": ("write", in_each(dry_run=True)),
        "upload_open": ("read", [FOLDER]),
        "upload_offer": ("read", [upload]),
        "upload_files": ("read", [upload]),
        "upload_remove": ("read", [FOLDER]),
        "token_create": ("admin", [{"name": "no spaces allowed"}]),
        "token_list": ("admin", [{}]),
        "token_revoke": ("admin", [{"name": "nobody"}]),
        "audit_list": ("admin", [{"who": "nobody"}]),
        "capture_status": ("admin", [{}]),
        "sync_status": ("admin", [{}]),
        **dict.fromkeys(
            [
                "backup_write",
                "backup_restore",
                "memory_export",
                "memory_import",
                "capture_notify",
                "sync_now",
                "share_start",
                "share_stop",
                "share_fetch",
                "share_preview",
                "share_status",
                "store_check",
                "index_root",
                "repo_merge",
                "repo_forget",
            ],
            ("local", [{}]),
        ),
    }


ROUTES = {
    "/healthz": ("GET", "anyone"),
    "/readyz": ("GET", "anyone"),
    "/ui/sign-in": ("GET", "signing in"),
    "/ui/static": ("GET", "signing in"),
    "/metrics": ("GET", "every repo"),
    "/notify": ("POST", "admin"),
    "/sse": ("GET", "token"),
    **dict.fromkeys(["/mcp", "/messages", "/team", "/ui/do/{action}", "/ui/sign-out"], ("POST", "token")),
    **dict.fromkeys(["/ui", "/ui/", "/ui/ping", "/ui/{other:path}", "/ui/review", "/ui/index"], ("GET", "token")),
    **dict.fromkeys(["/ui/index/events", "/ui/memories", "/ui/memories/new"], ("GET", "token")),
    **dict.fromkeys(["/ui/memories/{id}", "/ui/memories/{id}/edit"], ("GET", "token")),
    **dict.fromkeys(["/ui/file", "/ui/file/lines", "/ui/file/remember", "/ui/index/skipped"], ("GET", "token")),
}


@pytest.fixture(scope="module")
def seen(team):
    """What one person has stored, of every kind that is kept from somebody."""
    person, at = team.holder(), "retry.py:backoff"
    made = SimpleNamespace(person=person)
    made.open = person.store("The backoff doubles", at)
    made.masked = person.store("The backoff ends <private>SECRET-old</private>", at)
    person.call("memory_update", id=made.masked, information="The backoff stops <private>SECRET-text</private>")
    made.personal = [
        person.store(f"The backoff is about SECRET-{scope}", at, scope=scope, type="preference")
        for scope in ("user", "session", "agent")
    ]
    made.general = person.call(
        "memory_store", information="A backoff needs jitter", repo="vault", anchors=["SECRET_file.py:backoff"]
    )["id"]
    person.call("memory_update", id=made.general, metadata={"repo": "*"})
    made.elsewhere = [
        person.store("The backoff is about SECRET-repo", "SECRET_file.py:backoff", repo="vault", type="decision"),
        person.store("The backoff is about SECRET-workspace", at, workspace="secret-plans", type="decision"),
    ]
    for each in (*made.personal, *made.elsewhere):
        person.call("memory_link", source=made.open, target=each)
        person.call("memory_link", source=each, target=made.open)
    person.upload({"retry.py": 'def backoff(attempt):\n    return "SECRET-upload"\n'})
    person.call("memory_update", id=made.masked, confirm=True)
    registry = team.host.engine.registry
    shop, vault = (registry.checkouts(registry.find(name))[0] for name in ("shop", "vault"))
    made.files = [(shop.id, "retry.py"), (vault.id, "SECRET_file.py"), (person.checkout, "retry.py")]
    made.scopes = [person.checkout, f"scope:{person.checkout}:{shop.repo}:shop", f"scope:{vault.id}:{vault.repo}:v"]
    return made


def kept_from(kind, seen):
    if (KINDS[kind] or {}).get("repos"):
        return ["secret", *seen.personal, *seen.elsewhere]
    return [f"secret-{word}" for word in ("user", "session", "agent", "old", "text", "upload")] + seen.personal


def leaks(kept, text, asked):
    """An error may repeat an id that it was given."""
    return [each for each in kept if each in text.lower() and not (each in asked and '"error"' in text)]


def holder_of(team, kind):
    return team.shared if KINDS[kind] is None else team.holder(**KINDS[kind])


def test_every_tool_and_route_has_a_row(team, seen):
    def paths(routes, above=""):
        for route in routes:
            inner = route.routes if isinstance(route, Mount) else None
            yield from paths(inner, above + route.path) if inner else [above + route.path]

    assert set(tool_rows(seen, [])) == set(team.host.everything.tools)
    assert set(ROUTES) == set(paths(team.routes))


def test_the_owner_finds_through_these_calls_what_the_others_must_not(seen):
    rows = tool_rows(seen, [seen.masked])
    for tool in ("context_search", "memory_find", "memory_list", "memory_history", "memory_anchored", "session_notes"):
        assert "SECRET" in "".join(seen.person.post(tool, each).text for each in rows[tool][1]), tool
    assert "SECRET-upload" in seen.person.call("code_file", path="retry.py")["snippet"]


@pytest.mark.parametrize("kind", KINDS)
def test_no_tool_gives_or_does_more_than_the_token_allows(team, seen, kind):
    holder, kept = holder_of(team, kind), kept_from(kind, seen)
    role = "admin" if KINDS[kind] is None else KINDS[kind].get("role", "write")
    out_of_reach = [each for each in kept if each in (*seen.personal, *seen.elsewhere)]
    before = [each.revision_id for each in team.host.memories.repository.get(out_of_reach)]
    ids = [seen.open, seen.masked, seen.general, *out_of_reach, out_of_reach[0][:8]]
    for tool, (needed, calls) in tool_rows(seen, ids).items():
        allowed = ROLES.index(role) >= ROLES.index(needed)
        answers = [(each, holder.post(tool, each)) for each in (calls if allowed else calls[:1])]
        for arguments, answer in answers:
            text = answer.text.replace('"not_found"', '"error"')
            assert not leaks(kept, text, str(arguments)), (tool, arguments, text)
            assert "internal error" not in text, (tool, arguments)
            refused = f"and the token {holder.name} is" in text or "is not offered through" in text
            assert refused != allowed, (tool, arguments, text)
        if allowed and tool not in ("memory_merge", "token_create", "token_revoke"):
            assert any(answer.status_code == 200 for _, answer in answers), (tool, answers[0][1].text)
    assert [each.revision_id for each in team.host.memories.repository.get(out_of_reach)] == before


def visit(client, method, url, headers=None):
    """The status, and the body or its first events."""
    with client.stream(method, url, headers=headers, json={} if method == "POST" else None) as response:
        if "event-stream" not in response.headers.get("content-type", ""):
            return response.status_code, response.read().decode()
        text, last = "", "event: memories" if "/ui/" in url else "session_id"
        for piece in response.iter_text():
            if last in (text := text + piece):
                break
        return response.status_code, text


def address(route, memory):
    filled = {
        "{id}": memory,
        "{action}": "helped",
        "{other:path}": "other",
        "static": "static/none",
        "messages": "messages/",
    }
    for name, value in filled.items():
        route = route.replace(name, value)
    return route + PAGE_QUERY


@pytest.mark.parametrize("kind", KINDS)
def test_no_route_gives_more_than_the_token_allows(team, seen, kind):
    holder, kept, allowed = holder_of(team, kind), kept_from(kind, seen), KINDS[kind] or {}
    is_admin = KINDS[kind] is None or allowed.get("role") == "admin"
    with holder.browser() as browser:
        for route, (method, needed) in sorted(ROUTES.items(), key=lambda row: "sign-out" in row[0]):
            url = team.urls["memory"] + address(route, seen.masked)
            by_cookie = route.startswith("/ui")
            status, text = visit(browser, method, url, None if by_cookie else holder.headers)
            refused = {"admin": not is_admin, "every repo": "repos" in allowed}.get(needed, False)
            assert (status == 403) == refused, (route, status, text)
            assert status not in (401, 500), (route, text)
            assert not leaks(kept, text, ""), (route, text)
            if route in ("/ui/", "/ui/file", "/ui/memories", "/ui/memories/{id}"):
                assert "The backoff stops" in text, (route, text)


def test_no_route_takes_a_token_that_is_wrong_revoked_or_expired(team, seen):
    revoked, expired = team.holder(), team.holder(expires="1s")
    team.shared.call("token_revoke", name=revoked.name)
    eventually(lambda: expired.request("GET", "/team").status_code == 401)
    for holder in (revoked, expired, Holder(team, "", "wrong"), Holder(team, "", "moorings_relay_" + "0" * 64)):
        for route, (method, needed) in ROUTES.items():
            response = holder.request(method, address(route, seen.open))
            to_sign_in = response.headers.get("location", "").startswith("/ui/sign-in")
            if needed != "signing in":
                assert (response.status_code == 401 or to_sign_in) == (needed != "anyone"), route
        assert holder.request("POST", "/ui/sign-in", data={"token": holder.token}).status_code == 401
