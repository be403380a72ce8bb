from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from indexer.parsing import parse
from moorings_core.languages import LANGUAGES

FIXTURES = Path(__file__).parents[2] / "fixtures" / "languages"
SAMPLES = sorted(FIXTURES.glob("[sS]ample.*"))


def render(outline):
    rows = [
        f"{s.start_line}-{s.end_line} {s.kind} {s.qualified} | {s.signature}" + (f" | {s.doc}" if s.doc else "")
        for s in outline.symbols
    ]
    rows += [f"{r.line} reference {r.qualifier + '.' if r.qualifier else ''}{r.name}" for r in outline.references]
    rows += [
        f"{i.line} import {i.module}" + (f" name {i.name}" if i.name else "") + (f" as {i.alias}" if i.alias else "")
        for i in outline.imports
    ]
    return "".join(f"{row}\n" for row in rows)


def symbols(path, text):
    return [(symbol.kind, symbol.qualified) for symbol in parse(path, text).outline.symbols]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.suffix)
def test_outline_of_each_language(sample):
    parsed = parse(sample.name, sample.read_text("utf-8"))
    assert parsed.note == ""
    assert render(parsed.outline) == (FIXTURES / "expected" / f"{sample.suffix[1:]}.txt").read_text("utf-8")


def test_every_grammar_has_a_sample():
    assert {parse(sample.name, "").language for sample in SAMPLES} == {
        name for name, each in LANGUAGES.items() if each.grammar and each.embedded != "cells"
    }


def test_threads_share_no_state():
    jobs = [(sample.name, sample.read_text("utf-8")) for sample in SAMPLES] * 3
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda job: parse(*job), jobs)) == [parse(*job) for job in jobs]


def test_lines_count_only_line_feeds_and_names_may_be_unicode():
    (symbol,) = parse("a.py", '# é\u2028\x0c 日本\nprint("😀")\ndef größe(): pass\n').outline.symbols
    assert (symbol.name, symbol.start_line, symbol.signature) == ("größe", 3, "def größe()")


def test_conditional_that_splits_a_definition():
    text = "#ifdef WIN\nint open_file(wchar_t* p) {\n#else\nint open_file(char* p) {\n#endif\n  go();\n}\nint b() {}\n"
    assert symbols("a.c", text) == [("function", "open_file"), ("function", "b")]


def test_both_whole_branches_of_a_conditional_count():
    text = "#ifdef WIN\nint a() {}\n#else\nint b() {}\n#endif\n"
    assert symbols("a.c", text) == [("function", "a"), ("function", "b")]


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.c", "UNUSED(static int peek(int fd)) {\n  return 1;\n}\n", [("function", "peek")]),
        ("a.c", "typedef int (WINAPI *hook)(void);\n", [("type", "hook")]),
        ("a.c", "#define A \\\n  DO_IT(1)\n\n#define B /* b */ \\\n  2\n", [("macro", "A"), ("macro", "B")]),
        ("a.cc", "TEST(cart, is_empty) {\n  check();\n}\n", [("method", "cart.is_empty")]),
        ("a.rs", "cfg_unix! {\n    pub fn fork() {}\n}\n", [("function", "fork")]),
        ("a.rs", "impl dyn a::Any + Send {}\n", [("declaration", "Any")]),
        ("a.cc", "struct S { static constexpr int N = 1; int field; };\n", [("class", "S"), ("constant", "S.N")]),
        (
            "a.kt",
            "interface A { fun a() }\nclass B { fun b() {} }\n",
            [("interface", "A"), ("method", "A.a"), ("class", "B"), ("method", "B.b")],
        ),
        ("a.js", "export default function () {}\n", [("function", "default")]),
        ("a.js", "exports.run = function run() {};\n", [("function", "run")]),
        ("a.js", "describe('a', () => { const local = 1; });\n", []),
        ("a.py", "def broken(:\n    pass\n\ndef fine():\n    pass\n", [("function", "broken"), ("function", "fine")]),
    ],
)
def test_definitions_in_awkward_code(path, text, expected):
    assert symbols(path, text) == expected


def test_comment_is_kept_across_a_macro():
    (symbol,) = parse("a.cc", "// Formats it.\nFMT_API FMT_INLINE auto format() -> int { return 1; }\n").outline.symbols
    assert (symbol.doc, symbol.signature) == ("Formats it.", "FMT_API FMT_INLINE auto format() -> int")


def test_kotlin_class_survives_a_body_that_the_grammar_cannot_read():
    text = """class Query {
    fun first() {
        val id = users.insert {
            it[name] = $$"A"
        } get users.id
        where = predicate
    }

    fun second() {
        run()
    }
}
"""
    assert symbols("a.kt", text) == [("class", "Query"), ("method", "Query.first"), ("method", "Query.second")]


def test_doc_is_neither_a_trailing_nor_a_distant_comment():
    text = "x = 1  # Of x.\ndef a(): pass\n# Far.\n\ndef b(): pass\n"
    assert [symbol.doc for symbol in parse("a.py", text).outline.symbols] == ["", "", ""]


def test_signature_and_doc_are_clipped():
    (symbol,) = parse("a.py", f'def f({"argument, " * 99}):\n    """{"word " * 99}"""\n').outline.symbols
    assert (len(symbol.signature), len(symbol.doc)) == (200, 160)


def test_deep_nesting_keeps_the_outer_symbols():
    found = symbols("a.js", "function f() {" * 3000 + "}" * 3000)
    assert found[:2] == [("function", "f"), ("function", "f.f")]
