"""Searching and reading code, and the state of the index, in Chromium."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from indexer.search.weights import WEIGHTS
from moorings.dashboard import reasons
from moorings.dashboard.marking import Marker
from moorings_core.errors import MooringsError
from tests.moorings.dashboard.conftest import MARKUP
from tests.moorings.dashboard.sites import RETRY
from tests.support import git, write

PASSWORD = "kT9x2Lq8ZpW4"
CLIENT = (
    "from retry import backoff\n"
    + "".join(f"\n\ndef filler_{number}():\n    return {number}\n" for number in range(40))
    + """

class Client:
    @property
    def timeout(self):
        return self._timeout

    # Changing the deadline affects later requests only.
    @timeout.setter
    def timeout(self, seconds):
        self._timeout = seconds

    def send_invoices(self):
        return backoff(3)
"""
)
FILES = {
    "retry.py": RETRY,
    "client.py": CLIENT,
    "settings.py": f'URL = "postgres://shop:{PASSWORD}@db/shop"\nBANNER = """{MARKUP}"""\n',
    "long.txt": "".join(f"row {number}\n" for number in range(1, 2101)),
    ".gitignore": "build/\n*.log\n",
    ".mooringsignore": "fixtures/\n",
    "fixtures/rows.py": "ROWS = []\n",
}
USE = CLIENT.split("\n").index("        return backoff(3)") + 1


@pytest.fixture(scope="module")
def shop(site):
    shop = site.project("reading", FILES)
    write(shop.root, {"retry.py": RETRY.replace("60", "90")})
    git(shop.root, "commit", "-qam", "Wait longer for the flaky gateway")
    write(shop.root, {"build/out.py": "BUILT = 1\n", **{f"run-{number:02}.log": "x" for number in range(12)}})
    write(site.folder, {"outside.py": "OUTSIDE = 1\n"})
    (shop.root / "link.py").symlink_to(site.folder / "outside.py")
    shop.call("index_repo")
    shop.remember("The cap matches the load balancer", "retry.py:backoff")
    return shop


def test_a_hit_opens_its_file_with_memories_uses_and_history(page, shop):
    page.goto(shop.url("/", q="backoff"))
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page.locator(".line[aria-current]")).to_contain_text("def backoff")
    expect(page.get_by_label("Memories anchored here")).to_contain_text("load balancer")
    page.get_by_role("link", name="History").click()
    expect(page.locator(".about")).to_contain_text("flaky gateway")
    page.get_by_role("link", name="Uses").click()
    page.get_by_role("link", name=f"client.py:{USE}").click()
    expect(page.locator(".line[aria-current]")).to_have_text("return backoff(3)")
    expect(page.locator(".line[aria-current]")).to_be_in_viewport()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Client.send_invoices")
    page.get_by_role("link", name="filler_2", exact=True).click()
    expect(page.locator(".line[aria-current]")).to_have_text("def filler_2():")


def test_a_file_comes_only_from_the_index(client, shop, site):
    shown = client.get(shop.url("/file", path="settings.py")).text
    assert "postgres://" in shown
    assert PASSWORD not in shown
    assert "<img src=x" not in shown
    causes = dict.fromkeys(("../outside.py", str(site.folder / "outside.py"), ".git/config", "a\0"), "No indexed file")
    for path, cause in (causes | {"link.py": "a link", "build/out.py": "ignored by git"}).items():
        with pytest.raises(MooringsError, match=cause):
            shop.call("code_file", path=path)
    for query in ({}, {"path": "retry.py", "line": "x"}, {"path": "retry.py", "line": "-1"}):
        assert client.get(shop.url("/file", **query)).status_code == 400
    assert "ends at line 3" in client.get(shop.url("/file", path="retry.py", line=99)).text
    assert "send_invoices" in client.get(shop.url("/file", path="client.py", repo="*")).text
    end = shop.call("code_file", path="long.txt", line=2100)
    assert (end["start_line"], end["end_line"], end["snippet"][-8:]) == (101, 2100, "row 2100")
    assert shop.call("code_file", path="client.py", symbol="send_invoices")["line"] == USE - 1


def test_exact_search_and_a_longer_snippet(page, shop):
    page.goto(shop.url("/"))
    page.get_by_label("Regex").check()
    page.get_by_role("searchbox").fill(r"backoff\(\d\)")
    page.keyboard.press("Enter")
    expect(page.get_by_text("1 matching line")).to_be_visible()
    expect(page.locator(".line")).to_have_count(1)
    page.get_by_role("link", name="More above").click()
    expect(page.locator(".line")).to_have_count(21)
    assert "".join(page.locator(".code mark").all_text_contents()) == "backoff(3)"
    expect(page.get_by_role("link", name="More below")).to_have_count(0)
    page.goto(shop.url("/", q="backoff(", match="regex"))
    expect(page.get_by_role("alert")).to_contain_text("not valid")
    page.get_by_label("Literal").check()
    page.get_by_role("button", name="Search").click()
    expect(page.get_by_text("2 matching lines")).to_be_visible()


def test_commits_and_plain_reasons(page, shop):
    page.goto(shop.url("/", q="flaky gateway", commits=1))
    expect(page.locator(".hit", has_text="Commit").locator("mark")).to_have_text(["flaky", "gateway"])
    page.goto(shop.url("/", q="sending an invoice"))
    hit = page.locator(".hit").first
    expect(hit.locator(".code mark")).to_have_text(["send", "invoices"])
    expect(hit.locator(".why")).to_contain_text("It has your words")
    assert not re.search(r"\d", hit.locator(".why").text_content())


def test_every_signal_has_a_reason():
    phrases = reasons.CODE_MATCHES | reasons.CODE_MERITS | reasons.CODE_DRAWBACKS
    assert set(" ".join(phrases.values()).split()) == {name for weights in WEIGHTS.values() for name in weights}
    listed = reasons.reasons({"evidence": {"keywords": 2.0}, "factors": {"anchors": 0.5, "priority": 1.0}})
    assert [(each.text, each.against) for each in listed] == [
        ("It has your words", False),
        ("Its code has changed or is gone", True),
    ]


@pytest.mark.parametrize(
    ("query", "mode", "marked"),
    [("the users", "", "User"), ("getuser", "", "getUser"), ("é", "literal", "é"), (r"^ {4}\w|\)$", "regex", "g)")],
)
def test_marks_fall_on_what_matched(query, mode, marked):
    (line,) = Marker(query, mode).code('    getUser("é", the)', "a.py")
    assert "".join(piece.text for piece in line if piece.marked) == marked


def test_a_page_of_generated_code_is_not_coloured():
    lines = list(Marker().code("\n".join(["x = 1;" * 100] * 300), "a.js"))
    assert len(lines) == 300
    assert not any(piece.kind for line in lines for piece in line)


@pytest.mark.parametrize(
    ("text", "path", "mode"), [("self._timeout = seconds", "client.py", ""), ("row 1234", "long.txt", "literal")]
)
def test_a_memory_is_anchored_to_the_lines_of_its_hit(page, shop, text, path, mode):
    page.goto(shop.url("/", q=text, match=mode))
    page.get_by_role("link", name="Add a memory").first.click()
    page.get_by_label("Text").fill(f"About {text}")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("status")).to_contain_text("Stored")
    (anchor,) = shop.memory(re.search(r"memories/([\w-]+)", page.url)[1])["anchors"]
    line = FILES[path][: FILES[path].index(text)].count("\n") + 1
    assert line - 3 < anchor["start_line"] <= line == anchor["end_line"]
    page.locator(".anchor a").first.click()
    expect(page.locator(".line[aria-current] a")).to_have_attribute("data-number", str(anchor["start_line"]))


def test_keys_leave_the_query_alone_and_filters_say_what_they_miss(page, shop):
    page.goto(shop.url("/", q="backoff", under="absent"))
    expect(page.locator(".notice:visible", has_text="absent")).to_contain_text("No indexed file")
    page.keyboard.press("/")
    page.keyboard.press("Escape")
    expect(page.get_by_role("searchbox")).to_have_value("backoff")
    page.keyboard.press("1")
    page.wait_for_url(re.compile(r"/ui/\?repo=[^&]+$"))
    page.keyboard.press("4")
    page.wait_for_url("**/ui/index?*")
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_the_index_lists_what_is_ignored_and_how_sharing_stands(page, shop, site):
    git(site.folder, "init", "-q", "--bare", "reading.git")
    git(shop.root, "remote", "add", "origin", site.folder / "reading.git")
    local = replace(shop.caller, local=True)
    site.host.tools.call("share_start", {}, local)
    page.goto(shop.url("/index"))
    expect(page.locator("section", has_text="Sharing")).to_contain_text("refs/moorings/memories")
    site.host.tools.call("share_stop", {}, local)
    page.get_by_text("Left out by ignore rules").click()
    expect(page.get_by_role("row", name="fixtures/ ignored by .mooringsignore")).to_be_visible()
    page.get_by_role("link", name="List all").click()
    expect(page.get_by_role("row", name="ignored by git")).to_have_count(13)
    expect(page.get_by_role("row", name="link.py a link")).to_be_visible()


def test_the_first_page_follows_indexing(page, shop, site, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(site.host.index.vectors, "progress", lambda checkout: (1, 4))
        page.goto(shop.url("/"))
        expect(page.get_by_label("Indexing")).to_contain_text(re.compile(r"under way.*1 of 4 vectors", re.DOTALL))
    expect(page.get_by_text("Indexing has finished")).to_be_visible()


def test_repos_of_one_name_are_told_apart_in_a_narrow_window(page, site):
    first, second = (site.project(f"{team}/twin", {"a.py": f"{team} = 1\n"}) for team in ("north", "south"))
    size = page.viewport_size
    page.set_viewport_size({"width": 360, "height": 700})
    try:
        page.goto(first.url("/", repo="*", q="south = 1", match="literal"))
        expect(page.locator(".hit .badge")).to_have_text(f"twin ({second.root})")
        page.locator(".menu summary").click()
        box = page.locator(".menu > div").bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= 360
        page.get_by_role("link", name=f"twin ({second.root})").click()
        expect(page.get_by_label("Literal")).to_be_checked()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    finally:
        page.set_viewport_size(size)
