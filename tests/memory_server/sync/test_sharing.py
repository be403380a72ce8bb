import json
import uuid
from dataclasses import replace

import pytest

from memory_server.model.memory import Link, Memory, Outcomes
from memory_server.sync.bundles import Bundle
from memory_server.sync.git_ref import REF, GitRef
from memory_server.sync.sharing import Sharing, choose
from moorings_core.anchors.model import Anchor
from moorings_core.errors import MooringsError
from moorings_core.records import StoredRecord
from tests.memory_server.sync.peers import API, settle
from tests.support import git, write

pytestmark = pytest.mark.parametrize("place", ["git"], indirect=True)
KEY = "ghp_" + "a1B2" * 9


def push(place, *bundles):
    """As someone who writes to the ref without Moorings' checks."""
    ref = GitRef(place.clone(uuid.uuid4().hex), "origin", "other")
    ref.changes(())
    files = {f"memories/{each.subject[:2]}/{each.subject}.{'0' * 16}.json": each.encoded() for each in bundles}
    ref.write(files, (), erasing=False)


def test_only_the_repos_shared_memories_travel(home, laptop, place):
    shared = home.store("Ask <private>secret Zelda</private>", API)
    home.store("secret for every repo"), home.store("secret of another", "web")
    home.store("secret taste", API, scope="user", scope_id="me")
    home.call("session_index", session_id="s", messages=[{"content": "secret chat"}], repo=API)
    home.call("memory_delete", ids=[gone := home.store("secret and gone", API, scope="agent")])
    rejected = replace(home.memories.get(shared), id=str(uuid.uuid4()), information="secret?", lifecycle="candidate")
    home.repository.create(rejected)
    home.call("memory_update", id=rejected.id, state="archived")
    promoted = home.store("secret draft", API, scope="user")
    home.call("memory_update", id=promoted, information="For all", metadata={"scope": "global"})
    settle(home, laptop)
    assert laptop.texts() == ["Ask [private]", "For all"]
    assert "secret" not in place.dump() and gone not in place.dump()
    assert git(home.clone, "status", "--short") == "" and git(place.target, "branch") == "* main"


def test_what_arrives_touches_nothing_outside_the_repo(home, place):
    foreign, personal = (
        home.memories.get(each) for each in (home.store("web", "web"), home.store("mine", API, scope="user"))
    )
    metadata = foreign.metadata | {"repo": "*"}
    stone = {"id": personal.id, "repo": ".", "workspace": "default", "type": "note", "revision": 1}
    stone |= {"deleted_at": foreign.updated_at}
    sound = Memory(str(uuid.uuid4()), "sound", metadata, links=[Link(foreign.id, "supersedes", 1)], private=["x"])
    push(
        place,
        Bundle(foreign.id, replace(foreign, information="overwritten", revision=9)),
        Bundle.of_record(StoredRecord("tombstone", personal.id, stone, personal.id)),
        Bundle(sound.id, sound),
    )
    home.sync()
    assert home.texts() == ["mine", "sound", "web"]
    arrived = home.memories.get(sound.id)
    assert (arrived.repo, list(arrived.links), list(arrived.private)) == (home.repo.id, [], [])


def test_what_arrives_is_checked_like_other_input(home, place):
    own = home.memories.get(home.store("own", API))
    changes = [
        {"information": f"The token is {KEY}"},
        {"information": "x" * 40_000},
        {"metadata": own.metadata | {"scope": "User"}},
        {"metadata": own.metadata | {"decay": "never"}},
        {"metadata": own.metadata | {"notes": "y " * 20_000}},
        {"lifecycle": "candidate"},
        {"revision": 2**62},
        {"anchors": [Anchor(id="a", path="../../etc/passwd")]},
        {"anchors": [Anchor(id="a", doubts={"lost": 2**64 - 1})]},
        {"anchors": [Anchor(id="a", deep=json.loads("[" * 150 + "]" * 150))]},
    ]
    bad = [Bundle(each := str(uuid.uuid4()), replace(own, id=each, **change)) for change in changes]
    policy = {"repo": "*", "workspace": "*", "type": "*", "max_count": 1, "then": "delete", "serial": 9}
    push(place, *bad, Bundle.of_record(StoredRecord("policy", "*/*/*", policy)))
    home.sync()
    assert home.texts() == ["own"] and not home.call("memory_retention", repo="*")["results"]
    assert len(home.replica.progress.passed_over) == len(bad) + 1 and KEY not in str(home.replica.progress)


def test_an_outcomes_time_arrives_in_full(home, place):
    own = home.memories.get(home.store("own", API))
    theirs = replace(own, id=str(uuid.uuid4()), outcomes={"other": Outcomes(1, 1, 1, 0, "2999-01")})
    push(place, Bundle(theirs.id, theirs))
    home.sync()
    assert home.memories.get(theirs.id).outcomes["other"].reinforced_at.startswith("2999-01-01T00:00:00")


