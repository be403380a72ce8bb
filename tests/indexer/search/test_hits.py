"""What a ranked search puts first, and what it shows of it."""

import pytest

from moorings.host.assembly import Host
from moorings_core import schema
from moorings_core.store.filters import AllOf
from tests.indexer.project import SHOP, Project
from tests.support import fresh_settings, make_repo

MANUAL = "".join(f"    Paragraph {n} of the manual says how parcels are weighed and labelled.\n" for n in range(150))
STEPS = [f"    parcel = apply_step_{n}(parcel, carrier)" for n in range(300)]
STEPS[200] = "    quarantine_hazardous_goods(parcel)"
FILES = SHOP | {
    "src/shipping.py": (
        f'"""Everything about customs declarations."""\n\nimport os\n\n\ndef ship(parcel):\n    """Ship it.\n\n{MANUAL}'
        '    """\n    return dispatch(parcel)\n\n\ndef route(parcel, carrier):\n' + "\n".join(STEPS) + "\n\n\n"
        'def check(calls):\n    if not calls:\n        raise ValueError("Parcel has no label.")\n'
        '    return calls.info.first[0] or os.environ["DEPOT_FALLBACKS"]\n\n\nrun_depot()\n'
    ),
    "src/labels.py": "def print_label(parcel):\n    if parcel.label:\n        return first(parcel.info, calls)\n",
    "lib/proxy.js": (
        "'use strict';\n\nconst net = require('net');\n\n/**\n * Decide which forwarding hops are believed.\n */\n\n"
        "exports.compileTrust = function(value) {\n  if (value === true) return always;\n  return compile(value);\n};\n"
    ),
    "lib/upload.js": "function resend(file) {\n  // A failed upload is retried twice.\n  return upload(file, 2);\n}\n",
    "icons/retry-upload.svg": "<svg><title>retry failed upload</title></svg>\n",
    "docs/config.md": "# Settings\n\n`DEPOT_FALLBACKS` lists other depots.\n",
}


@pytest.fixture(scope="module")
def depot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hits")
    with fresh_settings(folder / "home") as settings:
        host = Host(settings)
        host.start()
        yield Project(host, make_repo(folder / "depot", FILES)).embed()
        host.close()


def search(depot, query, **arguments):
    hits = depot.search(query, include_memories=False, **arguments)
    for hit in hits:
        lines = hit["snippet"].split("\n")
        assert lines == FILES[hit["path"]].split("\n")[hit["start_line"] - 1 :][: len(lines)]
    return hits


def test_a_match_in_a_comment_gives_the_function_with_it(depot):
    hit = search(depot, "which forwarding hops are believed")[0]
    assert (hit["symbol"], hit["start_line"], hit["end_line"]) == ("compileTrust", 5, 12)
    assert "clipped" not in hit


def test_a_match_in_a_header_gives_code_from_that_file(depot):
    hit = search(depot, "customs declarations")[0]
    assert hit["path"] == "src/shipping.py"
    assert hit["symbol"] in ("ship", "route", "check")


@pytest.mark.parametrize("query", ["ship", "how are parcels weighed and labelled"])
@pytest.mark.parametrize("budget", [None, 300])
def test_a_long_docstring_gives_way_to_the_body(depot, query, budget):
    hit = next(hit for hit in search(depot, query, budget_tokens=budget) if hit["symbol"] == "ship")
    assert "return dispatch(parcel)" in hit["snippet"]
    assert (hit["signature"], hit["clipped"]) == ("def ship(parcel)", True)


def test_a_long_function_shows_the_part_that_matches(depot):
    hit = search(depot, "where are hazardous goods put in quarantine")[0]
    assert (hit["symbol"], hit["signature"]) == ("route", "def route(parcel, carrier)")
    assert "quarantine_hazardous_goods" in hit["snippet"]
    assert 25 < hit["snippet"].count("\n") < 100


