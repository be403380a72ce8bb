"""Listing, editing and reviewing memories, in Chromium."""

from dataclasses import asdict

from playwright.sync_api import expect

from memory_server.organising.proposals import PROPOSAL, Proposal, fingerprint
from moorings_core import clock
from tests.moorings.dashboard.conftest import MARKUP, press
from tests.moorings.dashboard.sites import RETRY
from tests.support import write

CART = """\
import os
import sys


class Cart:
    @property
    def total(self):
        return self._total

    @total.setter
    def total(self, amount):
        self._total = round(amount, 2)
"""


def click(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def test_the_list_pages_both_ways_and_acts_on_several(page, project):
    notes = [{"information": f"Invoice rule {number}", "metadata": {"tags": ["bulk"]}} for number in range(55)]
    project.call("memory_store_batch", memories=notes)
    project.remember("The freeze is over", expires_at="2020-01-01", author="release-bot")
    pager, rows = page.locator(".pager"), page.locator(".short > li")

    page.goto(project.url("/memories", q="invoice rule"))
    click(page, "Next")
    expect(pager).to_contain_text("26–50 of 55")
    page.goto(project.url("/memories", tags="#bulk"))
    click(page, "Next")
    expect(pager).to_contain_text("26–50 of 55")
    second = rows.locator(".whole").all_inner_texts()
    click(page, "Next")
    expect(pager).to_contain_text("51–55 of 55")
    click(page, "Previous")
    expect(rows.locator(".whole")).to_have_text(second)

    for at in (20, 21):
        rows.nth(at).get_by_role("checkbox").check()
    press(page, "Archive", "Archived 2 memories")
    expect(pager).to_contain_text("26–50 of 53")
    rows.first.locator(".whole").click()
    page.get_by_role("button", name="Delete…").click()
    press(page, "Delete for good", "Deleted")
    expect(pager).to_contain_text("26–50 of 52")
    click(page, "Next")
    page.get_by_label("Select all on this page").check()
    page.get_by_role("button", name="Delete…").click()
    press(page, "Delete for good", "Deleted 2 memories")
    expect(pager).to_contain_text("26–50 of 50")
    rows.first.get_by_role("checkbox").check()
    page.get_by_label("Tags to add").fill("#billing #old")
    press(page, "Tag", "Tagged 1 memory")
    assert project.call("memory_list", tags="billing")["results"][0]["metadata"]["tags"] == ["bulk", "billing", "old"]

    page.goto(project.url("/memories", state="expired", q="freeze"))
    expect(rows).to_have_count(1)
    page.goto(project.url("/memories", state="any", author="release-bot"))
    expect(rows).to_contain_text(["expired"])


def test_markdown_keeps_code_as_typed(page, project):
    code = "const url = `${base}/users`;\nconst tag = `<b>`;"
    plain = r"See __init__.py, src/*.py and lib/*.js, 2*3*4, C:\_tmp and a&amp;b"
    inert = f"[x](javascript:f()) ![y](/z) {MARKUP}"
    text = f"**Always** quote:\n\n```js\n{code}\n```\n\n{plain}\n\n- {inert}\n\n|a|\n|-:|\n|b|"
    page.goto(project.url(f"/memories/{project.remember(text)}"))
    article = page.locator("article .markdown")
    assert article.locator("pre").text_content() == f"{code}\n"
    expect(article.locator("strong, em")).to_have_text(["Always"])
    expect(article).to_contain_text(plain)
    expect(article.get_by_role("listitem")).to_have_text(inert)
    expect(article.locator("a, img, script, [style]")).to_have_count(0)
    page.goto(project.url("/memories"))
    assert page.locator(".whole code").text_content() == code


def test_only_the_change_that_was_shown_is_confirmed(page, project):
    memory_id = project.remember("The cap is 60 seconds", "retry.py:backoff")

    def change(cap):
        write(project.root, {"retry.py": RETRY.replace("60", cap)})
        project.call("index_repo")

    change("90")
    page.goto(project.url("/review"))
    expect(page.locator(".attention")).to_contain_text("high attention")
    expect(page.locator(".tabs .badge:visible")).to_have_text(["1", "0", "0", "0", "0"])
    change("120")
    page.get_by_role("button", name="It still holds").click()
    expect(page.get_by_role("alert")).to_contain_text("changed again")
    expect(page.locator(".added")).to_contain_text("120")

    click(page, "Edit")
    expect(page.locator(".added")).to_contain_text("120")
    change("150")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".added")).to_contain_text("150")
    assert project.memory(memory_id)["anchors"][0]["status"] == "changed"
    press(page, "Save", "Saved")
    expect(page.locator(".anchor")).to_contain_text("current")
    page.locator(".anchor a").click()
    page.wait_for_url("**/ui/file?*path=retry.py&line=1*")


