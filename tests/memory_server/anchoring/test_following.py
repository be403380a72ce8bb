import re
from pathlib import Path

import pytest

from indexer.parsing import parse
from tests.memory_server.anchoring.workspaces import CART, EDITED, PARSE, RENDER
from tests.support import commit, git

SIBLING = PARSE.replace("def parse", "def parse_hex").replace("10", "16")
SAMPLES = sorted(path for path in (Path(__file__).parents[2] / "fixtures/languages").iterdir() if path.is_file())


def indented(code):
    return "".join(f"    {line}" for line in code.splitlines(keepends=True))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.py": PARSE.replace("parse", "read") + SIBLING}, ("current", "a.py:read")),
        ({"a.py": SIBLING, "lib/b.py": RENDER + PARSE}, ("current", "lib/b.py:parse")),
        ({"a.py": SIBLING, "b.py": EDITED.replace("parse", "read")}, ("changed", "b.py:read")),
        ({"a.py": SIBLING + "class Reader:\n" + indented(EDITED)}, ("changed", "a.py:Reader.parse")),
        ({"a.py": SIBLING + "def parse(text):\n    return json.loads(text)\n"}, ("changed", "a.py:parse")),
        # Its body was extracted, and it calls that. Then: its name was given to something unrelated.
        ({"a.py": PARSE.replace("parse", "_go") + "def parse(t):\n    return _go(t)\n"}, ("changed", "a.py:parse")),
        ({"a.py": PARSE.replace("parse", "read") + RENDER.replace("render", "parse")}, ("current", "a.py:read")),
        ({"a.py": SIBLING.replace("parse_hex", "parse")}, ("changed", "a.py:parse")),
        # Neither a lookalike that was there before, nor an unrelated newcomer, is where it went.
        ({"a.py": SIBLING + RENDER}, ("missing", "a.py:parse")),
        ({"a.py": SIBLING.replace("parse_hex", "read")}, ("missing", "a.py:parse")),
        ({"a.py": None, "b.py": SIBLING}, ("missing", "a.py:parse")),
    ],
)
def test_refactorings(workspace, files, expected):
    project = workspace({"a.py": PARSE + SIBLING, "vendor/copy.py": PARSE})
    memory = project.remember("a.py:parse")
    project.change(files)
    assert project.where(memory) == expected
    moved = expected[1] != "a.py:parse"
    assert project.anchor(memory).get("moved_from") == ("a.py:parse" if moved else None)


@pytest.mark.parametrize(("factor", "status"), [("2", "current"), ("3", "changed")])
def test_an_alias_left_under_the_old_name_does_not_hold_the_anchor(workspace, factor, status):
    code = "export function total(items: Item[]) {\n  return items.reduce((sum, it) => sum + it.price * 2, 0);\n}\n"
    project = workspace({"a.ts": code})
    memory = project.remember("a.ts:total")
    renamed = code.replace("total", "priceOf").replace("2", factor)
    project.change({"a.ts": renamed + "export const total = priceOf;\n"})
    assert project.where(memory) == (status, "a.ts:priceOf")


def test_code_follows_a_move_that_its_copy_made_earlier(workspace):
    project = workspace({"dist/old/a.py": PARSE, "src/lib/b.py": EDITED})
    memory = project.remember("dist/old/a.py:parse")
    project.change({"dist/old/a.py": None, "dist/lib/b.py": EDITED})
    assert project.where(memory) == ("changed", "dist/lib/b.py:parse")


def test_every_language_is_followed_through_a_rename_and_a_move(workspace):
    texts = {sample.name: sample.read_text() for sample in SAMPLES}
    project, followed, moved = workspace({f"old/{name}": text for name, text in texts.items()}), {}, {}
    for name, text in texts.items():
        every = parse(name, text).outline.symbols
        symbols = [each for each in every if each.kind in ("function", "method")] or every
        symbol = next((each for each in symbols if each.name.lower() == "countdown"), symbols[-1])
        memory = project.remember(
            {"path": f"old/{name}", "symbol": symbol.qualified, "line": symbol.start_line}, text=f"Note {len(moved)}"
        )
        followed[memory] = "current", f"new/{name}:{symbol.qualified}Again"
        moved |= {f"old/{name}": None, f"new/{name}": re.sub(rf"\b{symbol.name}\b", symbol.name + "Again", text)}
    project.change(moved)
    assert [wanted for memory, wanted in followed.items() if project.where(memory) != wanted] == []


