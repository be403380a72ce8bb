import json

import pytest

from moorings_core.errors import MooringsError
from tests.memory_server.backup.machines import SEEDS, Machine, act, seeded


def replaceable(contents):
    """Tombstones, repos and hours of use are only ever added to."""
    return {key: value for key, value in contents.items() if key[0] not in ("tombstone", "repo", "active-hours")}


@pytest.mark.parametrize("seed", SEEDS)
def test_after_random_operations_a_backup_restores_to_an_equal_store(seed, laptop, server, file, monkeypatch):
    random = seeded(seed, monkeypatch)
    for operations in (50, 20, 20):  # into an empty store, then into one that holds the backup before
        for _ in range(operations):
            act(laptop, random)
        saved = laptop.contents()
        count = laptop.back_up(file)["memories"]
        server.restore(file)
        assert server.contents() == saved
    assert count > 10
    assert server.restore(file)["unchanged"] == count
    assert server.contents() == saved

    for _ in range(30):
        act(server, random)
    later = server.contents()
    server.restore(file)
    assert server.contents() == later

    assert server.restore(file, strategy="replace", dry_run=True)["dry_run"]
    assert server.contents() == later
    safety = server.restore(file, strategy="replace")["safety_backup"]
    replaced = server.contents()
    assert replaceable(replaced) == replaceable(saved)
    server.restore(safety, strategy="replace")
    assert replaceable(server.contents()) == replaceable(later)


def test_merge_keeps_newer_edits_and_deletions_and_takes_the_rest(laptop, server, file):
    edited, deleted, stale, gone = (laptop.store(text) for text in ("edited", "deleted", "stale", "gone"))
    laptop.back_up(file)
    server.restore(file)
    server.edit(edited, "edited here")
    server.call("memory_delete", ids=[deleted])
    laptop.edit(stale, "fresh")
    laptop.call("memory_delete", ids=[gone])
    laptop.store("new")
    laptop.back_up(file)
    expected = {"created": 1, "updated": 1, "kept_newer": 1, "kept_deleted": 1, "deleted": 1, "unchanged": 0}
    before = server.contents()
    assert server.restore(file, dry_run=True).items() >= expected.items()
    assert server.contents() == before
    assert server.restore(file).items() >= expected.items()
    assert server.texts() == ["edited here", "fresh", "new"]
    assert server.history(stale) == ["stale"]
    assert server.call("memory_find", query="fresh")["results"][0]["id"] == stale


def test_merge_keeps_a_later_edit_over_more_edits_or_a_deletion_elsewhere(laptop, server, file):
    rewritten, deleted = laptop.store("first"), laptop.store("doomed")
    laptop.back_up(file)
    server.restore(file)
    laptop.edit(rewritten, "second")
    laptop.edit(rewritten, "third")
    laptop.call("memory_delete", ids=[deleted])
    laptop.back_up(file)
    server.edit(rewritten, "latest")
    server.edit(deleted, "still needed")
    server.restore(file)
    assert server.texts() == ["latest", "still needed"]
    assert {"first", "second", "third"} <= set(server.history(rewritten))
    once = server.contents()
    server.restore(file)
    assert server.contents() == once


def test_replace_touches_only_what_is_covered_and_can_be_undone(laptop, file):
    edited, deleted = laptop.store("runbook", workspace="ops"), laptop.store("pager", workspace="ops")
    laptop.back_up(file, workspaces=["ops"])
    laptop.edit(edited, "spoilt")
    laptop.call("memory_delete", ids=[deleted])
    laptop.store("junk", workspace="ops")
    laptop.store("elsewhere")
    laptop.call("memory_retention", action="set", max_count=500, repo="*")
    before = laptop.contents()
    reply = laptop.restore(file, strategy="replace")
    assert (reply["created"], reply["updated"], reply["deleted"]) == (1, 1, 1)
    assert laptop.texts() == ["elsewhere", "pager", "runbook"]
    assert laptop.call("memory_retention", repo="*")["results"]
    laptop.restore(reply["safety_backup"], strategy="replace")
    assert laptop.contents() == before


def test_replace_changes_nothing_without_its_safety_backup(laptop, file):
    laptop.back_up(file)
    laptop.store("precious")
    obstacle = laptop.engine.settings.moorings_home / "backups"
    obstacle.write_text("in the way")
    with pytest.raises(MooringsError, match="cannot be written"):
        laptop.restore(file, strategy="replace")
    obstacle.unlink()  # the next test has the same folder
    assert laptop.texts() == ["precious"]


def test_replace_is_refused_where_sync_would_undo_it(tmp_path_factory, file):
    with Machine.emptied(tmp_path_factory, "laptop", moorings_sync_url="dbname=unused") as machine:
        machine.back_up(file)
        with pytest.raises(MooringsError, match="syncs with other machines"):
            machine.restore(file, strategy="replace")


def test_isolate_copies_into_a_new_workspace_with_links_and_history(laptop, file):
    one, other = laptop.store("draft"), laptop.store("target")
    laptop.edit(one, "final")
    laptop.call("memory_link", source=one, target=other)
    laptop.back_up(file)
    before = laptop.contents()
    assert laptop.restore(file, strategy="isolate", workspace="look")["created"] == 2
    assert laptop.contents().items() >= before.items()
    copies = {each.information: each for each in laptop.repository.scan() if each.workspace == "look"}
    assert not {each.id for each in copies.values()} & {one, other}
    assert [link.to for link in copies["final"].links] == [copies["target"].id]
    assert laptop.history(copies["final"].id) == ["draft"]
    with pytest.raises(MooringsError, match="Name a new one"):
        laptop.restore(file, strategy="isolate", workspace="look")


def test_filters_leave_out_the_history_tombstones_and_repos_of_the_rest(laptop, file):
    for repo in ("api", "web"):
        laptop.edit(laptop.store(f"{repo} old", repo, tags=["a", "b"]), f"{repo} new")
        laptop.store(f"{repo} ops", repo, workspace="ops", tags=["a"])
        laptop.call("memory_delete", ids=[laptop.store(f"{repo} gone", repo)])
    laptop.store("shared")

    def saved(**filters):
        laptop.back_up(file, **filters)
        document = json.loads(file.read_bytes())
        return sorted(each["information"] for each in document["memories"]), [
            each["type"] for each in document["records"] if "of" in each
        ]

    texts, records = saved(repos=["api"])
    assert (texts, sorted(records)) == (["api new", "api ops"], ["tombstone", "version"])
    assert b"web" not in file.read_bytes()
    assert saved(repos=["*"]) == (["shared"], [])
    assert saved(workspaces=["ops"]) == (["api ops", "web ops"], [])
    assert saved(tags=["a", "b"]) == (["api new", "web new"], ["version", "version"])
    assert laptop.back_up(file, tags=["unused"])["warnings"]
    with pytest.raises(MooringsError, match="No repo is known"):
        laptop.back_up(file, repos=["typo"])