@pytest.mark.parametrize("query", ["info.first[0]", "Parcel has no label.", '"no label"', "run_depot()"])
def test_the_place_that_holds_a_query_comes_first(depot, query):
    hit = search(depot, query)[0]
    assert hit["symbol"] == "check"
    assert query.strip('"') in hit["snippet"]


def test_an_identifier_gives_the_places_that_have_it_and_no_others(depot):
    hits = search(depot, "DEPOT_FALLBACKS")
    assert [hit["path"] for hit in hits] == ["src/shipping.py", "docs/config.md"]
    assert all("DEPOT_FALLBACKS" in hit["snippet"] for hit in hits)


def test_a_name_that_is_nowhere_is_said_to_be(depot):
    reply = depot.call("context_search", query="print_parcel_label")
    assert reply["results"][0]["symbol"] == "print_label"
    assert "No line holds this exactly" in reply["warnings"][0]


@pytest.mark.parametrize("query", ["kubernetes helm chart redis", "zzqxwv", "Helm chart\n\nRedis evicts pods"])
def test_nothing_matches(depot, query):
    reply = depot.call("context_search", query=query)
    assert reply["results"] == []
    assert reply["warnings"][0].startswith("No code matches.")


def test_code_comes_before_an_image(depot):
    assert search(depot, "where is a failed upload retried")[0]["symbol"] == "resend"


@pytest.mark.parametrize(
    ("report", "symbol"),
    [
        (
            'Traceback (most recent call last):\n  File "/srv/app/src/shipping.py", line 9, in ship\n'
            '  File "/srv/app/src/labels.py", line 40, in print_label\nKeyError: 7',
            "print_label",
        ),
        ("TypeError: x is undefined\r\n    at resend (C:\\app\\lib\\upload.js:3:10)\r\n", "resend"),
        ("src/billing/invoice.ts(3,10): error TS2322: Type 'string' is not assignable.", "computeInvoiceTotal"),
        ("./src/retry.go:5:9: undefined: time", "Backoff"),
        (
            "It crashes\n\nThis looks wrong:\n```\n> claims = decode_claims(token)\n```\n" + "So it is. " * 3000,
            "Session.refresh",
        ),
    ],
    ids=["Python", "Node", "tsc", "Go", "a quoted line"],
)
def test_a_report_gives_the_function_that_it_points_at(depot, report, symbol):
    assert search(depot, report)[0]["symbol"] == symbol


def test_weaker_hits_are_signatures_unless_a_budget_is_given(host, tmp_path):
    body = "".join(f"    total += ledger_entry_{n}.amount\n" for n in range(30))
    files = {f"m{n}.py": f"@cached\ndef sum_{n}(ledger):\n{body}" for n in range(10)}
    project = Project(host, make_repo(tmp_path / "r", files)).check()
    hits = project.search("ledger amount")
    assert [hit["snippet"].count("\n") for hit in hits] == [31] * 4 + [0] * 6
    assert all(hit["snippet"].startswith("def sum_") and hit["end_line"] == 32 and hit["clipped"] for hit in hits[4:])
    assert not any("clipped" in hit for hit in project.search("ledger amount", budget_tokens=8000))


def test_a_memory_that_is_attached_leaves_its_place_to_another_hit(host, tmp_path):
    files = {f"m{n}.py": f"def sum_{n}(ledger):\n    return ledger.amount\n" for n in range(5)}
    project = Project(host, make_repo(tmp_path / "r", files)).check()
    project.call("memory_store", information="The ledger amount is in cents", anchors=["m0.py:sum_0"])
    results = project.search("ledger amount", limit=4)
    assert [each["source"] for each in results] == ["code"] * 4
    assert results[0]["memories"][0]["information"] == "The ledger amount is in cents"


def test_chunks_without_units_are_searched_until_they_are_indexed_again(host, tmp_path):
    project = Project(host, make_repo(tmp_path / "r", SHOP)).check()
    where = AllOf(schema.IS_CODE, project.points_of("src/retry.go"))
    host.engine.collection.code.set_fields(where, "state", {"unit": ""})
    assert "time.Second << attempt" in project.search("backoff after a failed attempt")[0]["snippet"]
