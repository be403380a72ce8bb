import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.moorings.dashboard.sites import BEARER, TOKEN, served

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
MARKUP = '"><img src=x onerror=alert(1)></textarea><script>alert(1)</script>{{7*7}}'

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    with served(tmp_path_factory.mktemp("dashboard")) as site:
        yield site


@pytest.fixture
def project(site, request):
    return site.project(request.node.originalname.removeprefix("test_")[:40])


@pytest.fixture
def client(site):
    with site.client(headers=BEARER) as client:
        yield client


@pytest.fixture(scope="package")
def browser():
    """One Chromium for this folder. Playwright holds the thread's event loop, which later async tests need back."""
    if not CHROMIUM:
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="package")
def tab(browser, site):
    """A signed-in tab. `tab.context.new_page()` opens another."""
    context = browser.new_context()
    context.set_default_timeout(60_000)
    tab = context.new_page()
    sign_in(tab, f"{site.url}/ui/review")
    return tab


@pytest.fixture
def page(tab, site):
    """A script's error, a breach of the content security policy or a request to another host fails the test."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: "Content Security" in message.text and faults.append(message.text),
        "request": lambda request: request.url.startswith((site.url, "data:")) or faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults


@pytest.fixture
def stranger(browser):
    """A tab that is signed in nowhere. A script's error or a breach of the content security policy fails the test."""
    faults = []
    with browser.new_context(ignore_https_errors=True) as context:  # the proxy's certificate is the test's own
        context.set_default_timeout(60_000)
        context.on("weberror", lambda failure: faults.append(failure.error))
        context.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        yield context.new_page()
    assert not faults


def sign_in(tab, url, token=TOKEN):
    """Opens the address, unless it is None, and signs in on the page that then asks."""
    if url:
        tab.goto(url)
    tab.get_by_label("Token").fill(token)
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("button", name="Sign out")).to_be_visible()


def press(within, button, notice):
    within.get_by_role("button", name=button, exact=True).click()
    expect(getattr(within, "page", within).get_by_role("status")).to_contain_text(notice)