def test_overloads_stay_apart(workspace):
    project = workspace({"Cart.java": CART})
    by_count, by_code = project.remember("Cart.java:2"), project.remember("Cart.java:7", text="Other")
    first, second = CART.removeprefix("class Cart {\n").removesuffix("}\n").split("\n\n")
    project.change({"Cart.java": f"class Cart {{\n{second}\n{first.replace('int count', 'long count')}\n}}\n"})
    assert [(each["status"], each["start_line"]) for each in map(project.anchor, (by_count, by_code))] == [
        ("changed", 7),
        ("current", 2),
    ]
    project.change({"Cart.java": None, "Bag.java": f"class Bag {{\n{second}}}\n"})
    assert project.anchor(by_count)["status"] == "missing"
    assert project.where(by_code) == ("current", "Bag.java:Bag.add")


def test_of_two_equal_candidates_neither_is_taken(workspace):
    project = workspace({"a.py": PARSE})
    memory = project.remember("a.py:parse")
    project.change({"a.py": RENDER, "b.py": PARSE.replace("parse", "one") + PARSE.replace("parse", "two")})
    anchor = project.anchor(memory)
    assert (anchor["status"], [each["symbol"] for each in anchor["candidates"]]) == ("missing", ["one", "two"])


def test_a_lookalike_that_came_later_is_not_where_it_went(workspace):
    project = workspace({"a.py": PARSE})
    memory = project.remember("a.py:parse")
    project.change({"a.py": PARSE + SIBLING})
    assert project.where(memory) == ("current", "a.py:parse")
    project.change({"a.py": SIBLING})
    assert project.where(memory) == ("missing", "a.py:parse")


def test_similar_code_that_was_written_elsewhere_long_before_is_not_where_it_went(workspace, monkeypatch):
    monkeypatch.setattr("moorings_core.anchors.following._ONE_REFACTORING_SECONDS", 0)
    project = workspace({"a.py": PARSE})
    memory = project.remember("a.py:parse")
    project.change({"b.py": SIBLING})
    assert project.where(memory) == ("current", "a.py:parse")
    project.change({"a.py": RENDER})
    assert project.where(memory) == ("missing", "a.py:parse")
    project.change({"c.py": EDITED})
    assert project.where(memory) == ("changed", "c.py:parse")


def test_one_of_very_many_twins_is_not_taken_for_another(workspace):
    twins = [f"def check_{at}(value):\n    return validate(value, strict=True)\n" for at in range(34)]
    project = workspace({"a.py": "".join(twins)})
    memory = project.remember("a.py:check_0")
    project.change({"a.py": "".join(twins[1:])})
    assert project.where(memory) == ("missing", "a.py:check_0")


def test_small_steps_add_up_to_other_code_and_a_new_checkout_learns_of_them(workspace, tmp_path):
    def version(step):
        lines = [f"    {'new' if at < 2 * step else 'old'}_{at}(x{at + 10 * (at < 2 * step)})\n" for at in range(10)]
        return f"def step_{step}():\n{''.join(lines)}"

    project = workspace({"a.py": version(0)})
    memory = project.remember("a.py:step_0")
    for step in range(1, 6):
        project.change({"a.py": version(step)})
        assert project.where(memory) == ("changed", f"a.py:step_{step}")
    commit(project.root)
    git(project.root, "worktree", "add", "-q", tmp_path / "second")
    assert workspace(at=tmp_path / "second").where(memory) == ("changed", "a.py:step_5")


def test_files_follow_a_renamed_folder_and_a_rename_with_an_edit(workspace):
    project = workspace({"pkg/a/util.py": PARSE + RENDER, "pkg/b/util.py": PARSE + RENDER})
    file, symbol = project.remember("pkg/a/util.py"), project.remember("pkg/b/util.py:parse", text="Other")
    (project.root / "pkg").rename(project.root / "lib")
    project.settle()
    assert (project.where(file), project.where(symbol)) == (
        ("current", "lib/a/util.py"),
        ("current", "lib/b/util.py:parse"),
    )
    project.change({"lib/a/util.py": None, "lib/a/text.py": EDITED + RENDER})
    assert project.where(file) == ("changed", "lib/a/text.py")
