import random
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import indexer
from indexer.search import exact
from indexer.search.filters import coverage
from moorings.host.assembly import Host
from moorings_core.errors import MooringsError
from moorings_core.text import tokens
from tests.indexer.project import SHOP, Project
from tests.support import fresh_settings, make_repo, write

SECRET = "AKIA" + "Q3EGRZ7XW2LP5NVB"
FILES = SHOP | {
    "app/[id]/page.tsx": "export const page = 'routed';\n",
    "app/i/page.tsx": "export const other = 'routed';\n",
    "app/(shop)/[[...user-id]]/page.tsx": "export const rest = 'routed';\n",
    "dist/app.min.js": "".join(f"function f{n}(){{return {n}}};" for n in range(400)),
    "odd.py": f'\ufeffNAMES = ["a", "b"]\r\nKEY = "{SECRET}"\r\n\r\ncafé = 1 ',
    "long.py": "def long():\n    mark()\n    mark()\n" + "    something_else()\n" * 60 + "    mark()\n",
    "many.txt": "".join(f"row {n}\n" for n in range(3000)),
    "logo.dat": b"\0\1\2" * 100,
}


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    with fresh_settings(tmp_path_factory.mktemp("exact") / "home") as settings, closing(Host(settings)) as host:
        host.start()
        yield host


@pytest.fixture(scope="module")
def shop(services, tmp_path_factory):
    return Project(services, make_repo(tmp_path_factory.mktemp("shop"), FILES)).check()


def grep(project, query, match="literal", **arguments):
    return project.call("context_search", query=query, match=match, **arguments)


def lines(reply):
    return [(hit["path"], line) for hit in reply["results"] for line in hit["matches"]]


def test_the_lines_are_those_of_git_grep(services, tmp_path):
    chance = random.Random(12)
    files = {path.name: path.read_text() for path in sorted(Path(indexer.__file__).parent.glob("graph/*.py"))}
    project = Project(services, make_repo(tmp_path / "code", files)).check()
    rows = [row for text in files.values() for row in text.split("\n") if len(row) > 8]
    cases = [("regex", each) for each in (r"^def ", r":$", r"^$", r"(?i)SYMBOL\b", r"\)\s+\w", r"[^a-z]{12}", "x*")]
    for row in chance.sample(rows, 40):
        start = chance.randrange(len(row) - 2)
        cases.append(("literal", row[start : start + chance.randint(1, 20)]))
    for match, query in cases:
        command = ["git", "grep", "-n", "-F" if match == "literal" else "-P", "-e", query]
        printed = subprocess.run(command, cwd=project.root, capture_output=True, text=True).stdout.splitlines()
        expected = sorted((row.split(":")[0], int(row.split(":")[1])) for row in printed)
        reply = grep(project, query, match, budget_tokens=200_000)
        assert sorted(lines(reply)) == expected, query
        assert reply["total"] == grep(project, query, match, limit=1)["total"] == len(expected), query
        for hit in reply["results"]:
            own = files[hit["path"]].split("\n")[hit["start_line"] - 1 : hit["end_line"]]
            assert hit.get("snippet", "") == "\n".join(own)


def test_lines_are_grouped_by_symbol_and_source_comes_first(shop):
    hits = grep(shop, "token")["results"]
    assert [hit["path"] for hit in hits] == ["src/auth.py", "tests/test_auth.py", "README.md"]
    assert (hits[0]["symbol"], hits[0]["matches"]) == ("Session.refresh", [7, 8, 9, 10])
    far = [(hit["symbol"], hit["matches"]) for hit in grep(shop, "mark()")["results"]]
    assert far == [("long", [2, 3]), ("long", [64])]
    assert lines(grep(shop, "mark()", per_path=1)) == [("long.py", 2), ("long.py", 3)]


