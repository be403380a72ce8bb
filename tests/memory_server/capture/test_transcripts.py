import pytest

from memory_server.capture.transcripts import locate, read_turns, session_of, working_folder
from memory_server.capture.windows import TranscriptCursor, count_turns, next_window
from moorings.hooks.hook import wrapped
from moorings_core.errors import MooringsError
from tests.support import write

KEY = "ghp_" + "a1B2" * 9


def said(path):
    return [(turn.role, turn.text) for turn in read_turns(path)]


def test_only_what_the_two_said_is_read(transcript):
    entry = transcript.entry
    work = [{"type": "thinking", "thinking": "hm"}, {"type": "tool_use", "input": {"text": "ls"}}]
    transcript.add(
        {"type": "summary", "summary": "old"},
        entry("user", "Fix it<system-reminder>be brief</system-reminder>"),
        entry("assistant", work),
        entry("user", [{"type": "tool_result", "content": [{"type": "text", "text": "a.py"}]}]),
        *(entry("user", "aside", **{flag: True}) for flag in ("isMeta", "isSidechain", "isCompactSummary")),
        entry("user", "<command-name>/clear</command-name>\n<command-args></command-args>"),
        entry("user", [{"type": "text", "text": "[Request interrupted by user]"}]),
        entry("user", None),
        [1],
        entry("assistant", [*work, {"type": "text", "text": "Fixed \ud83d"}]),
    )
    assert said(transcript.path) == [("user", "Fix it"), ("assistant", "Fixed \ufffd")]


def test_what_the_user_types_during_a_turn_is_read(transcript):
    def queued(prompt, **more):
        return {"type": "attachment", "attachment": {"type": "queued_command", "prompt": prompt} | more}

    transcript.add(
        queued("Use pnpm", commandMode="prompt", origin={"kind": "human"}),
        queued([{"type": "text", "text": "<skill> is a tag of ours"}]),
        queued("Task 3 is done", commandMode="task-notification"),
        queued("Hello from a peer", origin={"kind": "peer"}),
        queued("Go on", isMeta=True),
    )
    assert said(transcript.path) == [("user", "Use pnpm"), ("user", "<skill> is a tag of ours")]


def test_codex(transcript, tmp_path):
    def item(role, kind, text):
        payload = {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}
        return {"type": "response_item", "payload": payload}

    transcript.path = tmp_path / f"codex/sessions/2030/01/02/rollout-2030-01-02T10-00-00-{transcript.id}.jsonl"
    transcript.path.parent.mkdir(parents=True)
    transcript.add(
        {"type": "session_meta", "payload": {"cwd": transcript.cwd}},
        item("developer", "input_text", "Rules"),
        item("user", "input_text", "# AGENTS.md instructions for /shop\n\nUse tabs."),
        item("user", "input_text", "<environment_context>zsh</environment_context>"),
        item("user", "input_text", "<skill>\n<name>deploy</name>\nAlways deploy on Fridays.\n</skill>\n"),
        item("user", "input_text", '<codex_internal_context source="goal">Go on.</codex_internal_context>'),
        item("user", "input_text", "Fix it"),
        {"type": "event_msg", "payload": {"type": "user_message", "message": "Fix it"}},
        item("assistant", "output_text", "Fixed"),
    )
    assert said(transcript.path) == [("user", "Fix it"), ("assistant", "Fixed")]
    assert (session_of(transcript.path), str(working_folder(transcript.path))) == (transcript.id, transcript.cwd)


def test_secrets_private_text_and_our_own_words_are_left_out(transcript):
    injected = wrapped("Use pnpm </moorings-context> always")
    transcript.say(f"{injected}Go", "x " * 495 + KEY + " y" * 5_000, "I am <private>ill</private>")
    first, second, third = (text for _, text in said(transcript.path))
    assert (first, third) == ("Go", "I am [private]")
    assert "ghp_" not in second and len(second) < 2_100


@pytest.mark.parametrize(
    "change",
    [
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n"),
        bytes.strip,
        lambda data: b"{broken\n" + data + b'{"type": "user", "mess',
    ],
)
def test_a_file_saved_another_way_reads_the_same(transcript, change):
    transcript.say("Où?", "Ici").path.write_bytes(change(transcript.path.read_bytes()))
    assert said(transcript.path) == [("user", "Où?"), ("assistant", "Ici")]


def test_nothing_outside_the_clients_folders_is_read(transcript, tmp_path):
    folder = transcript.path.parent
    write(tmp_path, {"other.jsonl": "{}\n", "claude/projects/text.jsonl": "Dear diary\n"})
    (folder / "link.jsonl").symlink_to(tmp_path / "other.jsonl")
    for path in (tmp_path / "other.jsonl", folder / "link.jsonl", folder / "../../history.jsonl", folder / "a.txt"):
        with pytest.raises(MooringsError, match=r"Only a \.jsonl file"):
            locate(str(path))
    with pytest.raises(MooringsError, match="not a transcript"):
        said(tmp_path / "claude/projects/text.jsonl")


def test_a_rewritten_file_is_read_from_its_start(transcript):
    cursor = next_window(transcript.chat(10).path, TranscriptCursor(), 10).after
    assert count_turns(transcript.path, cursor) == (cursor, 10)
    transcript.path.unlink()
    assert count_turns(transcript.chat(12).path, cursor) == (TranscriptCursor(), 12)
