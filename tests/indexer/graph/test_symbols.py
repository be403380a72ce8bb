import pytest

from indexer.graph import tree, uses
from moorings_core.errors import MooringsError
from moorings_core.text import tokens
from tests.support import write

SHOP = {
    "shop/__init__.py": "from .cart import Cart\n",
    "shop/json.py": "def dumps(value):\n    return str(value)\n",
    "shop/base.py": "class Base:\n    def save(self):\n        pass\n",
    "shop/cart.py": (
        "import json\n\nfrom .base import Base\n\n\nclass Cart(Base):\n    def __init__(self):\n        self.n = 0\n\n"
        "    def add(self, item):\n        self.save()\n        return json.dumps(item)\n"
    ),
    "shop/log.py": "class Log:\n    def save(self):\n        self.add(1)\n\n    def add(self, line):\n        pass\n",
    "till.py": (
        "from shop import Cart\n\n\ndef open_till():\n    return Cart()\n\n\n"
        "def scan(basket: Cart):\n    basket.add(1)\n    basket.add(2)\n\n\ndef guess(thing):\n    thing.add(1)\n"
    ),
}


@pytest.fixture(scope="module")
def shop(graph_of):
    return graph_of(SHOP)


def test_a_definition_comes_with_its_source(shop):
    [hit] = shop.ask("Cart.add")["results"]
    assert (hit["start_line"], hit["end_line"], hit["kind"]) == (10, 12, "method")
    assert hit["snippet"].endswith("return json.dumps(item)")


def test_callers_say_how_sure_they_are_and_leave_out_another_classes_own_calls(shop):
    hits = shop.ask("Cart.add", "callers")["results"]
    assert [(hit["symbol"], hit["match"], hit.get("also_at")) for hit in hits] == [
        ("scan", "likely", [10]),
        ("guess", "name", None),
    ]


def test_a_constructor_is_called_by_the_name_of_its_class(shop):
    assert shop.found("Cart.__init__", "callers") == [("till.py", "open_till")]


def test_callees_follow_inheritance_and_keep_libraries_apart(shop):
    reply = shop.ask("Cart.add", "callees")
    assert [(hit["symbol"], hit["called_at"]) for hit in reply["results"]] == [("Base.save", [11])]
    assert reply["unresolved"] == ["json.dumps"]


def test_importers_of_a_symbol_a_module_and_a_library(shop):
    assert shop.found("Cart", "importers") == [("shop/__init__.py", None), ("till.py", None)]
    assert shop.found("shop.base", "importers") == [("shop/cart.py", None)]
    assert shop.found("shop/json.py", "importers") == []


def test_what_is_defined_elsewhere_is_matched_by_name(graph_of):
    graph = graph_of({"a.py": "import requests\n\n\ndef f(d):\n    requests.get(1)\n\n\ndef g(d):\n    d.get(1)\n"})
    assert graph.found("requests", "importers") == [("a.py", None)]
    assert graph.found("requests.get", "callers") == [("a.py", "f")]
    assert "by name alone" in graph.ask("requests.get", "callers")["warnings"][0]


@pytest.mark.parametrize("symbol", ["nothing", "Log.nothing", "Nothing.add", "::", "(", "../..", "*"])
@pytest.mark.parametrize("query_type", ["definition", "callers", "callees", "importers"])
def test_an_unknown_name_gives_no_results_and_says_so(shop, symbol, query_type):
    reply = shop.ask(symbol, query_type)
    assert reply["results"] == []
    assert "No definition" in reply["warnings"][0]


def test_an_unknown_query_type_is_refused_with_the_choices(shop):
    with pytest.raises(MooringsError, match="callees"):
        shop.ask("add", "users")


def test_hits_carry_their_memories_once(graph_of):
    graph = graph_of(SHOP)
    on_add, on_file = (
        graph.call("memory_store", information=text, anchors=[anchor])["id"]
        for text, anchor in (("Never twice", "shop/cart.py:add"), ("Owned by retail", "till.py"))
    )
    assert [each["id"] for each in graph.ask("Cart.add")["results"][0]["memories"]] == [on_add]
    reply = graph.ask("Cart.add", "callers")
    carried = [[each["id"] for each in hit.get("memories", [])] for hit in reply["definitions"] + reply["results"]]
    assert carried == [[on_add], [on_file], []]


def test_an_edit_that_the_watcher_missed_is_not_served(graph_of):
    graph = graph_of(SHOP)
    graph.host.index.watched()[-1].source.close()
    write(graph.root, {"shop/base.py": "\n\n" + SHOP["shop/base.py"]})
    assert graph.ask("Base.save")["results"][0]["start_line"] == 4


def test_a_lookup_reads_a_bounded_number_of_files_and_fits_its_budget(graph_of, monkeypatch):
    users = {f"users/u{n}.py": f"from core import ping\n\n\ndef use{n}():\n    ping()\n" for n in range(40)}
    graph, read = graph_of({"core.py": "def ping():\n    pass\n"} | users), []
    reading = tree.read_files
    monkeypatch.setattr(tree, "read_files", lambda store, ids: read.extend(ids) or reading(store, ids))
    assert graph.found("use7", "callees") == [("core.py", "ping")]
    assert len(read) == 2

    reply = graph.ask("ping", "callers", limit=100, budget_tokens=300)
    assert (reply["total"], reply["truncated"]) == (40, True)
    assert reply["results"]
    assert tokens(reply) <= 300

    monkeypatch.setattr(uses, "READ_FILES", 10)
    reply = graph.ask("ping", "callers")
    assert (reply["total"], reply["truncated"]) == (9, True)  # the tenth defines it
    assert graph.found("ping", "callers", under="users/u39.py") == [("users/u39.py", "use39")]


def test_the_essential_tools_stay_small(shop):
    listed = shop.host.tools.listed("essential")
    assert "symbol_graph" in [tool["name"] for tool in listed]
    assert len(listed) <= 10
    assert tokens(listed) <= 3000
