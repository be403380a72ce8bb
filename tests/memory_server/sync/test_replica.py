from collections import Counter
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import product

import pytest

from moorings_core.errors import UnavailableError
from tests.memory_server.backup.machines import SEEDS, act, seeded
from tests.memory_server.sync.peers import API, ROLES, settle

BOTH = pytest.mark.parametrize("place", ["postgres", "folder"], indirect=True)


@contextmanager
def clock_off_by(days):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("moorings_core.clock.utc_now", lambda: datetime.now(UTC) + timedelta(days=days))
        yield


def cut_off_halfway(place, role, machine, steps, patch):
    """A round gives way to requests before each page that it takes or sends."""
    countdown = iter(range(steps, -100, -1))
    patch.setattr(machine.engine.activity, "give_way", lambda: next(countdown) or place.cut_off(role))


def random_walk(seed, peer, place, monkeypatch, **choices):
    """The three machines once they have settled, and each revision and count of outcomes that any has had."""
    random = seeded(seed, monkeypatch)
    machines = {role: peer(role) for role in ROLES}
    days = dict(zip(ROLES, (0, 4000, -4000), strict=True))
    revisions, reports, outages = set(), Counter(), 0
    for _ in range(170):
        role, machine = random.choice(list(machines.items()))
        event = random.choices(["act", "sync", "cut off", "halfway", "back", "restart"], [22, 9, 1, 1, 4, 1])[0]
        with clock_off_by(days[role]), monkeypatch.context() as patch:
            if event == "act":
                act(machine, random, **choices)
                for memory in machine.repository.scan():
                    revisions.add((memory.id, memory.revision_id))
                    reports[memory.id, role] = memory.outcomes[role].reports if role in memory.outcomes else 0
            elif event == "cut off":
                place.cut_off(role)
            elif event == "back":
                place.let_in(role)
            elif event == "restart":
                machine.start()
            else:
                if event == "halfway":
                    cut_off_halfway(place, role, machine, random.randrange(3), patch)
                outages += 1
                with suppress(UnavailableError):
                    machine.sync()
                    outages -= 1
    for role in machines:
        place.let_in(role)
    settle(*machines.values())

    assert outages
    return machines, revisions, reports


@pytest.mark.parametrize(
    ("place", "seed"),
    [
        *product(["postgres", "encrypted folder"], SEEDS),
        *(pytest.param("bucket", seed, marks=pytest.mark.slow) for seed in SEEDS),
    ],
    indirect=["place"],
)
def test_three_machines_with_random_edits_outages_and_clocks_end_equal(seed, peer, place, monkeypatch):
    machines, revisions, reports = random_walk(seed, peer, place, monkeypatch)
    first, second, third = (machine.shared() for machine in machines.values())
    assert first == second == third
    living = {memory.id: memory for memory in machines["home"].repository.scan()}
    assert len(living) > 10
    for memory_id, revision_id in revisions:
        assert (
            ("tombstone", memory_id) in first
            or living[memory_id].revision_id == revision_id
            or ("version", f"{memory_id}:{revision_id}") in first
        )
    for (memory_id, role), count in (+reports).items():
        assert memory_id not in living or living[memory_id].outcomes[role].reports == count
    assert "for my eyes" not in place.dump()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("place", ["git"], indirect=True)
def test_three_teammates_end_with_the_same_shared_memories(seed, peer, place, monkeypatch):
    machines, revisions, reports = random_walk(seed, peer, place, monkeypatch, repos=[API] * 5 + ["*"])
    first, second, third = (machine.shared() for machine in machines.values())
    assert first == second == third and len(first) > 10
    for memory_id, revision_id in revisions:
        assert memory_id not in first or revision_id.encode() in first[memory_id]
    for (memory_id, role), count in (+reports).items():
        assert memory_id not in first or machines["home"].memories.get(memory_id).outcomes[role].reports == count
    for memory_id in {memory_id for memory_id, _ in revisions} - first.keys():
        stores = [machine.repository for machine in machines.values()]
        held = [memory for store in stores for memory in store.get([memory_id])]
        assert [each.personal or each.repo == "*" for each in held] == [True] or (
            not held and any(store.tombstoned([memory_id]) for store in stores)
        )
    assert "for my eyes" not in place.dump()


@BOTH
def test_of_two_concurrent_edits_the_loser_stays_in_history_and_links_and_outcomes_add_up(home, laptop):
    one, other, third = map(home.store, ("draft", "other", "third"))
    settle(home, laptop)
    for machine, text, target in [(home, "by home", other), (laptop, "by laptop", third)]:
        machine.edit(one, text)
        machine.call("memory_link", source=one, target=target)
        for signal in (0.9, 0.8, 1 / 3):  # sums whose last digit Qdrant may change must not bounce for ever
            machine.call("memory_outcome", ids=[one], signal=signal, weight=0.7)
    settle(home, laptop)
    assert home.texts() == laptop.texts()
    for machine in (home, laptop):
        memory = machine.memories.get(one)
        assert {memory.information, *machine.history(one)} == {"draft", "by home", "by laptop"}
        assert {link.to for link in memory.live_links} == {other, third}
        assert [each.reports for each in memory.outcomes.values()] == [3, 3]


@BOTH
def test_a_delete_reaches_everyone_and_takes_the_text_out_of_the_log(home, laptop, place):
    doomed, linking = home.store("embarrassing"), home.store("linking")
    home.edit(doomed, "embarrassing still")
    settle(home, laptop)
    laptop.call("memory_link", source=linking, target=doomed)
    laptop.edit(doomed, "embarrassing offline")
    home.call("memory_delete", ids=[doomed])
    settle(laptop, home)
    for machine in (home, laptop):
        assert "embarrassing" not in repr(machine.contents())
        assert not machine.memories.get(linking).live_links
    assert "embarrassing" not in place.dump()