def test_a_hit_brings_the_memories_of_its_symbol_and_no_others(shop):
    anchors = [{"path": "src/auth.py", "symbol": "Session.refresh"}]
    shop.call("memory_store", information="Mobile clients rely on the hour", anchors=anchors)
    shop.call("memory_store", information="lifetime=3600 is a matter of taste")
    [hit] = grep(shop, "lifetime=3600")["results"]
    assert [memory["information"] for memory in hit["memories"]] == ["Mobile clients rely on the hour"]
    assert "memories" not in grep(shop, "lifetime=3600", include_memories=False)["results"][0]


@pytest.mark.parametrize(
    ("query", "arguments", "expected"),
    [
        ('["a", "b"]', {}, [1]),
        ("^NAMES.*]$", {"match": "regex"}, [1]),
        ("= 1 ", {}, [4]),
        (" NAMES", {}, []),
        ('"b"]\r\nKEY', {}, [1, 2]),
        ("(?i)CAFÉ", {"match": "regex"}, [4]),
        ("café", {"phrasings": '"a", "b"'}, [1, 4]),
        (["KEY", "KEY ="], {}, [2]),
        (SECRET, {}, []),
    ],
)
def test_a_pattern_is_taken_as_it_is_given(shop, query, arguments, expected):
    reply = grep(shop, query, under="odd.py", **arguments)
    assert ([line for _, line in lines(reply)], reply["total"]) == (expected, len(expected))


def test_a_minified_line_shows_the_text_around_the_match(shop):
    [hit] = grep(shop, "return 321}")["results"]
    assert FILES["dist/app.min.js"].startswith(hit["snippet"])
    assert "return 321}" in hit["excerpt"]
    assert tokens(hit) < 150
    assert "symbol" not in hit


@pytest.mark.parametrize("budget", [100, 500, 4000])
def test_a_cut_list_counts_what_is_left_out(shop, budget):
    reply = grep(shop, r"^row \d", "regex", budget_tokens=budget)
    assert (reply["total"], reply["truncated"]) == (3000, True)
    assert tokens(reply) <= budget
    assert f"{3000 - len(lines(reply)):,} of 3,000" in reply["warnings"][-1]
    assert all(len(hit["matches"]) == len(hit["snippet"].split("\n")) for hit in reply["results"])


def test_no_match_says_why(shop):
    reply = grep(shop, "HASH_PASSWORD")
    assert (reply["results"], reply["total"]) == ([], 0)
    assert all(part in reply["warnings"][0] for part in ("No line matches", "(?i)", "logo.dat"))
    assert "(?i)" not in grep(shop, "zzqxwv")["warnings"][0]


@pytest.mark.parametrize("pattern", ["a(?=b)", r"(a)\1", "(", r"\pL{50}"])
def test_a_pattern_that_re2_cannot_run_is_refused(shop, pattern):
    with pytest.raises(MooringsError, match="regular expression is"):
        grep(shop, pattern, "regex")


def test_no_pattern_hangs(services, tmp_path, monkeypatch):
    project = Project(services, make_repo(tmp_path / "hard", {"a.txt": "a" * 100_000 + "!\n"})).check()
    assert grep(project, "^(a+)+$", "regex")["total"] == 0
    assert "takes too long" in grep(project, ".{900}b", "regex")["warnings"][0]
    monkeypatch.setattr(exact, "_SECONDS", -1)
    assert "takes too long" in grep(project, "a")["warnings"][0]


def test_edits_and_removals_are_seen_without_events(services, tmp_path):
    project = Project(services, make_repo(tmp_path / "edits", {"a.py": "old = 1\n", "b.py": "old = 2\n"})).check()
    assert grep(project, "old")["total"] == 2
    services.index.live(services.index.scope(project.caller, None)[1][0]).stop()
    write(project.root, {"a.py": "\n\nold = 'newer'\n"})
    (project.root / "b.py").unlink()
    assert lines(grep(project, "old")) == lines(grep(project, "newer")) == [("a.py", 3)]


