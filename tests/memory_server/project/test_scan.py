import shutil

import pytest

from memory_server.project.sections import read_document
from memory_server.project.sources import kind_of
from moorings_core.repos.scope import Caller
from tests.support import eventually, make_repo, write

TOKEN = "ghp_" + "a1B2" * 9
RULES = """\
# Shop

## Testing

Run pytest.

```sh
# not a heading
```

## Style

### Names

Use snake case.

## Releases

Tag on Fridays.
"""
RECORD = "# 1. Use PostgreSQL\n\nDate: 2021-03-04\n\n## Status\n\nAccepted\n\n## Decision\n\nWe need transactions.\n"
FILES = {
    "CLAUDE.md": RULES,
    "AGENTS.md": f"{RULES}\n## Deploying\n\nExport {TOKEN} first.\n",
    ".cursor/rules/web.mdc": "---\ndescription: Web\nglobs: *.tsx\n---\nPrefer hooks.\n",
    ".cursorrules": "Be brief.\n\n" + "A long line. " * 300,
    "docs/adr/0001-postgres.md": RECORD,
    "docs/adr/0002-mongo.md": "---\nstatus: superseded by 1\n---\n# Use Mongo\n\nIt is quick.\n",
    "README.md": "# Not instructions\n\nHello.\n",
}


class Project:
    def __init__(self, host, root):
        self.host, self.root = host, root

    def call(self, tool, **arguments):
        return self.host.tools.call(tool, arguments, Caller(root=self.root, local=True))

    def scan(self, **arguments):
        reply = self.call("project_scan", **arguments)
        return [reply[name] for name in ("created", "updated", "unchanged", "archived")], reply

    def memories(self):
        return {each["information"]: each for each in self.call("memory_list", limit=100)["results"]}

    def id_of(self, words):
        return next(each["id"] for text, each in self.memories().items() if words in text)


@pytest.fixture
def project(host, tmp_path):
    return Project(host, make_repo(tmp_path / "shop", FILES))


def test_sections_become_memories_and_follow_their_files(project):
    assert project.scan(dry_run=True)[0] == [7, 0, 0, 0] and not project.memories()
    counts, reply = project.scan()
    memories = project.memories()
    assert counts == [7, 0, 0, 0] and TOKEN not in str([reply, memories])
    assert [(each["path"], each.get("section")) for each in reply["skipped"]] == [
        ("docs/adr/0002-mongo.md", None),
        ("AGENTS.md", "Deploying"),
    ]
    assert memories["Shop > Style > Names\n\nUse snake case."]["metadata"]["file"] == "CLAUDE.md"
    assert "Web (applies to *.tsx)\n\nPrefer hooks." in memories
    decision = memories["1. Use PostgreSQL > Decision\n\nWe need transactions."]["metadata"]
    assert (decision["type"], decision["created_at"][:10]) == ("decision", "2021-03-04")
    assert project.scan()[0] == [0, 0, 7, 0] and project.memories() == memories

    names, releases = project.id_of("snake"), project.id_of("Fridays")
    (project.root / "AGENTS.md").unlink()
    write(project.root, {"CLAUDE.md": RULES.replace("snake", "camel").partition("## Releases")[0]})
    assert project.scan()[0] == [0, 1, 5, 1] and project.id_of("camel") == names
    write(project.root, {"CLAUDE.md": RULES.replace("\n", "\r\n").encode("utf-16")})
    assert project.scan()[0] == [0, 2, 5, 0] and project.id_of("Fridays") == releases


def test_the_user_s_edit_delete_and_archive_hold(project, host):
    project.scan()
    project.call("memory_update", id=project.id_of("snake"), information="Use kebab case.")
    project.call("memory_delete", ids=[project.id_of("Fridays")])
    host.memories.set_lifecycle([project.id_of("pytest")], "archived")
    before = project.memories()
    (project.root / "AGENTS.md").unlink()
    write(project.root, {"CLAUDE.md": RULES.replace("snake", "camel").replace("Fridays", "Mondays")})
    counts, reply = project.scan()
    assert counts == [0, 0, 4, 0] and len(reply["kept"]) == 3
    (project.root / "CLAUDE.md").unlink()
    project.scan()
    assert project.memories() == before


