import json

import pytest

from moorings.host.assembly import Host
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Caller
from moorings_core.text import tokens
from tests.indexer.project import SHOP, Project
from tests.support import eventually, fresh_settings, make_repo

RELATED = "An expired token must be exchanged before any retry"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    with fresh_settings(folder / "home") as settings:
        host = Host(settings)
        host.start()
        other = Project(host, make_repo(folder / "other", {"token.py": "def refresh_expired_token():\n    pass\n"}))
        other.embed().call("memory_store", information="Elsewhere an expired token is never exchanged")
        project = Project(host, make_repo(folder / "shop", SHOP)).embed()
        project.call("memory_store", information=RELATED)
        project.call("memory_store", information="The office plants are watered on Mondays")
        yield project
        host.close()


def test_code_comes_with_related_memories_of_its_own_repo_only(shop):
    reply = shop.call("context_search", query="exchange an expired token")
    assert "warnings" not in reply
    results = reply["results"]
    assert [each["information"] for each in results if each["source"] == "memory"] == [RELATED]
    assert "token.py" not in [each.get("path") for each in results]
    assert [each["score"] for each in results] == sorted((each["score"] for each in results), reverse=True)
    hit = next(each for each in results if each["source"] == "code")
    assert hit["snippet"] == "\n".join(SHOP["src/auth.py"].split("\n")[hit["start_line"] - 1 : hit["end_line"]])


@pytest.mark.parametrize(
    ("query", "path"),
    [
        ("how is an expired token refreshed", "src/auth.py"),
        ("tests for refreshing an expired token", "tests/test_auth.py"),
        ("readme on tokens", "README.md"),
        ("compute invoice totals", "src/billing/invoice.ts"),
        ("bill amount calculation", "src/billing/invoice.ts"),
        (["zzzz", "backoff attempt"], "src/retry.go"),
    ],
)
def test_expected_first_hits(shop, query, path):
    assert shop.paths(query)[0] == path


@pytest.mark.parametrize("query", ["refresh", "Session.refresh", "Session::refresh()", "def refresh"])
def test_a_name_gives_its_definition(shop, query):
    hit = shop.search(query, include_memories=False)[0]
    assert (hit["path"], hit["symbol"], hit["start_line"], hit["end_line"]) == ("src/auth.py", "Session.refresh", 7, 10)


def test_filters(shop):
    query = "token invoice backoff"
    assert shop.paths(query, language="TS") == ["src/billing/invoice.ts"]
    assert shop.paths(query, under="./src/billing/") == ["src/billing/invoice.ts"]
    assert shop.paths(query, under="src/bill") == []
    assert shop.paths("backoff", path_glob="*.{go,md}")[0] == "src/retry.go"
    assert shop.paths("expired token", path_glob="*.{go,md}")[0] == "README.md"
    assert shop.paths(query, path_glob="**/*.py", not_glob="tests/**") == ["src/auth.py"]


def test_options_shape_the_reply(shop):
    query = "exchange an expired token"

    def sources(**arguments):
        return [each["source"] for each in shop.search(query, **arguments)]

    assert set(sources(include_memories="false")) == set(sources(memory_weight=0)) == {"code"}
    assert sources(memory_weight=5)[0] == "memory"
    assert sources(per_source_limits='{"code": 0}') == ["memory"]
    assert len(sources(limit="2", repo="", under=None)) == 2
    hit = shop.search(query, include_memories=False, include_snippet=False, explain=True)[0]
    assert "snippet" not in hit
    assert hit["explain"]["words"] > 0


def test_every_repo_is_searched_on_request_or_without_a_choice(shop):
    for caller, repo in ((shop.caller, "*"), (Caller(), None)):
        hits = shop.host.tools.call("context_search", {"query": "refresh expired token", "repo": repo}, caller)[
            "results"
        ]
        assert {hit["repo"] for hit in hits if hit["source"] == "code"} == {"shop", "other"}
    assert shop.paths("refresh expired token", repo="other") == ["token.py"]
    with pytest.raises(MooringsError, match="other, shop"):
        shop.host.tools.call("memory_store", {"information": "Whose is this?"}, Caller())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"query": "x" * 32_001}, "32000"),
        ({"query": "  "}, "'query' is required"),
        ({"query": "x", "limit": 101}, "'limit'.*100"),
        ({"query": "x", "limt": 1}, "Did you mean 'limit'"),
        ({"query": "x", "language": "klingon"}, "python"),
        ({"query": "x", "repo": "nowhere"}, "other, shop"),
    ],
)
def test_bad_arguments_are_named(shop, arguments, message):
    with pytest.raises(MooringsError, match=message):
        shop.call("context_search", **arguments)


def test_a_reply_fits_its_budget_and_says_that_it_was_cut(host, tmp_path):
    body = "".join(f"    total += ledger_entry_{n}.amount\n" for n in range(30))
    files = {f"m{n}.py": f"def sum_{n}():\n{body}\n\ndef again_{n}():\n{body}" for n in range(30)}
    project = Project(host, make_repo(tmp_path / "r", files)).check()
    for budget in (200, 1000, 4000):
        reply = project.call("context_search", query="ledger amount", limit=100, budget_tokens=budget)
        assert reply["results"]
        assert tokens(json.dumps(reply, separators=(",", ":"))) <= budget
        assert reply["truncated"]
        assert "budget_tokens" in reply["warnings"][-1]
    assert project.paths("ledger amount", under="m1.py") == ["m1.py", "m1.py"]
    assert project.paths("ledger amount", under="m1.py", per_path=1) == ["m1.py"]


def test_micro_chunks_give_the_same_answer_in_fewer_lines(host, tmp_path):
    steps = [f"    value = combine(value, part_{n}, scale)" for n in range(28)]
    steps[17] = "    purge_quarantine(value)"
    filler = "".join(f"\n\ndef other_{n}():\n" + "\n".join(steps[:10]) for n in range(60))
    source = filler + "\n\n\ndef process(value):\n" + "\n".join(steps) + "\n"
    project = Project(host, make_repo(tmp_path / "r", {"a.py": source})).check()
    [whole] = project.search("purge quarantine")
    host.engine.collection.configure({"index_micro_chunks": True, "max_micro_chunks_per_file": 400})
    [tight] = project.check().search("purge quarantine")
    assert "purge_quarantine" in tight["snippet"]
    assert len(tight["snippet"]) < 0.85 * len(whole["snippet"])
    assert "\n".join(source.split("\n")[tight["start_line"] - 1 : tight["end_line"]]).startswith(tight["snippet"])

    host.engine.collection.configure({"max_micro_chunks_per_file": 5})
    starts = [
        each.payload["metadata"]["start_line"] for each in project.check().stored() if "micro" in each.payload["state"]
    ]
    assert len(starts) == 5
    assert max(starts) > 0.75 * source.count("\n")


def test_without_a_model_everything_works_on_keywords(settings, tmp_path):
    host = Host(settings.model_copy(update={"embedding_model": "no/such-model"}))
    host.start()
    project = Project(host, make_repo(tmp_path / "r", SHOP)).check()
    project.call("memory_store", information=RELATED)
    eventually(lambda: host.engine.embedder.model() or host.engine.embedder.error)
    reply = project.call("context_search", query="exchange an expired token")
    assert {each["source"] for each in reply["results"]} == {"code", "memory"}
    assert any("keywords only" in warning and "no/such-model" in warning for warning in reply["warnings"])
    host.close()
