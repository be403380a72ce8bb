import re
from pathlib import Path

import pytest

from indexer.parsing import parse

SAMPLES = sorted((Path(__file__).parents[2] / "fixtures" / "languages").glob("[sS]ample.*"))
WRAP = "\n" + " " * 24
each_language = pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.suffix)


def fingerprints(path, text):
    outline = parse(path, text).outline
    return [outline.fingerprint, *(symbol.fingerprint for symbol in outline.symbols)]


def of_symbol(path, text, name):
    return next(symbol.fingerprint for symbol in parse(path, text).outline.symbols if symbol.name == name)


@each_language
def test_layout_and_comments_do_not_count(sample):
    text = sample.read_text("utf-8")
    marker = re.search(r"(\S+) Counts down", text)[1]
    edited = re.sub(r"(?m)^ +", lambda indent: indent[0] * 2, text)
    edited = edited.replace("Holds items.", "Keeps things.").replace("Counts down.", f"Other.\n{marker} Words.")
    edited = re.sub(r"(?m)^.*41.*$", lambda line: f"{line[0]}  {marker} why\n", edited)
    edited = edited.replace("(1, 2)", f"({WRAP}1,{WRAP}2)").replace("n - 41", f"n -{WRAP}41")
    assert fingerprints(sample.name, edited) == fingerprints(sample.name, text)


@each_language
def test_a_rename_does_not_count_but_an_edit_does(sample):
    text = sample.read_text("utf-8")
    before = of_symbol(sample.name, text, "countdown")
    assert of_symbol(sample.name, text.replace("countdown", "tick"), "tick") == before
    assert of_symbol(sample.name, text.replace("41", "42"), "countdown") != before


@each_language
def test_space_inside_a_string_counts(sample):
    text = sample.read_text("utf-8")
    before, after = fingerprints(sample.name, text), fingerprints(sample.name, text.replace("a b", "a  b"))
    assert before[0] != after[0]
    assert before[1:] != after[1:]


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "def f(a, b):\n  return [a, b]", "def g(\n  a,\n  b,\n):\n  'Doc.'\n  return [\n    a, b,\n  ]"),
        ("a.py", "def f():\n  return a + b", "def g():\n  return (\n    a\n    + b\n  )"),
        ("a.py", "def f():\n  if a:\n    b", "class A:\n  def g():\n    if a:\n      b\n      # end\n"),
        ("a.py", "def f():\n from a import b\n c = 1, 2", "def g():\n from a import (b,)\n c = (1, 2,)"),
        ("a.py", "def f(x):\n  x.f('f')", "def g(x):\n  x.f('f')"),
        ("a.py", "def f():\n  f = 1\n  return f", "def g():\n  f = 1\n  return f"),
        ("a.py", "class A:\n def f(self):\n  f(super().f())", "class A:\n def g(self):\n  f(super().g())"),
        ("a.js", "function f(n) { later(f); n ? 1 : f(); }", "function g(n) { later(g); n ? 1 : g(); }"),
        ("a.java", "class A { void f(int f) { this.f = f; } }", "class B { void g(int f) { this.f = f; } }"),
        ("a.java", "class f { f() { new f(); } }", "class g { g() { new g(); } }"),
        ("a.go", "package p\nfunc (a *A) f() { a.f() }", "package p\nfunc (a *B) g() { a.g() }"),
        ("a.cpp", "struct A { int f() { return 1; } };", "int B::g() { return 1; }"),
        ("a.rb", "def f\n  @f\nend", "def g\n  @f\nend"),
        ("a.sh", "f() { if a; then b c; fi; }", "g()\n{\n  if a\n  then\n    b \\\n c\n  fi\n}"),
    ],
)
def test_same_code_under_another_name(path, before, after):
    assert of_symbol(path, before, "f") == of_symbol(path, after, "g")


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "def f():\n  if a:\n    b\n  c", "def f():\n  if a:\n    b\n    c"),
        ("a.py", "def f():\n if a:\n  if b:\n   c\n  d", "def f():\n if a:\n  if b:\n   c\n d"),
        ("a.py", "def f(): return (a,)", "def f(): return (a)"),
        ("a.py", "def f(): return '(a,)'", "def f(): return '(a)'"),
        ("a.py", "def f(a): pass", "def f(a=1): pass"),
        ("a.py", "@a\ndef f(): pass", "@b\ndef f(): pass"),
        ("a.rs", "#[a]\nfn f() {}", "fn f() {}"),
        ("a.ts", "class A { @a() f() {} }", "class A { @b() f() {} }"),
        ("a.c", '#define f "a b"\n', '#define f "ab"\n'),
        ("a.c", "void f() {\n#if A\n a();\n#endif\n}", "void f() {\n#if B\n a();\n#endif\n}"),
        ("a.sh", "f() { rm /tmp/a; }", "f() { rm / tmp/a; }"),
    ],
)
def test_different_code(path, before, after):
    assert of_symbol(path, before, "f") != of_symbol(path, after, "f")


def test_indentation_counts_in_yaml():
    assert fingerprints("a.yml", "a:\n  b: 1\n") != fingerprints("a.yml", "a:\nb: 1\n")


def test_stored_fingerprints_stay_valid():
    assert of_symbol("a.py", "def f(a):\n    if a:\n        f('x y')\n    return a\n", "f") == "177d41757c5562bd"