def test_what_capture_quoted_from_a_conversation_stays(home, laptop, place):
    model = home.memories.get(home.store("own", API))
    captured = replace(model, metadata=model.metadata | {"source": "capture", "excerpt": "[1] user: secret"})
    accepted = replace(captured, id=str(uuid.uuid4()), information="accepted", lifecycle="candidate")
    home.repository.put([accepted, replace(captured, id=str(uuid.uuid4()), information="secret", lifecycle="archived")])
    home.call("memory_review", action="accept", ids=[accepted.id], repo=API)
    settle(home, laptop)
    assert laptop.texts() == ["accepted", "own"] and "secret" not in place.dump()


def test_a_memory_travels_once_its_credential_is_edited_out(home, laptop, place):
    old = replace(home.memories.get(home.store("own", API)), information=f"The token is {KEY}")
    home.repository.put([old])
    home.sync()
    assert home.replica.progress.warnings()
    home.edit(old.id, "The token is in the vault")
    settle(home, laptop)
    assert laptop.texts() == ["The token is in the vault"] and KEY not in place.dump()
    assert not home.replica.progress.warnings()


def test_merged_repos_are_shared_and_stopped_as_one(home, laptop):
    home.store("of the old name", "web")
    home.share.sync()
    registry, sharing = home.engine.registry, Sharing(home.memories)
    sharing.save(choose(old := registry.find("web"), home.clone, None, None))
    merged = registry.merge(old, home.repo)
    home.share.sync(now=True)
    laptop.sync()
    assert laptop.texts() == ["of the old name"] and len(sharing.on()) == 2
    sharing.stop(merged)
    assert not sharing.on()


def test_a_mirror_that_is_added_to_the_remote_gets_nothing_unasked(home, place):
    git(place.target.parent, "clone", "-q", "--bare", place.target, mirror := place.target.with_name("mirror.git"))
    git(home.clone, "remote", "set-url", "--add", "origin", mirror)
    home.store("for the team", API)
    home.share.sync()
    assert "no longer leads to" in home.share.error and not git(mirror, "for-each-ref", REF)
    assert str(mirror) in choose(home.repo, home.clone, None, None).url


def test_a_ref_that_was_rewritten_loses_nothing(home, laptop, place):
    home.store("first", API)
    settle(home, laptop)
    earlier = git(place.target, "rev-parse", REF)
    home.store("second", API)
    settle(home)
    git(place.target, "update-ref", REF, earlier)
    settle(laptop, home)
    assert laptop.texts() == ["first", "second"]
    git(place.target, "update-ref", REF, "main")
    laptop.store("third", API)
    settle(laptop, home)
    assert home.texts() == ["first", "second", "third"] and "a.py" not in place.dump()


def test_a_remote_that_refuses_pushes_is_still_received_from(home, laptop, place):
    home.store("the team's", API)
    home.sync()
    write(place.target, {"hooks/pre-receive": "#!/bin/sh\necho read only >&2\nexit 1\n"})
    (hook := place.target / "hooks/pre-receive").chmod(0o755)
    laptop.store("mine", API)
    laptop.share.sync()
    assert laptop.share.refused and "read only" in laptop.share.error and laptop.texts() == ["mine", "the team's"]
    hook.unlink()
    settle(laptop, home)
    assert home.texts() == ["mine", "the team's"]


def test_a_fork_receives_from_upstream_and_sends_only_to_itself(home, laptop, place):
    home.store("upstream's", API)
    home.sync()
    git(place.target.parent, "clone", "-q", "--bare", place.target, fork := place.target.with_name("fork.git"))
    git(laptop.clone, "remote", "rename", "origin", "upstream")
    git(laptop.clone, "remote", "add", "origin", fork)
    laptop.store("the fork's", API)
    laptop.share.sync()
    assert "no longer leads to" in laptop.share.error and not git(fork, "for-each-ref", REF)
    laptop.start()
    laptop.share.sync()
    assert laptop.texts() == ["the fork's", "upstream's"]
    assert "the fork's" in git(fork, "log", "--patch", REF) and "the fork's" not in place.dump()
    git(laptop.clone, "remote", "set-url", "upstream", fork.with_name("gone.git"))
    laptop.share.sync()
    assert not laptop.share.error and "upstream was passed over" in laptop.share.replicas[0].progress.warnings()[0]


def test_the_ref_keeps_a_file_for_each_memory_and_a_short_history(home, place, monkeypatch):
    monkeypatch.setattr("memory_server.sync.git_ref._LEAST_COMMITS", 5)
    write(home.clone, {".git/hooks/pre-push": "#!/bin/sh\nexit 1\n"})
    (home.clone / ".git/hooks/pre-push").chmod(0o755)
    memory_id = home.store("edit 0", API)
    for at in range(1, 24):
        home.edit(memory_id, f"edit {at}")
        home.sync()
    [name] = git(place.target, "ls-tree", "-r", "--name-only", REF).split()
    assert len(json.loads(git(place.target, "show", f"{REF}:{name}"))["history"]) == 20
    assert int(git(place.target, "rev-list", "--count", REF)) <= 5


def test_a_replace_that_the_remote_would_undo_is_refused(home, tmp_path):
    home.store("one", API)
    home.back_up(tmp_path / "all.json")
    with pytest.raises(MooringsError, match="share --off"):
        home.restore(tmp_path / "all.json", strategy="replace")
