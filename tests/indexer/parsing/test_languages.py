import subprocess
import sys

import pytest

from indexer.parsing import parse
from moorings_core.languages import CONFIG, PROSE, canonical_language, language_of


def test_language_of_a_path():
    expected = {
        "src/A.PY": "python",
        "a.tsx": "typescript",
        "a.py/notes": "text",
        "go": "text",
        "ci\\Dockerfile": "dockerfile",
        "Dockerfile.dev": "dockerfile",
        "CMakeLists.txt": "cmake",
        "Gemfile": "ruby",
    }
    assert {path: language_of(path) for path in expected} == expected


def test_what_users_call_languages():
    expected = {"C++": "cpp", "py": "python", " c# ": "csharp", ".ts": "typescript", "Golang": "go", "klingon": None}
    assert {name: canonical_language(name) for name in expected} == expected
    assert all(canonical_language(name) == name for name in PROSE | CONFIG)


@pytest.mark.parametrize(
    ("path", "text", "language", "names"),
    [
        ("bin/run", "#!/usr/bin/env -S python3.11 -u\ndef main(): pass\n", "python", ["main"]),
        ("bin/run", "#!/bin/sh\nmain() { :; }\n", "bash", ["main"]),
        ("bin/run", "#!/usr/bin/unheard-of\nmain() { :; }\n", "text", []),
        ("a.h", "/* Not a class\n * like A::b (really). */\nint new(int class) { return 1; }\n", "c", ["new"]),
        ("a.H", "namespace n {\nclass A { void f() {} };\n}\n", "cpp", ["n", "A", "f"]),
    ],
)
def test_the_text_settles_what_the_name_leaves_open(path, text, language, names):
    parsed = parse(path, text)
    assert (parsed.language, [symbol.name for symbol in parsed.outline.symbols]) == (language, names)


def test_the_import_is_light():
    code = "import sys, indexer.parsing; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pydantic", "markdown_it", "tree_sitter_python"}.intersection(modules)
