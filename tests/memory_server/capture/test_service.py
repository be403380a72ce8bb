import json
from contextlib import contextmanager

import pytest

from memory_server.capture.queue import CaptureQueue
from memory_server.capture.worker import CaptureWorker
from memory_server.tools import capture as capture_tools
from moorings.host.assembly import Host
from moorings_core.errors import MooringsError, UnavailableError
from moorings_core.repos.scope import Caller
from tests.memory_server.capture.fakes import FakeModel, Transcript, reply
from tests.processes import http_status
from tests.support import eventually, fresh_settings, make_repo

PNPM = "We install packages with pnpm, because npm breaks the workspace links."
PNPM_AGAIN = "We install our packages with pnpm, since npm breaks the workspace links."


@contextmanager
def hosted(settings):
    """Its jobs are not started, so that a test says when the work is done."""
    host = Host(settings)
    try:
        yield host
    finally:
        host.close()


class User:
    def __init__(self, host, root):
        self.host, self.root = host, root

    def __getattr__(self, tool):
        return lambda **arguments: self.host.tools.call(tool, arguments, Caller(root=self.root, local=True))

    def work(self):
        engine = self.host.engine
        worker = CaptureWorker(self.host.memories, CaptureQueue(engine.collection.records, engine.registry.machine))
        while worker.step():
            pass

    def notify(self, transcript, **more):
        self.capture_notify(transcript_path=str(transcript.path), **more)
        self.work()

    def candidates(self):
        found = self.memory_review(section="candidates").get("candidates", [])
        return {each["information"]: each for each in found}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with FakeModel() as model:
        on = {"moorings_capture": True, "moorings_capture_url": model.url}
        with fresh_settings(tmp_path_factory.mktemp("capture"), **on) as settings, hosted(settings) as host:
            yield host, model


@pytest.fixture
def model(shared):
    shared[1].requests.clear()
    return shared[1]


@pytest.fixture
def user(shared, repo, monkeypatch):
    monkeypatch.setattr(capture_tools, "LAG_SECONDS", 0)
    return User(shared[0], repo)


def test_it_is_off_until_turned_on(settings, transcript, repo):
    with hosted(settings) as host:
        user = User(host, repo)
        assert user.capture_notify(transcript_path=str(transcript.chat(2).path), force=True)["status"] == "off"
        assert (user.capture_status()["state"], user.capture_status()["queue"]["conversations"]) == ("off", 0)


def test_a_run_is_due_after_15_turns_on_stop_or_when_forced(user, model, transcript):
    before = user.capture_status()
    user.notify(transcript)  # not written yet
    user.notify(transcript.chat(14))
    assert not model.requests
    user.notify(transcript.chat(1))
    assert model.windows == [(1, 8), (6, 13), (11, 15)]
    user.notify(transcript.chat(2))
    user.notify(transcript.chat(1), event="stop")
    user.notify(transcript, event="stop")
    user.notify(transcript.chat(1), event="force")
    assert model.windows[3:] == [(13, 18), (16, 19)]
    user.notify(transcript, reset=True)
    assert model.windows[5:] == [(1, 8), (6, 13), (11, 18), (16, 19)]
    after = user.memory_status()["capture"]
    assert [after[name] - before[name] for name in ("forced_runs", "resets", "windows")] == [2, 1, 9]
    assert after["tokens"]["prompt"] - before["tokens"]["prompt"] == 900
    assert after.get("failures") == before.get("failures")


def test_a_candidate_has_its_source_and_anchors_and_waits_for_review(user, model, transcript):
    user.index_repo()
    text = "Charging rounds half to even, to agree with the bank."
    model.script = [
        reply(
            {"type": "decision", "text": text, "turns": [2, 99], "code": ["charge_card", "billing.py"]},
            {"type": "discovery", "text": "Done.", "turns": [1]},
        )
    ]
    user.notify(transcript.say("How should it round?", "charge_card now rounds half to even."), event="stop")
    [candidate] = user.candidates().values()
    metadata = candidate["metadata"]
    assert (metadata["type"], metadata["session_id"], metadata["source_turns"]) == ("decision", transcript.id, [2])
    assert metadata["excerpt"] == "[2] assistant: charge_card now rounds half to even."
    assert [(each["symbol"], each["status"]) for each in candidate["anchors"]] == [("charge_card", "current")]
    assert not user.memory_find(query=text)["results"] and text not in str(user.context_search(query="charge_card"))
    user.memory_review(action="accept", ids=[candidate["id"]])
    [found] = user.memory_find(query=text)["results"]
    assert found["metadata"]["source_turns"] == [2] and "excerpt" not in found["metadata"]


