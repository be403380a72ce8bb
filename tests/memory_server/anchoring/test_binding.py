import pytest

from moorings_core.errors import MooringsError
from tests.memory_server.anchoring.workspaces import CART, EDITED, PARSE, RENDER
from tests.support import eventually, make_repo, write

SESSION = "import os\n\nclass Session:\n    def refresh(self):\n        return os.environ\n"
SESSION += "\n\ndef load_user():\n    return 1\n"
FILES = {
    "src/auth.py": SESSION,
    "src/numbers.py": PARSE,
    "src/views.py": RENDER + "\ndef load_user():\n    return 2\n\ndef to_html():\n    return 3\n",
    "old/views.py": "class Page:\n    def refresh(self):\n        return None\n",
    "Cart.java": CART,
    "guide.md": "# Guide\n\n## Setup (macOS)\n\nRun it.\n",
}


def test_an_anchor_is_spelled_in_many_ways(workspace):
    project = workspace(FILES)
    refresh = ("src/auth.py", "Session.refresh", 4)
    for at, (given, expected) in enumerate(
        [
            ("src/auth.py:refresh", refresh),
            ("src/auth.py:5", refresh),
            (".\\src\\auth.py:Session::refresh()", refresh),
            (f"{project.root}/src/auth.py:Session#refresh", refresh),
            ("Auth.py:refresh", refresh),
            ({"symbol": "Session.refresh"}, refresh),
            ({"symbol": "auth.load_user"}, ("src/auth.py", "load_user", 8)),
            ("src/auth.py", ("src/auth.py", None, None)),
            ("src/auth.py:1", ("src/auth.py", None, None)),
            ("Cart.java:add(String)", ("Cart.java", "Cart.add", 7)),
            ({"path": "Cart.java", "symbol": "add", "line": 3}, ("Cart.java", "Cart.add", 2)),
            ("guide.md:Setup (macOS)", ("guide.md", "Guide.Setup (macOS)", 3)),
        ]
    ):
        anchor = project.anchor(project.remember(given, text=f"Note {at}"))
        assert (anchor["path"], anchor.get("symbol"), anchor.get("start_line")) == expected, given
        assert anchor["status"] == "current"


def test_a_bad_anchor_is_refused_and_nothing_is_stored(workspace):
    project = workspace(FILES)
    for given, message in [
        ({"symbol": "refresh"}, r"ambiguous.*old/views.py:Page.refresh.*src/auth.py:Session.refresh"),
        ("Cart.java:add", r"ambiguous.*line 2, void add\(int count\).*line 7, void add\(String code\)"),
        ("views.py", r"ambiguous.*old/views.py; src/views.py"),
        ("src", "is a folder"),
        ("src/auth.py:400", "has no line 400"),
        ("../other.py", "outside the repo"),
        (str(project.root.parent / "other.py"), "outside the project"),
        ({"line": 3}, "needs the path"),
    ]:
        with pytest.raises(MooringsError, match=message):
            project.remember(given)
    assert not project.listed()


def test_what_the_text_names_is_anchored_if_it_is_one_thing(workspace):
    project = workspace(FILES)

    def anchored(text):
        anchors = project.call("memory_store", information=text).get("anchors", [])
        assert all(anchor["auto"] for anchor in anchors)
        return [anchor.get("symbol", anchor["path"]) for anchor in anchors]

    assert anchored("See src/numbers.py, and never cache to_html.") == ["src/numbers.py", "to_html"]
    assert anchored("`render` is slow, as are parse() and Session.refresh.") == ["render", "parse", "Session.refresh"]
    assert anchored("Look at src/auth.py:load_user.") == ["load_user"]
    assert anchored("load_user, refresh() and views.py each exist twice.") == []
    assert anchored("We render pages and parse numbers per Session, e.g. with json.parse() or TO_HTML.") == []


def test_a_file_that_was_just_saved_is_read_before_binding(workspace):
    project = workspace({"a.py": PARSE})
    write(project.root, {"a.py": EDITED, "new/b.py": RENDER})
    edited, new = project.remember("a.py:parse"), project.remember("new/b.py:2", text="Other")
    assert project.where(new) == ("current", "new/b.py:render")
    project.settle()
    assert project.where(edited) == ("current", "a.py:parse")


def test_an_anchor_waits_for_its_code(workspace):
    project = workspace({"a.py": PARSE})
    waiting, misspelt = project.remember("b.py:render"), project.remember("a.py:prase", text="Other")
    assert project.where(waiting) == ("unverified", "b.py:render")
    assert [each["symbol"] for each in project.anchor(misspelt)["candidates"]] == ["parse"]
    project.change({"b.py": RENDER})
    assert project.where(waiting) == ("current", "b.py:render")
    eventually(lambda: project.host.memories.get(waiting).anchors[0].fingerprint)
    project.change({"b.py": RENDER.replace("str(", "repr(")})
    assert project.where(waiting) == ("changed", "b.py:render")


def test_paths_are_from_the_root_that_was_given(workspace, tmp_path):
    top = make_repo(tmp_path / "mono", {"api/a.py": PARSE, "web/b.py": RENDER})
    inner, whole = workspace(at=top / "api"), workspace(at=top)
    own, other = inner.remember("a.py:parse"), whole.remember("web/b.py:render", text="Other")
    assert whole.where(own) == ("current", "api/a.py:parse")
    assert inner.where(other) == ("unverified", "../web/b.py:render")
    assert inner.attached("parse") == {"a.py": [own]}


def test_the_stored_source_holds_no_credential(workspace):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    project = workspace({"a.py": f'def login():\n    return connect(token="{token}")\n'})
    [anchor] = project.host.memories.get(project.remember("a.py:login")).anchors
    assert "connect" in anchor.source
    assert token not in str(anchor)


def test_a_markdown_file_anchors_a_new_memory_and_is_told_that_it_cannot_move_an_anchor(workspace, tmp_path):
    project = workspace({"a.py": PARSE, "b.py": "x = 1\n"})
    write(tmp_path, {"new/a.md": "---\nmoorings:\n  anchors:\n  - {path: a.py, symbol: parse}\n---\nZebras"})
    project.call("memory_import", folder=tmp_path / "new")
    [memory] = project.listed()
    assert project.where(memory) == ("current", "a.py:parse")
    project.call("memory_export", folder=tmp_path / "out")
    assert "warnings" not in project.call("memory_import", folder=tmp_path / "out")
    note = tmp_path / "out" / f"{memory}.md"
    note.write_text(note.read_text().replace("a.py", "b.py"))
    assert "other anchors" in project.call("memory_import", folder=note)["warnings"][0]
