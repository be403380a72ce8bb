"""Who gets in, on a team's port and on one's own machine."""

import sys

import httpx2
import pytest

from moorings_core.errors import UnavailableError
from moorings_core.serving import sessions
from tests.moorings.dashboard.sites import BEARER, RETRY, TOKEN, served
from tests.support import make_repo

PAGES = ["/ui", "/ui/", "/ui/memories", "/ui/memories/new", "/ui/review", "/ui/index", "/ui/index/events", "/ui/absent"]


@pytest.fixture
def signed_in(site):
    with site.client() as client:
        assert client.post("/ui/sign-in", data={"token": f" {TOKEN}\n"}).status_code == 200
        yield client


def test_every_page_asks_for_the_token(site):
    with site.client() as client:
        for path in [*PAGES, f"/ui/sign-in?key={TOKEN}"]:
            response = client.get(path)
            assert (response.status_code, response.url.path) == (401, "/ui/sign-in")
        assert client.post("/ui/memories/new", data={"information": "x"}).status_code == 401
        assert "not this server" in client.post("/ui/sign-in", data={"token": "wrong é"}).text
        assert not client.cookies
        assert client.get("/ui/static/base.css").status_code == 200


def test_the_cookie_opens_the_dashboard_and_nothing_else(site):
    with site.client() as client:
        response = client.post("/ui/sign-in?next=//page.example/", data={"token": TOKEN}, follow_redirects=False)
    cookie = response.headers["set-cookie"]
    assert response.headers["location"] == "/ui/"
    assert {"HttpOnly", "SameSite=lax", "Path=/ui"} <= set(cookie.split("; "))
    assert TOKEN not in cookie
    name, _, value = cookie.partition(";")[0].partition("=")
    with site.client(headers={"Cookie": f"{name}={value}"}) as client:
        assert client.get("/ui/ping").status_code == 204
        assert {client.get(path).status_code for path in ("/mcp", "/sse", "/team", "/uix")} == {401}
        for altered in (f"9{value}", value[:-1], "", "x.y"):
            assert client.get("/ui/ping", headers={"Cookie": f"{name}={altered}"}).status_code == 401


def test_a_session_ends(signed_in, site, monkeypatch):
    assert signed_in.post("/ui/sign-out", headers={"Origin": site.url}).status_code == 401
    monkeypatch.setattr(sessions, "_LIFETIME_SECONDS", -1)
    response = signed_in.post("/ui/sign-in", data={"token": TOKEN}, follow_redirects=False)
    expired = response.headers["set-cookie"].partition(";")[0]
    assert signed_in.get("/ui/ping", headers={"Cookie": expired}).status_code == 401


def test_only_our_own_page_may_write(signed_in, site, project):
    form = {"id": project.remember("Kept against other pages")}
    foreign = [{}, {"Origin": "null"}, {"Origin": "http://page.example"}, BEARER | {"Sec-Fetch-Site": "same-site"}]
    assert {signed_in.post("/ui/do/archive", data=form, headers=each).status_code for each in foreign} == {403}
    assert signed_in.get("/ui/do/archive", params=form).status_code == 404
    assert "state" not in project.memory(form["id"])
    response = signed_in.post("/ui/do/archive", data=form, headers={"Origin": site.url})
    assert project.memory(form["id"])["state"] == "archived"
    assert "default-src 'none'" in response.headers["content-security-policy"]
    assert response.headers["cache-control"] == "no-store"


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for a browser is a shell script")
def test_the_command_opens_a_private_page_of_the_background_owner(moorings, tmp_path):
    shop, opened, browser = make_repo(tmp_path / "shop", {"retry.py": RETRY}), tmp_path / "opened", tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > "{opened}"\n')
    browser.chmod(0o700)
    printed = moorings.run("ui", cwd=shop, BROWSER=str(browser), MOORINGS_IDLE_SECONDS="600").stdout.strip()

    def visit(url):
        with httpx2.Client(follow_redirects=True, timeout=60) as client:
            return client.get(url)

    assert httpx2.URL(printed).host == "127.0.0.1"
    assert visit(printed.partition("sign-in")[0]).status_code == 401
    assert "Repo: shop" in visit(printed).text
    assert [visit(opened.read_text().strip()).status_code for _ in range(2)] == [200, 401]


def test_the_command_names_the_teams_page(moorings):
    printed = moorings.run("ui", "--no-open", MOORINGS_URL="https://team.example/moorings/mcp?repo=shop").stdout
    assert printed == "https://team.example/moorings/ui/\n"
    assert not moorings.owner_pid()


def test_the_indexers_port_shows_memories_through_the_memory_server(moorings, tmp_path):
    shop = make_repo(tmp_path / "shop", {"retry.py": RETRY})
    with served(tmp_path, "memory") as memory, memory.client(headers=BEARER) as alone:
        assert "No project is indexed" in alone.get("/ui/").text
        assert "Nothing is remembered yet" in alone.get("/ui/memories").text
        assert "MOORINGS_INDEXER_URL" in alone.get("/ui/index").text
        apart = {"MEMORY_SSE_ENABLED": "true", "MEMORY_MCP_URL": f"{memory.url}/sse", "MOORINGS_TOKEN": TOKEN}
        with (
            moorings.serve("--only", "indexer", shop, **apart) as indexer,
            httpx2.Client(base_url=indexer.indexer, headers=BEARER, follow_redirects=True, timeout=60) as client,
        ):
            stored = client.post("/ui/memories/new", data={"information": "The backoff doubles each time"})
            assert "doubles" in stored.text
            assert "retry.py" in client.get("/ui/?q=backoff").text
            assert "doubles" in client.get("/ui/memories").text
            assert client.get("/ui/review?tab=pairs").status_code == 200
        assert "doubles" in alone.get("/ui/?q=backoff").text


def test_signing_out_ends_that_session_alone(site, signed_in):
    def is_let_in(cookie):
        with site.client(headers={"Cookie": cookie}) as client:
            return client.get("/ui/ping").status_code == 204

    with site.client(headers={"Origin": site.url}) as client:
        replaced, last = (
            client.post("/ui/sign-in", data={"token": TOKEN}, follow_redirects=False).headers["set-cookie"]
            for _ in range(2)
        )
        assert [is_let_in(replaced), is_let_in(last)] == [False, True]
        with client.stream("GET", "/ui/index/events") as events:
            unrelated = {"Cookie": f"{last.partition(';')[0]}; moorings-1=another.servers"}
            response = client.post("/ui/sign-out", headers=unrelated, follow_redirects=False)
            events.read()  # it returns only as the stream ends
        assert "moorings-1=" not in response.headers["set-cookie"]
        assert not is_let_in(last)
        refused = client.post("/ui/do/link", headers={"Referer": f"{site.url}/ui/review?tab=pairs"})
        assert (refused.status_code, refused.url.params["next"]) == (401, "/ui/review?tab=pairs")
    assert signed_in.get("/ui/ping").status_code == 204


def test_no_session_is_trusted_while_the_store_is_away(site, signed_in, monkeypatch):
    def away(*_):
        raise UnavailableError("The store is away.")

    with monkeypatch.context() as patched:
        patched.setattr(sessions.SignOuts, "__contains__", away)
        response = signed_in.get("/ui/review")
    assert (response.status_code, "The store is away." in response.text) == (503, True)
    assert signed_in.get(response.url).url.path == "/ui/review"
