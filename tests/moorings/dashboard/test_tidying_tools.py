"""What the tools promise the pages that tidy memories, beyond what a browser shows."""

import pytest

from memory_server.learning.decay import confidence
from memory_server.storage.links import with_link
from memory_server.storage.merging import merged
from moorings.dashboard.comparing import differing
from moorings_core.errors import MooringsError
from tests.support import write

SCRIPT = (
    "set -e\n\ncurl --retry 3 https://example.com/data.csv\ngzip data.csv\nmv data.csv.gz /srv/archive\n\necho done\n"
)


def test_lines_are_followed_until_they_are_gone(site):
    project = site.project("lines", {"fetch.sh": SCRIPT, "other.sh": "echo other\n"})
    memory_id = project.remember("Three tries are enough", "fetch.sh:2-5")

    def after(files):
        write(project.root, files)
        project.call("index_repo")
        [anchor] = project.memory(memory_id)["anchors"]
        return anchor["status"], anchor["path"], anchor.get("start_line"), anchor.get("end_line")

    assert after({"fetch.sh": "cd /tmp\n" + SCRIPT.replace("done", "over")}) == ("current", "fetch.sh", 4, 6)
    assert after({"fetch.sh": "echo moved\n", "other.sh": SCRIPT}) == ("current", "other.sh", 3, 5)
    assert after({"other.sh": SCRIPT.replace("3", "5")}) == ("changed", "other.sh", 3, 5)
    project.call("memory_update", id=memory_id, confirm=True)
    assert after({})[0] == "current"
    assert after({"other.sh": "set -e\necho done\n"})[0] == "missing"
    with pytest.raises(MooringsError, match="range"):
        project.remember("Backwards", "other.sh:2-1")
    typo = project.memory(project.remember("Misspelt", "fetsh.sh"))
    assert typo["anchors"][0]["candidates"] == [{"path": "fetch.sh"}]


def test_an_undone_outcome_stays_undone_in_a_sync(project, site):
    memory_id = project.remember("Lint first")
    project.call("memory_outcome", ids=[memory_id], signal=1, report_id="run-1")
    before = site.host.memories.get(memory_id)
    with pytest.raises(MooringsError, match="none to undo"):
        project.call("memory_review", action="undo_outcome", ids=[memory_id], report_id="run-2")
    project.call("memory_review", action="undo_outcome", ids=[memory_id], report_id="run-1")
    after = site.host.memories.get(memory_id)
    assert confidence(before) > confidence(merged(before, after)) == confidence(merged(after, before)) == 0.5


def test_a_stale_link_makes_no_cycle(project, site):
    one, other = project.remember("Use npm"), project.remember("Deploy on Fridays")
    site.host.memories.repository.update(other, with_link(one, "supersedes"))
    project.call("memory_link", source=one, target=other, type="supersedes")
    assert [(link["source"], link["target"]) for link in project.memory(one)["links"]] == [(one, other)]


def test_a_merge_keeps_a_second_topic_and_link_but_no_expiry(project):
    kept = project.remember("Use pnpm", topic="tools", link="https://example.com/1")
    other = project.remember("Use no npm", topic="packages", link="https://example.com/2", expires_at="2999-01-01")
    metadata = project.call("memory_merge", ids=[kept, other])["metadata"]
    assert (metadata["topic"], metadata["tags"]) == ("tools", ["packages"])
    assert (metadata["other_links"], metadata.get("expires_at")) == (["https://example.com/2"], None)


def test_paging_back_through_memories_of_one_time(project):
    notes = [{"information": f"Note {n}", "metadata": {"created_at": f"2024-01-0{1 + n // 4}"}} for n in range(11)]
    project.call("memory_store_batch", memories=notes)
    pages = [project.call("memory_list", limit=3, count=True)]
    while cursor := pages[-1].get("next_cursor"):
        pages.append(project.call("memory_list", limit=3, count=True, cursor=cursor))
        earlier = project.call("memory_list", limit=3, cursor=pages[-1]["previous_cursor"])
        assert earlier["results"] == pages[-2]["results"]
    assert [(page["offset"], page["total"]) for page in pages] == [(0, 11), (3, 11), (6, 11), (9, 11)]


def test_long_texts_that_differ_at_both_ends_are_marked():
    shared = " ".join(f"Step {number} runs next." for number in range(400))
    pieces = list(differing(text := f"First this. {shared} Stop here.", f"First that. {shared} Stop there."))
    assert [piece for kind, piece in pieces if kind == "added"] == ["this.", "Stop here."]
    assert "".join(piece for _, piece in pieces) == text