def test_a_duplicate_is_marked_and_a_setting_accepts_the_rest(user, transcript, monkeypatch):
    engine = user.host.engine
    monkeypatch.setattr(engine, "settings", engine.settings.model_copy(update={"moorings_capture_auto_accept": True}))
    assert engine.embedder.model(200)
    known = user.memory_store(information=PNPM)["id"]
    notes = [f"NOTE decision: {PNPM_AGAIN}", f"NOTE decision: {PNPM}", "NOTE config: The staging port is 8443."]
    user.notify(transcript.say(*notes), force=True)
    [(text, candidate)] = user.candidates().items()
    assert (text, candidate["metadata"]["duplicate_of"]) == (PNPM_AGAIN, known)
    assert candidate["metadata"]["similarity"] > 0.85
    assert user.memory_find(query="staging port", type="config")["results"]


def test_overlaps_and_resets_bring_nothing_back(user, model, transcript):
    notes = [f"NOTE decision: {PNPM}", "NOTE config: The staging port is 8443."]
    user.notify(transcript.chat(6).say(*notes).chat(4), force=True)
    rejected, deleted = (user.candidates()[note.partition(": ")[2]]["id"] for note in notes)
    user.memory_review(action="reject", ids=[rejected])
    user.memory_delete(ids=[deleted])
    user.notify(transcript, reset=True)
    model.script = [reply({"type": "decision", "text": PNPM_AGAIN, "turns": [7]})]
    user.notify(transcript, reset=True)
    assert user.candidates() == {}


def test_a_pasted_hand_off_is_not_captured(user, model, transcript):
    prompt = user.session_land(summary="Refunds are half done.")["prompt"]
    user.notify(transcript.say(f"{prompt}\n\nStart with the tests."), force=True)
    assert "[1] user: Start with the tests.\n" in model.prompts[0]


def test_memories_go_to_the_repo_where_the_conversation_began(user, transcript, tmp_path):
    other = User(user.host, make_repo(tmp_path / "other", {"sub/a.txt": "a"}))
    there = Transcript(tmp_path / "claude", other.root / "sub").say(f"NOTE decision: {PNPM}")
    user.capture_notify(**{"type": "agent-turn-complete", "thread-id": there.id, "input-messages": []})
    user.work()
    assert (list(other.candidates()), user.candidates()) == ([PNPM], {})
    with pytest.raises(MooringsError, match="has a conversation that began in"):
        user.capture_notify(force=True)
    with pytest.raises(MooringsError, match="'repo'"):
        user.notify(Transcript(tmp_path / "claude", tmp_path / "gone").chat(1))


def test_a_failed_window_is_reported_and_the_rest_go_on(user, model, transcript):
    model.script = ["nonsense"] * 3
    user.notify(transcript.say(f"NOTE decision: {PNPM}").chat(8).say("NOTE config: The port is 8443."), force=True)
    status = user.capture_status()
    assert (status["failures"][0]["turns"], list(user.candidates())) == ("1-8", ["The port is 8443."])
    assert "not valid JSON" in status["warnings"][0] and user.memory_status()["health"] == "degraded"
    user.notify(transcript, reset=True)
    assert PNPM in user.candidates() and "failures" not in user.capture_status()


def test_the_queue_outlasts_a_restart_and_a_model_that_is_away(tmp_path, transcript, repo):
    on = {"moorings_capture": True, "embedding_model": "no/such-model"}
    with FakeModel() as model, fresh_settings(tmp_path / "home", moorings_capture_url=model.url, **on) as settings:
        model.script = [reply(), 503]
        with hosted(settings) as host, pytest.raises(UnavailableError, match="503"):
            User(host, repo).notify(transcript.chat(9).say(f"NOTE decision: {PNPM}"), force=True)
        model.away = True
        with hosted(settings) as host:
            host.start()
            user = User(host, repo)
            status = eventually(lambda: (now := user.capture_status())["state"] == "failing" and now)
            assert status["queue"]["turns"] == 2 and "does not answer" in status["warnings"][0]
            model.away = False
            assert list(eventually(user.candidates)) == [PNPM]
        assert model.windows == [(1, 8), (6, 10), (6, 10)]


def test_the_route_and_the_commands(moorings, model, transcript, repo, tmp_path):
    moorings.env |= {"MOORINGS_CAPTURE": "1", "MOORINGS_CAPTURE_URL": model.url + "/v1"}
    moorings.env["CLAUDE_CONFIG_DIR"] = str(tmp_path / "claude")
    with moorings.serve() as server:

        def post(body):
            return http_status(f"{server.memory}/notify", data=json.dumps(body).encode())

        stop = {"hook_event_name": "Stop", "transcript_path": str(transcript.path), "stop_hook_active": False}
        transcript.say(f"NOTE decision: {PNPM}")
        assert [post(each) for each in ([], {}, {"transcript_path": str(repo / "a.jsonl")}, stop)] == [400] * 3 + [202]
        eventually(lambda: model.requests)
        transcript.say("NOTE config: The staging port is 8443.")
        assert "Candidates to review: 2" in moorings.run("capture", "run", cwd=repo).stdout
        shown = " ".join(moorings.run("capture", "status", cwd=repo).stdout.split())
        assert "200 prompt, 20 completion" in shown and "forced runs 1 resets 0" in shown
