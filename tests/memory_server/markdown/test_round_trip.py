import pytest

from moorings_core.errors import MooringsError
from tests.memory_server.clients import Client

TEXT = "Café rules: <private>ask Zed</private>\n\n---\n<!-- links -->\n- a [[wiki]] link"


@pytest.fixture
def exported(agent, tmp_path):
    one = agent.add(TEXT, tags=["no", "1.0"], id="mine", due="2030-01-05", nested={"a": [1, None]})
    other = agent.add("Second thought", type="decision")
    agent.memory_link(source=one, target=other, type="depends_on", weight=0.75)
    assert agent.memory_export(folder=tmp_path / "notes")["exported"] == 2
    return tmp_path / "notes", one, other


def test_an_export_has_links_an_index_and_no_private_text_and_imports_elsewhere(agent, offline, exported):
    folder, one, other = exported
    assert f"- depends_on [[{other}|Second thought]] (0.75)" in (folder / f"{one}.md").read_text("utf-8")
    assert f"[[{other}|Second thought]]" in (folder / "index.md").read_text("utf-8")
    assert not any(b"Zed" in path.read_bytes() for path in folder.iterdir())
    assert agent.memory_import(folder=folder)["unchanged"] == 2
    elsewhere = Client(offline.memories, agent.repo)
    assert elsewhere.memory_import(folder=folder)["created"] == 2
    for key in ("information", "metadata", "links"):
        assert elsewhere.memory_get(id=one)[key] == agent.memory_get(id=one)[key]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_an_edited_file_updates_its_memory_and_keeps_its_private_text(agent, exported, encoding, newline):
    folder, one, _ = exported
    path = folder / f"{one}.md"
    path.write_text("\n" + path.read_text("utf-8").replace("rules", "laws"), encoding, newline=newline)
    (folder / "new.md").write_text("A thought of my own\n")
    assert agent.memory_import(folder=folder) == {"created": 1, "updated": 1, "unchanged": 1, "skipped": 0}
    assert agent.memory_get(id=one, include_private=True)["information"] == TEXT.replace("rules", "laws")
    assert agent.memory_import(folder=folder)["unchanged"] == 3


def test_an_old_export_undoes_neither_an_edit_nor_a_delete(agent, exported):
    folder, one, other = exported
    agent.memory_update(id=other, information="Third thought")
    agent.memory_delete(ids=[one])
    assert agent.memory_import(folder=folder)["skipped"] == 2
    assert agent.memory_get(id=other)["information"] == "Third thought"
    assert agent.memory_import(folder=folder, force=True)["updated"] == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("---\ntopic: x\ntext", "closing"),
        ("---\ntags: [a\n---\ntext", "YAML"),
        ("---\na: &a [1]\nb: *a\n---\ntext", "aliases"),
        ("---\npriority: high\n---\ntext", "priority"),
        ("---\nexpires_at: 01/02/2031\n---\ntext", "01/02/2031"),
        ("text\n<!-- links -->\nnonsense", "each line"),
    ],
)
def test_one_bad_file_is_named_and_nothing_is_imported(agent, tmp_path, content, cause):
    (tmp_path / "a.md").write_text("fine")
    (tmp_path / "b.md").write_text(content)
    with pytest.raises(MooringsError, match=rf"b\.md.*{cause}"):
        agent.memory_import(folder=tmp_path)
    assert agent.listed() == []


def test_an_index_of_the_users_own_is_not_overwritten(agent, tmp_path):
    (tmp_path / "index.md").write_text("mine")
    with pytest.raises(MooringsError, match="overwritten"):
        agent.memory_export(folder=tmp_path)


@pytest.mark.parametrize("date", ["2031-03-15", "15/03/2031", "3/15/2031", "15.03.2031", "March 15, 2031"])
def test_a_note_from_another_tool_is_read_as_it_was_meant(agent, tmp_path, date):
    front = f"---\nid: intro\ntopic:\u00a0café\nexpires_at: {date}\n---\n"
    (tmp_path / "a.md").write_text(front + "Fufa 👨\u200d🔧 ✅", "utf-8")
    agent.memory_import(folder=tmp_path)
    [memory] = agent.memory_list()["results"]
    assert memory["information"] == "Fufa 👨\u200d🔧 ✅"
    assert (memory["metadata"]["id"], memory["metadata"]["topic"]) == ("intro", "café")
    assert memory["metadata"]["expires_at"].startswith("2031-03-15T")
