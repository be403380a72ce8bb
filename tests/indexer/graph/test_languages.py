import pytest

from tests.indexer.graph.samples import PROGRAMS


@pytest.mark.parametrize("language", PROGRAMS)
def test_a_call_leads_to_the_module_that_was_imported(graph_of, language):
    graph = graph_of(PROGRAMS[language])
    cart, other, main = list(PROGRAMS[language])[:3]

    def paths(symbol, query_type, **more):
        return [path for path, _ in graph.found(symbol, query_type, **more)]

    assert sorted(paths("price", "definition")) == sorted([cart, other])
    assert graph.ask("price")["ambiguous"]
    [caller] = graph.ask("price", "callers", path=cart)["results"]
    assert (caller["path"], caller["symbol"].split(".")[-1], caller["match"]) == (main, "checkout", "resolved")
    assert caller["snippet"] == PROGRAMS[language][main].split("\n")[caller["start_line"] - 1].strip()
    assert paths("price", "callers", path=other) == []
    assert paths("checkout", "callees") == [cart]
    assert paths("price", "importers", path=cart) == paths(cart, "importers") == [main]
    assert paths("price", "importers", path=other) == paths(other, "importers") == []
    mapped = [file["path"] for file in graph.call("repo_map")["results"]]
    assert mapped.index(cart) < mapped.index(other)


@pytest.mark.parametrize(
    ("language", "name"),
    [
        ("python", "shop.cart.price"),
        ("python", "shop/cart.py:price"),
        ("go", "cart.Price()"),
        ("rust", "crate::cart::price"),
        ("java", "shop.Cart#price(int)"),
        ("cpp", "Cart::price"),
        ("csharp", "Shop.Cart.Price"),
        ("php", "App\\Shop\\Cart::price"),
        ("elixir", "MyShop.Cart.price"),
        ("lua", "cart.price"),
    ],
)
def test_a_qualified_name_is_read_as_its_language_writes_it(graph_of, language, name):
    reply = graph_of(PROGRAMS[language]).ask(name)
    assert [hit["path"] for hit in reply["results"]] == list(PROGRAMS[language])[:1]
    assert "ambiguous" not in reply
