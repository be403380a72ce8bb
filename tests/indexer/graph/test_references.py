import json

import pytest

from moorings_core.languages import language_of_text


def lines(graph, symbol, query_type="references", **more):
    hits = graph.ask(symbol, query_type, **more)["results"]
    return {(hit["path"], line): hit["match"] for hit in hits for line in (hit["start_line"], *hit.get("also_at", ()))}


PYTHON = {
    "shop/__init__.py": "from .work import job as task\nfrom .cart import *\n",
    "shop/work.py": "def job():\n    pass\n\n\ndef idle():\n    pass\n",
    "shop/cart.py": (
        "class Cart:\n    size = 0\n\n    @property\n    def total(self):\n        return self.size\n\n"
        "    def show(self) -> 'Cart':\n        return self.total\n"
    ),
    "run.py": (
        "import shop\nfrom shop import task\n\n\ndef start(pool):\n    # It runs the job.\n    pool.submit(task)\n"
        "    return shop.Cart\n\n\ndef other(task):\n    return task, dict(task=1), 'idle'\n"
    ),
    "page.html": "{{ cart.total }}\n",
}


def test_values_properties_types_and_fields_are_uses_and_locals_are_not(graph_of):
    graph = graph_of(PYTHON)
    assert lines(graph, "job") == dict.fromkeys([("shop/__init__.py", 1), ("run.py", 2), ("run.py", 7)], "resolved")
    assert lines(graph, "job", "callers") == {("run.py", 7): "resolved"}
    assert lines(graph, "Cart") == {("shop/cart.py", 8): "resolved", ("run.py", 8): "resolved"}
    assert lines(graph, "Cart.size") == {("shop/cart.py", 6): "resolved"}
    assert lines(graph, "Cart.total", "callers") == {("shop/cart.py", 9): "resolved"}
    assert "page.html:1" in str(graph.ask("Cart.total", "references")["warnings"])


def test_an_empty_answer_says_where_the_name_is_text(graph_of):
    reply = graph_of(PYTHON).ask("idle", "references")
    assert reply["results"] == []
    assert "plain text at run.py:12" in reply["warnings"][0]


def test_mapped_paths_workspace_packages_default_exports_and_components(graph_of):
    config = '\ufeff{\r\n  // aliases\r\n  "compilerOptions": {'
    config += '"paths": {"@kit": ["./kit/main.ts"], "~/*": ["./src/*"],},},\r\n}'
    graph = graph_of(
        {
            "tsconfig.base.json": config,
            "tsconfig.json": '{"extends": "./tsconfig.base"}',
            "kit/main.ts": "export function build() {}\n",
            "src/only.ts": "export default function solo() {}\n",
            "packages/money/package.json": '{"name": "@acme/money", "exports": {".": {"import": "./dist/entry.js"}}}',
            "packages/money/src/entry.ts": "export * from './round'\n",
            "packages/money/src/round.ts": "export const round = (n: number) => n\n",
            "other/round.ts": "export function round() {}\nexport function build() {}\n",
            "src/app.ts": (
                "import { build } from '@kit'\nimport {\n  round as r,\n} from '@acme/money'\n"
                "import one from '~/only'\n"
                "app.get('/x', build)\nr(one({ build: 1 }))\n"
            ),
            "src/View.vue": '<template>\n{{ build() }}</template>\n<script>import { build } from "@kit"</script>\n',
        }
    )
    assert lines(graph, "kit/main.ts:build", "callers") == {
        ("src/app.ts", 6): "resolved",
        ("src/View.vue", 2): "resolved",
    }
    assert lines(graph, "round", path="packages") == dict.fromkeys([("src/app.ts", 3), ("src/app.ts", 7)], "resolved")
    assert lines(graph, "solo", "callers") == {("src/app.ts", 7): "resolved"}
    assert lines(graph, "round", path="other") == lines(graph, "build", path="other") == {}
    assert {path for path, _ in graph.found("kit/main.ts", "importers")} == {"src/app.ts", "src/View.vue"}
    assert graph.found("round", "importers", path="packages")[-1][0] == "src/app.ts"


