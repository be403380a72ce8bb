"""What a named token owns, and what others can do to it."""

import pytest

from moorings_core.errors import MooringsError
from tests.access.team import RETRY
from tests.support import eventually, write


@pytest.fixture
def one(team):
    return team.holder()


@pytest.fixture
def other(team):
    return team.holder()


def whole(holder, memory):
    return holder.call("memory_get", id=memory, include_private=True)


def test_the_token_is_the_author_and_owner_whatever_the_metadata_says(team, one, other):
    claims = {"author": other.name, "owner": other.name, "scope_id": other.name}
    memory = one.store("Tabs, please", scope="user", **claims)
    one.call("memory_update", id=memory, metadata=claims)
    assert whole(one, memory)["metadata"]["author"] == one.name
    for stranger in (other, team.shared):
        with pytest.raises(MooringsError, match="No memory has the id"):
            whole(stranger, memory)
    assert team.local("memory_get", id=memory)["information"] == "Tabs, please"
    assert other.store("Tabs, please", scope="user", **claims) != memory


def test_only_its_author_makes_a_memory_personal_and_its_personal_past_stays_so(one, other):
    memory = one.store("A draft about queues", scope="user")
    one.call("memory_update", id=memory, information="Queues are durable", metadata={"scope": "global"})
    assert [each["revision"] for each in other.call("memory_history", id=memory)["results"]] == [2]
    with pytest.raises(MooringsError, match="Only its author"):
        other.call("memory_update", id=memory, metadata={"scope": "user", "author": other.name})


def test_two_people_index_a_personal_session_of_one_name(one, other):
    for holder in (one, other):
        messages = [{"id": "1", "content": f"I am {holder.name}"}]
        holder.call("session_index", session_id="same", messages=messages, metadata={"scope": "user"})
    for holder in (one, other):
        [message] = holder.call("memory_list", session_id="same")["results"]
        assert message["information"] == f"I am {holder.name}"


def test_private_text_is_found_by_its_owner_alone_and_survives_the_edits_of_others(one, other):
    text = "The gate opens <private>with zeppelin</private>"
    memory = one.store(text)
    search = {"query": "zeppelin", "mode": "keyword", "include_private": True}
    assert [each["id"] for each in one.call("memory_find", **search)["results"]] == [memory]
    assert other.call("memory_find", **search)["results"] == []
    assert other.call("memory_store", information=text)["status"] == "created"  # a right guess is not confirmed
    assert "zeppelin" not in str(other.call("memory_update", id=memory, information="The gate is shut"))
    assert whole(one, memory)["information"] == "The gate is shut\n<private>with zeppelin</private>"
    with pytest.raises(MooringsError, match="another person's private text"):
        other.call("memory_update", id=memory, information="The gate <private>is mine</private>")
    own = other.store("A fence")
    other.call("memory_merge", ids=[own, memory], information="A fence and [private]")
    assert "zeppelin" not in str(other.call("memory_history", id=own, include_private=True))


def test_one_person_repeating_an_outcome_does_not_outvote_the_others(team, one, other):
    memory = one.store("Deploy on Tuesdays")
    for _ in range(3):
        one.call("memory_outcome", ids=[memory], signal=0, weight=10)
    for holder in (other, team.holder(), team.holder()):
        holder.call("memory_outcome", ids=[memory], signal=1)
    shown = whole(one, memory)
    assert (shown["outcomes"], shown["confidence"]) == (6, round(4 / 7, 3))


def test_a_limited_token_writes_only_within_its_limits(team, one):
    limited = team.holder(repos=["shop"], workspaces=["web"])
    memory, general = limited.store("Buttons are blue"), one.store("Links are green", repo="*", workspace="web")
    assert whole(limited, memory)["metadata"]["workspace"] == "web"
    repos = [each["id"] for each in team.local("repo_list")["results"]]
    for tool, arguments in [
        ("memory_store", {"information": "Elsewhere", "repo": "vault"}),
        ("memory_store", {"information": "Elsewhere", "repo": "brand-new"}),
        ("memory_store", {"information": "Elsewhere", "repo": "scope::brand-new:shop"}),
        ("memory_store", {"information": "Elsewhere", "repo": "*"}),
        ("memory_store", {"information": "Instead", "supersedes": [general]}),
        ("memory_update", {"id": memory, "metadata": {"repo": "vault"}}),
        ("memory_workspaces", {"action": "move", "ids": [memory], "to": "default"}),
        ("memory_update", {"id": general, "metadata": {"repo": "shop"}}),
        ("memory_delete", {"ids": [memory, general]}),
    ]:
        with pytest.raises(MooringsError, match="may not write"):
            limited.call(tool, **arguments)
    assert limited.call("memory_status")["total"] == 2
    assert [each["id"] for each in team.local("repo_list")["results"]] == repos


