"""Typed text outlives a save that fails, in Chromium."""

from playwright.sync_api import expect

from moorings.dashboard.page_request import PageRequest
from moorings_core.errors import UnavailableError
from tests.moorings.dashboard.conftest import press


def test_an_edit_comes_back_from_an_error_page_and_undoes_no_other(page, project, monkeypatch):
    def away(_):
        raise UnavailableError("The store is away.")

    memory_id = project.remember("Retry three times", tags=["network"])
    page.goto(project.url(f"/memories/{memory_id}/edit"))
    page.get_by_label("Text").fill("Retry five times")
    with monkeypatch.context() as patched:
        patched.setattr(PageRequest, "choose_repo", away)
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_label("What you typed is kept")).to_contain_text("Retry five times")
    project.call("memory_update", id=memory_id, metadata={"tags": ["limits"]})

    page.get_by_role("link", name="Go back").click()
    expect(page.get_by_label("Text")).to_have_value("Retry five times")
    press(page, "Save", "Saved")
    memory = project.memory(memory_id)
    assert (memory["information"], memory["metadata"]["tags"]) == ("Retry five times", ["limits"])


def test_a_link_from_elsewhere_fills_no_form(page, project):
    draft = '{"page":"/ui/memories/new","form":"undefined null","fields":[["information","Planted"]],"proof":"1"}'
    page.goto(f"{project.url('/memories/new')}#draft={draft}")
    assert page.evaluate("location.hash") == ""
    expect(page.get_by_label("Text")).to_be_empty()