def test_the_index_gives_the_same_memories_as_the_files(project, host, tmp_path):
    project.scan()
    live = host.index.add_root(project.root)
    eventually(lambda: live.ready)
    live.stop()
    shutil.move(project.root, tmp_path / "elsewhere")
    reply = host.tools.call("project_scan", {"repo": "shop"}, Caller())
    assert [reply[name] for name in ("created", "updated", "unchanged", "archived")] == [0, 0, 7, 0]
    assert "credential" in reply["skipped"][-1]["reason"]


def test_nothing_outside_the_root_or_ignored_is_read(host, tmp_path):
    write(tmp_path, {"outside/copilot-instructions.md": "Outside.", "outside/rules.md": "Outside."})
    files = {"ai.md": "Inside.", ".gitignore": "CONVENTIONS.md", "CONVENTIONS.md": "Mine.", ".env": "A=b"}
    project = Project(host, make_repo(tmp_path / "shop", files))
    links = {"CLAUDE.md": "../outside/rules.md", ".github": "../outside", "GEMINI.md": ".env", "AGENTS.md": "ai.md"}
    for name, target in links.items():
        (project.root / name).symlink_to(target)
    skipped = {each["path"] for each in project.scan()[1]["skipped"]}
    assert list(project.memories()) == ["Inside."]
    assert skipped == {"CLAUDE.md", "GEMINI.md", "CONVENTIONS.md", ".github/copilot-instructions.md"}
    write(project.root, {".mooringsignore": "!CONVENTIONS.md\n"})
    project.scan()
    assert "Mine." in project.memories()


def test_which_files_count():
    assert {kind_of(path) for path in ("api/AGENTS.md", "claude.md", ".windsurfrules")} == {"instructions"}
    assert {kind_of(path) for path in ("doc/architecture/decisions/1-a.md", "ADR-007.md")} == {"decisions"}
    assert not any(map(kind_of, ["docs/agents.md", "vendor/x/CLAUDE.md", "adr/README.md", "adr/0000-template.md"]))


def test_a_long_section_is_cut_between_items_and_loses_nothing():
    items = [f"- Rule {number} says " + "something " * 20 + "more." for number in range(100)]
    sections = read_document("AGENTS.md", "instructions", "## Rules\n" + "\n".join(items)).sections
    assert len({each.key for each in sections}) == len(sections) > 5
    assert "\n".join(each.body for each in sections).split("\n") == items


@pytest.mark.parametrize("globs", [" *.{a,b},**/c", ' ["*.{a,b}", "**/c"]', "\n  - '*.{a,b}'\n  - **/c"])
def test_a_rule_keeps_its_globs_however_they_are_written(globs):
    text = f"---\nglobs:{globs}\nalwaysApply: false\n---\n##\xa0Style\n\nUse\xa0tabs."
    [section] = read_document(".cursor/rules/a.mdc", "instructions", text).sections
    assert section.text == "Style (applies to *.{a,b}, **/c)\n\nUse tabs."


def test_the_files_that_aider_reads_are_scanned_if_they_are_in_the_project(host, tmp_path):
    write(tmp_path, {"outside.md": "Not ours.\n"})
    files = {"CODING_GUIDELINES.md": "Be kind.\n", "docs/style.md": "Use tabs.\n", "a.py": "x = 1\n"}
    project = Project(host, make_repo(tmp_path / "shop", files))
    (project.root / "link.md").symlink_to(tmp_path / "outside.md")

    def scan(settings):
        (project.root / ".aider.conf.yml").write_text(settings)
        return project.scan()

    assert scan("read: ./docs/style.md")[1]["files"] == ["CODING_GUIDELINES.md", "docs/style.md"]
    assert not any("applies_to" in each["metadata"] for each in project.memories().values())
    counts, reply = scan(f"read: [docs, ../outside.md, {tmp_path}/outside.md, link.md, a.py, gone.md]")
    assert (counts, len(reply["skipped"])) == ([0, 0, 2, 0], 4) and "gone.md" in reply["warnings"][0]
    counts, reply = scan("read: [broken")
    assert (counts, reply["skipped"][0]["reason"]) == ([0, 0, 1, 0], "it is not valid YAML")
    assert scan("model: any")[0] == [0, 0, 1, 1]
