import json
import subprocess
import sys
from pathlib import Path

import pytest

from moorings.editors.hooks import CLAUDE_CODE, CODEX, CURSOR, GEMINI, VS_CODE, Hooks
from moorings.editors.shell import shell_line, shell_words

AWKWARD = ["/my tools/o'neil/moorings", "hook", "--env-file", "/R&D; $(x)/a.env"]
PLAIN = ["moorings", "hook"]


def hooks(command, format=CLAUDE_CODE):
    return Hooks(Path("settings.json"), command, format)


@pytest.mark.parametrize("format", [CLAUDE_CODE, CODEX, CURSOR, GEMINI, VS_CODE])
@pytest.mark.parametrize(("old", "new"), [(PLAIN, AWKWARD), (AWKWARD, PLAIN)])
def test_ours_are_updated_and_the_user_s_own_stay(format, old, new):
    lines = ["echo moorings hook && lint", "moorings hook --env-file a.env; lint"]
    own = [{"type": "command", "command": line} for line in lines]
    own, event = [{"hooks": own}] if format.grouped else own, next(iter(format.events))
    text = json.dumps({**format.header, "hooks": {event: own, "Other": own}}, indent=2)
    part = hooks(new, format)
    added = part.added(hooks(old, format).added(text))
    assert part.commands(added) == [new] * len(format.events)
    assert json.loads(added)["hooks"][event][:-1] == own
    assert part.removed(added) == text


def test_earlier_hooks_gain_the_tool_event_and_lose_their_quotes():
    group = {"hooks": [{"type": "command", "command": "'/my tools/moorings' hook", "timeout": 7}]}
    earlier = json.dumps({"hooks": {event: [group] for event in ("SessionStart", "UserPromptSubmit", "Stop")}})
    events = json.loads(hooks(["/my tools/moorings", "hook"]).added(earlier))["hooks"]
    assert events["Stop"] == [{"hooks": [group["hooks"][0] | {"command": "/my tools/moorings", "args": ["hook"]}]}]
    assert "Read" in events["PostToolUse"][0]["matcher"].split("|")


def test_each_editor_gets_its_own_shape():
    cursor, gemini = (json.loads(hooks(PLAIN, format).added("")) for format in (CURSOR, GEMINI))
    assert cursor["version"] == 1 and cursor["hooks"]["postToolUse"][0]["command"] == "moorings hook"
    assert gemini["hooks"]["BeforeAgent"][0]["hooks"][0]["timeout"] == 5000


@pytest.mark.skipif(sys.platform == "win32", reason="a POSIX shell")
def test_a_shell_takes_awkward_words_as_text():
    done = subprocess.run(["/bin/sh", "-c", shell_line(["printf", r"%s\n", *AWKWARD])], capture_output=True, text=True)
    assert done.stdout.splitlines() == AWKWARD


def test_windows_gets_a_line_for_powershell():
    assert shell_line([r"C:\bin\moorings.exe", "hook"], "win32") == "C:/bin/moorings.exe hook"
    line = shell_line([r"C:\O'Neil $x\moorings.exe", "hook"], "win32")
    assert line == "& 'C:/O''Neil $x/moorings.exe' hook"
    assert shell_words(line) == ["C:/O'Neil $x/moorings.exe", "hook"]
