"""Frames are read from traces and messages as their tools print them."""

import random

import pytest

from indexer.search.traces import read_frames

CASES = {
    "python": (
        'Traceback (most recent call last):\n  File "run.py", line 3, in <module>\n    go()\n'
        '  File "C:\\My Code\\a.py", line 9, in go\n    1/0\nZeroDivisionError: x\n\nDuring handling:\n\n'
        'Traceback (most recent call last):\n  File "b.py", line 1, in f\n  File "c.py", line 2, in g\n',
        [("C:/My Code/a.py", 9, "go"), ("run.py", 3, ""), ("c.py", 2, "g"), ("b.py", 1, "f")],
    ),
    "faulthandler": (
        'Thread 0x1 (most recent call first):\n  File "b.py", line 1 in f\n  File "c.py", line 2 in g',
        [("b.py", 1, "f"), ("c.py", 2, "g")],
    ),
    "ipython": (
        "File ~/x/a.py:12, in Frame.get(self, key)\n---> 12 f()\nFile /x/b.py:3, in wrap.<locals>.inner(*a)",
        [("/x/b.py", 3, "wrap.inner"), ("~/x/a.py", 12, "Frame.get")],
    ),
    "old ipython": (
        "~/x/a.py in get(self)\n     10 a\n     11 \n---> 12 f()\n\n/x/b.py in f()\n-> 1003 raise\n",
        [("/x/b.py", 1003, "f"), ("~/x/a.py", 12, "get")],
    ),
    "pytest": (
        "___ test_a ___\ntests/t.py:5: \nsrc/a.py:7: in load\n    x\nE   KeyError: 1\nsrc/b.py:9: KeyError\n"
        "___ test_b ___\ntests/t.py:20: AssertionError",
        [("src/b.py", 9, ""), ("src/a.py", 7, "load"), ("tests/t.py", 5, ""), ("tests/t.py", 20, "")],
    ),
    "warning": ("/x/a.py:4: UserWarning: old", [("/x/a.py", 4, "")]),
    "v8": (
        "TypeError: x\n    at Layer.handle [as run] (/my app/layer.js:95:5)\n    at async load (file:///C:/a.mjs:1:2)\n"
        "    at new Foo (webpack://app/./src/foo.ts?ab:3:4)\n    at Object.<anonymous> (/a.js:5:6)\n    at /b.js:7:8",
        [
            ("/my app/layer.js", 95, "Layer.handle"),
            ("C:/a.mjs", 1, "load"),
            ("src/foo.ts", 3, "Foo"),
            ("/a.js", 5, ""),
            ("/b.js", 7, ""),
        ],
    ),
    "firefox": (
        "draw/<@http://localhost:3000/src/a.js?t=1:10:5\n@webpack-internal:///(app)/./b.js:2:1",
        [("src/a.js", 10, "draw"), ("b.js", 2, "")],
    ),
    "tsc": ("src/a.ts(3,5): error TS2322\nsrc/b.tsx:4:1 - error", [("src/a.ts", 3, ""), ("src/b.tsx", 4, "")]),
    "go": (
        "goroutine 1 [running]:\n"
        "github.com/a/gin.(*Context).Next.func1(0xc0, {0x1, 0x2})\n\t/go/gin@v1.9/c.go:174 +0x2b\n"
        "main.Map[...](...)\n\t/m.go:8\ncreated by net/http.(*conn).serve in goroutine 1\n\t/s.go:3 +0x1\n"
        "./x.go:5:2: no",
        [
            ("/go/gin@v1.9/c.go", 174, "Context.Next"),
            ("/m.go", 8, "Map"),
            ("/s.go", 3, "conn.serve"),
            ("./x.go", 5, ""),
        ],
    ),
    "rust": (
        "thread 'main' panicked at src/a.rs:2:5:\n   0: <app::Pool<T> as core::Drop>::drop::{{closure}}\n"
        "             at ./src/p.rs:10:9\n   1:     0x55 - app::util::run::h0123456789abcdef\n  --> src/m.rs:4:1",
        [("src/a.rs", 2, ""), ("./src/p.rs", 10, "Pool.drop"), ("", 0, "run"), ("src/m.rs", 4, "")],
    ),
    "jvm": (
        "\tat com.acme.Foo$Bar.lambda$run$0(Foo.java:12)\n\tat java.base/java.util.Map.<init>(Map.java:3)\n"
        "\tat a.MainKt$load$1.invokeSuspend(Main.kt:4)\n\tat a.B$.$anonfun$go$1(B.scala:5)\n\tat a.C.d(Native Method)",
        [
            ("com/acme/Foo.java", 12, "Bar.run"),
            ("java/util/Map.java", 3, "Map.Map"),
            ("a/Main.kt", 4, "load"),
            ("a/B.scala", 5, "B.go"),
            ("", 0, "C.d"),
        ],
    ),
    "jvm compilers": (
        "[ERROR] /a/A.java:[3,9] no\ne: file:///a/B.kt:4:1 no\ne: /a/C.kt: (5, 2): no\n[error] /a/D.scala:6:1: no",
        [("/a/A.java", 3, ""), ("/a/B.kt", 4, ""), ("/a/C.kt", 5, ""), ("/a/D.scala", 6, "")],
    ),
    "dotnet": (
        "   at A.Mapper.<QueryAsync>d__33`1.MoveNext() in C:\\src\\Mapper.cs:line 42\n"
        "   at A.Cache`1.Get[T](String key)\nsrc\\B.cs(7,3): error CS1002",
        [("C:/src/Mapper.cs", 42, "Mapper.QueryAsync"), ("", 0, "Cache.Get"), ("src/B.cs", 7, "")],
    ),
    "ruby": (
        "a.rb:3:in `block (2 levels) in valid?': no\n\tfrom /b.rb:4:in 'Rack::Lint#call'\nc.rb:5:in '<main>'",
        [("a.rb", 3, "valid?"), ("/b.rb", 4, "Lint.call"), ("c.rb", 5, "")],
    ),
    "php": (
        "Warning: no in /a.php on line 3\n#0 /b.php(12): Monolog\\Logger->addRecord(1, 'x')",
        [("/a.php", 3, ""), ("/b.php", 12, "Logger.addRecord")],
    ),
    "swift": (
        "App/A.swift:4: Fatal error\n1 0x0001 closure #1 in Session.perform(_:) + 12 in App at /s/S.swift:9:5",
        [("App/A.swift", 4, ""), ("/s/S.swift", 9, "Session.perform")],
    ),
    "elixir": (
        "    (plug 1.15.0) lib/plug/conn.ex:41: anonymous fn/2 in Plug.Conn.send_resp/1",
        [("lib/plug/conn.ex", 41, "Conn.send_resp")],
    ),
    "lua": (
        "\t...lua/pickers.lua:5: in method 'find'\n\ta.lua:6: in function <a.lua:2>",
        [("...lua/pickers.lua", 5, "find"), ("a.lua", 6, ""), ("a.lua", 2, "")],
    ),
    "bash": ("./deploy: line 7: foo: command not found", [("./deploy", 7, "")]),
    "native": (
        "#0  0x0055 in uv__io_poll (loop=0x1) at src/linux.c:14\n#1  main () at m.c:2\n"
        "    #0 0x4f in void fmt::writer<a<b>>::put<int>(char*) const /i/format.h:33:7\n"
        "    #1 0x5f in malloc (/lib/asan.so+0x1)\nsrc/a.cc:1:2: error: no",
        [
            ("src/linux.c", 14, "uv__io_poll"),
            ("m.c", 2, "main"),
            ("/i/format.h", 33, "writer.put"),
            ("", 0, "malloc"),
            ("src/a.cc", 1, ""),
        ],
    ),
    "link": ("See https://github.com/a/b/blob/main/src/x.py#L12-L14.", [("src/x.py", 12, "")]),
    "prose": ("At 12:30 example.com:8080 and 127.0.0.1:80 gave math.sqrt(2), version 1.2:3.\n1: first", []),
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("text", "frames"), CASES.values(), ids=CASES)
def test_frames_are_read_innermost_first(text, frames, newline):
    assert read_frames(text.replace("\n", newline)) == frames


def test_scrambled_traces_give_well_formed_frames():
    chance, source = random.Random(0), "\n".join(text for text, _ in CASES.values())
    starts = (chance.randrange(len(source)) for _ in range(1000))
    frames = read_frames("".join(source[at : at + chance.randrange(64)] for at in starts))
    assert frames
    assert not any("\\" in frame.path or " " in frame.function for frame in frames)


@pytest.mark.parametrize("unit", ["a", "a.", "a/", "/(a)", " ", "\n", "1", "<", "at a.", 'File "', "#1 ", "/blob/"])
def test_a_long_run_of_one_piece_holds_no_frame(unit):
    assert read_frames(unit * (32_000 // len(unit))) == []