def test_a_wrong_clock_decides_nothing_and_is_reported(home, laptop):
    with clock_off_by(3650):
        memory_id = home.store("first")
        home.edit(memory_id, "from the future")
        home.sync()
    assert "ahead of" in home.service.report(None, None).problems[0]
    with clock_off_by(-3650):
        laptop.sync()
        laptop.edit(memory_id, "corrected in the past")
        laptop.store("written in the past")
        laptop.sync()
    home.sync()
    assert home.texts() == ["corrected in the past", "written in the past"]
    assert not home.service.report(None, None).problems


@BOTH
def test_private_text_neither_leaves_nor_is_erased_by_a_remote_edit(home, laptop, place):
    memory_id = home.store("Ask <private>Zelda</private> first")
    home.edit(memory_id, "Ask <private>Zelda or Yann</private> first")
    settle(home, laptop)
    assert laptop.whole_text(memory_id) == "Ask [private] first"
    laptop.edit(memory_id, "Always ask [private] first")
    settle(laptop, home)
    assert home.whole_text(memory_id) == "Always ask <private>Zelda or Yann</private> first"
    laptop.edit(memory_id, "Ask nobody")
    settle(laptop, home)
    assert home.whole_text(memory_id) == "Ask nobody\n<private>Zelda or Yann</private>"
    assert all(each.private for each in home.repository.versions(home.memories.get(memory_id)))
    assert "Zelda" not in place.dump() + repr(laptop.contents())


def test_a_backup_brings_back_the_private_text_that_sync_left_behind(home, laptop, tmp_path):
    same, edited = home.store("Ask <private>Zelda</private>"), home.store("Call <private>Yann</private>")
    settle(home, laptop)
    home.back_up(tmp_path / "home.json")
    laptop.edit(edited, "Never call [private]")
    laptop.back_up(tmp_path / "laptop.json")
    laptop.restore(tmp_path / "home.json")
    home.restore(tmp_path / "laptop.json")
    for machine in (home, laptop):
        assert machine.whole_text(same) == "Ask <private>Zelda</private>"
        assert machine.whole_text(edited) == "Never call <private>Yann</private>"
    once = laptop.contents()
    laptop.restore(tmp_path / "home.json")
    assert laptop.contents() == once


@BOTH
def test_a_pull_filter_limits_what_a_machine_receives_and_not_what_it_sends(home, peer):
    work = peer("work", moorings_sync_pull_types="Preference, config")
    tabs, gone = home.store("tabs", "dotfiles", type="preference"), home.store("port 80", type="config")
    home.edit(home.store("hobby idea", "hobby"), "hobby plan")
    promoted = home.store("hobby draft")
    home.call("memory_identities", action="add", name="hobby", aliases=["pastime"])
    home.call("memory_retention", action="set", max_count=500, repo="*")
    work.store("standup at ten")
    settle(home, work)
    assert work.texts() == ["port 80", "standup at ten", "tabs"]
    assert "standup at ten" in home.texts()
    assert [each["id"] for each in work.call("memory_list", repo="dotfiles", type="preference")["results"]] == [tabs]

    home.call("memory_update", id=promoted, information="dark mode", metadata={"type": "preference"})
    home.call("memory_update", id=tabs, information="spaces", metadata={"type": "note"})
    home.call("memory_delete", ids=[gone])
    settle(home, work)
    assert work.texts() == ["dark mode", "spaces", "standup at ten"]
    assert "hobby" not in repr(work.contents())
    assert not work.call("memory_retention", repo="*")["results"]

    work.start()
    work.service.types = []
    settle(work, home)
    assert (
        work.shared().items() >= {key: value for key, value in home.shared().items() if key[0] != "tombstone"}.items()
    )


@BOTH
def test_a_filtered_machine_learns_the_repo_that_a_memorys_repo_was_merged_into(home, peer):
    work = peer("work", moorings_sync_pull_types="preference")
    tabs, registry = home.store("tabs", "old-name", type="preference"), home.engine.registry
    home.store("a note", "new-name")
    registry.merge(registry.find("old-name"), registry.find("new-name"))
    settle(home, work)
    assert [each["id"] for each in work.call("memory_list", repo="new-name")["results"]] == [tabs]


@BOTH
def test_repos_merged_in_opposite_directions_end_with_one_name(home, laptop):
    home.store("one", "api"), home.store("two", "web")
    settle(home, laptop)
    for machine, names in [(home, ("api", "web")), (laptop, ("web", "api"))]:
        machine.engine.registry.merge(*map(machine.engine.registry.find, names))
    settle(home, laptop)
    assert home.shared() == laptop.shared()


@BOTH
def test_a_machine_can_limit_what_it_sends(home, peer, place):
    work = peer("work", moorings_sync_push_repos="API, example.com/team/web", moorings_sync_push_workspaces="default")
    home.store("from home", "hobby")
    work.store("by name", API), work.store("by remote", "git@example.com:team/web.git")
    work.store("secret for all"), work.store("secret repo", "secret-project")
    moved = work.store("secret at first", API, workspace="secret")
    work.call("memory_update", id=moved, information="moved", metadata={"workspace": "default"})
    work.call("memory_delete", ids=[work.store("secret and gone", API, workspace="secret")])
    work.call("memory_identities", action="add", name="secret", aliases=["hush"])
    settle(work, home)
    assert home.texts() == ["by name", "by remote", "from home", "moved"] and "from home" in work.texts()
    assert "secret" not in place.dump()
