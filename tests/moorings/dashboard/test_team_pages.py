"""A team's dashboard in Chromium: the two services apart, a TLS proxy and named tokens."""

import re
from types import SimpleNamespace

import httpx2
import pytest
from playwright.sync_api import expect

from moorings_core.repos.scope import Caller
from tests.moorings.dashboard.conftest import press, sign_in
from tests.moorings.dashboard.sites import RETRY, TOKEN, served_apart
from tests.moorings.dashboard.tls_proxy import tls_proxy
from tests.support import eventually, write

WRITING = "main :is(form[method=post] button, .danger, a[href*='/edit'], a[href*='/new'], [data-selects]):visible"


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """The repos shop and vault. In shop, a memory whose code has changed and two that contradict each other."""
    folder = tmp_path_factory.mktemp("apart")
    with served_apart(folder) as sites, tls_proxy(folder, sites["memory"].url) as proxy:

        def call(tool, **arguments):
            return sites["memory"].host.tools.call(tool, arguments, Caller(local=True))

        shop = sites["indexer"].project("shop")
        sites["indexer"].project("vault", {"safe.py": "def backoff():\n    return 'SECRET'\n"})
        call("memory_store", information="The SECRET backoff is never logged", repo="vault")
        cap = call("memory_store", information="The cap matches the balancer", anchors="retry.py:backoff", repo="shop")
        for size in (16, 64):
            call("memory_store", information=f"The upload limit in production is {size} MB", repo="shop")
        write(shop.root, {"retry.py": RETRY.replace("60", "90")})
        shop.call("index_repo")
        eventually(lambda: "anchors" in call("memory_review", repo="shop", section="anchors"))
        yield SimpleNamespace(
            memory=sites["memory"].url,
            indexer=sites["indexer"].url,
            proxy=proxy,
            call=call,
            pages={
                "/?repo=shop&q=backoff": "The cap matches",
                "/?repo=shop&q=min(2&match=literal": "retry.py",
                "/file?repo=shop&path=retry.py&symbol=backoff&show=uses": "The cap matches",
                "/memories?repo=shop&q=cap": "The cap matches",
                f"/memories/{cap['id']}?repo=shop": "90",
                "/review?repo=shop": "90",
                "/review?repo=shop&tab=pairs": "64",
                "/review?repo=shop&tab=proposals": "Review",
                "/review?repo=shop&tab=quality": "Review",
                "/index?repo=shop": "Curated",
            },
        )


@pytest.mark.parametrize("port", ["indexer", "proxy"])
def test_either_service_shows_every_page_and_saves(stranger, team, port):
    """The proxy stands before the memory server."""
    ui = f"{getattr(team, port)}/ui"
    sign_in(stranger, ui, team.call("token_create", name=f"writer-{port}")["token"])
    assert [cookie["secure"] for cookie in stranger.context.cookies()] == [port == "proxy"]
    for path, shown in team.pages.items():
        assert stranger.goto(ui + path).status == 200, path
        expect(stranger.locator("main")).to_contain_text(shown)
        expect(stranger.locator(".notice.bad:visible")).to_have_count(0)

    stranger.goto(f"{ui}/memories/new?repo=shop&at=retry.py")
    stranger.get_by_label("Text").fill(f"Written through the {port}")
    press(stranger, "Save", "Stored")
    stored = team.call("memory_get", id=re.search(rf"{ui}/memories/([\w-]+)", stranger.url)[1])
    assert (stored["metadata"]["author"], stored["anchors"][0]["status"]) == (f"writer-{port}", "current")
    press(stranger, "Archive", "Archived")


def test_a_reader_of_one_repo_sees_only_that_and_nothing_that_writes(stranger, team):
    ui = f"{team.proxy}/ui"
    sign_in(stranger, ui, team.call("token_create", name="reader", role="read", repos=["shop"])["token"])
    for path, shown in team.pages.items():
        assert stranger.goto(ui + path).status == 200, path
        expect(stranger.locator("main")).to_contain_text(shown)
        assert stranger.locator(WRITING).all_inner_texts() == [], path
    for path in ("/?repo=*&q=backoff", "/memories?repo=*", "/index?repo=*", "/file?repo=vault&path=safe.py"):
        stranger.goto(ui + path)
        assert "SECRET" not in stranger.content(), path
    stranger.goto(f"{ui}/memories/new")
    expect(stranger.get_by_role("alert")).to_have_text("Your token is read-only, so it cannot change anything.")


@pytest.mark.parametrize("named", [False, True])
def test_signing_out_ends_access_everywhere_and_keeps_a_draft(stranger, team, named):
    token = team.call("token_create", name="leaver")["token"] if named else TOKEN
    context, text = stranger.context, f"Deploys wait for the {'night' if named else 'weekend'}\n<private>é</private>"
    following, typing = context.new_page(), context.new_page()
    sign_in(following, f"{team.indexer}/ui/index", token)
    expect(following.get_by_text("live", exact=True)).to_be_visible()
    sign_in(typing, f"{team.memory}/ui/memories/new?repo=vault", token)
    typing.get_by_label("Text").fill(text)
    typing.get_by_label("Tags").fill("deploys")
    copied = {"Cookie": "; ".join(f"{each['name']}={each['value']}" for each in context.cookies())}

    def statuses():
        return {httpx2.get(f"{url}/ui/ping", headers=copied).status_code for url in (team.memory, team.indexer)}

    assert statuses() == {204}
    stranger.goto(f"{team.memory}/ui/memories")
    stranger.get_by_role("button", name="Sign out").click()
    expect(stranger.get_by_label("Token")).to_be_visible()
    assert (statuses(), context.cookies()) == ({303}, [])
    expect(following.get_by_label("Token")).to_be_visible()

    typing.get_by_role("button", name="Save").click()
    expect(typing.get_by_role("alert")).to_contain_text("You are signed out")
    typing.get_by_role("link", name="Sign in again").click()
    expect(typing.get_by_text("Your draft is kept")).to_be_visible()
    sign_in(typing, None, token)
    expect(typing.get_by_role("alert")).to_contain_text("Your draft is back")
    expect(typing.get_by_label("Text")).to_have_value(text)
    expect(typing.get_by_label("Tags")).to_have_value("deploys")
    press(typing, "Save", "Stored")
    typing.wait_for_load_state()
    assert typing.evaluate("sessionStorage.getItem('draft')") is None
