import json
from pathlib import Path

from moorings.editors.hooks import CLAUDE_CODE, Hooks
from moorings_core import __version__

PLUGIN = Path(__file__).parents[3] / "plugin"


def test_the_plugin_has_this_version_and_the_hooks_that_install_writes():
    assert json.loads((PLUGIN / ".claude-plugin/plugin.json").read_text())["version"] == __version__
    hooks = Hooks(PLUGIN / "hooks/hooks.json", ["moorings", "hook"], CLAUDE_CODE)
    assert hooks.path.read_text() == hooks.added("")
