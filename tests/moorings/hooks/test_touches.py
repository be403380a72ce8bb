import pytest

from moorings.hooks.events import Event
from moorings.hooks.touches import touches
from tests.support import write

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x\n+y\n*** Delete File: src/gone.py\n*** End Patch"
WHOLE, EDITED = ("a.py", False, 1, None), ("a.py", True, 1, None)


@pytest.fixture
def touched(tmp_path):
    write(tmp_path, {"a.py": "".join(f"line {at}.\r\n" for at in range(1, 31)), "src/b c.py": "x\n"})

    def find(tool, given):
        found = touches(Event({"cwd": str(tmp_path), "tool_name": tool, "tool_input": given}))
        return [(each.path.relative_to(tmp_path).as_posix(), *each[1:]) for each in found]

    return find


@pytest.mark.parametrize(
    ("tool", "given", "expected"),
    [
        ("Read", {"file_path": "a.py", "offset": 4, "limit": 2}, [("a.py", False, 4, 5)]),
        ("read_file", {"file_path": "a.py", "start_line": 4, "end_line": 5}, [("a.py", False, 4, 5)]),
        ("copilot_readFile", {"filePath": "a.py", "startLine": 4, "endLine": 5}, [("a.py", False, 4, 5)]),
        ("Read", '{"path": "a.py"}', [WHOLE]),
        ("read_many_files", {"include": ["a.py"]}, [WHOLE]),
        ("Edit", {"file_path": "a.py", "new_string": "line 7.\nline 8."}, [("a.py", True, 7, 8)]),
        ("MultiEdit", {"file_path": "a.py", "edits": [{"new_string": "line 9."}]}, [("a.py", True, 9, 9)]),
        ("replace", {"file_path": "a.py", "new_string": "line"}, [EDITED]),
        ("Write", {"file_path": "a.py", "content": "x"}, [EDITED]),
        ("apply_patch", {"command": PATCH}, [EDITED, ("src/gone.py", True, 1, None)]),
        ("shell", {"command": ["bash", "-lc", "cat 'b c.py'"], "workdir": "src"}, [("src/b c.py", False, 1, None)]),
        ("Grep", {"path": "a.py"}, []),
        ("Read", None, []),
    ],
)
def test_each_editors_tools(touched, tool, given, expected):
    assert touched(tool, given) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cat a.py 2>/dev/null", [WHOLE]),
        ("nl -ba a.py | sed -n '3,9p;20,+2p'", [("a.py", False, 3, 9), ("a.py", False, 20, 22)]),
        ("ls\nhead -n 5 a.py && tail -3 a.py", [("a.py", False, 1, 5), ("a.py", False, 28, None)]),
        ('cd src; cat "b c.py"', [("src/b c.py", False, 1, None)]),
        ("sed -i 's/x/y/' a.py", [EDITED]),
        ("cat > a.py <<'END'\nit's; cat a.py\nEND\n", [EDITED]),
        ("# Let's look\ncat a.py # it's short", [WHOLE]),
        ("ls # then > a.py", []),
        ("sed -i 's/ #x//' \\\n  a.py", [EDITED]),
        ("python a.py | tail", []),
        ("cat a.py | grep 7", []),
        ("cat 'a.py", []),
        ("| cat " + "x" * 9_000, []),
    ],
)
def test_shell_commands(touched, command, expected):
    assert touched("Bash", {"command": command}) == expected
