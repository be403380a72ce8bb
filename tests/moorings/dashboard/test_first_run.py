"""`moorings ui` as a real process, on a machine with no model and no network."""

from playwright.sync_api import expect

from tests.moorings.dashboard.conftest import press
from tests.moorings.dashboard.sites import RETRY
from tests.processes import free_port
from tests.support import make_repo


def test_a_first_run_works_by_keywords_and_a_draft_outlives_the_owner(stranger, moorings, tmp_path):
    shop, closed = make_repo(tmp_path / "shop", {"retry.py": RETRY}), f"http://127.0.0.1:{free_port()}"
    moorings.env |= dict.fromkeys(["HF_ENDPOINT", "HTTPS_PROXY", "https_proxy"], closed)
    moorings.env |= {"MOORINGS_MODEL_CACHE": str(tmp_path / "models"), "HF_HOME": str(tmp_path / "hub")}
    stranger.goto(moorings.run("ui", "--no-open", cwd=shop).stdout.strip())
    ui = stranger.url.partition("/?")[0]

    stranger.goto(f"{ui}/index")
    expect(stranger.get_by_label("Files by language")).to_contain_text("python")
    stranger.goto(f"{ui}/?q=backoff")
    expect(stranger.locator(".hit").first).to_contain_text("retry.py")
    expect(stranger.locator("main")).to_contain_text("Searched by keywords only")
    assert stranger.goto(f"{ui}/review?tab=pairs").status == 200

    stranger.goto(f"{ui}/memories/new?at=retry.py:backoff")
    stranger.get_by_label("Text").fill("The cap matches the load balancer")
    moorings.run("stop")
    stranger.get_by_role("button", name="Save").click()
    expect(stranger.locator("#draft")).to_contain_text("nothing was saved")

    again = stranger.context.new_page()  # told that it is offline, the download gives up without 40 s of retries
    again.goto(moorings.run("ui", "--no-open", cwd=shop, HF_HUB_OFFLINE="1").stdout.strip())
    again.get_by_role("link", name="Index", exact=True).first.click()
    expect(again.locator("main")).to_contain_text("could not be downloaded")
    stranger.get_by_role("button", name="Save").click()
    stranger.get_by_role("button", name="Take the draft there").click()
    expect(stranger.locator("#draft")).to_contain_text("Your draft is back")
    assert "#" not in stranger.url
    press(stranger, "Save", "Stored")
    expect(stranger.locator("main")).to_contain_text("load balancer")
    assert moorings.json("memory", "list", cwd=shop)["results"][0]["anchors"][0]["symbol"] == "backoff"