def test_a_checkout_of_another_machine_is_searched_from_the_store(services, tmp_path):
    project = Project(services, make_repo(tmp_path / "far", {"a.py": "far = 1\n"})).check()
    [checkout] = services.index.scope(project.caller, None)[1]
    services.index._live.pop(checkout.id).stop()
    services.index.texts.forget(checkout.id)
    services.engine.registry.save_checkout(replace(checkout, machine="another"))
    (project.root / "a.py").unlink()
    assert lines(grep(project, "far =", repo=checkout.repo)) == [("a.py", 1)]


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: b"x" * len(data), lambda data: data.replace(b"scrypt", b"bcrypt")]
)
def test_a_damaged_cache_is_filled_again(settings, tmp_path, damage):
    root = make_repo(tmp_path / "shop", SHOP)
    for _ in range(2):
        with closing(Host(settings)) as host:
            host.start()
            assert grep(Project(host, root).check(), "scrypt")["total"] == 2
        [file] = (settings.moorings_home / "cache").iterdir()
        file.write_bytes(damage(file.read_bytes()))


def test_verbatim_lines_takes_whole_words_and_source_first(shop):
    index = shop.host.index
    checkouts = index.scope(shop.caller, None)[1]
    covered = coverage(checkouts, [index.catalog(checkouts[0])])

    def found(text, **options):
        return {
            covered.entry(file).path: at for file, at in exact.verbatim_lines(index, covered, text, **options).items()
        }

    assert found("token", whole_word=True, most_files=5) == {"src/auth.py": [7, 8, 9], "README.md": [5]}
    assert found("token", whole_word=False, most_files=1) == {"src/auth.py": [7, 8, 9, 10]}


@pytest.mark.parametrize("match", ["auto", "literal"])
def test_paths_may_be_absolute_or_hold_brackets(shop, match):
    page, rest = "app/[id]/page.tsx", "app/(shop)/[[...user-id]]/page.tsx"

    def paths(**filters):
        return set(shop.paths("routed", match=match, **filters))

    for glob in (page, "app/[id]/**", "[id]", f"{shop.root}/{page}", f"{shop.root}/app/[id]/*.{{ts,tsx}}"):
        assert paths(path_glob=glob) == {page}
        assert paths(not_glob=glob, under="app") == {rest, "app/i/page.tsx"}
    assert paths(path_glob=rest) == paths(under=f"{shop.root}/app/(shop)") == {rest}
    assert paths(path_glob="app/[a-z]/*") == {"app/i/page.tsx"}


@pytest.mark.parametrize("match", ["auto", "literal", "regex"])
@pytest.mark.parametrize(
    "filters",
    [{"under": "nowhere"}, {"path_glob": "*.zig"}, {"not_glob": "*"}, {"language": "go", "under": "tests"}],
)
def test_a_filter_that_matches_no_file_says_so(shop, match, filters):
    reply = grep(shop, "token", match, include_memories=False, **filters)
    [warning] = [each for each in reply["warnings"] if each.startswith("No indexed file matches")]
    assert reply["results"] == []
    assert all(name in warning for name in filters)


def test_a_query_may_be_a_whole_issue(shop):
    stored = shop.call("memory_store", information="The tax on an invoice is rounded by line")
    query = ("the tax on an invoice is rounded by line " * 800)[:32_000]
    assert shop.call("memory_find", query=query)["results"][0]["id"] == stored["id"]
    assert "src/billing/invoice.ts" in shop.paths(query)
    assert grep(shop, query)["total"] == 0


def test_the_command_prints_as_grep_does_and_reads_standard_input(moorings, tmp_path):
    root = make_repo(tmp_path / "shop", SHOP)
    done = moorings.run("search", "-n", "5", "-", "--match", "literal", cwd=root, input="scrypt(\n")
    assert done.stdout == "src/auth.py:15:    return scrypt(password)\n"
    assert "1 matching line" in done.stderr
