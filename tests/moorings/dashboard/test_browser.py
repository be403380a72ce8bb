"""The main flows, in Chromium."""

import re

from playwright.sync_api import expect

from tests.moorings.dashboard.conftest import MARKUP, press
from tests.moorings.dashboard.sites import RETRY
from tests.support import write


def test_search_by_keyboard(page, project):
    project.remember("The cap of 60 seconds matches the load balancer", "retry.py:backoff")
    page.goto(project.url("/review"))
    page.keyboard.press("/")
    expect(page.get_by_label("Search code and memories")).to_be_focused()
    page.keyboard.type("backoff")
    page.keyboard.press("Enter")
    page.wait_for_url("**q=backoff*")
    hit = page.locator(".hit").first
    expect(hit.locator(".keyword").first).to_have_text("def")
    expect(hit.get_by_label("Memories anchored here")).to_contain_text("load balancer")

    page.keyboard.press("j")
    expect(hit).to_be_focused()
    hit.get_by_text("Why it ranks here").press("Enter")
    expect(hit.get_by_role("rowheader").first).to_have_text("It defines that name")
    page.keyboard.press("k")
    page.keyboard.press("Enter")
    expect(page.locator("article")).to_contain_text("load balancer")


def test_a_memory_from_first_to_last(page, project):
    other = project.remember("Invoices are sent on Mondays")
    page.goto(project.url("/memories"))
    page.keyboard.press("n")
    page.get_by_label("Text").fill("Retry three times. <private>Ask Sam</private>")
    page.get_by_label("Anchors").fill("retry.py:3")
    page.get_by_label("Tags").fill("network, limits")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("status")).to_contain_text("Stored")
    memory_id = re.search(r"memories/([\w-]+)", page.url)[1]
    assert "Ask Sam" not in page.content()
    page.get_by_role("link", name="Show the private text").click()
    expect(page.locator("article")).to_contain_text("Ask Sam")

    page.get_by_role("link", name="Edit", exact=True).click()
    page.get_by_label("Text").fill(page.get_by_label("Text").input_value().replace("three", "five"))
    press(page, "Save", "Saved")
    expect(page.locator("mark")).to_have_text("five")
    press(page, "It helped", "helpful")
    page.get_by_text("Add a link").click()
    page.get_by_label("The memory to link to").fill(other[:8])
    page.keyboard.press("Enter")
    page.get_by_label("Invoices are sent").check()
    press(page, "Link", "Linked")
    expect(page.get_by_label("A picture of the links")).to_contain_text("Invoices are sent")
    memory = project.memory(memory_id)
    assert memory["information"] == "Retry five times. <private>Ask Sam</private>"
    assert memory["metadata"]["tags"] == ["network", "limits"]
    assert (memory["anchors"][0]["symbol"], memory["outcomes"], memory["links"][0]["target"]) == ("backoff", 1, other)

    press(page, "Archive", "Archived")
    assert project.memory(memory_id)["state"] == "archived"
    press(page, "Restore", "Restored")
    assert "state" not in project.memory(memory_id)
    page.get_by_role("button", name="Delete…").click()
    press(page, "Delete for good", "Deleted")
    assert [each["id"] for each in project.call("memory_list", state="any")["results"]] == [other]


def test_each_review_takes_one_click(page, project):
    write(project.root, {"old.py": "def legacy_export(rows):\n    return sorted(rows)[::2]\n"})
    changed = project.remember("The cap matches the load balancer", "retry.py:backoff")
    missing = project.remember("Exports drop every other row", "old.py:legacy_export")
    wrong, right = (project.remember(f"The upload limit in production is {size} MB") for size in (16, 64))
    for text in ("Use pnpm to install packages", "Use pnpm to install the packages"):
        project.remember(text)
    captured = project.propose("Releases are cut on Tuesdays", excerpt="[3] user: we release on Tuesdays")
    write(project.root, {"retry.py": RETRY.replace("60", "90"), "old.py": "# Nothing is left.\n"})
    project.call("index_repo")

    page.goto(project.url("/review"))
    expect(page.locator(".added")).to_contain_text("90")
    expect(page.get_by_text("sorted(rows)")).to_be_visible()
    press(page, "It still holds", "Confirmed")
    press(page, "Keep without this anchor", "anchors were updated")
    expect(page.locator("blockquote")).to_contain_text("we release on Tuesdays")
    press(page, "Accept", "Accepted")
    page.get_by_role("link", name="Duplicates and contradictions").click()
    press(page.locator(".pair > div", has_text="64 MB"), "This one is right", "Settled")
    expect(page.locator("[data-pair]")).to_have_count(1)
    press(page, "Keep both", "Both are kept")
    expect(page.get_by_text("No duplicates or contradictions")).to_be_visible()

    assert project.memory(changed)["anchors"][0]["status"] == "current"
    assert "anchors" not in project.memory(missing)
    assert [project.memory(each).get("state") for each in (captured, right, wrong)] == [None, None, "superseded"]


def test_the_index_page_follows_the_files(page, site):
    project = site.project("followed", {"retry.py": RETRY, "blob.py": b"\0\1\2" * 50})
    page.goto(project.url("/index"))
    page.get_by_text("Skipped files").click()
    write(project.root, {"main.go": "package main\n\nfunc main() {}\n"})
    expect(page.get_by_label("Files by language")).to_contain_text("go")
    expect(page.get_by_role("row", name="blob.py binary")).to_be_visible()
    expect(page.get_by_text("Skipped files")).to_be_focused()
    expect(page.get_by_text("MOORINGS_SYNC_URL")).to_be_visible()


def test_what_users_wrote_stays_text(page, site):
    project = site.project("markup", {"a&amp;'b.py": f"def marked():\n    return '''{MARKUP}'''\n"})
    text = f"{MARKUP} javascript:alert(1) https://example.com/a?b=1&c=2."
    own = {"link": "javascript:alert(1)", "topic": MARKUP, "tags": [MARKUP], "type": MARKUP, MARKUP: {"k": MARKUP}}
    memory_id = project.remember(text, "a&amp;'b.py:marked", **own)
    project.call("memory_link", source=project.remember(MARKUP), target=memory_id)
    project.propose(f"Captured {MARKUP}", excerpt=MARKUP, duplicate_of=memory_id)

    for path in ("/", "/review", "/memories", f"/memories/{memory_id}"):
        page.goto(project.url(path, **({"q": f"marked {MARKUP}"} if path == "/" else {})))
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("main :is(img, script), a[href^=javascript]")).to_have_count(0)
    expect(page.locator("main")).to_contain_text("a&amp;'b.py")
    expect(page.locator("a[href^=http]")).to_have_attribute("href", "https://example.com/a?b=1&c=2")
    page.get_by_role("link", name="Edit", exact=True).click()
    expect(page.get_by_label("Text")).to_have_value(text)
    press(page, "Save", "Saved")
    assert project.memory(memory_id)["revision"] == 1