def test_go_generics_and_receivers(graph_of):
    code = "package p\n\ntype Ring struct{ Size int }\n\nfunc (r *Ring) Rotate() {}\n\nfunc Build[T any](x T) {}\n"
    graph = graph_of(
        {"a.go": code, "b.go": "package p\n\nfunc use(r *Ring) {\n\tBuild[int](1)\n\t_ = Ring{Size: 1}\n}\n"}
    )
    assert graph.found("Build", "callers") == [("b.go", "use")]
    assert graph.found("(*Ring).Rotate") == [("a.go", "Ring.Rotate")]
    assert ("b.go", 5) in lines(graph, "Ring.Size")


@pytest.mark.parametrize(
    ("symbol", "files"),
    [
        ("region", {"a.tf": 'variable "region" {}\n', "b.tf": 'output "o" {\n  value = var.region\n}\n'}),
        ("items", {"a.sql": "CREATE TABLE items (id INT);\n", "b.sql": "-- items\nSELECT * FROM items;\n"}),
        ("price", {"lib/a.dart": "int price() => 1;\n", "b.dart": "import 'package:x/a.dart';\nvar f = price;\n"}),
        (
            "price",
            {"a.zig": "pub fn price() void {}\n", "b.zig": 'const a = @import("a.zig");\nfn f() void { a.price(); }\n'},
        ),
        (
            "Cart.add",
            {"a.m": "@implementation Cart\n+ (void)add {}\n@end\n", "b.m": '#import "a.h"\nvoid f() { [Cart add]; }\n'},
        ),
    ],
    ids=["terraform", "sql", "dart", "zig", "objective-c"],
)
def test_uses_in_further_languages(graph_of, symbol, files):
    found = lines(graph_of(files), symbol)
    assert list(found) == [(list(files)[1], 2)]
    assert "name" not in found.values()


@pytest.mark.parametrize("indent", [1, None])
def test_a_notebook_is_its_cells_without_their_outputs(graph_of, indent):
    plot = {"output_type": "display_data", "data": {"image/png": "QUJD" * 700_000, "source": ["no"]}}
    cells = [
        {"cell_type": "markdown", "source": ["# Plots"]},
        {"cell_type": "code", "outputs": [plot], "source": ["%pylab\n", "def draw():\n", '    print("é")\n']},
        {"cell_type": "code", "outputs": [], "source": "draw()"},
    ]
    text = json.dumps({"cells": cells}, indent=indent)
    graph = graph_of({"a.ipynb": "\ufeff" + text.replace("\n", "\r\n")})
    [hit] = graph.ask("draw")["results"]
    assert hit["snippet"] == 'def draw():\n    print("é")'
    assert indent is None or "def draw" in text.split("\n")[hit["start_line"] - 1]
    assert len(graph.found("draw", "callers")) == 1
    assert "QUJD" not in graph.text()


@pytest.mark.parametrize(
    ("line", "language"),
    [
        ("#!/usr/bin/env -S uv run --script", "python"),
        ("#! /usr/local/bin/python3.12 -u", "python"),
        ("#!/usr/bin/env -S NODE_ENV=x node --harmony", "javascript"),
        ("#!/usr/bin/env -S npx tsx", "typescript"),
        ("#!/bin/sh -e", "bash"),
        (r'#!"C:\Program Files\Python\python.exe"', "python"),
        ("#!/usr/bin/make -f", "make"),
        ("#!/usr/bin/unknown -c", "text"),
    ],
)
def test_a_script_is_known_by_its_first_line(line, language):
    assert language_of_text("bin/tool", f"{line}\nx\n") == language


def test_tests_come_nearest_first_and_helpers_are_passed_through(graph_of):
    graph = graph_of(
        {
            "tax.py": "def rate():\n    return 1\n\n\ndef gross():\n    return rate()\n\n\ndef alone():\n    pass\n",
            "tests/test_tax.py": (
                "from tax import gross, rate\n\n\ndef helper():\n    return gross()\n\n\n"
                "def test_far():\n    helper()\n\n\n"
                "def test_near():\n    def inner():\n        rate()\n"
            ),
            "sum.js": "export function sum() {}\n",
            "sum.test.js": "import { sum } from './sum'\n\nit('adds up', () => {\n  sum()\n})\n",
        }
    )
    found = graph.ask("rate", "tests")["results"]
    assert found[0]["depth"] == 1
    assert [hit["symbol"] for hit in found] == ["test_near", "test_far"]
    assert graph.found("sum", "tests") == [("sum.test.js", "adds up")]
    assert "No test reaches it" in str(graph.ask("alone", "tests")["warnings"])
