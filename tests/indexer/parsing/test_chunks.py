from itertools import groupby, pairwise
from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from indexer.indexing.unit_points import describe_chunks
from indexer.parsing import micro_chunks, parse
from indexer.parsing.chunks import MAX_CHARACTERS
from indexer.parsing.units import units_of

FIXTURES = Path(__file__).parents[2] / "fixtures" / "languages"
TEXTS = {path.name: path.read_text("utf-8") for path in sorted(FIXTURES.glob("[sS]ample.*"))}
TEXTS |= {"a.md": "---\na: 1\n---\n# A\ntext\n```\n# B\n```\nC\n---\n> # D\n", "a.yaml": "a:\n  - b\n"}


def spans(path, text):
    return [(chunk.start_line, chunk.end_line, chunk.symbol) for chunk in parse(path, text).chunks]


def function(name, statements, indent=""):
    body = "".join(f"{indent}    value_{n} = compute(value, {n})\n" for n in range(statements))
    return f"{indent}def {name}(value):\n{body}"


@pytest.mark.parametrize("path", TEXTS)
@seed(1)
@settings(max_examples=10, deadline=None, database=None)
@given(data=st.data())
def test_any_text_gives_chunks_that_carry_its_lines(path, data):
    sample = TEXTS[path]
    excerpts = st.builds(lambda at, size: sample[at : at + size], st.integers(0, len(sample)), st.integers(1, 900))
    oddities = st.sampled_from(["\n", "\r", "\0", "\x0c", "\u2028", "\ud800", "é " * 900, " " * 1600, sample])
    text = "".join(data.draw(st.lists(excerpts | oddities | st.text(max_size=9), max_size=8)))
    lines = text.split("\n")
    parsed = parse(path, text)

    covered = []
    for (start, end), group in groupby(parsed.chunks, lambda chunk: chunk[:2]):
        texts = [chunk.text for chunk in group]
        assert "".join(texts) == "\n".join(lines[start - 1 : end])
        assert max(map(len, texts)) <= MAX_CHARACTERS
        assert len(texts) == 1 or (start == end and len(lines[start - 1]) > MAX_CHARACTERS)
        covered += range(start, end + 1)
    assert covered == sorted(set(covered))
    assert {number for number, line in enumerate(lines, 1) if line.strip()} <= set(covered)

    units = units_of(parsed)
    assert {at for unit in units for at in unit.chunks} == set(range(len(parsed.chunks)))
    assert all(unit.start_line <= unit.body_line <= unit.end_line for unit in units)
    assert len(describe_chunks(parsed, [[] for _ in parsed.chunks], "")) == len(parsed.chunks)

    symbols = parsed.outline.symbols
    assert all(symbol.name and 1 <= symbol.start_line <= symbol.end_line <= len(lines) for symbol in symbols)
    assert all(one.start_line <= other.start_line for one, other in pairwise(symbols))
    for window in micro_chunks(text, 20):
        assert window.text == "\n".join(lines[window.start_line - 1 : window.end_line])


def test_a_function_takes_the_comment_above_it():
    text = f"import os\n\n# First.\n{function('a', 10)}\n{function('b', 10)}"
    assert spans("a.py", text) == [(1, 1, ""), (3, 14, "a"), (16, 26, "b")]


def test_a_class_splits_into_header_and_members():
    text = f"class A:\n    size = 1\n\n{function('a', 10, '    ')}\n{function('b', 10, '    ')}"
    assert spans("a.py", text) == [(1, 2, "A"), (4, 14, "A.a"), (16, 26, "A.b")]


def test_a_long_function_splits_evenly_between_statements():
    text = "def f():\n" + "    total = add(\n        first_argument,\n        second_argument,\n    )\n" * 50
    chunks = parse("a.py", text).chunks
    assert {chunk.symbol for chunk in chunks} == {"f"}
    assert all(chunk.text.endswith("    )") and len(chunk.text) > 900 for chunk in chunks)


def test_short_values_share_a_chunk_and_short_methods_do_not():
    values = "".join(f"LIMIT_{n:02} = {n:02}\n" for n in range(50))
    assert spans("a.py", values) == [(1, 42, "LIMIT_00"), (43, 50, "LIMIT_42")]
    text = "class A {\n  int field;\n  int a() { return field; }\n  int b() { return field; }\n}\n"
    assert spans("A.java", text) == [(1, 2, "A"), (3, 3, "A.a"), (4, 5, "A.b")]


def test_a_comment_belongs_to_the_function_after_a_blank_line_unless_it_opens_the_file():
    text = "/* Licence. */\n\nfunction a() {}\n\n/**\n * About b.\n */\n\nfunction b() {}\n"
    assert spans("a.js", text) == [(1, 1, ""), (3, 3, "a"), (5, 9, "b")]


def test_the_clauses_of_one_function_are_one_chunk():
    text = "defmodule A do\n  def f(0), do: 1\n  def f(n), do: n * f(n - 1)\n  def g(n), do: n\nend\n"
    assert spans("a.ex", text) == [(1, 1, "A"), (2, 3, "A.f"), (4, 5, "A.g")]


def test_markdown_sections():
    text = (
        "---\ntitle: T\n---\n# Guide\nStart here. Then on.\n\n## [`Set-up`](a.md)\n```sh\n# not one\n```\n\nEnd\n===\n"
    )
    parsed = parse("README.MD", text)
    assert [(s.kind, s.qualified, s.start_line, s.end_line, s.doc) for s in parsed.outline.symbols] == [
        ("section", "Guide", 4, 10, "Start here."),
        ("section", "Guide.Set-up", 7, 10, ""),
        ("section", "End", 12, 13, ""),
    ]
    assert spans("a.md", text) == [(1, 3, ""), (4, 5, "Guide"), (7, 10, "Guide.Set-up"), (12, 13, "End")]


def test_a_long_section_is_cut_outside_its_fences():
    block = "Some words.\n\n```\n" + "a line of code\n\n" * 20 + "```\n\n"
    chunks = parse("a.md", "# A\n" + block * 12).chunks
    assert len(chunks) > 2
    assert all(chunk.text.count("```") % 2 == 0 for chunk in chunks)


def test_micro_chunks_overlap_by_half():
    text = "a = f(b)\n" * 16  # Six tokens a line.
    assert [window[:2] for window in micro_chunks(text, 200)] == [(1, 8), (5, 12), (9, 16)]


def test_micro_chunks_spread_over_the_whole_file():
    windows = micro_chunks("a = f(b)\n" * 1000, 5)
    assert [window.start_line for window in windows] == [1, 249, 497, 745, 993]
    assert micro_chunks("a = f(b)\n", 0) == micro_chunks(" \n", 5) == []