def test_tools_that_also_list_change_nothing_for_a_reader(team, one):
    reader, memory = team.holder(role="read"), one.store("Keep me")
    for tool, arguments in [
        ("memory_review", {"action": "retire", "ids": [memory]}),
        ("memory_workspaces", {"action": "delete", "workspace": "default", "confirm": True}),
        ("memory_identities", {"action": "add", "name": "a", "aliases": ["b"]}),
        ("memory_retention", {"action": "set", "max_count": 1}),
        ("call_tool", {"name": "memory_delete", "arguments": {"ids": [memory]}}),
    ]:
        with pytest.raises(MooringsError, match="is read-only"):
            reader.call(tool, **arguments)
    with pytest.raises(MooringsError, match="admin's token"):
        one.call("memory_retention", action="set", max_count=1)


def test_an_admin_lists_who_changed_or_deleted_what(team, one, other):
    memory = one.store("Soon gone")
    other.call("memory_update", id=memory, information="Sooner gone")
    team.shared.call("memory_update", id=memory, state="archived")
    one.call("memory_delete", ids=[memory])
    entries = team.holder(role="admin").call("audit_list", id=memory[:8])["results"]
    told = [(each["who"], each["action"]) for each in entries]
    assert told == [(one.name, "deleted"), ("the owner", "archived"), (other.name, "edited")]
    assert "gone" not in str(entries)


def test_what_an_upload_shows_stays_with_its_owner(team, one, other):
    common = other.store("It waits a minute at most", "retry.py:backoff")
    waiting = other.store("It will be there", "later.py:helper")
    one.upload({"retry.py": RETRY, "later.py": "def helper():\n    return 'unpushed'\n"})
    pushed = one.store("It starts at a second", "retry.py:backoff")
    assert not team.host.memories.get(pushed).anchors[0].owner
    one.upload({"retry.py": "def other():\n    return 'unpushed'\n"})
    assert [whole(one, each)["anchors"][0]["status"] for each in (common, waiting)] == ["missing", "current"]
    team.host.memories.coordinator.flush()
    assert [whole(other, each)["anchors"][0]["status"] for each in (common, waiting)] == ["current", "unverified"]
    assert not team.host.memories.get(common).anchors[0].doubts
    one.upload({"retry.py": RETRY.replace("60", "'unpushed'")})
    [anchor] = whole(other, one.store("It waits for longer", "retry.py:backoff"))["anchors"]
    assert (anchor["status"], "withheld" in anchor, "diff" in anchor) == ("changed", True, False)
    other.checkout = one.checkout
    assert other.call("context_search", query="unpushed", match="literal")["results"] == []


def test_code_that_was_anchored_in_an_upload_is_shown_once_it_is_pushed(team, one, other):
    code = "def limit():\n    return 100\n"
    one.upload({"limit.py": code})
    memory = one.store("The limit is the bank's", "limit.py:limit")
    assert team.host.memories.get(memory).anchors[0].owner == one.name
    write(team.shop, {"limit.py": code})
    team.local("index_repo", repo="shop")
    eventually(lambda: not team.host.memories.get(memory).anchors[0].owner)
    write(team.shop, {"limit.py": code.replace("100", "200")})
    assert "return 100" in eventually(lambda: whole(other, memory)["anchors"][0].get("diff"))


def test_a_scan_passes_over_a_section_whose_private_text_is_another_persons(one, other):
    rules = "# Deploys\n\nAlways deploy from the main branch, and <private>ask the porter</private> first.\n"
    for holder in (one, other):
        holder.upload({"CLAUDE.md": rules})
    assert one.call("project_scan")["created"] == 1
    assert [each["reason"] for each in other.call("project_scan")["kept"]] == ["its private text is another person's"]