def test_a_pair_is_compared_whole_and_settled_safely(page, project):
    shared = " ".join(f"Step {word}{number} runs next." for number in range(110) for word in "ab")
    wrong, right = (project.remember(f"{shared} The limit is {size} MB") for size in ("1600", "6400"))
    project.call("memory_link", source=right, target=wrong, type="contradicts")
    page.goto(project.url("/review", tab="pairs"))
    expect(page.locator("mark")).to_have_text(["6400", "1600"])
    project.call("memory_update", id=wrong, state="archived")
    page.locator(".pair > div", has_text="1600").get_by_role("button").click()
    expect(page.get_by_role("alert")).to_contain_text("archived")
    assert "state" not in project.memory(right)

    project.call("memory_link", source=right, target=wrong, type="supersedes")
    page.goto(project.url(f"/memories/{wrong}"))
    expect(page.get_by_text("Superseded by")).to_be_visible()
    press(page, "Restore", "Restored")
    expect(page.get_by_text("Superseded by")).to_have_count(0)
    assert [link["type"] for link in project.memory(wrong)["links"]] == ["contradicts"]


def test_an_edit_keeps_what_others_changed(page, project):
    memory_id = project.remember("Deploy only on quiet Fridays", tags=["deploy", "old"])
    page.goto(project.url(f"/memories/{memory_id}/edit"))
    theirs = {"tags": ["deploy", "old", "urgent"], "type": "decision"}
    project.call("memory_update", id=memory_id, information="Deploy only on quiet Tuesdays", metadata=theirs)
    page.get_by_label("Text").fill("Deploy on Mondays")
    page.get_by_label("Tags").fill("deploy, mine")
    page.get_by_label("Expires").fill(clock.now()[:10])
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Tuesdays")
    press(page, "Save", "Saved")
    memory = project.memory(memory_id)
    assert (memory["information"], memory.get("state")) == ("Deploy on Mondays", None)
    assert (memory["metadata"]["tags"], memory["metadata"]["type"]) == (["deploy", "urgent", "mine"], "decision")
    expect(page.locator("del")).to_contain_text(["only", "quiet Tuesdays", "deploy, old, urgent", "Fridays", "note"])
    click(page, "Edit")
    expect(page.get_by_label("Expires")).to_have_value(clock.now()[:10])


def test_an_outcome_counts_once_and_can_be_undone(page, project):
    memory_id = project.remember("Lint before pushing")
    page.goto(project.url(f"/memories/{memory_id}"))
    page.locator("form", has_text="It misled").evaluate(
        "form => fetch(form.action, {method: 'POST', body: new URLSearchParams(new FormData(form))}).then(() => {})"
    )
    press(page, "It misled", "misleading")
    assert project.memory(memory_id)["outcomes"] == 1
    press(page, "Undo", "taken back")
    assert (project.memory(memory_id)["outcomes"], project.memory(memory_id)["confidence"]) == (0, 0.5)
    page.wait_for_load_state()
    page.get_by_role("button", name="It helped").dblclick()
    expect(page.get_by_role("status")).to_contain_text("helpful")
    assert project.memory(memory_id)["outcomes"] == 1


def test_anchors_on_lines_namesakes_and_typos(page, site):
    project = site.project("namesakes", {"cart.py": CART})
    page.goto(project.url("/memories/new", at="cart.py:10-12"))
    page.get_by_label("Text").fill("Amounts are rounded once")
    page.get_by_label("Anchors").fill("cart.py:10-12\ncart.py:1-3\ncart.py:totl")
    press(page, "Save", "Stored")
    expect(page.locator(".anchor")).to_contain_text(["Cart.total", "lines 1–2", "unverified"])
    press(page, "Anchor to cart.py Cart.total, line 6", "anchors were updated")

    write(project.root, {"cart.py": CART.partition("\n    @total.setter")[0]})
    project.call("index_repo")
    page.goto(project.url("/review"))
    press(page, "Keep without this anchor", "anchors were updated")
    [memory] = project.call("memory_list")["results"]
    assert [(each["status"], each["start_line"]) for each in memory["anchors"]] == [("current", 1), ("current", 6)]


def test_a_merge_keeps_the_topic_and_link(page, project):
    kept = project.remember("Use pnpm to install packages")
    project.remember("Use pnpm to install the packages", topic="tooling", link="https://example.com/pnpm")
    page.goto(project.url("/review", tab="pairs"))
    press(page.locator(".pair > div", has_not_text="tooling"), "Merge into this one", "Merged")
    metadata = project.memory(kept)["metadata"]
    assert (metadata["topic"], metadata["link"]) == ("tooling", "https://example.com/pnpm")


def test_proposals_and_weak_memories(page, project, site):
    ids = [project.remember(f"Invoices are sent on {day} mornings") for day in ("Monday", "Friday")]
    vague = project.remember("fix it")
    repository = site.host.memories.repository
    proposal = Proposal(vague[::-1], "tags", "Both concern invoices", ids, [*map(fingerprint, repository.get(ids))])
    repository.records.put(PROPOSAL, proposal.id, asdict(proposal) | {"tags": ["invoices"]})

    page.goto(project.url("/review", tab="proposals"))
    expect(page.locator(".tabs .badge:visible")).to_have_count(5)
    press(page, "Accept", "applied")
    assert project.memory(ids[0])["metadata"]["tags"] == ["invoices"]
    press(page, "Undo", "waits again")
    assert "tags" not in project.memory(ids[0])["metadata"]
    press(page, "Reject", "Rejected")
    expect(page.get_by_text("No proposal is waiting")).to_be_visible()
    click(page, "Quality 1")
    expect(page.locator(".findings")).to_contain_text("too vague")
    press(page, "Retire", "Archived")
    assert project.memory(vague)["state"] == "archived"
